//! The CPU device's primitives, on rayon.
//!
//! Work is cut into blocks by its length alone, so results do not depend on the number of threads. Each function here
//! needs what its kernel needs: a source with `len` items, and a sink with room for what it gets.

mod apply;
mod columns;
mod filter;
mod find;
mod histogram;
mod merge;
mod merge_sort;
mod prefix;
mod radix_sort;
mod reduce;
mod reduce_chunks;
mod reduce_groups;
mod reduce_runs;
mod reduce_segments;
mod scan;
mod scan_chunks;
mod scan_waves;
mod select_digit;
mod set_operation;
mod sift;
mod spread;
mod top_segments;
mod transpose;
mod walk;
mod waves;

pub(crate) use apply::apply;
pub(crate) use columns::{PART as COLUMN_PART, SCANNED_PART, reduce_columns, scan_columns};
pub(crate) use filter::filter;
pub(crate) use find::find;
pub(crate) use histogram::histogram;
pub(crate) use merge::{TILE as SORTED_TILE, merge};
pub(crate) use merge_sort::sort_tiles;
pub(crate) use radix_sort::radix_sort;
pub(crate) use reduce::reduce;
pub(crate) use reduce_chunks::reduce_chunks;
pub(crate) use reduce_groups::reduce_groups;
pub(crate) use reduce_runs::reduce_runs;
pub(crate) use reduce_segments::reduce_segments;
pub(crate) use scan::Scan;
pub(crate) use scan_chunks::scan_chunks;
pub(crate) use scan_waves::scan_waves;
pub(crate) use select_digit::select;
pub(crate) use set_operation::set_operation;
pub(crate) use sift::{mark_kept, pick_kept};
pub(crate) use spread::spread;
pub(crate) use top_segments::top_segments;
pub(crate) use transpose::transpose;
pub(crate) use walk::walk;

use super::{panics, threads};
use crate::Result;
use rayon::prelude::*;
use std::ops::Range;
use warpline_device::DevicePtr;

/// Items that are folded one after another, as by one thread of a GPU.
const STRIP: usize = 128;

/// Items in a block: few enough that a small input with a heavy closure is still shared out. It is a power of two.
pub(crate) fn block_len(len: usize) -> usize {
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
