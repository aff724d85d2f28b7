//! How the columns of a grid are cut among blocks, and which grids are worth tiles. Measured on an H200.

use super::knob;
use crate::backend::Limits;
use warpline_device::WARP;
use warpline_device::grid::ColumnSizes;

/// The rows that a block takes, and the groups in which its threads share them.
#[derive(Clone, Copy)]
pub(crate) struct ColumnCut {
    pub part: usize,
    pub groups: usize,
}

/// The groups of a block of `threads` that each take `share` rows at once. A group has so many `lanes` if it can.
fn groups(sizes: ColumnSizes, threads: usize, [lanes, vector]: [usize; 2], share: usize) -> usize {
    let most = threads / sizes.inner.div_ceil(vector).min(lanes).min(threads);
    let wanted = sizes.len.div_ceil(share).max(1);
    // A power of two leaves each group whole warps.
    if wanted < most { 1 << wanted.ilog2() } else { most }
}

/// For a fold by blocks of `threads`, each of which takes up to `vector` columns. It must not depend on alignment.
pub(crate) fn cut_for_fold(limits: Limits, sizes: ColumnSizes, threads: usize, vector: usize) -> ColumnCut {
    let vector = if sizes.inner.is_multiple_of(vector) { vector } else { 1 };
    let vectors = sizes.columns() / vector;
    // In a narrow matrix, a warp's load touches more lines of the cache the further apart its groups are.
    let longest = if sizes.inner / vector < 8 { knob("narrow_share", 32) } else { knob("column_share", 128) };
    let share =
        (vectors * sizes.len / (limits.multiprocessors * knob("column_threads", 768))).clamp(16, longest.max(16));
    let groups = groups(sizes, threads, [WARP, vector], share);

    // One part saves a launch. Narrower strips allow that if their shares are short, or if they are enough for the GPU.
    let most_groups = groups.max(threads / (knob("least_strip", 16) / vector).max(2));
    let is_enough = |groups: usize| {
        let (strips, rows) = (vectors.div_ceil(threads / groups), sizes.len.div_ceil(groups));
        rows <= knob("short_share", 48).max(2 * share - 1)
            || (rows <= 8 * longest && 2 * strips >= knob("fold_strips", 3) * limits.multiprocessors)
    };
    let mut choices =
        std::iter::successors(Some(groups), |groups| Some(2 * groups).filter(|&more| more <= most_groups));
    match choices.find(|&groups| is_enough(groups)) {
        Some(groups) => ColumnCut { part: sizes.len.max(1), groups },
        None => ColumnCut { part: share.next_multiple_of(16) * groups, groups },
    }
}

/// For a fold by blocks of `threads` whose parts are given.
pub(crate) fn cut_at(part: usize, sizes: ColumnSizes, threads: usize, vector: usize) -> ColumnCut {
    let vector = if sizes.inner.is_multiple_of(vector) { vector } else { 1 };
    ColumnCut { part, groups: groups(ColumnSizes { len: part, ..sizes }, threads, [WARP, vector], 16) }
}

/// For a scan by blocks of `threads` that each hold `batch` rows. Several parts cost a second reading of the cells, so
/// they are only for columns that are too few to keep the GPU busy.
pub(crate) fn cut_for_scan(limits: Limits, sizes: ColumnSizes, threads: usize, batch: usize) -> ColumnCut {
    let is_thread_enough = sizes.inner >= WARP && super::fills_gpu(limits, sizes.columns());
    // Rows that start anywhere have part of a sector at each end of a strip, which memory is slow to write.
    let lanes = if sizes.inner.is_multiple_of(8) { WARP } else { knob("odd_lanes", 2 * WARP) };
    let groups = if is_thread_enough { 1 } else { groups(sizes, threads, [lanes, 1], batch) };
    let (strips, round) = (sizes.columns().div_ceil(threads / groups), groups * batch);
    let rounds = sizes.len.div_ceil(round);
    if rounds <= 4 || 2 * strips > limits.multiprocessors * knob("scan_strips", 1) {
        return ColumnCut { part: sizes.len, groups };
    }
    let most_rounds = if sizes.inner < 8 { 1 } else { 8 };
    let part = round * (rounds * strips / (limits.multiprocessors * 8)).clamp(1, most_rounds);
    // The parts' own scan must be shorter than this one.
    ColumnCut { part: part.max(16), groups }
}

/// Whether threads that each read and wrote a column of their own would scatter their accesses, and have few.
pub(crate) fn are_columns_short(sizes: ColumnSizes) -> bool {
    sizes.len <= knob("short_column", 64) && sizes.inner < 16
}

/// The groups in which `threads` that each hold so many `rows` share whole columns, unless that leaves under `least_lanes`.
pub(crate) fn groups_to_hold(sizes: ColumnSizes, [threads, rows]: [usize; 2], least_lanes: usize) -> Option<usize> {
    let groups = sizes.len.div_ceil(rows).next_power_of_two();
    (threads / groups >= sizes.inner.min(least_lanes)).then_some(groups)
}

/// Whether a stencil gains from patches, on a grid of so many planes, rows and columns. They need planes in which a
/// warp's cells are adjacent, or else one row of whole vectors.
pub(crate) fn has_patches([planes, rows, columns]: [usize; 3]) -> bool {
    rows.saturating_mul(columns) >= knob("least_plane", 4) && (planes > 1 || columns.is_multiple_of(4))
}

/// Whether a transpose gains from tiles. Small matrices stay in the nearest cache, and large items fill its lines.
pub(crate) fn has_tiles<T>([_, rows, columns]: [usize; 3]) -> bool {
    size_of::<T>() <= 64 && rows.saturating_mul(columns) >= knob("least_matrix", 2048)
}
