//! A merge in two launches: one finds where each tile starts in both lists, and the other merges the tiles.

use crate::collective::{Board, MergeStage};
use crate::order::{Less, ListPairs, MergeTile};
use crate::segments::{Bounds, Whole};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, DevicePtr, Kernel, Shape, SharedMemory, Thread, WARP};

/// A tile, and the places of the first list that it takes.
pub type Split = (MergeTile, [usize; 2]);

/// Finds the split of each tile.
#[derive(Clone, Copy)]
pub struct SplitLists<A, B, L, G, H> {
    pub shape: H,
    pub first: A,
    pub second: B,
    pub less: L,
    pub lists: ListPairs<G>,
    pub tile_len: usize,
    pub tiles: usize,
    /// Room for each tile's.
    pub splits: DevicePtr<Split>,
    /// Its one slot is written if the splits do not fit together, because `less` is no order or the lists are not sorted.
    pub disorder: Board<()>,
    /// A slot for each warp, where its last lane leaves the next warp's first split. Found twice, that could differ.
    pub handed_on: Board<usize>,
}

impl<A, B, L, G, H: Shape> SplitLists<A, B, L, G, H> {
    /// A warp's last lane only finds the end of the tile before its own.
    const TILES_IN_BLOCK: usize = H::THREADS / WARP * (WARP - 1);

    pub fn blocks(&self) -> usize {
        self.tiles.div_ceil(Self::TILES_IN_BLOCK)
    }
}

// SAFETY: each split has one writer, all who write the slot write the same, and no collective is behind a branch.
unsafe impl<A: Source, B: Source<Item = A::Item>, L: Less<A::Item>, G: Bounds, H: Shape> Kernel
    for SplitLists<A, B, L, G, H>
{
    const THREADS: usize = H::THREADS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let number = thread.block() * Self::TILES_IN_BLOCK + thread.warp() * (WARP - 1) + thread.lane();
        // SAFETY: the sources have the lists' places, and tiles past the last are empty.
        unsafe {
            let tile = self.lists.tile(number, self.tile_len);
            let split = || tile.split((tile.from, self.tile_len), &self.first, &self.second, &self.less);
            let mut start = if tile.from < tile.to { thread.guard(split).unwrap_or(0) } else { tile.middle };
            let warp = thread.block() * thread.warps() + thread.warp();
            if thread.lane() == WARP - 1 {
                self.handed_on.write(warp, Some(start), true);
            }
            thread.warp_barrier();
            let mut is_waiting = (thread.lane() == 0) & (warp > 0);
            while is_waiting {
                match self.handed_on.read(warp - 1).value {
                    Some(handed_on) => (start, is_waiting) = (handed_on, false),
                    None => thread.sleep(Board::<usize>::PATIENCE),
                }
            }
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
pub struct MergeTiles<A, B, K, L, H> {
    pub shape: H,
    pub first: A,
    pub second: B,
    pub sink: K,
    pub less: L,
    /// From `SplitLists`, for tiles of `TILE`.
    pub splits: DevicePtr<Split>,
    pub disorder: Board<()>,
    /// Only copies the tiles' places.
    pub is_copy: bool,
    /// Starts from the last tile, which the pass before may have left in the cache.
    pub is_backwards: bool,
}

impl<A: Source, B, K, L, H: Shape> MergeTiles<A, B, K, L, H> {
    pub const TILE: usize = MergeStage::<A::Item, H>::LEN;
}

// SAFETY: a tile takes exactly its length from within its lists. Branches are the same for a whole block.
unsafe impl<A, B, K, L, H: Shape> Kernel for MergeTiles<A, B, K, L, H>
where
    A: Source,
    B: Source<Item = A::Item>,
    K: Sink<A::Item>,
    L: Less<A::Item>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        MergeStage::<A::Item, H>::SHARED_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let tile = MergeStage::<_, H>::take(thread, &mut shared);
        let index = thread.index();
        let number = if self.is_backwards { thread.blocks() - 1 - thread.block() } else { thread.block() };
        // SAFETY: as above.
        unsafe {
            let (MergeTile { middle, from, to, .. }, taken) = self.splits.read(number);
            let stays = self.is_copy | self.disorder.read(0).is_ready;
            let [start, end] = if stays { [from.min(middle), to.min(middle)] } else { taken };
            let len = (to - from) as u32;
            let first_len = (end - start) as u32;
            let in_first = start + index;
            let in_second = (middle + from + index).wrapping_sub(end);
            let own_first = first_len as i32 - index as i32;
            let item = |row: usize| match row * H::THREADS {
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
