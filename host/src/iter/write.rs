//! The steps that write items somewhere.

use super::{DeviceIterator, KnownLength, dense};
use crate::plan::{Count, Plan, collect_counted};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Error, Item, Result, Target, algorithms, primitives};
use warpline_device::fault::{Failure, fail};
use warpline_device::sink::{Calling, Discard, Mapped, Sink};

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
        let plan = iterator.plan(job)?;
        let room = target.room();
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
    Job::run(iterator.device(), |job| unsafe { iterator.plan(job)?.map(function).drive_unnumbered(job, Discard) })
}

pub(super) fn scatter<T: Item>(pairs: impl DeviceIterator<Item = (usize, T)>, target: impl Target<T>) -> Result<()> {
    // SAFETY: the sink is the target's.
    Job::run(pairs.device(), |job| unsafe {
        algorithms::scatter(job, pairs.plan(job)?, target.sink(job, 0)?, target.room())
    })
}

pub(super) fn scatter_reduce<T: Item>(
    pairs: impl KnownLength<Item = (T, usize)>,
    target: impl Target<T>,
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    Job::run(pairs.device(), |job| {
        let plan = pairs.plan(job)?;
        let sink = target.sink(job, 0)?;
        let pairs = plan.map(|(item, index)| (index, item));
        let old = Dense { source: target.items(job), len: target.room() };
        // SAFETY: the sink and the old items are the target's.
        unsafe { algorithms::scatter_reduce(job, pairs, old, sink, op) }
    })
}

/// The rest are written from the back and then turned round, which needs no scratch and tests each item once.
pub(super) fn partition_to<T: Item>(
    iterator: impl DeviceIterator<Item = T>,
    target: impl Target<T>,
    predicate: impl Fn(T) -> bool + Item,
) -> Result<usize> {
    Job::run(iterator.device(), |job| {
        let items = dense(&iterator, job)?;
        Error::unless_room(items.len, target.room())?;
        let sink = target.sink(job, items.len)?;
        let len = items.len;
        // SAFETY: the two sides fill the first `len` places from both ends, and do not meet.
        unsafe {
            let from_back = Calling(move |index: usize, item| sink.put(len - 1 - index, item));
            let [kept, _] = algorithms::split(job, items.mapped(Some), predicate, (sink, from_back))?;
            primitives::reverse(job, target.items(job), sink, kept..len).map(|()| kept)
        }
    })
}
