//! The kernel that deals the rows of many leaves to their children.
//!
//! Each tile of a leaf reserves room with one atomic: left rows fill the leaf's places from the front, and right rows
//! from the back. Tiles may land in any order, which sums in fixed point do not notice.

use super::split::{BinSet, Rule};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering};
use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread, WARP, atomic};

const THREADS: usize = 256;
const WARPS: usize = THREADS / WARP;
const THREAD_ROWS: usize = 8;
/// The rows of a block.
pub(super) const TILE: usize = THREADS * THREAD_ROWS;

/// One leaf to split.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    /// The rows dealt so far: left in the low half, right in the high half. It starts at 0.
    pub dealt: u64,
    /// Where its rows are listed. The root's are not, if they are all rows.
    pub from: Option<usize>,
    /// Where to list them.
    pub to: usize,
    pub len: u32,
    /// The first of its blocks.
    pub first_block: u32,
    pub rule: Rule,
    /// Whether `left_bins` stands in for the rule's bins.
    pub is_categorical: bool,
    pub left_bins: BinSet,
}

/// Without `HAS_SETS` no task is categorical, which saves registers.
#[derive(Clone, Copy)]
pub(super) struct Partition<const HAS_SETS: bool> {
    /// `[feature][row]`.
    pub columns: DevicePtr<u8>,
    pub rows: usize,
    pub row_list: DevicePtr<u32>,
    pub tasks: DevicePtr<Task>,
    pub task_count: usize,
}

/// A block's part of a task.
struct Tile {
    dealt: *mut u64,
    column: DevicePtr<u8>,
    rule: Rule,
    left_bins: Option<*const u32>,
    from: Option<DevicePtr<u32>>,
    to: DevicePtr<u32>,
    task_len: u32,
    start: u32,
    len: u32,
}

impl Tile {
    #[inline(always)]
    unsafe fn row(&self, place: u32) -> u32 {
        // SAFETY: the caller's place is below `len`.
        self.from.map_or(self.start + place, |from| unsafe { from.read((self.start + place) as usize) })
    }

    #[inline(always)]
    unsafe fn goes_left(&self, bin: u8) -> bool {
        match self.left_bins {
            // SAFETY: the words are those of the caller's task.
            Some(words) => BinSet::has(|index| unsafe { words.add(index).read() }, bin),
            None => self.rule.goes_left(bin),
        }
    }

    /// Where the tile's `left` rows start and where the others do. `add` is an atomic addition to `dealt`.
    #[inline(always)]
    fn reserve(&self, left: u32, add: impl FnOnce(*mut u64, u64) -> u64) -> [u32; 2] {
        let right = self.len - left;
        let before = add(self.dealt, u64::from(right) << 32 | u64::from(left));
        [before as u32, self.task_len - (before >> 32) as u32 - right]
    }
}

impl<const HAS_SETS: bool> Partition<HAS_SETS> {
    #[inline(always)]
    unsafe fn tile(&self, block: usize) -> Tile {
        let (tasks, mut low, mut high) = (self.tasks.as_ptr(), 0, self.task_count);
        // SAFETY: the block is one of the launch. Only `dealt`, which is not read here, changes.
        unsafe {
            while high - low > 1 {
                let middle = low.midpoint(high);
                (low, high) =
                    if (*tasks.add(middle)).first_block as usize <= block { (middle, high) } else { (low, middle) };
            }
            let task = tasks.add(low);
            let start = (block as u32 - (*task).first_block) * TILE as u32;
            Tile {
                dealt: &raw mut (*task).dealt,
                column: self.columns.offset(usize::from((*task).rule.feature) * self.rows),
                rule: (*task).rule,
                left_bins: (HAS_SETS && (*task).is_categorical).then_some((&raw const (*task).left_bins).cast()),
                from: (*task).from.map(|from| self.row_list.offset(from)),
                to: self.row_list.offset((*task).to),
                task_len: (*task).len,
                start,
                len: ((*task).len - start).min(TILE as u32),
            }
        }
    }

    /// The CPU device's version.
    ///
    /// # Safety
    /// As for a launch of `blocks`.
    pub unsafe fn run_on_cpu(&self, blocks: usize) {
        // SAFETY: as in the kernel.
        (0..blocks).into_par_iter().for_each(|block| unsafe {
            let tile = self.tile(block);
            let (mut sides, mut counts) = ([[0; TILE]; 2], [0; 2]);
            for row in (0..tile.len).map(|place| tile.row(place)) {
                let goes_left = tile.goes_left(tile.column.read(row as usize));
                (sides[0][counts[0]], sides[1][counts[1]]) = (row, row);
                counts = [counts[0] + usize::from(goes_left), counts[1] + usize::from(!goes_left)];
            }
            let starts = tile
                .reserve(counts[0] as u32, |dealt, rows| AtomicU64::from_ptr(dealt).fetch_add(rows, Ordering::Relaxed));
            for side in 0..2 {
                tile.to
                    .offset(starts[side] as usize)
                    .as_ptr()
                    .copy_from_nonoverlapping(sides[side].as_ptr(), counts[side]);
            }
        });
    }
}

// SAFETY: tasks read and write disjoint parts of the list, and tiles write only the room that they reserved. All threads
// make the same collectives, a block has one kind of split, and barriers part the uses of shared memory.
unsafe impl<const HAS_SETS: bool> Kernel for Partition<HAS_SETS> {
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<u32>(WARPS) + SharedMemory::size_of::<[u32; 2]>(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (warp_lefts, starts) = (shared.take::<u32>(WARPS), shared.take::<[u32; 2]>(1));
        let place = |index: usize| ((thread.warp() * THREAD_ROWS + index) * WARP + thread.lane()) as u32;
        // SAFETY: as above; places are clamped to the tile, which is not empty.
        unsafe {
            let tile = self.tile(thread.block());
            let rows: [u32; THREAD_ROWS] = core::array::from_fn(|index| tile.row(place(index).min(tile.len - 1)));
            let bins = rows.map(|row| tile.column.read(row as usize));
            let mut votes = [0; THREAD_ROWS];
            for index in 0..THREAD_ROWS {
                votes[index] = thread.ballot((place(index) < tile.len) & tile.goes_left(bins[index]));
            }
            if thread.lane() == 0 {
                warp_lefts.write(thread.warp(), votes.iter().map(|votes| votes.count_ones()).sum());
            }
            thread.barrier();

            let lefts_before =
                |end: usize| (0..WARPS).map(|warp| if warp < end { warp_lefts.read(warp) } else { 0 }).sum::<u32>();
            if thread.index() == 0 {
                starts.write(0, tile.reserve(lefts_before(WARPS), |dealt, rows| atomic::fetch_add(dealt, rows)));
            }
            let mut earlier_lefts = lefts_before(thread.warp());
            thread.barrier();

            let [left_start, right_start] = starts.read(0);
            for index in 0..THREAD_ROWS {
                let lefts = earlier_lefts + (votes[index] & ((1 << thread.lane()) - 1)).count_ones();
                let goes_left = votes[index] >> thread.lane() & 1 == 1;
                if place(index) < tile.len {
                    let target = if goes_left { left_start + lefts } else { right_start + place(index) - lefts };
                    tile.to.write(target as usize, rows[index]);
                }
                earlier_lefts += votes[index].count_ones();
            }
        }
    }
}
