//! Orders of items, as their indices.

use crate::plan::Plan;
use crate::primitives::{Dense, apply, copy};
use crate::runtime::{Array, Job};
use crate::{Item, Result};
use std::mem::MaybeUninit;
use warpline_device::DevicePtr;
use warpline_device::sink::Store;
use warpline_device::source::{Slice, Source};

/// What a sort keeps indices in. Four bytes take less memory and time, where they are enough.
pub(super) trait Index: Item + 'static {
    fn new(index: usize) -> Self;
    fn get(self) -> usize;

    /// The numbers `0..len`.
    fn all(job: &Job, len: usize) -> Result<Array<Self>> {
        Dense::indices(len).mapped(Self::new).collect(job)
    }
}

impl Index for u32 {
    #[inline(always)]
    fn new(index: usize) -> Self {
        index as Self
    }

    #[inline(always)]
    fn get(self) -> usize {
        self as usize
    }
}

impl Index for usize {
    #[inline(always)]
    fn new(index: usize) -> Self {
        index
    }

    #[inline(always)]
    fn get(self) -> usize {
        self
    }
}

/// Puts the items in `order`, through `spare`.
///
/// # Safety
/// The job has bound or owns the items. The order holds each index once, and `spare` is as long.
pub(crate) unsafe fn permute<T: Item>(
    job: &Job,
    items: DevicePtr<T>,
    order: impl Source<Item = usize>,
    spare: Array<T>,
) -> Result<()> {
    let (len, start) = (spare.len(), spare.start());
    // SAFETY: by this function's contract.
    unsafe {
        apply(job, Dense { source: order, len }.mapped(move |index| items.read(index)), Store(start))?;
        copy(job, Dense { source: Slice(start), len }, items)
    }
}

/// [`permute`] by a stored order. Neighbouring threads move neighbouring words of an item, so a warp's accesses are adjacent.
pub(super) unsafe fn permute_by_words<T: Item, I: Index>(
    job: &Job,
    items: DevicePtr<T>,
    order: &Array<I>,
    spare: Array<T>,
) -> Result<()> {
    // SAFETY: by this function's contract; an item is whole words, and aligned for them.
    unsafe {
        let (order, fits) =
            (Slice(order.start()), |bytes| !job.is_on_cpu() && items.as_ptr().addr().is_multiple_of(bytes));
        if const { size_of::<T>().is_multiple_of(8) } && fits(8) {
            by_words::<T, u64, I>(job, items, order, spare)
        } else if const { size_of::<T>() % 8 == 4 } && fits(4) {
            by_words::<T, u32, I>(job, items, order, spare)
        } else {
            permute(job, items, order.map(I::get), spare)
        }
    }
}

unsafe fn by_words<T: Item, W: Item, I: Index>(
    job: &Job,
    items: DevicePtr<T>,
    order: Slice<I>,
    spare: Array<T>,
) -> Result<()> {
    let (words, len) = (items.cast::<MaybeUninit<W>>(), spare.len());
    // SAFETY: as for `permute_by_words`.
    unsafe {
        let word = move |index: usize| {
            let each = const { size_of::<T>().div_ceil(size_of::<W>()) }.max(1);
            words.read(order.get(index / each).get() * each + index % each)
        };
        apply(job, Dense::indices(len * size_of::<T>() / size_of::<W>()).mapped(word), Store(spare.start().cast()))?;
        copy(job, Dense { source: Slice(spare.start()), len }, items)
    }
}
