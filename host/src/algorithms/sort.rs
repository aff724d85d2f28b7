//! Stable sorts in place. They choose an algorithm by the sizes of keys and items.

use super::permute::{Permutation, Spare};
use crate::plan::{Count, Plan};
use crate::primitives::{self, Dense, LARGEST_MERGED, SegmentRadixSort, Segmentation, merge_sort, radix_sort};
use crate::runtime::{Array, Job, Prepared, Scratch};
use crate::{Error, Item, Result, SortKey};
use warpline_device::grid::Coordinate;
use warpline_device::order::Less;
use warpline_device::segments::{Bounds, Whole};
use warpline_device::sink::{Mapped, Sink, Store};
use warpline_device::source::Source;

/// The largest value that a kernel moves with its key.
const LARGEST_CARRIED: usize = 32;

/// Whether such keys are taken digit by digit. Longer ones are compared.
pub(super) const fn is_radix_key<K: SortKey>() -> bool {
    size_of::<K>() <= 16 && K::KEY_BYTES <= 16
}

/// Whether a radix sort moves values in each pass. Otherwise they stay while their indices are sorted, and then move
/// once, which costs about as much as carrying 48 bytes through one pass.
const fn is_carried<K: SortKey, V>() -> bool {
    size_of::<V>() <= 8 || size_of::<V>() <= LARGEST_CARRIED && K::KEY_BYTES * size_of::<V>() <= 48
}

/// Whether segments of such keys and values can take a radix sort. Longer keys need more passes than merges do.
const fn suits_segment_radix<K: SortKey, V>() -> bool {
    is_radix_key::<K>() && matches!(K::KEY_BYTES, 1..=8) && is_carried::<K, V>()
}

/// Runs `body` with the narrowest type of index for `len` items.
macro_rules! with_index {
    ($len:expr, |$index:ident| $body:expr) => {
        if u32::try_from($len).is_ok() {
            type $index = u32;
            $body
        } else {
            type $index = usize;
            $body
        }
    };
}

pub(crate) fn sort<K: SortKey>(job: &Job, keys: Scratch<K>) -> Result<()> {
    sort_with(job, keys, keys.units())
}

/// Sorts the keys, and moves as many other values with them.
///
/// All memory is taken before the keys move, so that running out of it cannot part them from their values.
pub(crate) fn sort_with<K: SortKey, V: Item>(job: &Job, keys: Scratch<K>, values: Scratch<V>) -> Result<()> {
    assert_eq!(keys.len(), values.len());
    if let Some(short) = choose_short(job, keys, values) {
        short.launch()
    } else if const { !is_radix_key::<K>() && size_of::<V>() == 0 } {
        sort_within(job, keys, Whole, K::precedes)
    } else if const { !is_radix_key::<K>() } {
        let order = order_by(job, keys, Whole, K::precedes)?;
        let (keys, values) = (Spare::new(job, keys)?, Spare::new(job, values)?);
        order.apply(job, keys).and_then(|()| order.apply(job, values))
    } else if const { is_carried::<K, V>() } {
        radix_sort(job, keys, values)
    } else {
        let values = Spare::new(job, values)?;
        with_index!(keys.len(), |I| radix_order::<K, I>(job, keys)?.apply(job, values))
    }
}

/// The sort of keys and values, if that takes at most one launch.
fn choose_short<'a, K: SortKey, V: Item + 'a>(
    job: &'a Job,
    keys: Scratch<'a, K>,
    values: Scratch<'a, V>,
) -> Option<Prepared<'a>> {
    if keys.len() < 2 || K::KEY_BYTES == 0 {
        Some(Prepared::new(|| Ok(())))
    } else if const { is_radix_key::<K>() && size_of::<V>() <= LARGEST_CARRIED } {
        primitives::choose_short_sort(job, keys, values)
    } else {
        None
    }
}

/// Sorts keys that suit a radix sort, and gives the index that each came from.
fn radix_order<K: SortKey, I: Coordinate>(job: &Job, keys: Scratch<K>) -> Result<Permutation<I>> {
    Permutation::sorted_by(job, keys.len(), |order| {
        // So many keys that they need long indices are never short.
        if const { size_of::<I>() == 4 } {
            sort_with(job, keys, order)
        } else if K::KEY_BYTES == 0 {
            Ok(())
        } else {
            radix_sort(job, keys, order)
        }
    })
}

