//! Stable sorts in place. They choose an algorithm by the sizes of keys and items.
//!
//! Those that are unsafe need the job to have bound or to own the items.

use crate::plan::Plan;
use crate::primitives::{Dense, LARGEST_MERGED, UncheckedBounds, apply, copy, merge_sort, radix_sort, sort_if_short};
use crate::runtime::{Array, Job};
use crate::{Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::order::{Groups, Less, Segments, Whole};
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};

/// Longer keys are compared instead of being taken digit by digit.
const LARGEST_RADIX_KEY: usize = 16;
/// Larger values stay where they are while their indices are sorted, and then move once.
const LARGEST_CARRIED: usize = 32;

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
    if len < 2 || K::KEY_BYTES == 0 {
        return Ok(());
    }
    // SAFETY: by this module's contract; an order holds each index once.
    unsafe {
        if const { size_of::<K>() > LARGEST_RADIX_KEY && size_of::<V>() == 0 } {
            sort_by(job, keys, len, Whole, K::precedes)
        } else if const { size_of::<K>() > LARGEST_RADIX_KEY } {
            let order = order_by(job, keys, len, Whole, K::precedes)?;
            let spare = (Array::uninit(job.device(), len)?, Array::uninit(job.device(), len)?);
            permute(job, keys, Slice(order.start()), spare.0)
                .and_then(|()| permute(job, values, Slice(order.start()), spare.1))
        } else if const { size_of::<V>() > LARGEST_CARRIED } {
            // All memory is taken before the keys move, so that running out of it cannot part them from their values.
            let (order, spare) = (indices(job, len)?, Array::uninit(job.device(), len)?);
            sort_small_items(job, keys, order.start(), len)?;
            permute(job, values, Slice(order.start()), spare)
        } else {
            sort_small_items(job, keys, values, len)
        }
    }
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
            permute(job, items, Slice(order.start()), Array::uninit(job.device(), len)?)
        } else {
            merge_sort(job, items, len, groups, less)
        }
    }
}

/// Sorts `len` items by `key`.
pub(crate) unsafe fn sort_by_key<T: Item, K: SortKey>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    key: impl Fn(T) -> K + Item,
) -> Result<()> {
    let keys = Dense { source: Slice(items), len }.mapped(key).stored(job)?;
    // SAFETY: by this module's contract; the keys are the job's own.
    unsafe { sort_with(job, keys.source.0, items, len) }
}

/// Sorts each segment of `len` items.
pub(crate) unsafe fn sort_segments<T: Item>(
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
pub(crate) fn argsort(job: &Job, keys: impl Plan<Item: SortKey>) -> Result<Array<usize>> {
    let keys = keys.collect(job)?;
    let order = indices(job, keys.len())?;
    // SAFETY: both are new, and as long.
    unsafe { sort_with(job, keys.start(), order.start(), keys.len()) }?;
    Ok(order)
}

unsafe fn sort_small_items<K: SortKey, V: Item>(
    job: &Job,
    keys: DevicePtr<K>,
    values: DevicePtr<V>,
    len: usize,
) -> Result<()> {
    let (pairs, less) = (Slice(keys).zip(Slice(values)), |a: (K, V), b: (K, V)| a.0.precedes(b.0));
    // SAFETY: by this module's contract.
    unsafe {
        let is_sorted = sort_if_short(job, pairs, len, less, (Store(keys), Store(values)))?;
        if is_sorted { Ok(()) } else { radix_sort(job, keys, values, len) }
    }
}

/// The numbers `0..len`.
pub(super) fn indices(job: &Job, len: usize) -> Result<Array<usize>> {
    Dense::indices(len).collect(job)
}

/// The indices of the items, in the order that a sort gives them.
unsafe fn order_by<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    groups: impl Groups,
    less: impl Less<T>,
) -> Result<Array<usize>> {
    let order = indices(job, len)?;
    // SAFETY: a sort only ever holds the indices that it was given.
    unsafe { merge_sort(job, order.start(), len, groups, move |a, b| less(items.read(a), items.read(b))) }?;
    Ok(order)
}

/// Puts the items in `order`, through `spare`. The order holds each index once, and `spare` is as long.
pub(crate) unsafe fn permute<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    order: impl Source<Item = usize>,
    spare: Array<T>,
) -> Result<()> {
    let (len, start) = (spare.len(), spare.start());
    // SAFETY: by this module's contract.
    unsafe {
        apply(job, Dense { source: order, len }.mapped(move |index| items.read(index)), Store(start))?;
        copy(job, Dense { source: Slice(start), len }, items)
    }
}
