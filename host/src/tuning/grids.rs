//! How many blocks a launch gets, and the other numbers that need no kernel of their own. All are measured on an H100.

use super::choice::generation;
use super::knob;
use crate::backend::Limits;
use warpline_device::Shape;
use warpline_device::collective::{TallyLayout, Tiling};
use warpline_device::source::Source;

/// The blocks of `H` that the whole GPU holds at once.
pub(crate) fn resident_blocks<H: Shape>(limits: Limits) -> usize {
    limits.multiprocessors * H::RESIDENT_BLOCKS[generation(limits)].max(1)
}

/// The items for each warp of a reduce, which takes `row` at once.
pub(crate) fn reduce_share(limits: Limits, len: usize, row: usize) -> usize {
    const RESIDENT_WARPS: usize = 32;
    let resident = limits.multiprocessors * RESIDENT_WARPS;
    // Several waves of blocks even out the multiprocessors' speeds, but each must be long enough to pay its way.
    let waves = (len / (resident * row * knob("reduce_rows", 8))).clamp(1, knob("reduce_waves", 8));
    // A kernel of few registers has twice as many warps resident, and so runs two of these waves at once.
    let waves = if waves > 1 { waves.next_multiple_of(2) } else { 1 };
    len.div_ceil(resident * waves).max(1).next_multiple_of(row)
}

/// How many tiles ahead a block fetches its source into the L2 cache, if it keeps items of type `T`.
///
/// Where a tile loads more than it keeps, the resident tiles' unread input alone outgrows the cache.
pub(crate) fn tiles_ahead<S: Source, T>(tiling: Tiling, len: usize) -> usize {
    let bytes = knob("ahead_kib", 1024) << 10;
    let is_useful = S::BYTES <= size_of::<T>() && len.saturating_mul(S::BYTES) > 4 * bytes;
    if is_useful { bytes / (tiling.tile() * S::BYTES) } else { 0 }
}

/// Counters for `len` items in shared memory, if they fit. Few items are not worth zeroing many copies.
pub(crate) fn tally_layout(limits: Limits, bins: usize, len: usize) -> Option<TallyLayout> {
    let worthwhile = (len / limits.multiprocessors).min(knob("tally_bytes", limits.shared_bytes));
    TallyLayout::within(bins, limits.shared_bytes.min(worthwhile.max(bins.saturating_mul(4).saturating_add(16))))
}

/// As many blocks of `threads` as are resident at once, but enough that no counter of 32 bits overflows.
pub(crate) fn tally_blocks(limits: Limits, tally: Option<TallyLayout>, threads: usize, len: usize) -> usize {
    let fits_twice = tally.is_none_or(|tally| tally.bytes() < limits.shared_bytes / 2 - 1024);
    let resident = limits.multiprocessors * if fits_twice { knob("tally_blocks", 2) } else { 1 };
    len.div_ceil(16 * threads).min(resident).max(len.div_ceil(1 << 31))
}

/// Whether this pass of a merge sort starts from its last tile, which the pass before may have left in the cache.
pub(crate) fn is_merged_backwards(pass: u32) -> bool {
    pass as usize % 2 < knob("merge_backwards", 1)
}
