//! One pass that changes vectors in place, and may fold as well.

use super::KnownLength;
use crate::algorithms::operators;
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Closure, Error, Item, Result, Target, primitives};
use std::iter::Sum;
use std::marker::PhantomData;
use warpline_device::sink::{Discard, Mapped, Sink};

/// From [`zip_mut`](crate::DeviceIterator::zip_mut). Its closures get an item, and its place in the target.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let mut x = device.upload(&[1, 2])?;
/// device.repeat(10, 2).zip_mut(&mut x).for_each(|step, x| *x += step)?;
/// assert_eq!(x.to_vec()?, [11, 12]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "it is lazy, and does nothing until a step runs it"]
pub struct ZipMut<I, K, T> {
    items: I,
    target: K,
    place: PhantomData<fn(T)>,
}

/// From [`ZipMut::map`]. Each of its folds also makes the changes, in the same pass.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (mut x, next) = (device.upload(&[1, 2])?, device.upload(&[4, 3])?);
/// let moved = next.iter().zip_mut(&mut x).map(|next, x| next - std::mem::replace(x, next));
/// assert_eq!((moved.fold(0, i32::max)?, x.to_vec()?), (3, vec![4, 3]));
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "it is lazy, and does nothing until a fold runs it"]
pub struct MapMut<I, K, T, F> {
    base: ZipMut<I, K, T>,
    function: F,
}

impl<I: KnownLength, K: Target<T>, T: Item> ZipMut<I, K, T> {
    pub(super) fn new(items: I, target: K) -> Self {
        Self { items, target, place: PhantomData }
    }

    /// Calls `function` once for each item.
    pub fn for_each(self, function: impl Fn(I::Item, &mut T) + Closure) -> Result<()> {
        Job::run(self.items.device(), |job| {
            let (changed, sink) = self.changed(job, function)?;
            // SAFETY: the target has a place for each item, which only that item reads.
            unsafe { changed.map(|(place, ())| place).drive(job, sink, Discard) }
        })
    }

    /// What `function` returns, to be folded. That calls it once for each item.
    pub fn map<U: Item, F: Fn(I::Item, &mut T) -> U + Closure>(self, function: F) -> MapMut<I, K, T, F> {
        MapMut { base: self, function }
    }

    /// What `function` leaves in each place with what it returns, and the sink for the former.
    fn changed<U: Item>(
        &self,
        job: &Job,
        function: impl Fn(I::Item, &mut T) -> U + Item,
    ) -> Result<(impl Plan<Item = (T, U)>, impl Sink<T>)> {
        let plan = self.items.plan(job)?;
        self.target.expect_len(plan.count().bound())?;
        let sink = self.target.sink(job, 0)?;
        // SAFETY: the lengths are equal.
        let changed = unsafe { plan.zip(self.target.items(job)) }.map(move |(item, mut place)| {
            let result = function(item, &mut place);
            (place, result)
        });
        Ok((changed, sink))
    }
}

impl<I, K, T, U, F> MapMut<I, K, T, F>
where
    I: KnownLength,
    K: Target<T>,
    T: Item,
    U: Item + 'static,
    F: Fn(I::Item, &mut T) -> U + Closure,
{
    /// As [`DeviceIterator::fold`](crate::DeviceIterator::fold).
    pub fn fold(self, first: U, op: impl Fn(U, U) -> U + Closure) -> Result<U> {
        self.fold_to_host(op, operators::starting_from(first, op))
    }

    /// As [`DeviceIterator::fold_into`](crate::DeviceIterator::fold_into).
    pub fn fold_into(self, first: U, op: impl Fn(U, U) -> U + Closure, total: impl Target<U>) -> Result<()> {
        self.fold_to_device(op, operators::starting_from(first, op), total)
    }

    /// As [`DeviceIterator::sum`](crate::DeviceIterator::sum).
    pub fn sum(self) -> Result<U>
    where
        U: Sum,
    {
        self.fold_to_host(operators::add, operators::or_zero)
    }

    /// As [`DeviceIterator::sum_into`](crate::DeviceIterator::sum_into).
    pub fn sum_into(self, total: impl Target<U>) -> Result<()>
    where
        U: Sum,
    {
        self.fold_to_device(operators::add, operators::or_zero, total)
    }

    fn fold_to_host(self, op: impl Fn(U, U) -> U + Item, finish: impl Fn(Option<U>) -> U + Item) -> Result<U> {
        Job::run(self.base.items.device(), |job| {
            let (changed, sink) = self.base.changed(job, self.function)?;
            let slot = job.slot()?;
            let total = Mapped { function: finish, inner: slot.sink() };
            // SAFETY: the target has a place for each item, and the slot for the one result, which is always put.
            unsafe { primitives::apply_reduce(job, changed.dense(job)?, (sink, total), op).and_then(|()| slot.wait()) }
        })
    }

    fn fold_to_device(
        self,
        op: impl Fn(U, U) -> U + Item,
        finish: impl Fn(Option<U>) -> U + Item,
        total: impl Target<U>,
    ) -> Result<()> {
        Error::unless_room(1, total.room())?;
        Job::run(self.base.items.device(), |job| {
            let (changed, sink) = self.base.changed(job, self.function)?;
            let changed = changed.dense(job)?;
            job.defers_checks();
            let total = Mapped { function: finish, inner: total.sink(job, 1)? };
            // SAFETY: the target has a place for each item, and `total` for one.
            unsafe { primitives::apply_reduce(job, changed, (sink, total), op) }
        })
    }
}

debug!([I, K, T] ZipMut<I, K, T>);
debug!([I, K, T, F] MapMut<I, K, T, F>);
