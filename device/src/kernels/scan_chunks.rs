use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, LookBack, Staged, join, restarting};
use crate::loops::unvectorised;
use crate::segments::{ChunkPieces, Piece};
use crate::sink::Sink;
use crate::source::{Skip, Source};
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};

/// Scans each chunk in one pass. The sink may write over the source, index for index.
///
/// Tiles, warps and strips are all cut from the start of a chunk, so its grouping depends on the size of chunks alone.
#[derive(Clone, Copy)]
pub struct ScanChunks<S: Source, F, G, K, H> {
    pub shape: H,
    pub source: S,
    /// Made for `TILING`.
    pub cut: ChunkCut,
    pub op: F,
    /// An item's result, from the folds of its chunk before it and through it.
    pub output: G,
    pub sink: K,
    /// As many slots as [`ChunkCut::slots`] says.
    pub look_back: LookBack<S::Item>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

/// How chunks are shared out. A tile has several short chunks, or a long chunk has several tiles.
#[derive(Clone, Copy, Debug)]
pub struct ChunkCut {
    /// The tiles of each long chunk, or else of each stretch of short ones that fills a tile.
    pub tiles: ChunkPieces,
    /// A team has two to this power threads. It takes a *share* of items: a chunk, a tile of one, or several tiny ones.
    team_bits: u32,
    share: u32,
    strip: u32,
    /// A bit for each item of a strip that starts a tiny chunk.
    marks: u64,
}

/// A thread's adjacent items of a tile.
#[derive(Clone, Copy)]
struct Strip {
    first: u32,
    len: u32,
    starts_share: bool,
}

impl ChunkCut {
    /// For `len` items in chunks of `size`, which is not 0.
    pub fn new(tiling: Tiling, len: usize, size: usize) -> Self {
        let Tiling { threads, items, .. } = tiling;
        if size > items << threads.ilog2() {
            return Self {
                tiles: ChunkPieces::new(len, size, tiling.tile()),
                team_bits: threads.next_power_of_two().ilog2(),
                share: tiling.tile() as u32,
                strip: items as u32,
                marks: 0,
            };
        }
        let team = size.div_ceil(items).next_power_of_two();
        let share = size * (items / size).max(1);
        let tile = threads / team * share;
        let strip = share.div_ceil(team);
        Self {
            tiles: ChunkPieces::new(len, tile, tile),
            team_bits: team.ilog2(),
            share: share as u32,
            strip: strip as u32,
            marks: (size..strip).step_by(size).fold(0, |marks, place| marks | 1 << place),
        }
    }

    /// This thread's strip of a tile of `len` items.
    #[inline(always)]
    fn strip(self, thread: Thread<'_>, len: usize) -> Strip {
        let team = thread.index() as u32 >> self.team_bits;
        let member = thread.index() as u32 & ((1 << self.team_bits) - 1);
        let first = team * self.share + member * self.strip;
        let end = (first + self.strip).min((team + 1) * self.share).min(len as u32);
        Strip { first, len: end.saturating_sub(first), starts_share: member == 0 }
    }

    /// The slots that the tiles' look-back takes.
    pub fn slots(self) -> usize {
        let ChunkPieces { len, size, each, .. } = self.tiles;
        if each.get() > 1 { len.div_ceil(size) * LookBack::<()>::slots(each.get()) } else { 0 }
    }
}

impl<S: Source, F, G, K, H: Shape> ScanChunks<S, F, G, K, H> {
    pub const TILING: Tiling = Tiling::new::<S, H>(size_of::<S::Item>());

    /// Calls `step` on the items of this thread's `strip`. If `REPLACES`, its results take their places.
    #[inline(always)]
    unsafe fn walk<const REPLACES: bool>(
        &self,
        tile: Tile<'_>,
        staged: Staged<'_, S::Item>,
        strip: Strip,
        mut step: impl FnMut(bool, S::Item) -> S::Item,
    ) {
        let ChunkCut { team_bits, share, mut marks, .. } = self.cut;
        // SAFETY: the caller's tile is loaded, and strips are disjoint and within it.
        unsafe {
            if share as usize == Self::TILING.items << team_bits {
                return staged.items.walk_own::<REPLACES>(tile, marks, step);
            }
            for i in unvectorised(0..strip.len as usize) {
                let item = staged.items.at(strip.first.wrapping_add(i as u32) as usize);
                let result = step(marks & 1 == 1, item.read());
                if REPLACES {
                    item.write(result);
                }
                marks >>= 1;
            }
        }
    }

