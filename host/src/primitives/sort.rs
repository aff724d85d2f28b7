//! Stable sorts in place. They choose an algorithm by the sizes of keys and items.

use super::merge::LARGEST_MERGED;
use super::merge_sort::{merge_sort, sort_if_short};
use super::radix_sort::radix_sort;
use super::{apply, copy};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{DeviceVec, Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::order::{Bounds, Less, Whole};
use warpline_device::sink::Store;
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
            let spare = (DeviceVec::uninit(job.device(), len)?, DeviceVec::uninit(job.device(), len)?);
            permute(job, keys, Slice(order.raw().start), spare.0)
                .and_then(|()| permute(job, values, Slice(order.raw().start), spare.1))
        } else if const { size_of::<V>() > LARGEST_CARRIED } {
            // All memory is taken before the keys move, so that running out of it cannot part them from their values.
            let (order, spare) = (indices(job, len)?, DeviceVec::uninit(job.device(), len)?);
            sort_small_items(job, keys, order.raw().start, len)?;
            permute(job, values, Slice(order.raw().start), spare)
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
    bounds: impl Bounds,
    less: impl Less<T>,
) -> Result<()> {
    // SAFETY: by this module's contract; an order holds each index once.
    unsafe {
        if const { size_of::<T>() > LARGEST_MERGED } {
            let order = order_by(job, items, len, bounds, less)?;
            permute(job, items, Slice(order.raw().start), DeviceVec::uninit(job.device(), len)?)
        } else {
            merge_sort(job, items, len, bounds, less)
        }
    }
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
pub(crate) fn indices(job: &Job, len: usize) -> Result<DeviceVec<usize>> {
    crate::plan::collect(Dense::indices(len), job)
}

/// The indices of the items, in the order that a sort gives them.
unsafe fn order_by<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    len: usize,
    bounds: impl Bounds,
    less: impl Less<T>,
) -> Result<DeviceVec<usize>> {
    let order = indices(job, len)?;
    // SAFETY: a sort only ever holds the indices that it was given.
    unsafe { merge_sort(job, order.raw().start, len, bounds, move |a, b| less(items.read(a), items.read(b))) }?;
    Ok(order)
}

/// Puts the items in `order`, through `spare`. The order holds each index once, and `spare` is as long.
pub(crate) unsafe fn permute<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    order: impl Source<Item = usize>,
    spare: DeviceVec<T>,
) -> Result<()> {
    let (len, start) = (spare.len(), spare.raw().start);
    // SAFETY: by this function's contract.
    unsafe {
        apply(job, Dense { source: order, len }.mapped(move |index| items.read(index)), Store(start))?;
        copy(job, Dense { source: Slice(start), len }, items)
    }
}
