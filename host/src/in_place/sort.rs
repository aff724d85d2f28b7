//! Sorting and shuffling in place.

use crate::iter::{dense, stored_offsets};
use crate::runtime::{Access, Array, Job};
use crate::vec::writable_methods;
use crate::{Closure, DeviceSliceMut, Error, IntoDeviceIterator, Item, Result, SortKey, Sortable, algorithms};
use std::cmp::Ordering;
use warpline_device::order::{Less, Whole};

writable_methods! {
    /// Sorts the items in the order of [`Sortable`], in which -0 comes before +0, and every NaN last.
    ///
    /// It takes about one more copy of the items while it runs, and for a type of your own two of its keys.
    /// All sorts are stable.
    ///
    /// ```
    /// let mut x = warpline::Device::best()?.upload(&[2.0, f32::NEG_INFINITY, -1.5])?;
    /// x.sort()?;
    /// assert_eq!(x.to_vec()?, [f32::NEG_INFINITY, -1.5, 2.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort(&mut self) -> Result<()>
    where
        T: Sortable,
    {
        // SAFETY: the items are bound.
        Job::run(self.device(), |job| unsafe { T::sort_items(job, self.raw().bind(job, Access::Change)?, self.len()) })
    }

    /// Sorts the items by `key`, which is called once for each. The keys are stored, and then sorted with the items.
    ///
    /// ```
    /// use std::cmp::Reverse;
    ///
    /// let mut x = warpline::Device::best()?.upload(&[(1, 'a'), (2, 'b'), (1, 'c')])?;
    /// x.sort_by_key(|(score, _)| Reverse(score))?;
    /// assert_eq!(x.to_vec()?, [(2, 'b'), (1, 'a'), (1, 'c')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by_key<K: SortKey>(&mut self, key: impl Fn(T) -> K + Closure) -> Result<()> {
        // SAFETY: the items are bound.
        Job::run(self.device(), |job| unsafe {
            algorithms::sort_by_key(job, self.raw().bind(job, Access::Change)?, self.len(), key)
        })
    }

    /// Sorts these keys, and moves each of `values` with its key. The lengths must be equal.
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// let (mut keys, mut values) = (device.upload(&[3, 1, 2])?, device.upload(&['c', 'a', 'b'])?);
    /// keys.sort_with(&mut values)?;
    /// assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![1, 2, 3], vec!['a', 'b', 'c']));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_with<'v, V: Item + 'static>(&mut self, values: impl Into<DeviceSliceMut<'v, V>>) -> Result<()>
    where
        T: Sortable,
    {
        let values = values.into().raw();
        Error::unless_equal(self.len(), values.len)?;
        Job::run(self.device(), |job| {
            let (values, keys) = (values.bind(job, Access::Change)?, self.raw().bind(job, Access::Change)?);
            // SAFETY: both are bound and as long, and the borrows keep them apart.
            unsafe { T::sort_items_with(job, keys, values, self.len()) }
        })
    }

    /// Sorts the items by `compare`. If that is no total order, they end up in some order, and none is lost.
    ///
    /// It is a merge sort. [`sort_by_key`](Self::sort_by_key) is faster for short keys.
    ///
    /// ```
    /// let mut fractions = warpline::Device::best()?.upload(&[(2, 3), (1, 2), (3, 5)])?;
    /// fractions.sort_by(|(a, b), (c, d): (i32, i32)| (a * d).cmp(&(c * b)))?;
    /// assert_eq!(fractions.to_vec()?, [(1, 2), (3, 5), (2, 3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by(&mut self, compare: impl Fn(T, T) -> Ordering + Closure) -> Result<()> {
        Job::run(self.device(), |job| {
            let items = self.raw().bind(job, Access::Change)?;
            // SAFETY: the items are bound.
            unsafe { algorithms::sort_by(job, items, self.len(), Whole, is_less(compare)) }
        })
    }

    /// Sorts each segment, from one of `offsets` to the next. Items outside them all stay where they are.
    ///
    /// It waits, to report an offset that decreases or lies past the end. The items are then unchanged.
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// let mut x = device.upload(&[3, 1, 2, 9, 0])?;
    /// x.sort_segments(&device.upload(&[0, 3, 5])?)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 3, 0, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_segments(&mut self, offsets: impl IntoDeviceIterator<Item = usize>) -> Result<()>
    where
        T: Sortable,
    {
        let offsets = offsets.into_device_iter();
        Job::run(self.device(), |job| {
            let (offsets, keys) = (stored_offsets(&offsets, job)?, self.raw().bind(job, Access::Change)?);
            // SAFETY: the keys are bound.
            unsafe { T::sort_item_segments(job, keys, self.len(), offsets) }
        })
    }

    /// As [`sort_segments`](Self::sort_segments), with a comparator as in [`sort_by`](Self::sort_by).
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// let mut rows_of_two = device.upload(&[1, 2, 4, 3])?;
    /// rows_of_two.sort_segments_by(device.sequence(0, 2, 3), |a: i32, b| b.cmp(&a))?;
    /// assert_eq!(rows_of_two.to_vec()?, [2, 1, 4, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_segments_by(
        &mut self,
        offsets: impl IntoDeviceIterator<Item = usize>,
        compare: impl Fn(T, T) -> Ordering + Closure,
    ) -> Result<()> {
        let offsets = offsets.into_device_iter();
        Job::run(self.device(), |job| {
            let (offsets, items) = (stored_offsets(&offsets, job)?, self.raw().bind(job, Access::Change)?);
            // SAFETY: the items are bound.
            unsafe { algorithms::sort_segments_by(job, items, self.len(), offsets, is_less(compare)) }
        })
    }

    /// Puts the items in the random order of [`Device::permutation`](crate::Device::permutation), through a copy.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let mut cards = Device::best()?.range(0..52).collect()?;
    /// cards.shuffle(42)?;
    /// assert!(!cards.iter().is_sorted()? && cards.iter().sum()? == 1326);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn shuffle(&mut self, seed: u64) -> Result<()> {
        let order = self.device().permutation(self.len(), seed);
        Job::run(self.device(), |job| {
            let items = self.raw().bind(job, Access::Change)?;
            // SAFETY: the items are bound, and the order and the spare room are as long.
            unsafe { algorithms::permute(job, items, dense(&order, job)?.source, Array::uninit(job.device(), self.len())?) }
        })
    }
}

fn is_less<T>(compare: impl Fn(T, T) -> Ordering + Item) -> impl Less<T> {
    move |a, b| compare(a, b).is_lt()
}
