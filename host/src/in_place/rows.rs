//! Sorting each chunk or segment in place.

use super::sort::is_less;
use crate::iter::{ChunkSize, Cut, Offsets, Using};
use crate::runtime::{Job, RawSlice};
use crate::vec::writable_methods;
use crate::{Closure, IntoDeviceIterator, Item, Result, SortKey, Sortable, Table, Target, algorithms};
use std::cmp::Ordering;

/// Groups of adjacent items that can be changed, from [`DeviceVec::chunks_mut`](crate::DeviceVec::chunks_mut) or
/// [`DeviceVec::segments_mut`](crate::DeviceVec::segments_mut). Each sort is stable, and keeps every item in its group.
#[must_use = "it does nothing until a method sorts it"]
pub struct SegmentsMut<'a, T, C> {
    items: RawSlice<'a, T>,
    cut: C,
}

writable_methods! {
    /// Groups of `size` items, of which the last may be short. A size of 0 is an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[3, 1, 2, 9, 8])?;
    /// x.chunks_mut(3).sort()?;
    /// assert_eq!(x.to_vec()?, [1, 2, 3, 8, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn chunks_mut(&mut self, size: usize) -> SegmentsMut<'_, T, ChunkSize> {
        SegmentsMut { items: self.raw(), cut: ChunkSize(size) }
    }

    /// The groups between `n + 1` offsets. Items outside them all stay where they are. A sort waits, to report offsets
    /// that decrease or pass the end, and the items are then unchanged.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[3, 1, 9, 2, 0])?;
    /// x.segments_mut(&device.upload(&[0, 2, 4])?).sort()?;
    /// assert_eq!(x.to_vec()?, [1, 3, 2, 9, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn segments_mut<J: IntoDeviceIterator<Item = usize>>(&mut self, offsets: J) -> SegmentsMut<'_, T, Offsets<J::Iter>> {
        SegmentsMut { items: self.raw(), cut: Offsets(offsets.into_device_iter()) }
    }
}

impl<T: Item + 'static, C: Cut> SegmentsMut<'_, T, C> {
    /// Sorts each group in the order of [`SortKey`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[0.5, -1.0, 4.0, 2.0])?;
    /// x.chunks_mut(2).sort()?;
    /// assert_eq!(x.to_vec()?, [-1.0, 0.5, 2.0, 4.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort(self) -> Result<()>
    where
        T: Sortable,
    {
        Job::run(&self.items.buffer.home, |job| {
            let segments = self.cut.segmentation(job, self.items.len)?;
            T::sort_item_segments(job, self.items.scratch(job)?, segments)
        })
    }

    /// Sorts each group by `compare`. If that is no total order, the items end up in some order, and none is lost.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[1, 2, 3, 4])?;
    /// x.chunks_mut(2).sort_by(|a, b| b.cmp(&a))?;
    /// assert_eq!(x.to_vec()?, [2, 1, 4, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by(self, compare: impl Fn(T, T) -> Ordering + Closure) -> Result<()> {
        Job::run(&self.items.buffer.home, |job| self.sort_in(job, compare))
    }

    /// Sorts each group by `key`, which is called once for each item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[-3, 2, 5, -4])?;
    /// x.chunks_mut(2).sort_by_key(i32::abs)?;
    /// assert_eq!(x.to_vec()?, [2, -3, -4, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_by_key<K: SortKey>(self, key: impl Fn(T) -> K + Closure) -> Result<()> {
        Job::run(&self.items.buffer.home, |job| {
            let segments = self.cut.segmentation(job, self.items.len)?;
            algorithms::sort_segments_by_key(job, self.items.scratch(job)?, segments, key)
        })
    }

    /// Sorts each group of these keys, and moves each of `values` with its key. That is a vector or a tuple of them, and
    /// the lengths must be equal.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let (mut keys, mut values) = (device.upload(&[2, 1, 4, 3])?, device.upload(&['a', 'b', 'c', 'd'])?);
    /// keys.chunks_mut(2).sort_with(&mut values)?;
    /// assert_eq!(values.to_vec()?, ['b', 'a', 'd', 'c']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_with<V: Item>(self, values: impl Target<V>) -> Result<()>
    where
        T: Sortable,
    {
        values.expect_len(self.items.len)?;
        Job::run(&self.items.buffer.home, |job| {
            let segments = self.cut.segmentation(job, self.items.len)?;
            let keys = self.items.scratch(job)?;
            values.change(job, |values| T::sort_item_segments_with(job, keys, values, segments))
        })
    }

    /// Lends `table` to the comparator of the sort that follows.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (cost, mut order) = (device.upload(&[7, 5, 3, 2])?, device.range(0..4).collect()?);
    /// order.chunks_mut(2).using(&cost).sort_by(|a, b, cost| cost[a].cmp(&cost[b]))?;
    /// assert_eq!(order.to_vec()?, [1, 0, 3, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn using<L: Table>(self, table: L) -> Using<Self, L> {
        Using { base: self, table }
    }

    fn sort_in(&self, job: &Job, compare: impl Fn(T, T) -> Ordering + Item) -> Result<()> {
        let segments = self.cut.segmentation(job, self.items.len)?;
        algorithms::sort_segments_by(job, self.items.scratch(job)?, segments, is_less(compare))
    }
}

impl<T: Item + 'static, C: Cut, L: Table> Using<SegmentsMut<'_, T, C>, L> {
    /// As [`SegmentsMut::sort_by`].
    pub fn sort_by(self, compare: impl Fn(T, T, L::View) -> Ordering + Closure) -> Result<()> {
        Job::run(&self.base.items.buffer.home, |job| {
            let view = self.table.viewer(job)?;
            self.base.sort_in(job, move |a, b| compare(a, b, view()))
        })
    }
}

debug!([T, C] SegmentsMut<'_, T, C>, |groups| len: groups.items.len, device: groups.items.buffer.home);
