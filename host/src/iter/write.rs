//! The steps that write items somewhere.

use super::{DeviceIterator, KnownLength};
use crate::plan::{Count, Dense, FoldedRuns, Growing, Plan, collect_counted};
use crate::runtime::Job;
use crate::{DeviceVec, Error, Item, Result, Target, primitives};
use warpline_device::fault::{Failure, fail};
use warpline_device::sink::{Discard, Mapped, Scatter, Sink, Store};
use warpline_device::source::{Slice, Source};

pub(super) fn unzip<A: Item, B: Item>(
    iterator: impl DeviceIterator<Item = (A, B)>,
) -> Result<(DeviceVec<A>, DeviceVec<B>)> {
    Job::run(iterator.device(), |job| {
        let mut halves = (Growing::new(), Growing::new());
        let len = iterator.plan(job)?.fill(job, &mut halves)?;
        // SAFETY: the plan has put them.
        unsafe { Ok((halves.0.finish(job, len)?, halves.1.finish(job, len)?)) }
    })
}

/// The sink of `target`. An exact count that it cannot hold is refused at once.
fn sink_for<T>(job: &Job, count: Count, target: &impl Target<T>) -> Result<impl Sink<T>> {
    let certain = if let Count::Exact(count) = count { count } else { 0 };
    Error::unless_room(certain, target.room())?;
    target.sink(job, certain)
}

pub(super) fn write_to<I: DeviceIterator>(iterator: I, target: impl Target<I::Item>) -> Result<usize> {
    Job::run(iterator.device(), |job| {
        let plan = iterator.plan(job)?;
        // SAFETY: the plan is clipped to the sink's room.
        let count =
            unsafe { collect_counted(plan.clipped(target.room()), job, sink_for(job, plan.count(), &target)?) }?;
        Error::unless_room(count, target.room()).map(|()| count)
    })
}

pub(super) fn write_counted<I: DeviceIterator>(
    iterator: I,
    target: impl Target<I::Item>,
    count: impl Target<usize>,
) -> Result<()> {
    Error::unless_room(1, count.room())?;
    Job::run(iterator.device(), |job| {
        let (plan, room) = (iterator.plan(job)?, target.room());
        job.defers_checks();
        let (sink, count) = (sink_for(job, plan.count(), &target)?, count.sink(job, 1)?);
        let check =
            move |count: usize| if count <= room { count } else { fail(Failure::TARGET_TOO_SHORT, count, room) };
        // SAFETY: the plan is clipped to the sink's room, and `count` has room for one item.
        unsafe {
            plan.clipped(room).drive(job, sink, Mapped { function: check, inner: count })?;
            if let Count::Exact(exact) = plan.count() { primitives::put_one(job, exact, count) } else { Ok(()) }
        }
    })
}

pub(super) fn for_each<I: DeviceIterator>(iterator: I, function: impl Fn(I::Item) + Item) -> Result<()> {
    // SAFETY: the sink has room for anything.
    Job::run(iterator.device(), |job| unsafe { iterator.plan(job)?.map(function).drive(job, Discard, Discard) })
}

pub(super) fn scatter<T: Item>(pairs: impl DeviceIterator<Item = (usize, T)>, target: impl Target<T>) -> Result<()> {
    fn scattering<T, K: Sink<T>>(job: &Job, inner: K, len: usize) -> Result<Scatter<K>> {
        Ok(Scatter { inner, len, claims: job.zeroed(if K::CAN_RACE { 0 } else { len.div_ceil(32) })? })
    }
    Job::run(pairs.device(), |job| {
        let plan = pairs.plan(job)?;
        let sink = scattering(job, target.sink(job, 0)?, target.room())?;
        job.checks_input();
        // SAFETY: the sink checks each index.
        unsafe { plan.drive(job, sink, Discard) }
    })
}

pub(super) fn scatter_reduce<T: Item>(
    pairs: impl KnownLength<Item = (T, usize)>,
    target: impl Target<T>,
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    Job::run(pairs.device(), |job| {
        let (plan, room) = (pairs.plan(job)?, target.room());
        let (len, sink, old) = (plan.count().bound(), target.sink(job, 0)?, target.items(job));
        let (items, indices) = (job.temporary(len)?, job.temporary(len)?);
        let check =
            move |(item, index)| if index < room { (item, index) } else { fail(Failure::SCATTER_INDEX, index, room) };
        job.checks_input();
        // SAFETY: the job owns room for all pairs. An index out of range cancels what follows, and each run of the
        // sorted indices has a place of its own.
        unsafe {
            plan.map(check).drive(job, (Store(items), Store(indices)), Discard)?;
            primitives::sort_with(job, indices, items, len)?;
            let (items, keys) = (Dense { source: Slice(items), len }, Dense { source: Slice(indices), len });
            let merge = move |(index, _, fold)| sink.put(index, op(old.get(index), fold));
            FoldedRuns { items, keys, op }.map(merge).drive(job, Discard, Discard)
        }
    })
}
