//! Sorts whose comparator or key reads a table.

use crate::iter::{Using, stored_offsets};
use crate::runtime::{Access, Job};
use crate::vec::writable_methods;
use crate::{Closure, DeviceSliceMut, IntoDeviceIterator, Item, Result, SortKey, Table, algorithms};
use std::cmp::Ordering;
use warpline_device::order::{Less, Whole};

writable_methods! {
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
            let (less, items) = (self.is_less(job, compare)?, self.base.raw().bind(job, Access::Change)?);
            // SAFETY: the items are bound, and their borrow keeps the table apart from them.
            unsafe { algorithms::sort_by(job, items, self.base.len(), Whole, less) }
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
            let (view, items) = (self.table.viewer(job)?, self.base.raw().bind(job, Access::Change)?);
            // SAFETY: the items are bound, and their borrow keeps the table apart from them.
            unsafe { algorithms::sort_by_key(job, items, self.base.len(), move |item| key(item, view())) }
        })
    }

    /// As [`DeviceVec::sort_segments_by`](crate::DeviceVec::sort_segments_by).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (cost, mut order) = (device.upload(&[7, 5, 3, 2])?, device.range(0..4).collect()?);
    /// order.using(&cost).sort_segments_by(device.sequence(0, 2, 3), |a, b, cost| cost[a].cmp(&cost[b]))?;
    /// assert_eq!(order.to_vec()?, [1, 0, 3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_segments_by(
        self,
        offsets: impl IntoDeviceIterator<Item = usize>,
        compare: impl Fn(T, T, L::View) -> Ordering + Closure,
    ) -> Result<()> {
        let offsets = offsets.into_device_iter();
        Job::run(self.base.device(), |job| {
            let (less, offsets) = (self.is_less(job, compare)?, stored_offsets(&offsets, job)?);
            let items = self.base.raw().bind(job, Access::Change)?;
            // SAFETY: the items are bound, and their borrow keeps the table apart from them.
            unsafe { algorithms::sort_segments_by(job, items, self.base.len(), offsets, less) }
        })
    }

    fn is_less(&self, job: &Job, compare: impl Fn(T, T, L::View) -> Ordering + Item) -> Result<impl Less<T>> {
        let view = self.table.viewer(job)?;
        Ok(move |a, b| compare(a, b, view()).is_lt())
    }
}
