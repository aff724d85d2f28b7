//! The folding methods, all on one primitive.

use super::DeviceIterator;
use super::operator::Operator;
use crate::algorithms::operators::starting_from;
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Error, Item, Result, Target, primitives};
use warpline_device::sink::Mapped;

/// `finish` of the fold of the items, for the host. `finish` runs on the device, so its panics are errors too.
pub(super) fn to_host<I: DeviceIterator, R: Item>(
    iterator: I,
    op: impl Operator<I::Item>,
    finish: impl Fn(Option<I::Item>) -> R + Item,
) -> Result<R> {
    Job::run(iterator.device(), |job| {
        let plan = iterator.plan(job)?;
        let op = op.bind(job)?;
        primitives::reduce_to_host(job, plan.partial_folds(job, op)?, op, finish)
    })
}

/// As [`to_host`], from `first`.
pub(super) fn fold<I: DeviceIterator>(iterator: I, first: I::Item, op: impl Operator<I::Item>) -> Result<I::Item> {
    Job::run(iterator.device(), |job| {
        let plan = iterator.plan(job)?;
        let op = op.bind(job)?;
        primitives::reduce_to_host(job, plan.partial_folds(job, op)?, op, starting_from(first, op))
    })
}

/// As [`fold`], but into the first place of `target`.
pub(super) fn fold_into<I: DeviceIterator>(
    iterator: I,
    first: I::Item,
    op: impl Operator<I::Item>,
    target: impl Target<I::Item>,
) -> Result<()> {
    Job::run(iterator.device(), |job| {
        let op = op.bind(job)?;
        to_device(job, &iterator, op, starting_from(first, op), target)
    })
}

/// Puts `finish` of the fold of the items in the first place of `target`.
pub(super) fn to_device<I: DeviceIterator>(
    job: &Job,
    iterator: &I,
    op: impl Fn(I::Item, I::Item) -> I::Item + Item,
    finish: impl Fn(Option<I::Item>) -> I::Item + Item,
    target: impl Target<I::Item>,
) -> Result<()> {
    Error::unless_room(1, target.room())?;
    let items = iterator.plan(job)?.partial_folds(job, op)?;
    job.defers_checks();
    // SAFETY: the target has room for one item.
    unsafe { primitives::reduce(job, items, op, Mapped { function: finish, inner: target.sink(job, 1)? }) }
}
