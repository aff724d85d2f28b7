//! Filling, mapping, scanning and filtering in place.

use crate::iter::IntoKnownLength;
use crate::plan::{Plan, collect_counted};
use crate::runtime::{Access, Job};
use crate::vec::writable_methods;
use crate::{Closure, DeviceIterator, DeviceVec, Error, InPlace, Item, Result, primitives};
use warpline_device::sink::{Compact, Discard, Store, Update};
use warpline_device::source::Slice;

writable_methods! {
    /// Sets every item to `item`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2, 3])?;
    /// x.slice_mut(1..).fill(0)?;
    /// assert_eq!(x.to_vec()?, [1, 0, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fill(&mut self, item: T) -> Result<()> {
        self.device().repeat(item, self.len()).write_to(self.slice_mut(..)).map(drop)
    }

    /// Replaces each item by `function(item)`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2, 3])?;
    /// x.update(|x| 10 * x)?;
    /// assert_eq!(x.to_vec()?, [10, 20, 30]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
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
        Job::run(self.device(), |job| {
            let items = self.raw().bind(job, Access::Change)?;
            // SAFETY: the items are borrowed for writing.
            unsafe { primitives::reverse(job, Slice(items), Store(items), 0..self.len()) }
        })
    }

    /// Replaces each item by the fold of the items up to it, as [`inclusive_scan`](DeviceIterator::inclusive_scan) gives.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2, 3])?;
    /// x.scan_in_place(|a, b| a + b)?;
    /// assert_eq!(x.to_vec()?, [1, 3, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn scan_in_place(&mut self, op: impl Fn(T, T) -> T + Closure) -> Result<()> {
        self.in_place().inclusive_scan(op).write_back()
    }

    /// Replaces each item by the fold of `first` and the items before it, as
    /// [`exclusive_scan`](DeviceIterator::exclusive_scan) gives.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2, 3])?;
    /// x.exclusive_scan_in_place(0, |a, b| a + b)?;
    /// assert_eq!(x.to_vec()?, [0, 1, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn exclusive_scan_in_place(&mut self, first: T, op: impl Fn(T, T) -> T + Closure) -> Result<()> {
        self.in_place().exclusive_scan(first, op).write_back()
    }
}

impl<T: Item + 'static> DeviceVec<T> {
    /// Keeps only the items that pass `predicate`, in order and in place. It waits for their number.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.range(0..6).collect()?;
    /// x.retain(|x| x % 2 == 1)?;
    /// assert_eq!(x.to_vec()?, [1, 3, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn retain(&mut self, predicate: impl Fn(T) -> bool + Closure) -> Result<()> {
        let kept = self.iter().filter(predicate);
        // SAFETY: a filter of stored items may write over them.
        let len = Job::run(self.device(), |job| unsafe {
            collect_counted(kept.plan(job)?, job, Compact(self.raw().bind(job, Access::Change)?))
        })?;
        self.truncate(len);
        Ok(())
    }
}

#[cfg(all(test, feature = "emulator"))]
mod tests {
    use crate::{Result, prelude::*};

    /// In unit tests, a launch of a map has only three blocks.
    #[test]
    fn blocks_that_take_several_launches_cover_each_item_once() -> Result<()> {
        let numbers = Device::emulator(0).range(0..9001u32).collect()?;
        let mut sums = numbers.try_clone()?;
        let stirred = |x: u32| (0..x % 5).fold(x, |x, _| x ^ x >> 3);
        sums.slice_mut(1..).update(|x| 2 * x)?;
        sums.update_with(numbers.iter().map(stirred), |sum, x| sum + x)?;
        assert_eq!(sums.to_vec()?, (0..9001).map(|x| 2 * x + stirred(x)).collect::<Vec<_>>());
        Ok(())
    }
}
