//! A merge in two launches: one finds where each tile starts in both runs, and the other merges the tiles.

use super::block_merge::Tile;
use super::{Bounds, Less, MergeTile, Runs, Whole};
use crate::collective::Board;
use crate::sink::Sink;
use crate::source::Source;
use crate::{DevicePtr, Kernel, SharedMemory, Thread, WARP};

/// A tile, and the places of the first run that it takes.
pub type Split = (MergeTile, [usize; 2]);

/// Finds the split of each tile.
#[derive(Clone, Copy)]
pub struct SplitRuns<A, B, L, G> {
    pub first: A,
    pub second: B,
    pub less: L,
    pub runs: Runs<G>,
    pub tile_len: usize,
    pub tiles: usize,
    /// Room for each tile's.
    pub splits: DevicePtr<Split>,
    /// Its one slot is written if the splits do not fit together, because `less` is no order or the runs are not sorted.
    pub disorder: Board<()>,
}

impl<A, B, L, G> SplitRuns<A, B, L, G> {
    /// A warp's last lane only finds the end of the tile before its own.
    pub const TILES_IN_BLOCK: usize = 2 * (WARP - 1);
}

// SAFETY: each split has one writer, all who write the slot write the same, and no collective is behind a branch.
unsafe impl<A: Source, B: Source<Item = A::Item>, L: Less<A::Item>, G: Bounds> Kernel for SplitRuns<A, B, L, G> {
    const THREADS: usize = 2 * WARP;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let number = thread.block() * Self::TILES_IN_BLOCK + thread.warp() * (WARP - 1) + thread.lane();
        // SAFETY: the sources have the runs' places, and tiles past the last are empty.
        unsafe {
            let tile = self.runs.tile(number, self.tile_len);
            let split = || tile.split((tile.from, self.tile_len), &self.first, &self.second, &self.less);
            let start = if tile.from < tile.to { thread.guard(split).unwrap_or(0) } else { tile.middle };
            let next = thread.shuffle_down(start, 1);
            let end = if tile.to == tile.right || tile.from == tile.to { tile.middle } else { next };
            if thread.lane() < WARP - 1 && number < self.tiles {
                self.splits.write(number, (tile, [start, end]));
                if end.wrapping_sub(start) > tile.to - tile.from {
                    self.disorder.write(0, None, true);
                }
            }
        }
    }
}

/// Merges one tile in each block. If the splits are disordered, each tile takes the items at its own places instead.
#[derive(Clone, Copy)]
pub struct MergeTiles<A, B, K, L, const THREADS: usize, const BYTES: usize> {
    pub first: A,
    pub second: B,
    pub sink: K,
    pub less: L,
    /// From `SplitRuns`, for tiles of `TILE`.
    pub splits: DevicePtr<Split>,
    pub disorder: Board<()>,
    /// Only copies the tiles' places.
    pub is_copy: bool,
    /// Starts from the last tile, which the pass before may have left in the cache.
    pub is_backwards: bool,
}

impl<A: Source, B, K, L, const THREADS: usize, const BYTES: usize> MergeTiles<A, B, K, L, THREADS, BYTES> {
    pub const TILE: usize = Tile::<A::Item, THREADS, BYTES>::LEN;
}

// SAFETY: a tile takes exactly its length from within its runs. Branches are the same for a whole block.
unsafe impl<A, B, K, L, const THREADS: usize, const BYTES: usize> Kernel for MergeTiles<A, B, K, L, THREADS, BYTES>
where
    A: Source,
    B: Source<Item = A::Item>,
    K: Sink<A::Item>,
    L: Less<A::Item>,
{
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        Tile::<A::Item, THREADS, BYTES>::SHARED_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, index) = (Tile::<_, THREADS, BYTES>::take(thread, &mut shared), thread.index());
        let number = if self.is_backwards { thread.blocks() - 1 - thread.block() } else { thread.block() };
        // SAFETY: as above.
        unsafe {
            let (MergeTile { middle, from, to, .. }, taken) = self.splits.read(number);
            let stays = self.is_copy | self.disorder.read(0).is_ready;
            let [start, end] = if stays { [from.min(middle), to.min(middle)] } else { taken };
            let (len, first_len) = ((to - from) as u32, (end - start) as u32);
            let (in_first, in_second) = (start + index, (middle + from + index).wrapping_sub(end));
            let own_first = first_len as i32 - index as i32;
            let item = |row: usize| match row * THREADS {
                skipped if (skipped as i32) < own_first => self.first.get(in_first.wrapping_add(skipped)),
                skipped => self.second.get(in_second.wrapping_add(skipped)),
            };
            // Testing both lengths keeps all loads of the split ahead of the branch.
            if len | first_len == 0 || !tile.fill(len as usize, item) {
                return;
            }
            if !stays {
                tile.merge::<Whole>([0, first_len, len], &self.less);
            }
            tile.drain(len as usize, &self.sink, from);
        }
    }
}
