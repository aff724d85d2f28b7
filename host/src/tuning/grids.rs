//! How many blocks a launch gets, and the other numbers that need no kernel of their own. All are measured on an H100.

use super::choice::generation;
use super::knob;
use crate::backend::Limits;
use warpline_device::collective::{SHARE_ITEMS, TallyLayout, Tiling};
use warpline_device::source::Source;
use warpline_device::{Shape, WARP};

/// The blocks of `H` that the whole GPU holds at once.
pub(crate) fn resident_blocks<H: Shape>(limits: Limits) -> usize {
    limits.multiprocessors * H::RESIDENT_BLOCKS[generation(limits)].max(1)
}

/// The threads that keep a multiprocessor busy.
const BUSY_THREADS: usize = 1024;

/// Whether so many threads keep the whole GPU busy.
pub(crate) fn fills_gpu(limits: Limits, threads: usize) -> bool {
    threads >= limits.multiprocessors * BUSY_THREADS
}

/// Whether `len` items keep the GPU busy if each thread takes as many as in a large tile.
pub(crate) fn do_large_tiles_fill_gpu(limits: Limits, len: usize) -> bool {
    fills_gpu(limits, len / knob("large_tile_items", 16))
}

/// The most items for a thread that takes them one by one, such that there are still many waves of blocks.
pub(crate) fn apply_rows(limits: Limits, len: usize) -> usize {
    len / (limits.multiprocessors * BUSY_THREADS * knob("apply_waves", 8))
}

/// The items for each lane of a reduce whose lanes fold their whole share alone, in blocks of `threads`. They are odd, or
/// the lanes' loads would meet in the same banks of the cache.
pub(crate) fn whole_strip(limits: Limits, len: usize, threads: usize) -> usize {
    len.div_ceil(limits.multiprocessors * threads * knob("large_blocks", 2)) | 1
}

