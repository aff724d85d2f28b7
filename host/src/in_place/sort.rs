//! Sorting and shuffling all items in place.

use crate::iter::{Using, dense};
use crate::runtime::Job;
use crate::vec::writable_methods;
use crate::{Closure, DeviceSliceMut, Item, Result, SortKey, Sortable, Table, Target, algorithms};
use std::cmp::Ordering;
use warpline_device::order::Less;
use warpline_device::segments::Whole;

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
        Job::run(self.device(), |job| T::sort_items(job, self.raw().scratch(job)?))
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
        Job::run(self.device(), |job| algorithms::sort_by_key(job, self.raw().scratch(job)?, key))
    }

    /// Sorts these keys, and moves each of `values` with its key. The lengths must be equal.
    ///
    /// `values` is a vector, or a tuple of up to eight, which are zipped into a copy and move together.
    ///
    /// ```
    /// let device = warpline::Device::best()?;
    /// let (mut keys, mut values) = (device.upload(&[3, 1, 2])?, device.upload(&['c', 'a', 'b'])?);
    /// keys.sort_with(&mut values)?;
    /// assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![1, 2, 3], vec!['a', 'b', 'c']));
    ///
    /// let mut scores = device.upload(&[Some(0.5), None, Some(0.2)])?;
    /// scores.sort_with((&mut keys, &mut values))?;
    /// assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![2, 3, 1], vec!['b', 'c', 'a']));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_with<V: Item>(&mut self, values: impl Target<V>) -> Result<()>
    where
        T: Sortable,
    {
        values.expect_len(self.len())?;
        Job::run(self.device(), |job| {
            let keys = self.raw().scratch(job)?;
            values.change(job, |values| T::sort_items_with(job, keys, values))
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
        Job::run(self.device(), |job| algorithms::sort_within(job, self.raw().scratch(job)?, Whole, is_less(compare)))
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
            let items = self.raw().scratch(job)?;
            // SAFETY: the order holds each index once.
            unsafe { algorithms::Spare::new(job, items)?.permute(job, dense(&order, job)?.source) }
        })
    }

    /// Lends `table` to the comparator or key of the sort that follows.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (text, mut words) = (device.upload(b"pearfigapple")?, device.upload(&[(0, 4), (4, 7), (7, 12)])?);
    /// words.using(&text).sort_by(|a, b, text| text.slice(a.0..a.1).iter().cmp(text.slice(b.0..b.1)))?;
    /// assert_eq!(words.to_vec()?, [(7, 12), (4, 7), (0, 4)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn using<L: Table>(&mut self, table: L) -> Using<DeviceSliceMut<'_, T>, L> {
        Using { base: self.slice_mut(..), table }
    }
}

impl<T: Item + 'static, L: Table> Using<DeviceSliceMut<'_, T>, L> {
    /// As [`DeviceVec::sort_by`](crate::DeviceVec::sort_by).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (cost, mut order) = (device.upload(&[5, 7, 2])?, device.range(0..3).collect()?);
    /// order.using(&cost).sort_by(|a, b, cost| cost[b].cmp(&cost[a]))?;
    /// assert_eq!(order.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by(self, compare: impl Fn(T, T, L::View) -> Ordering + Closure) -> Result<()> {
        Job::run(self.base.device(), |job| {
            let view = self.table.viewer(job)?;
            let less = is_less(move |a, b| compare(a, b, view()));
            algorithms::sort_within(job, self.base.raw().scratch(job)?, Whole, less)
        })
    }

    /// As [`DeviceVec::sort_by_key`](crate::DeviceVec::sort_by_key).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (cost, mut order) = (device.upload(&[5, 7, 2])?, device.range(0..3).collect()?);
    /// order.using(&cost).sort_by_key(|i, cost| cost[i])?;
    /// assert_eq!(order.to_vec()?, [2, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by_key<K: SortKey>(self, key: impl Fn(T, L::View) -> K + Closure) -> Result<()> {
        Job::run(self.base.device(), |job| {
            let view = self.table.viewer(job)?;
            algorithms::sort_by_key(job, self.base.raw().scratch(job)?, move |item| key(item, view()))
        })
    }
}

pub(super) fn is_less<T>(compare: impl Fn(T, T) -> Ordering + Item) -> impl Less<T> {
    move |a, b| compare(a, b).is_lt()
}
