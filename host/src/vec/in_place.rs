//! Changing items where they are.

use super::{Atomic, RawSlice};
use crate::iter::IntoKnownLength;
use crate::plan::{Dense, Plan};
use crate::runtime::{Access, Job};
use crate::{Closure, DeviceIterator, Error, Item, Result, primitives};
use warpline_device::sink::{Discard, Store, Update};

writable_methods! {
    /// Replaces the items by `items`, which must be as many.
    ///
    /// ```
    /// let mut x = warpline::Device::best()?.upload(&[0; 3])?;
    /// x.slice_mut(1..).copy_from_host(&[7, 8])?;
    /// assert_eq!(x.to_vec()?, [0, 7, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn copy_from_host(&mut self, items: &[T]) -> Result<()> {
        Error::unless_equal(self.len(), items.len())?;
        Job::run(self.device(), |job| {
            let start = self.raw().bind(job, Access::Overwrite)?;
            // SAFETY: the lengths are equal, and both sides are borrowed.
            unsafe { job.device().backend().upload(start.as_ptr().cast(), items.as_ptr().cast(), size_of_val(items)) }
        })
    }

    /// Sets every item to `item`. See [`DeviceSliceMut`](crate::DeviceSliceMut).
    pub fn fill(&mut self, item: T) -> Result<()> {
        self.raw().fill(item)
    }

    /// Replaces each item by `function(item)`. See [`DeviceVec`](crate::DeviceVec).
    pub fn update(&mut self, function: impl Fn(T) -> T + Closure) -> Result<()> {
        let units = self.device().repeat((), self.len());
        self.update_with(units, move |item, ()| function(item))
    }

    /// Replaces each item by `function(item, other item)`. The lengths must be equal.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let (x, mut y) = (device.upload(&[1.0, 2.0])?, device.upload(&[10.0, 20.0])?);
    /// y.update_with(&x, |y, x| 2.0 * x + y)?;
    /// assert_eq!(y.to_vec()?, [12.0, 24.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn update_with<I: IntoKnownLength>(
        &mut self,
        other: I,
        function: impl Fn(T, I::Element) -> T + Closure,
    ) -> Result<()> {
        let other = other.into_known_length();
        Job::run(self.device(), |job| {
            let plan = other.plan(job)?;
            Error::unless_equal(self.len(), plan.count().bound())?;
            let items = self.raw().bind(job, Access::Change)?;
            // SAFETY: the lengths are equal, and the borrow keeps `other` from reading these items.
            unsafe { plan.drive(job, Update { items, function }, Discard) }
        })
    }

    /// Turns the order of the items round.
    ///
    /// ```
    /// let mut x = warpline::Device::best()?.upload(&[1, 2, 3])?;
    /// x.reverse()?;
    /// assert_eq!(x.to_vec()?, [3, 2, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reverse(&mut self) -> Result<()> {
        self.raw().reverse()
    }

    /// The items as a table that closures can update, through [`with`](DeviceIterator::with). See [`Atomic`].
    pub fn atomic(&mut self) -> Atomic<'_, T>
    where
        T: crate::kernel::atomic::AtomicNumber,
    {
        Atomic(self.raw())
    }
}

impl<T: Item> RawSlice<'_, T> {
    fn fill(self, item: T) -> Result<()> {
        Job::run(&self.buffer.home, |job| {
            let sink = Store(self.bind(job, Access::Overwrite)?);
            // SAFETY: the sink has these `len` places.
            unsafe { primitives::apply(job, Dense::indices(self.len).mapped(move |_| item), sink) }
        })
    }

    fn reverse(self) -> Result<()> {
        Job::run(&self.buffer.home, |job| {
            let (items, len) = (self.bind(job, Access::Change)?, self.len);
            // SAFETY: each index in the first half owns its item and the mirrored one.
            unsafe {
                let swap = move |front: usize| {
                    let back = len - 1 - front;
                    let (first, last) = (items.read(front), items.read(back));
                    items.write(front, last);
                    items.write(back, first);
                };
                primitives::apply(job, Dense::indices(len / 2).mapped(swap), Discard)
            }
        })
    }
}
