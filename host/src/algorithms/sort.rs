//! Stable sorts in place. They choose an algorithm by the sizes of keys and items.
//!
//! Those that are unsafe need the job to have bound or to own the items.

use super::permute::{Index, permute_by_words};
use crate::plan::Plan;
use crate::primitives::{
    Dense, LARGEST_MERGED, UncheckedBounds, checked_segments, merge_sort, radix_sort, reduce_to_host, sort_if_short,
    sort_segments_if_short,
};
use crate::runtime::{Array, Job};
use crate::{Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::order::{Groups, Less, Segments, Whole};
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};

/// Longer keys are compared instead of being taken digit by digit.
pub(super) const LARGEST_RADIX_KEY: usize = 16;
/// The largest value that a kernel moves with its key.
const LARGEST_CARRIED: usize = 32;

/// Whether a radix sort moves values in each pass. Otherwise they stay while their indices are sorted, and then move
/// once, which costs about as much as carrying 48 bytes through one pass.
const fn is_carried<K: SortKey, V>() -> bool {
    size_of::<V>() <= 8 || size_of::<V>() <= LARGEST_CARRIED && K::KEY_BYTES * size_of::<V>() <= 48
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

/// Sorts `len` keys.
pub(crate) unsafe fn sort<K: SortKey>(job: &Job, keys: DevicePtr<K>, len: usize) -> Result<()> {
    // SAFETY: by this module's contract; units take no memory.
    unsafe { sort_with(job, keys, keys.cast::<()>(), len) }
}

/// Sorts `len` keys, and moves the values with them.
pub(crate) unsafe fn sort_with<K: SortKey, V: Item>(
    job: &Job,
    keys: DevicePtr<K>,
    values: DevicePtr<V>,
    len: usize,
) -> Result<()> {
    // SAFETY: by this module's contract; an order holds each index once.
    unsafe {
        if sort_at_once(job, keys, values, len)? {
            Ok(())
        } else if const { size_of::<K>() > LARGEST_RADIX_KEY && size_of::<V>() == 0 } {
            sort_by(job, keys, len, Whole, K::precedes)
        } else if const { size_of::<K>() > LARGEST_RADIX_KEY } {
            let order = order_by(job, keys, len, Whole, K::precedes)?;
            let spare = (Array::uninit(job.device(), len)?, Array::uninit(job.device(), len)?);
            permute_by_words(job, keys, &order, spare.0).and_then(|()| permute_by_words(job, values, &order, spare.1))
        } else if const { is_carried::<K, V>() } {
            radix_sort(job, keys, values, len)
        } else {
            // All memory is taken before the keys move, so that running out of it cannot part them from their values.
            let spare = Array::uninit(job.device(), len)?;
            with_index!(len, |I| permute_by_words(job, values, &radix_order::<K, I>(job, keys, len)?, spare))
        }
    }
}

/// Sorts keys and values if that takes at most one launch, and tells whether it did.
unsafe fn sort_at_once<K: SortKey, V: Item>(
    job: &Job,
    keys: DevicePtr<K>,
    values: DevicePtr<V>,
    len: usize,
) -> Result<bool> {
    if len < 2 || K::KEY_BYTES == 0 {
        Ok(true)
    } else if const { size_of::<K>() <= LARGEST_RADIX_KEY && size_of::<V>() <= LARGEST_CARRIED } {
        let (pairs, less) = (Slice(keys).zip(Slice(values)), |a: (K, V), b: (K, V)| a.0.precedes(b.0));
        // SAFETY: by this module's contract.
        unsafe { sort_if_short(job, pairs, len, less, (Store(keys), Store(values))) }
    } else {
        Ok(false)
    }
}

/// Sorts `len` keys that suit a radix sort, and gives the index that each came from.
unsafe fn radix_order<K: SortKey, I: Index>(job: &Job, keys: DevicePtr<K>, len: usize) -> Result<Array<I>> {
    let order = I::all(job, len)?;
    // SAFETY: by this module's contract. So many that they need long indices are never sorted at once.
    unsafe {
        let is_done = if const { size_of::<I>() == 4 } {
            sort_at_once(job, keys, order.start(), len)?
        } else {
            K::KEY_BYTES == 0
        };
        if !is_done {
            radix_sort(job, keys, order.start(), len)?;
        }
    }
    Ok(order)
}

/// Sorts `len` items by a comparator, within their groups.
pub(crate) unsafe fn sort_by<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    groups: impl Groups,
    less: impl Less<T>,
) -> Result<()> {
    // SAFETY: by this module's contract; an order holds each index once.
    unsafe {
        if const { size_of::<T>() > LARGEST_MERGED } {
            let order = order_by(job, items, len, groups, less)?;
            permute_by_words(job, items, &order, Array::uninit(job.device(), len)?)
        } else {
            merge_sort(job, items, len, groups, less)
        }
    }
}

