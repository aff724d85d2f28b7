//! Items in any order, for kernels whose blocks all run at once.

use super::{Batch, prefetch_item};
use crate::loops::{rolled, rolled_by};
use crate::registers::{items_in, smaller};
use crate::source::{Fit, Source};
use crate::{Cost, Thread, WARP};
use core::ops::Range;

/// About the items that a thread takes at once, unless they are slow to make.
pub const SHARE_ITEMS: usize = 16;

/// The largest item that a thread holds in registers while it makes the one before.
const MOST_BYTES_AHEAD: usize = 32;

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
    unsafe { visit_share_among::<4, S>(thread, Among::launch(thread), items, is_wanted, visit) }
}

/// A block's place among the blocks that share the items.
#[derive(Clone, Copy)]
pub(crate) struct Among {
    pub block: usize,
    pub blocks: usize,
    /// The first item that they share.
    pub start: usize,
    /// Whether each lane takes one item at a time, which leaves its registers to the closures.
    pub is_singly: bool,
}

impl Among {
    /// All blocks of the launch.
    #[inline(always)]
    pub fn launch(thread: Thread<'_>) -> Self {
        Self { block: thread.block(), blocks: thread.blocks(), ..Self::alone(0) }
    }

    /// One block, with the items from `start` on.
    #[inline(always)]
    pub fn alone(start: usize) -> Self {
        Self { block: 0, blocks: 1, start, is_singly: false }
    }
}

/// [`visit_share`] among some of the blocks, with `ROWS` loads in flight.
#[inline(always)]
pub(crate) unsafe fn visit_share_among<const ROWS: usize, S: Source>(
    thread: Thread<'_>,
    among: Among,
    (source, len): (&S, usize),
    mut is_wanted: impl FnMut(usize) -> bool,
    mut visit: impl FnMut(S::Item),
) {
    let vector = const { if S::WIDEST == 0 { 1 } else { smaller(items_in(16, S::WIDEST), items_in(32, S::BYTES)) } };
    let cost = Cost::of_source::<S>();
    let warps = thread.warps() * among.blocks;
    // A lane takes one item at a time if the code is long, or if slow items are too few to give each warp a batch.
    let is_single =
        among.is_singly | !cost.can_unroll(2 * ROWS * vector) | (cost.is_slow() & (len < warps * WARP * ROWS * vector));
    let stretch = if is_single { WARP } else { WARP * ROWS * vector };
    let is_aligned = source.is_aligned(among.start, vector);
    let mut start = among.start + (thread.warp() * among.blocks + among.block) * stretch;
    if const { matches!(S::BYTES, 1..=MOST_BYTES_AHEAD) } && among.is_singly && cost.looks_up() {
        // SAFETY: by this function's contract.
        return unsafe { visit_loading_ahead(source, start + thread.lane()..len, warps * WARP, is_wanted, visit) };
    }
    // SAFETY: all items are below `len`, and fit for the way that they are loaded.
    unsafe {
        while start < len && is_wanted(start) {
            let first = start + thread.lane() * vector;
            let start_of = |row: usize| first + row * WARP * vector;
            if !is_single & is_aligned & (len - start >= stretch) {
                let batch = Batch::<ROWS> { rows: ROWS, vector, fit: Fit::Aligned };
                batch.for_each(source, start_of, |_, item| visit(item));
            } else if !is_single & Fit::has_margins(start, stretch, len) {
                for row in rolled(ROWS) {
                    let item = source.load(start_of(row), vector, Fit::Inside);
                    (0..vector).for_each(|i| visit(item(i)));
                }
            } else {
                for index in rolled_by(start + thread.lane()..start + stretch.min(len - start), WARP) {
                    visit(source.get(index));
                }
            }
            start = start.saturating_add(warps * stretch);
        }
    }
}

/// Visits every `step`-th of the `indices`, and loads each item while it makes the one before.
///
/// The optimiser would otherwise move the load of each column down to its first use, where it waits its turn after the look-ups.
///
/// # Safety
/// The indices are in bounds.
#[inline(always)]
unsafe fn visit_loading_ahead<S: Source>(
    source: &S,
    indices: Range<usize>,
    step: usize,
    mut is_wanted: impl FnMut(usize) -> bool,
    mut visit: impl FnMut(S::Item),
) {
    if indices.is_empty() {
        return;
    }
    let last = indices.end - 1;
    // SAFETY: past the end, the last item is loaded and not made.
    let load = |index: usize| unsafe { source.load(index.min(last), 1, Fit::Anywhere) };
    let mut item = load(indices.start);
    for index in rolled_by(indices, step).take_while(|&index| is_wanted(index)) {
        let next = load(index.wrapping_add(step));
        // A warp's loads return in order, so a look-up would wait for any load before it that missed the cache.
        prefetch_item(source, index.wrapping_add(step.wrapping_mul(2)));
        visit(item(0));
        item = next;
    }
}
