//! How the columns of a grid are cut among blocks, and which grids are worth tiles. Measured on an H200.

use super::knob;
use crate::backend::Limits;
use warpline_device::WARP;
use warpline_device::grid::ColumnSizes;
use warpline_device::registers::items_in;

/// The groups in which a block's threads share a part, and the rows of each. Both are powers of two.
#[derive(Clone, Copy)]
pub(crate) struct ColumnCut {
    pub share: usize,
    pub groups: usize,
}

/// The most groups in a block of `threads`, as a power of two, if each has up to `lanes` for a row of so many `vectors`.
fn most_column_groups(threads: usize, vectors: usize, lanes: usize) -> usize {
    1 << (threads / vectors.min(lanes).min(threads)).ilog2()
}

/// For a fold by blocks of `threads`, each of which takes `vector` columns, and at most `most_share` rows.
pub(crate) fn cut_for_fold(
    limits: Limits,
    sizes: ColumnSizes,
    threads: usize,
    [vector, most_share]: [usize; 2],
) -> ColumnCut {
    let vectors = sizes.columns() / vector;
    // In a narrow matrix, a warp's load touches more lines of the cache the further apart its groups are.
    let longest = if sizes.inner / vector < 8 { knob("narrow_share", 32) } else { knob("column_share", 128) };
    let wanted = vectors * sizes.len / (limits.multiprocessors * knob("column_threads", 768));
    let share = 1 << wanted.min(longest).max(16).min(most_share).ilog2();
    let groups =
        most_column_groups(threads, sizes.inner / vector, WARP).min(1 << sizes.len.div_ceil(share).max(1).ilog2());

    // One part saves a launch. Narrower strips allow that if their shares are short, or if they are enough for the GPU.
    let most_groups = groups.max(threads / (knob("least_strip", 16) / vector).max(2));
    let whole = |groups: usize| ColumnCut { share: sizes.len.div_ceil(groups).next_power_of_two(), groups };
    let is_enough = |cut: &ColumnCut| {
        let fills_gpu = 2 * vectors.div_ceil(threads / cut.groups) >= knob("fold_strips", 3) * limits.multiprocessors;
        cut.share <= most_share.min(if fills_gpu { 8 * longest } else { knob("short_share", 64).max(2 * share) })
    };
    let choices = std::iter::successors(Some(groups), |groups| Some(2 * groups).filter(|&more| more <= most_groups));
    choices.map(whole).find(is_enough).unwrap_or(ColumnCut { share, groups })
}

/// The groups and their lanes for a scan of items of type `T`, by blocks of `threads` that each hold `batch` rows.
pub(crate) fn cut_for_scan<T>(sizes: ColumnSizes, threads: usize, batch: usize) -> [usize; 2] {
    // Rows that start anywhere have part of a sector at each end of a strip, which memory is slow to write.
    let widest = if sizes.inner.is_multiple_of(8) { WARP } else { knob("odd_lanes", 2 * WARP) };
    let most = most_column_groups(threads, sizes.inner, widest.min(items_in(256, size_of::<T>())));
    let groups = most.min(sizes.len.div_ceil(batch).next_power_of_two());
    // A strip that is one whole matrix can be stored in order.
    [groups, if groups == most { sizes.inner.min(threads / groups) } else { threads / groups }]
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