/// The indices of the items, in the order that a sort gives them.
fn order_by<T: Item>(
    job: &Job,
    items: Scratch<T>,
    bounds: impl Bounds,
    less: impl Less<T>,
) -> Result<Permutation<usize>> {
    let start = items.start();
    // SAFETY: a sort only ever holds the indices that it was given.
    let less = move |a, b| unsafe { less(start.read(a), start.read(b)) };
    Permutation::sorted_by(job, items.len(), |order| merge_sort(job, order, bounds, less))
}

/// Sorts the items by a comparator, within segments whose bounds have been checked.
pub(crate) fn sort_within<T: Item>(
    job: &Job,
    items: Scratch<T>,
    bounds: impl Bounds,
    less: impl Less<T>,
) -> Result<()> {
    if const { size_of::<T>() > LARGEST_MERGED } {
        order_by(job, items, bounds, less)?.apply(job, Spare::new(job, items)?)
    } else {
        merge_sort(job, items, bounds, less)
    }
}

/// Sorts the items by `key`. The keys are gone before the items need room to move.
pub(crate) fn sort_by_key<T: Item, K: SortKey>(
    job: &Job,
    items: Scratch<T>,
    key: impl Fn(T) -> K + Item,
) -> Result<()> {
    let mut keys = items.items().mapped(key).collect(job)?;
    if const { !is_radix_key::<K>() } {
        let order = order_by(job, keys.scratch(), Whole, K::precedes)?;
        drop(keys);
        order.apply(job, Spare::new(job, items)?)
    } else if const { is_carried::<K, T>() } {
        sort_with(job, keys.scratch(), items)
    } else {
        if let Some(short) = choose_short(job, keys.scratch(), items) {
            return short.launch();
        }
        with_index!(items.len(), |I| {
            let order = radix_order::<K, I>(job, keys.scratch())?;
            drop(keys);
            order.apply(job, Spare::new(job, items)?)
        })
    }
}

/// Sorts the items by `key`, and moves as many other values with them. It takes all memory first, as [`sort_with`] does.
pub(crate) fn sort_both_by_key<T: Item, V: Item, K: SortKey>(
    job: &Job,
    items: Scratch<T>,
    values: Scratch<V>,
    key: impl Fn(T) -> K + Item,
) -> Result<()> {
    assert_eq!(items.len(), values.len());
    let mut order = argsort(job, items.items().mapped(key))?;
    let order = order.scratch().items().source;
    let (items, values) = (Spare::new(job, items)?, Spare::new(job, values)?);
    // SAFETY: the order holds each index once.
    unsafe { items.permute(job, order).and_then(|()| values.permute(job, order)) }
}

/// Sorts each segment of keys.
pub(crate) fn sort_segments<K: SortKey>(
    job: &Job,
    keys: Scratch<K>,
    segments: Segmentation<impl Bounds>,
) -> Result<()> {
    let stored = segments.stored(job)?;
    let longest = segments.longest(job, keys.len())?;
    if longest < 2 {
        return Ok(());
    }
    // SAFETY: finding the longest has checked the offsets, and the radix sort is chosen for these items.
    unsafe {
        if let Some(short) = primitives::choose_short_segment_sort(job, keys, stored.offsets(), longest) {
            short.launch()
        } else if const { suits_segment_radix::<K, ()>() }
            && let Some(radix) = SegmentRadixSort::choose::<K, ()>(job, stored.bounds, keys.len(), longest)
        {
            radix.run(job, keys, keys.units())
        } else {
            sort_within(job, keys, stored.bounds, K::precedes)
        }
    }
}

/// The radix sort of each segment of `len` keys and values, if the segments suit one. It may wait to check them.
fn choose_segment_radix<K: SortKey, V: Item, B: Bounds>(
    job: &Job,
    segments: Segmentation<B>,
    len: usize,
) -> Result<Option<SegmentRadixSort<B>>> {
    let longest = segments.longest(job, len)?;
    // SAFETY: finding the longest has checked the offsets.
    Ok(if longest < 2 { None } else { unsafe { SegmentRadixSort::choose::<K, V>(job, segments.bounds, len, longest) } })
}

/// Sorts each segment of keys, and moves as many other values with them.
pub(crate) fn sort_segments_with<K: SortKey, V: Item>(
    job: &Job,
    keys: Scratch<K>,
    values: Scratch<V>,
    segments: Segmentation<impl Bounds>,
) -> Result<()> {
    assert_eq!(keys.len(), values.len());
    if const { suits_segment_radix::<K, V>() }
        && let Some(radix) = choose_segment_radix::<K, V, _>(job, segments, keys.len())?
    {
        // SAFETY: it is chosen for these items.
        return unsafe { radix.run(job, keys, values) };
    }
    sort_segments_with_by(job, keys, values, segments, K::precedes)
}