/// The items for each warp of a reduce, which takes `row` at once.
pub(crate) fn reduce_share(limits: Limits, len: usize, row: usize) -> usize {
    let resident = limits.multiprocessors * BUSY_THREADS / WARP;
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

/// How many rows of `len` items ahead a team that holds one fetches its source into the L2 cache.
///
/// Blocks that wait for each other take `rows_at_once`, and fetch their next. That pays only if those take less room in the
/// cache than in registers.
pub(crate) fn rows_ahead<S: Source>(limits: Limits, len: usize, rows_at_once: Option<usize>) -> usize {
    match rows_at_once {
        Some(rows) => rows * usize::from(S::BYTES < size_of::<S::Item>()),
        None => (limits.multiprocessors * (knob("rows_ahead_kib", 48) << 10)).checked_div(len * S::BYTES).unwrap_or(0),
    }
}

/// The shared memory of each of two blocks on a multiprocessor.
fn half_of_shared(limits: Limits) -> usize {
    limits.shared_bytes / 2 - 1024
}

/// So many `counters` for each bin in up to `bytes` of shared memory, if they fit. A short `len` is not worth zeroing many
/// copies.
pub(crate) fn tally_layout(
    bytes: usize,
    limits: Limits,
    bins: usize,
    counters: usize,
    len: usize,
) -> Option<TallyLayout> {
    let one_copy = bins.saturating_add(4).saturating_mul(4 * counters);
    TallyLayout::within(bins, counters, bytes.min((len / limits.multiprocessors).max(one_copy)))
}

/// The same in all of a block's shared memory but `other_bytes`.
pub(crate) fn whole_tally(
    limits: Limits,
    bins: usize,
    counters: usize,
    other_bytes: usize,
    len: usize,
) -> Option<TallyLayout> {
    // A second block hides more latency than more copies save.
    let within = |bytes: usize| tally_layout(bytes.saturating_sub(other_bytes), limits, bins, counters, len);
    within(knob("tally_bytes", half_of_shared(limits))).or_else(|| within(limits.shared_bytes))
}

/// The most threads for `len` closures that loop over `table_bytes` in all. If each has a long stretch of its own, more
/// would push each other's lines out of the nearest cache before they are used up.
pub(crate) fn walking_threads(limits: Limits, table_bytes: usize, len: usize) -> usize {
    if table_bytes / 128 < len { usize::MAX } else { limits.multiprocessors * knob("walking_threads", BUSY_THREADS) }
}

/// The threads of a block that runs slow closures on `len` items.
///
/// If all blocks are resident at once, they are as large as still gives each multiprocessor one, because the GPU deals
/// out many small blocks unevenly. Otherwise they are smaller, which wastes fewer registers and shortens the wait for a
/// block's slowest warp.
pub(crate) fn slow_block_threads(limits: Limits, len: usize) -> usize {
    let most_warps = if fills_gpu(limits, len) { knob("slow_block_warps", 4) } else { 8 };
    WARP << (len / (limits.multiprocessors * WARP)).clamp(1, most_warps).ilog2()
}

/// Whether a walk should first sort its `lines` by length. They have `len` items in all, and each item takes so many
/// `instructions`. The walk must be bound by arithmetic, and take much longer than the sort. It is false from 2^32 lines on.
pub(crate) fn are_lines_worth_ordering(limits: Limits, lines: usize, len: usize, instructions: usize) -> bool {
    let is_long = len.saturating_mul(instructions) / limits.multiprocessors >= knob("ordered_walk_work", 1 << 24);
    fills_gpu(limits, lines) && u32::try_from(lines).is_ok() && instructions >= knob("ordered_step", 48) && is_long
}

/// A block for each `items`, up to as many as are resident at once, but enough that no counter of 32 bits overflows.
pub(crate) fn tally_blocks(limits: Limits, shared_bytes: usize, items: usize, len: usize) -> usize {
    let resident =
        limits.multiprocessors * if shared_bytes <= half_of_shared(limits) { knob("tally_blocks", 2) } else { 1 };
    len.div_ceil(items).min(resident).max(len.div_ceil(1 << 31))
}

/// Whether a radix sort of segments of this `mean` and `longest` length should give each a small block.
pub(crate) fn suit_small_blocks(mean: usize, longest: usize) -> bool {
    mean >= knob("least_radix_sorted", 192) && longest <= knob("small_block_sorted", 2048)
}

/// Whether segments of this `mean` length repay the counters of a large block, in a radix sort.
pub(crate) fn repay_large_blocks(mean: usize) -> bool {
    mean >= knob("least_large_sorted", 1024)
}

/// Whether a radix sort wastes little by giving each segment the tiles of the `longest`. Chunks always pass.
pub(crate) fn fill_their_tiles(mean: usize, longest: usize) -> bool {
    mean >= longest / 2
}

/// The length by which to choose the tiles of a radix sort of `len` items. Large ones suit only segments that fill several.
pub(crate) fn len_for_radix_tiles(len: usize, longest: usize) -> usize {
    if longest >= knob("large_tiles_sorted", 1 << 16) { len } else { 0 }
}

/// Whether a radix selection in each of so many `segments` of `len` items is quicker than sorting them.
pub(crate) fn are_segments_worth_selecting(len: usize, segments: usize) -> bool {
    len / knob("least_selected", 1025) >= segments
}

/// Whether so many `segments` of `len` items are too short on average to repay a large block and its many counters.
pub(crate) fn are_selections_short(len: usize, segments: usize) -> bool {
    len / knob("short_selection", 32768) < segments
}

/// The least items that a block of so many `threads` takes of a long segment, in a selection among `len` in all. The blocks
/// then fill the GPU once, and no counter of 32 bits overflows.
pub(crate) fn selection_piece(limits: Limits, threads: usize, len: usize) -> usize {
    let blocks = limits.multiprocessors * knob("selecting_threads", 2048) / threads;
    (len / blocks).clamp(threads * SHARE_ITEMS, 1 << 30)
}

/// Whether several passes over so many bytes cost little more than their launches.
pub(crate) fn stays_cached(limits: Limits, bytes: usize) -> bool {
    bytes <= limits.multiprocessors * (knob("cached_kib", 128) << 10)
}

/// The most items of a chunk that one warp folds, `round` at a time, among `len` in all. There are many waves of such warps.
pub(crate) fn longest_piece(limits: Limits, len: usize, round: usize) -> usize {
    round << (len / (round * limits.multiprocessors * knob("chunk_warps", 256))).clamp(4, WARP).ilog2()
}

/// Whether searches repay the launch that samples their sorted `items`. Even items that the nearest cache holds are quicker
/// to search by samples, since a warp's first steps then read few lines.
pub(crate) fn is_index_worthwhile(limits: Limits, items: usize, queries: usize) -> bool {
    let least_items = if are_queries_many(limits, queries) { 256 } else { 1 << 14 };
    items >= least_items && queries >= items / 8 && fills_gpu(limits, queries)
}

/// Whether searches take so long that a look at the order of their queries costs little beside them.
pub(crate) fn are_searches_many(limits: Limits, items: usize, queries: usize) -> bool {
    items >= 1 << 14 && are_queries_many(limits, queries)
}

/// Whether the queries of a search fill the GPU many times over.
fn are_queries_many(limits: Limits, queries: usize) -> bool {
    fills_gpu(limits, queries / knob("many_searches", 32))
}

/// The most groups for which two blocks have room, if each takes `bytes` of a block.
pub(crate) fn most_groups(limits: Limits, bytes: usize) -> usize {
    (half_of_shared(limits) / bytes).min(knob("most_groups", 1 << 16))
}

/// The blocks of a fold into groups, each of which takes `shared_bytes`: a whole number of waves.
pub(crate) fn group_blocks(limits: Limits, shared_bytes: usize) -> usize {
    let fitting = limits.shared_bytes / (shared_bytes + 1024);
    limits.multiprocessors * fitting.min(knob("group_blocks", 16)).max(1)
}

/// The fewest items that a warp takes of a row that it shares with others, in a top-k of each among `len` in all. A warp
/// has few heavy items in flight, so those need more warps.
pub(crate) fn top_piece(limits: Limits, len: usize, k: usize, are_heavy: bool) -> usize {
    let parts = if are_heavy { knob("top_heavy_parts", 4) } else { 1 };
    let piece = (len / (limits.multiprocessors * knob("top_warps", 16))).max(limits.multiprocessors * 32);
    (piece / parts).max(k * 32).min(1 << 30)
}

/// How many pieces' lists of `k` finalists one warp joins: about as many items as the shortest piece has.
pub(crate) fn top_lists_joined(limits: Limits, k: usize) -> usize {
    (limits.multiprocessors * 32 / k).max(2)
}

/// The pieces into which rows of `width` cells are cut for a top-k of each, where a warp takes a piece of one of `bands`.
pub(crate) fn top_row_pieces(limits: Limits, bands: usize, width: usize, k: usize) -> usize {
    let wanted = limits.multiprocessors * knob("top_row_warps", 8) / bands;
    wanted.min(width / (k * 32).max(knob("least_row_piece", 256))).max(width.div_ceil(1 << 30))
}

/// Whether `len` keys take so long to sort by hash that a look for frequent ones costs little beside it.
fn are_keys_many(limits: Limits, len: usize) -> bool {
    len >= limits.multiprocessors * knob("many_keys", 1 << 14)
}

/// Whether `len` keys find their equals by atomics, which takes few launches, and not by a sort. Such keys are fewer than 2^24.
pub(crate) fn are_keys_few(limits: Limits, len: usize) -> bool {
    !are_keys_many(limits, len) && len < 1 << 24
}

/// How many times its usual memory a table gets, if its entries take `bytes`. A warp waits for its longest search, so a
/// table that stays cached anyway is quicker when it is sparse.
pub(crate) fn table_sparsity(limits: Limits, bytes: usize) -> usize {
    let cached_bytes = limits.multiprocessors * (knob("sparse_table_kib", 64) << 10);
    (cached_bytes / (2 * bytes).max(1)).clamp(1, knob("table_sparsity", 4))
}

/// The most keys that an edit of a map with `len` entries makes room for, before it knows that they come.
pub(crate) fn spare_keys(limits: Limits, len: usize) -> usize {
    (limits.multiprocessors * knob("spare_keys", 1 << 13)).max(len.saturating_mul(2))
}

/// The keys that a map with `len` entries of `slot_bytes` gets room for when it moves to take `more`. A move costs about
/// as much as inserting all entries again, so a map that is small beside the device's memory makes few.
pub(crate) fn ample_keys(limits: Limits, len: usize, more: usize, slot_bytes: usize) -> usize {
    let small_len = limits.multiprocessors * (knob("small_map_kib", 768) << 10) / slot_bytes;
    let margin = len.max(len.min(small_len) * knob("small_map_margin", 5));
    let keys = len.saturating_add(margin).saturating_add(more).saturating_add(more / 2);
    keys.max(limits.multiprocessors * knob("fewest_keys", 64))
}

/// How many of `len` keys go into a large cache of frequent keys, and its slots of `slot_bytes`.
pub(crate) fn large_cache(limits: Limits, len: usize, slot_bytes: usize) -> (usize, usize) {
    let head = (len / knob("frequent_part", 32)).min(1 << 24);
    let slots =
        1 << (head * knob("large_spread", 1)).min((knob("frequent_kib", 16384) << 10) / slot_bytes).max(2).ilog2();
    (if are_keys_many(limits, len) { head } else { 0 }, slots)
}

/// The same for a small one. It is sparse, so that few keys seldom want one slot.
pub(crate) fn small_cache(limits: Limits, len: usize) -> (usize, usize) {
    let head = knob("few_keys_head", 1 << 14).min(len / 8);
    (if are_keys_many(limits, len) { head } else { 0 }, (head * knob("small_spread", 4)).next_power_of_two())
}

/// Whether segments are so many and so short that it pays to wait and see if threads have folded them all.
pub(crate) fn are_segments_tiny(limits: Limits, segments: usize, len: usize) -> bool {
    fills_gpu(limits, segments) && len / knob("tiny_segment", 6) <= segments
}

/// Whether this pass of a merge sort starts from its last tile, which the pass before may have left in the cache.
pub(crate) fn is_merged_backwards(pass: u32) -> bool {
    pass as usize % 2 < knob("merge_backwards", 1)
}

/// Whether the short ones among so many segments get a thread each. On a short input that saves checked ones launches.
pub(crate) fn are_segments_short(limits: Limits, segments: usize, len: usize) -> bool {
    len / knob("tiny_segment", 6) <= segments || !fills_gpu(limits, len / knob("short_input", 4))
}

/// The threads that share items whose count is on the device, of `len` at most. Those that get none end at once.
pub(crate) fn counted_threads(limits: Limits, len: usize) -> usize {
    len.min(limits.multiprocessors * knob("counted_threads", BUSY_THREADS))
}

/// The rounds of so many `steps` in one graph. More of them share its launch, but each step takes microseconds to build.
pub(crate) fn lap_rounds(steps: usize) -> usize {
    (knob("lap_steps", 32) / steps.max(1)).max(1)
}
