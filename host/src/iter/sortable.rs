//! Types that are ordered by a key.
//!
//! A radix sort and a selection rely on a key's bits never changing, and the caller's function may lie. So each is given
//! stored keys, and only what tolerates a lying comparator calls that function twice.

use super::IndexedDeviceIterator;
use crate::plan::Plan;
use crate::primitives::{Dense, Segmentation};
use crate::runtime::{Array, Job, Scratch};
use crate::{Item, Result, SortKey, algorithms};
use warpline_device::segments::Bounds;
use warpline_device::source::Source;

/// What sorts, searches, merges, set operations and extremes take: a [`SortKey`], or a type of yours that gives one.
///
/// Items with equal keys are equal to all of those. [`dedup`](super::DeviceIterator::dedup) and
/// [`runs`](super::DeviceIterator::runs) still go by `==`.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use std::cmp::Reverse;
///
/// #[derive(Clone, Copy)]
/// struct Team {
///     points: u32,
///     name: char,
/// }
///
/// impl warpline::Sortable for Team {
///     type Key = (Reverse<u32>, char);
///
///     fn sort_key(self) -> Self::Key {
///         (Reverse(self.points), self.name)
///     }
/// }
///
/// let mut league = device.upload(&[(3, 'c'), (7, 'b'), (3, 'a')].map(|(points, name)| Team { points, name }))?;
/// assert_eq!(league.iter().min()?.map(|team| team.name), Some('b'));
/// league.sort()?;
/// assert_eq!(league.iter().map(|team| team.name).collect()?.to_vec()?, ['b', 'a', 'c']);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order that Warpline knows",
    note = "name a key, as in `sort_by_key(|item| item.field)` or `min_by_key`, or implement `Sortable` for it",
    note = "for texts and lists, call `argsort` or `sort` on the `DeviceTexts` or `DeviceLists` that `collect_owned` gives",
    note = "a tuple has up to six keys; nest more, as in `((a, b, c, d), (e, f, g))`"
)]
pub trait Sortable: Item + 'static {
    /// What it is ordered by.
    type Key: SortKey;

    /// The key. It runs on the device, [as a closure does](crate::Closure), perhaps many times for an item. If its
    /// answers differ, a result is some of the items in some order.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// use warpline::Sortable;
    ///
    /// fn least_key<T: Sortable>(x: &DeviceVec<T>) -> warpline::Result<Option<T::Key>> {
    ///     x.iter().map(T::sort_key).min()
    /// }
    ///
    /// assert_eq!(least_key(&device.upload(&[2, 1])?)?, Some(1));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn sort_key(self) -> Self::Key;

    /// A type that is its own key replaces this and the rest, to save their steps.
    #[doc(hidden)]
    fn keys_of(items: impl IndexedDeviceIterator<Item = Self>) -> impl IndexedDeviceIterator<Item = Self::Key> {
        items.map(Self::sort_key)
    }

    /// No other crate can name `Job`, so none can replace this or the rest.
    #[doc(hidden)]
    fn top_k_of(job: &Job, items: Dense<impl Source<Item = Self>>, k: usize) -> Result<Array<(usize, Self)>> {
        let mut top = algorithms::top_k(job, items.mapped(Self::sort_key), k)?;
        let source = items.source;
        // SAFETY: each index is an item's.
        top.scratch().items().mapped(move |(index, _)| (index, unsafe { source.get(index) })).collect(job)
    }

    #[doc(hidden)]
    fn sort_items(job: &Job, items: Scratch<Self>) -> Result<()> {
        algorithms::sort_by_key(job, items, Self::sort_key)
    }

    #[doc(hidden)]
    fn sort_items_with<V: Item>(job: &Job, items: Scratch<Self>, values: Scratch<V>) -> Result<()> {
        algorithms::sort_both_by_key(job, items, values, Self::sort_key)
    }

    #[doc(hidden)]
    fn sort_item_segments(job: &Job, items: Scratch<Self>, segments: Segmentation<impl Bounds>) -> Result<()> {
        algorithms::sort_segments_by(job, items, segments, precedes)
    }

    #[doc(hidden)]
    fn sort_item_segments_with<V: Item>(
        job: &Job,
        items: Scratch<Self>,
        values: Scratch<V>,
        segments: Segmentation<impl Bounds>,
    ) -> Result<()> {
        algorithms::sort_segments_with_by(job, items, values, segments, precedes)
    }
}

#[diagnostic::do_not_recommend]
impl<K: SortKey> Sortable for K {
    type Key = K;

    #[inline(always)]
    fn sort_key(self) -> K {
        self
    }

    fn keys_of(items: impl IndexedDeviceIterator<Item = K>) -> impl IndexedDeviceIterator<Item = K> {
        items
    }

    fn top_k_of(job: &Job, items: Dense<impl Source<Item = K>>, k: usize) -> Result<Array<(usize, K)>> {
        algorithms::top_k(job, items, k)
    }

    fn sort_items(job: &Job, items: Scratch<K>) -> Result<()> {
        algorithms::sort(job, items)
    }

    fn sort_items_with<V: Item>(job: &Job, items: Scratch<K>, values: Scratch<V>) -> Result<()> {
        algorithms::sort_with(job, items, values)
    }

    fn sort_item_segments(job: &Job, items: Scratch<K>, segments: Segmentation<impl Bounds>) -> Result<()> {
        algorithms::sort_segments(job, items, segments)
    }

    fn sort_item_segments_with<V: Item>(
        job: &Job,
        items: Scratch<K>,
        values: Scratch<V>,
        segments: Segmentation<impl Bounds>,
    ) -> Result<()> {
        algorithms::sort_segments_with(job, items, values, segments)
    }
}

/// Whether `a` goes strictly before `b`.
#[inline(always)]
pub(super) fn precedes<T: Sortable>(a: T, b: T) -> bool {
    a.sort_key().precedes(b.sort_key())
}