/// The same by a comparator.
pub(crate) fn sort_segments_with_by<T: Item, V: Item>(
    job: &Job,
    items: Scratch<T>,
    values: Scratch<V>,
    segments: Segmentation<impl Bounds>,
    less: impl Less<T>,
) -> Result<()> {
    let pairs = items.items().zipped(values.items())?;
    // SAFETY: the sink is the pairs' own memory.
    unsafe { merge_sort_pairs(job, pairs, segments, less, (Store(items.start()), Store(values.start()))) }
}

/// Sorts each segment of items by `key`.
pub(crate) fn sort_segments_by_key<T: Item, K: SortKey>(
    job: &Job,
    items: Scratch<T>,
    segments: Segmentation<impl Bounds>,
    key: impl Fn(T) -> K + Item,
) -> Result<()> {
    if const { suits_segment_radix::<K, T>() }
        && let Some(radix) = choose_segment_radix::<K, T, _>(job, segments, items.len())?
    {
        let mut keys = items.items().mapped(key).collect(job)?;
        // SAFETY: it is chosen for these items.
        return unsafe { radix.run(job, keys.scratch(), items) };
    }
    let sink = Mapped { function: |(_, item)| item, inner: Store(items.start()) };
    // SAFETY: the sink is the items' own memory.
    unsafe { merge_sort_pairs(job, items.items().mapped(move |item| (key(item), item)), segments, K::precedes, sink) }
}

/// Sorts each segment of a copy of the pairs by their first halves, and puts it. The sink is the job's, and has room.
unsafe fn merge_sort_pairs<T: Item, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (T, V)>>,
    segments: Segmentation<impl Bounds>,
    less: impl Less<T>,
    sink: impl Sink<(T, V)>,
) -> Result<()> {
    let pairs = pairs.copied(job)?;
    sort_segments_by(job, pairs, segments, move |a: (T, V), b: (T, V)| less(a.0, b.0))?;
    // SAFETY: by this function's contract.
    unsafe { primitives::apply(job, pairs.items(), sink) }
}

/// Sorts each segment of items by a comparator. Nothing moves if the check of the segments fails.
pub(crate) fn sort_segments_by<T: Item>(
    job: &Job,
    items: Scratch<T>,
    segments: Segmentation<impl Bounds>,
    less: impl Less<T>,
) -> Result<()> {
    segments.verified(job, items.len())?;
    sort_within(job, items, segments.stored(job)?.bounds, less)
}

/// The indices of the keys, in the order that a sort gives them.
pub(crate) fn argsort<K: SortKey>(job: &Job, keys: impl Plan<Item = K>) -> Result<Array<usize>> {
    if const { K::KEY_BYTES == 1 }
        && let Count::Exact(len) = keys.count()
        && primitives::are_bytes_few(job, len)
    {
        return primitives::ByteOrder(keys.stored(job)?).map(Coordinate::widened).collect(job);
    }
    let mut keys = keys.collect(job)?;
    if const { !is_radix_key::<K>() } {
        order_by(job, keys.scratch(), Whole, K::precedes).map(Permutation::into_indices)
    } else if u32::try_from(keys.len()).is_ok() {
        let mut order = radix_order::<K, u32>(job, keys.scratch())?.into_indices();
        drop(keys);
        order.scratch().items().mapped(Coordinate::widened).collect(job)
    } else {
        radix_order(job, keys.scratch()).map(Permutation::into_indices)
    }
}

/// As [`argsort`], for at most 2^32 keys.
pub(crate) fn argsort_u32<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Array<u32>> {
    let len = keys.len;
    if u32::try_from(len.saturating_sub(1)).is_err() {
        return Err(Error::invalid(format!("a u32 cannot index {len} items: use `argsort`")));
    }
    if const { K::KEY_BYTES == 1 } && primitives::are_bytes_few(job, len) {
        return primitives::ByteOrder(keys.stored(job)?).collect(job);
    }
    let mut keys = keys.collect(job)?;
    Permutation::sorted_by(job, len, |order| sort_with(job, keys.scratch(), order)).map(Permutation::into_indices)
}