    /// Publishes the `total` of a `tile` of a long `chunk`, and gives the fold of that chunk's earlier tiles. Warp 0
    /// calls it.
    #[inline(always)]
    unsafe fn look_back(
        &self,
        tile: Tile<'_>,
        chunk: usize,
        total: Option<S::Item>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Copy,
    ) -> Option<S::Item> {
        let tiles = self.cut.tiles.each.get();
        // SAFETY: each long chunk has slots of its own, and its earlier tiles belong to earlier blocks.
        unsafe {
            let look_back = LookBack(self.look_back.0.skip(chunk * LookBack::<S::Item>::slots(tiles)));
            look_back.publish_as(tile.thread, tile.number, total);
            look_back.resolve_as(tile.thread, tile.number, tiles, total, op, || ())
        }
    }
}

// SAFETY: each thread keeps to its own items of the tile, and all reach every collective but look-back, which is
// warp 0's.
unsafe impl<T, S, F, G, K, H: Shape> Kernel for ScanChunks<S, F, G, K, H>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    G: Fn(Option<T>, T) -> T + Item,
    K: Sink<T>,
{
    const THREADS: usize = Self::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<(bool, T)>::size(Self::TILING.threads)
            + SharedMemory::size_of::<Option<T>>(1)
            + Staged::<T>::size(Self::TILING)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let cut = self.cut;
        let op = &self.op;
        let guarded = thread.guarded(op);
        let Piece { chunk, number, start, len } = cut.tiles.get(thread.block());
        let tile = Tile { thread, tiling: Self::TILING, number, start, len };
        let scratch = BlockScratch::take(thread, &mut shared);
        let earlier_tiles = shared.take(1);
        // Counted from the tile's own start, the source tells whether the tile is aligned.
        let source = Skip { base: self.source, origin: start }.map(|item| ((), item));
        let staged = Staged::take(Tile { start: 0, ..tile }, &mut shared);
        tile.prefetch(&self.source, cut.tiles.len, self.ahead);
        let strip = cut.strip(thread, len);
        // SAFETY: strips are read only if the tile was loaded whole, so every slot that is stored holds an item.
        unsafe {
            let is_whole = staged.load(&source, || ()).is_whole;

            // Each thread folds its strip, from the last chunk that starts in it.
            let mut open = None;
            let step = |starts: bool, item| *open.insert(open.filter(|_| !starts).map_or(item, |open| op(open, item)));
            let is_folded = is_whole && thread.guard(|| self.walk::<false>(tile, staged, strip, step)).is_some();
            let own = open.filter(|_| is_folded).map(|open| (strip.starts_share, open));

            // The block scans those folds, and looks back.
            let in_tile = thread.block_scan(scratch, own, restarting(guarded));
            if thread.warp() == 0 {
                let total = in_tile.total.map(|(_, total)| total);
                let before = if cut.tiles.each.get() > 1 { self.look_back(tile, chunk, total, guarded) } else { None };
                if thread.lane() == 0 {
                    earlier_tiles.write(0, before);
                }
            }
            if thread.barrier_after_guard(!is_folded) {
                return;
            }

            // Each thread scans its strip in place, and the warps store the tile.
            let scanned = thread.guard(|| {
                let in_team = in_tile.before.filter(|_| !strip.starts_share & (strip.len > 0)).map(|(_, open)| open);
                let mut open = join(earlier_tiles.read(0), in_team, op);
                self.walk::<true>(tile, staged, strip, |starts, item| {
                    let before = open.filter(|_| !starts);
                    (self.output)(before, *open.insert(before.map_or(item, |before| op(before, item))))
                });
            });
            if !thread.barrier_after_guard(scanned.is_none()) {
                staged.items.store(tile, &self.sink);
            }
        }
    }
}
