//! Items in any order, for kernels whose blocks all run at once.

use crate::registers::{items_in, opaque, smaller};
use crate::source::{Fit, Source};
use crate::{Cost, Thread, WARP};

/// About the items that a thread takes at once, unless they are slow to make.
pub const SHARE_ITEMS: usize = 16;

/// The items that a thread should get at least, of a source with this cost.
pub fn share_items(cost: Cost) -> usize {
    if cost.is_slow() { 1 } else { SHARE_ITEMS }
}

/// Visits this thread's share of `len` items, in rising order, while `is_wanted` says so of the index of a stretch.
/// The shares of a launch cover each item once, and move through the items together.
///
/// # Safety
/// The source has `len` items.
#[inline(always)]
pub(crate) unsafe fn visit_share<S: Source>(
    thread: Thread<'_>,
    items: (&S, usize),
    is_wanted: impl FnMut(usize) -> bool,
    visit: impl FnMut(S::Item),
) {
    // SAFETY: by this function's contract.
    unsafe { visit_share_among::<4, S>(thread, [thread.block(), thread.blocks()], items, is_wanted, visit) }
}

/// [`visit_share`], as if this were that `block` of a launch of `blocks`, and with `ROWS` loads in flight.
#[inline(always)]
pub(crate) unsafe fn visit_share_among<const ROWS: usize, S: Source>(
    thread: Thread<'_>,
    [block, blocks]: [usize; 2],
    (source, len): (&S, usize),
    mut is_wanted: impl FnMut(usize) -> bool,
    mut visit: impl FnMut(S::Item),
) {
    let vector = const { if S::WIDEST == 0 { 1 } else { smaller(items_in(16, S::WIDEST), items_in(32, S::BYTES)) } };
    let (cost, warps) = (Cost::of_source::<S>(), thread.warps() * blocks);
    let is_spread = !cost.can_unroll(2 * ROWS * vector) | (cost.is_slow() & (len < warps * WARP * ROWS * vector));
    let (stretch, is_aligned) = (if is_spread { WARP } else { WARP * ROWS * vector }, source.is_aligned(0, vector));
    let mut start = (thread.warp() * blocks + block) * stretch;
    // SAFETY: all items are below `len`, and fit for the way that they are loaded.
    unsafe {
        while start < len && is_wanted(start) {
            let first = start + thread.lane() * vector;
            if !is_spread & is_aligned & (len - start >= stretch) {
                let load = |row| source.load(first + row * WARP * vector, vector, Fit::Aligned);
                let rows: [_; ROWS] = core::array::from_fn(load);
                for item in &rows {
                    (0..vector).for_each(|i| visit(item(i)));
                }
            } else if !is_spread & Fit::has_margins(start, stretch, len) {
                for row in 0..opaque(ROWS) {
                    let item = source.load(first + row * WARP * vector, vector, Fit::Inside);
                    (0..vector).for_each(|i| visit(item(i)));
                }
            } else {
                let (mut index, step) = (start + thread.lane(), opaque(WARP));
                while index < start + stretch.min(len - start) {
                    visit(source.get(index));
                    index += step;
                }
            }
            start = start.saturating_add(warps * stretch);
        }
    }
}