/// Sorts `len` items by `key`. The keys are gone before the items need room to move.
pub(crate) unsafe fn sort_by_key<T: Item, K: SortKey>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    key: impl Fn(T) -> K + Item,
) -> Result<()> {
    let keys = Dense { source: Slice(items), len }.mapped(key).collect(job)?;
    // SAFETY: by this module's contract; the keys are the job's own.
    unsafe {
        if const { size_of::<K>() > LARGEST_RADIX_KEY } {
            let order = order_by(job, keys.start(), len, Whole, K::precedes)?;
            drop(keys);
            permute_by_words(job, items, &order, Array::uninit(job.device(), len)?)
        } else if const { is_carried::<K, T>() } {
            sort_with(job, keys.start(), items, len)
        } else if sort_at_once(job, keys.start(), items, len)? {
            Ok(())
        } else {
            with_index!(len, |I| {
                let order = radix_order::<K, I>(job, keys.start(), len)?;
                drop(keys);
                permute_by_words(job, items, &order, Array::uninit(job.device(), len)?)
            })
        }
    }
}

/// Sorts each segment of `len` keys.
pub(crate) unsafe fn sort_segments<K: SortKey>(
    job: &Job,
    keys: DevicePtr<K>,
    len: usize,
    offsets: Dense<Slice<usize>>,
) -> Result<()> {
    let lengths = checked_segments(offsets, len).mapped(|segment| segment.map(|(_, [start, end])| end - start));
    let longest = reduce_to_host(job, lengths, usize::max, |longest| longest.unwrap_or(0))?;
    let recoding = K::RECODING.filter(|_| !job.is_on_cpu());
    // SAFETY: by this module's contract; the offsets are checked, and a key that has a recoding is one number.
    unsafe {
        let is_done = if longest < 2 {
            true
        } else if const { K::RECODING.is_some() && size_of::<K>() == 4 }
            && let Some(recoding) = recoding
        {
            sort_segments_if_short::<u32>(job, (keys.cast(), len, recoding), offsets, longest)?
        } else if const { K::RECODING.is_some() && size_of::<K>() == 8 }
            && let Some(recoding) = recoding
        {
            sort_segments_if_short::<u64>(job, (keys.cast(), len, recoding), offsets, longest)?
        } else {
            false
        };
        let groups = Segments { offsets: offsets.source.0, len: offsets.len };
        if is_done { Ok(()) } else { sort_by(job, keys, len, groups, K::precedes) }
    }
}

/// Sorts each segment of `len` items by a comparator.
pub(crate) unsafe fn sort_segments_by<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    offsets: Dense<Slice<usize>>,
    less: impl Less<T>,
) -> Result<()> {
    // SAFETY: by this module's contract; nothing more runs if the check of the offsets fails.
    unsafe {
        offsets.check(job, len, Discard)?;
        sort_by(job, items, len, Segments { offsets: offsets.source.0, len: offsets.len }, less)
    }
}

/// The indices of the keys, in the order that a sort gives them.
pub(crate) fn argsort<K: SortKey>(job: &Job, keys: impl Plan<Item = K>) -> Result<Array<usize>> {
    let keys = keys.collect(job)?;
    let (start, len) = (keys.start(), keys.len());
    // SAFETY: the keys are the job's own.
    unsafe {
        if const { size_of::<K>() > LARGEST_RADIX_KEY } {
            order_by(job, start, len, Whole, K::precedes)
        } else if u32::try_from(len).is_ok() {
            let order = radix_order::<K, u32>(job, start, len)?;
            drop(keys);
            Dense { source: Slice(order.start()), len }.mapped(Index::get).collect(job)
        } else {
            radix_order(job, start, len)
        }
    }
}

/// The indices of the items, in the order that a sort gives them.
unsafe fn order_by<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    groups: impl Groups,
    less: impl Less<T>,
) -> Result<Array<usize>> {
    let order = usize::all(job, len)?;
    // SAFETY: a sort only ever holds the indices that it was given.
    unsafe { merge_sort(job, order.start(), len, groups, move |a, b| less(items.read(a), items.read(b))) }?;
    Ok(order)
}
