//! The folding methods, all on one primitive.

use super::{DeviceIterator, sparse};
use crate::runtime::Job;
use crate::{Error, Item, Result, Target, primitives};
use warpline_device::sink::Mapped;

/// `finish` of the fold of the items, for the host. `finish` runs on the device, so its panics are errors too.
pub(super) fn to_host<I: DeviceIterator, R: Item>(
    iterator: I,
    op: impl Fn(I::Item, I::Item) -> I::Item + Item,
    finish: impl Fn(Option<I::Item>) -> R + Item,
) -> Result<R> {
    Job::run(iterator.device(), |job| primitives::reduce_to_host(job, sparse(&iterator, job)?, op, finish))
}

/// As [`to_host`], but into the first place of `target`.
pub(super) fn to_device<I: DeviceIterator>(
    iterator: I,
    op: impl Fn(I::Item, I::Item) -> I::Item + Item,
    finish: impl Fn(Option<I::Item>) -> I::Item + Item,
    target: impl Target<I::Item>,
) -> Result<()> {
    Error::unless_room(1, target.room())?;
    Job::run(iterator.device(), |job| {
        let items = sparse(&iterator, job)?;
        job.defers_checks();
        // SAFETY: the target has room for one item.
        unsafe { primitives::reduce(job, items, op, Mapped { function: finish, inner: target.sink(job, 1)? }) }
    })
}
