//! Writing items at indices of their own. Both need a sink that the job has bound, with `room` places.

use super::sort_with;
use crate::plan::{Plan, ReducedRuns};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::fault::{Failure, fail};
use warpline_device::sink::{Discard, Scatter, Sink, Store};
use warpline_device::source::{Slice, Source};

pub(crate) unsafe fn scatter<T: Item, K: Sink<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    sink: K,
    room: usize,
) -> Result<()> {
    let claims = job.zeroed(if K::CAN_RACE { 0 } else { room.div_ceil(1024) * 32 })?;
    job.checks_input();
    // SAFETY: by this module's contract, and each index is checked.
    unsafe { pairs.drive_unnumbered(job, Scatter { inner: sink, len: room, claims }) }
}

/// Folds the items for each place into what `old` has there. The count of `pairs` is exact.
pub(crate) unsafe fn scatter_reduce<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (T, usize)>,
    (old, sink): (impl Source<Item = T>, impl Sink<T>),
    room: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    let len = pairs.count().bound();
    let (items, indices) = (job.temporary(len)?, job.temporary(len)?);
    let check =
        move |(item, index)| if index < room { (item, index) } else { fail(Failure::SCATTER_INDEX, index, room) };
    job.checks_input();
    // SAFETY: the job owns room for all pairs. An index out of range cancels what follows, and each run of the sorted
    // indices has a place of its own.
    unsafe {
        pairs.map(check).drive(job, (Store(items), Store(indices)), Discard)?;
        sort_with(job, indices, items, len)?;
        let (items, keys) = (Dense { source: Slice(items), len }, Dense { source: Slice(indices), len });
        let merge = move |(index, _, fold)| sink.put(index, op(old.get(index), fold));
        ReducedRuns { items, keys, op }.map(merge).drive(job, Discard, Discard)
    }
}
