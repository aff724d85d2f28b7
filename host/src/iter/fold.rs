//! The folding methods, all on one primitive.

use super::{DeviceIterator, sparse};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey, Target, primitives};
use std::iter::{self, Product, Sum};
use warpline_device::sink::Mapped;
use warpline_device::source::Source;

/// `finish` of the fold of the items, for the host. `finish` runs on the device, so its panics are errors too.
pub(super) fn to_host<I: DeviceIterator, R: Item>(
    iterator: I,
    op: impl Fn(I::Item, I::Item) -> I::Item + Item,
    finish: impl Fn(Option<I::Item>) -> R + Item,
) -> Result<R> {
    Job::run(iterator.device(), |job| wait_for(job, sparse(&iterator, job)?, op, finish))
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

fn wait_for<T: Item, R: Item>(
    job: &Job,
    items: Dense<impl Source<Item = Option<T>>>,
    op: impl Fn(T, T) -> T + Item,
    finish: impl Fn(Option<T>) -> R + Item,
) -> Result<R> {
    let slot = job.slot()?;
    // SAFETY: the slot has room for the one result, which a reduce always puts.
    unsafe {
        primitives::reduce(job, items, op, Mapped { function: finish, inner: slot.sink() })?;
        slot.wait()
    }
}

/// The first item that is `Some`. Windows that grow eightfold bound both the waits and the work past that item.
pub(super) fn find_first<T: Item>(job: &Job, items: Dense<impl Source<Item = Option<T>>>) -> Result<Option<T>> {
    let (mut start, mut len) = (0usize, if job.is_on_cpu() { 1 << 14 } else { 1 << 24 });
    loop {
        let found = wait_for(job, items.window(start, len), |first, _| first, |found| found)?;
        (start, len) = (start.saturating_add(len), len.saturating_mul(8));
        if found.is_some() || start >= items.len {
            return Ok(found);
        }
    }
}

/// What `fold(first, op)` makes of the items' own fold.
pub(super) fn starting_from<T: Item>(first: T, op: impl Fn(T, T) -> T + Item) -> impl Fn(Option<T>) -> T + Item {
    move |rest| rest.map_or(first, |rest| op(first, rest))
}

#[inline(always)]
pub(super) fn add<T: Sum>(left: T, right: T) -> T {
    iter::once(left).chain(iter::once(right)).sum()
}

#[inline(always)]
pub(super) fn or_zero<T: Sum>(sum: Option<T>) -> T {
    sum.unwrap_or_else(|| iter::empty().sum())
}

#[inline(always)]
pub(super) fn multiply<T: Product>(left: T, right: T) -> T {
    iter::once(left).chain(iter::once(right)).product()
}

#[inline(always)]
pub(super) fn or_one<T: Product>(product: Option<T>) -> T {
    product.unwrap_or_else(|| iter::empty().product())
}

/// The operator that keeps the first item with the least key.
pub(super) fn first_least<T: Item, K: SortKey>(key: impl Fn(T) -> K + Item) -> impl Fn(T, T) -> T + Item {
    move |left, right| if key(right).precedes(key(left)) { right } else { left }
}

/// The operator that keeps the last item with the greatest key.
pub(super) fn last_greatest<T: Item, K: SortKey>(key: impl Fn(T) -> K + Item) -> impl Fn(T, T) -> T + Item {
    move |left, right| if key(right).precedes(key(left)) { left } else { right }
}
