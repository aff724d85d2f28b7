//! The CPU device's primitives, on rayon.
//!
//! Work is cut into blocks by its length alone, so results do not depend on the number of threads. Each function here
//! needs what its kernel needs: a source with `len` items, and a sink with room for what it gets.

mod apply;
mod chained;
mod histogram;
mod merge;
mod prefix;
mod radix_sort;
mod reduce;

pub(crate) use apply::apply;
pub(crate) use chained::{fold_runs, fold_segments, scan, select, set_operation};
pub(crate) use histogram::histogram;
pub(crate) use merge::{TILE as SORTED_TILE, merge, sort_tiles};
pub(crate) use radix_sort::radix_sort;
pub(crate) use reduce::reduce;

use crate::Result;
use crate::runtime::{panics, threads};
use rayon::prelude::*;
use std::ops::Range;
use warpline_device::DevicePtr;

/// Items in a block: few enough that a small input with a heavy closure is still shared out.
fn block_len(len: usize) -> usize {
    (len / 64).clamp(64, 1 << 15).next_power_of_two()
}

/// The items of block `block`.
fn block_range(block: usize, len: usize) -> Range<usize> {
    let start = block * block_len(len);
    start..start + block_len(len).min(len - start)
}

/// Calls `work` on each index below `count`, in parallel. Taking it as `dyn` compiles rayon's machinery only once.
pub(crate) fn for_each_index(count: usize, work: &(dyn Fn(usize) + Sync)) -> Result<()> {
    threads::with_pool(|| (0..count).into_par_iter().try_for_each(|index| panics::catch(|| work(index))))
}

/// Calls `work` on each item, in parallel.
pub(crate) fn for_each_mut<T: Send>(items: &mut [T], work: impl Fn(usize, &mut T) + Sync) -> Result<()> {
    let start = DevicePtr::new(items.as_mut_ptr());
    // SAFETY: each index is in bounds and comes once, and the items may go to other threads.
    for_each_index(items.len(), &|index| work(index, unsafe { &mut *start.as_ptr().add(index) }))
}

/// A `memcpy` on all threads.
///
/// # Safety
/// As for `ptr::copy_nonoverlapping`.
pub(crate) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    const PIECE: usize = 1 << 20;
    let (to, from) = (DevicePtr::new(to), DevicePtr::new(from.cast_mut()));
    // SAFETY: by this function's contract; pieces are disjoint.
    let copy_piece = |at| unsafe {
        to.offset(at).as_ptr().copy_from_nonoverlapping(from.offset(at).as_ptr(), PIECE.min(bytes - at))
    };
    threads::with_pool(|| (0..bytes.div_ceil(PIECE)).into_par_iter().for_each(|piece| copy_piece(piece * PIECE)));
}
