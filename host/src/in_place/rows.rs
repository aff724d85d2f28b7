//! Sorting each chunk or segment in place.

use crate::iter::{ChunkSize, Cut, Offsets};
use crate::plan::Plan;
use crate::primitives::{self, Dense, UncheckedBounds};
use crate::runtime::{Access, Job, RawSlice};
use crate::vec::writable_methods;
use crate::{Closure, DeviceSliceMut, Error, IntoDeviceIterator, Item, Result, SortKey, Sortable, algorithms};
use std::cmp::Ordering;
use std::fmt;
use warpline_device::DevicePtr;
use warpline_device::sink::{Mapped, Sink, Store};
use warpline_device::source::{Slice, Source};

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

    /// The groups between `n + 1` offsets. A sort waits, to report offsets that decrease or pass the end, and the items
    /// are then unchanged.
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
        // SAFETY: the items are bound.
        self.run(|job, items, offsets| unsafe { T::sort_item_segments(job, items, self.items.len, offsets) })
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
        let less = move |a, b| compare(a, b).is_lt();
        // SAFETY: the items are bound.
        self.run(|job, items, offsets| unsafe {
            algorithms::sort_segments_by(job, items, self.items.len, offsets, less)
        })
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
        self.run(|job, items, offsets| {
            let pairs = Dense { source: Slice(items), len: self.items.len }.mapped(move |item| (key(item), item));
            // SAFETY: the items are bound.
            unsafe { sort_pairs(job, pairs, offsets, Mapped { function: |(_, item)| item, inner: Store(items) }) }
        })
    }

    /// Sorts each group of these keys, and moves each of `values` with its key. The lengths must be equal.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let (mut keys, mut values) = (device.upload(&[2, 1, 4, 3])?, device.upload(&['a', 'b', 'c', 'd'])?);
    /// keys.chunks_mut(2).sort_with(&mut values)?;
    /// assert_eq!(values.to_vec()?, ['b', 'a', 'd', 'c']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sort_with<'v, V: Item + 'static>(self, values: impl Into<DeviceSliceMut<'v, V>>) -> Result<()>
    where
        T: Sortable,
    {
        let values = values.into().raw();
        Error::unless_equal(self.items.len, values.len)?;
        self.run(|job, keys, offsets| {
            let (len, values) = (values.len, values.bind(job, Access::Change)?);
            // SAFETY: both are bound and as long, and the borrows keep them apart.
            unsafe {
                sort_pairs(
                    job,
                    Dense { source: Slice(keys).zip(Slice(values)), len },
                    offsets,
                    (Store(keys), Store(values)),
                )
            }
        })
    }

    fn run(&self, sort: impl FnOnce(&Job, DevicePtr<T>, Dense<Slice<usize>>) -> Result<()>) -> Result<()> {
        Job::run(&self.items.buffer.home, |job| {
            let offsets = self.cut.bounds(job, self.items.len)?.offsets(job)?;
            sort(job, self.items.bind(job, Access::Change)?, offsets)
        })
    }
}

/// Sorts a copy of the pairs by their keys, and puts it. The sink is the job's, and has room.
unsafe fn sort_pairs<K: Sortable, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, V)>>,
    offsets: Dense<Slice<usize>>,
    sink: impl Sink<(K, V)>,
) -> Result<()> {
    let pairs = pairs.collect(job)?;
    let (start, len) = (pairs.start(), pairs.len());
    // SAFETY: by this function's contract; the copy is the job's own.
    unsafe {
        algorithms::sort_segments_by(job, start, len, offsets, |a: (K, V), b: (K, V)| {
            a.0.sort_key().precedes(b.0.sort_key())
        })?;
        primitives::apply(job, Dense { source: Slice(start), len }, sink)
    }
}

impl<T, C> fmt::Debug for SegmentsMut<'_, T, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.describe("SegmentsMut", formatter)
    }
}
