use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, LookBack, Staged, join, restarting};
use crate::grid::Divisor;
use crate::registers::{hidden, opaque};
use crate::sink::Sink;
use crate::source::{Skip, Source};
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};

/// Scans each chunk of `len` items in one pass. The sink may write over the source, index for index.
///
/// Tiles, warps and strips are all cut from the start of a chunk, so its grouping depends on the size of chunks alone.
#[derive(Clone, Copy)]
pub struct ScanChunks<S: Source, F, G, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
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
    /// The items of whole chunks that start with a tile: those of the tile, or of one long chunk.
    period: usize,
    /// The tiles of a period, and the items of each but its last.
    tiles: Divisor,
    tile: usize,
    /// A team has two to this power threads. It takes a *share* of items: a chunk, a tile of one, or several tiny ones.
    team_bits: u32,
    share: u32,
    strip: u32,
    /// A bit for each item of a strip that starts a tiny chunk.
    marks: u64,
}

impl ChunkCut {
    /// For chunks of `size` items, which is not 0.
    pub fn new(tiling: Tiling, size: usize) -> Self {
        let Tiling { threads, items, .. } = tiling;
        if size > items << threads.ilog2() {
            let (tile, team_bits) = (tiling.tile(), threads.next_power_of_two().ilog2());
            let tiles = Divisor::new(size.div_ceil(tile));
            return Self { period: size, tiles, tile, team_bits, share: tile as u32, strip: items as u32, marks: 0 };
        }
        let (team, share) = (size.div_ceil(items).next_power_of_two(), size * (items / size).max(1));
        let (tile, strip) = (threads / team * share, share.div_ceil(team));
        let marks = (size..strip).step_by(size).fold(0, |marks, place| marks | 1 << place);
        let (tiles, team_bits) = (Divisor::new(1), team.ilog2());
        Self { period: tile, tiles, tile, team_bits, share: share as u32, strip: strip as u32, marks }
    }

    /// The blocks for `len` items.
    pub fn blocks(self, len: usize) -> usize {
        len / self.period * self.tiles.get() + (len % self.period).div_ceil(self.tile)
    }

    /// The slots that their look-back takes.
    pub fn slots(self, len: usize) -> usize {
        if self.tiles.get() > 1 { len.div_ceil(self.period) * LookBack::<()>::slots(self.tiles.get()) } else { 0 }
    }
}

impl<S: Source, F, G, K, H: Shape> ScanChunks<S, F, G, K, H> {
    pub const TILING: Tiling = Tiling::new::<S, H>(size_of::<S::Item>());

    /// Calls `step` on this thread's `count` items at `first` of the tile. If `REPLACES`, its results take their places.
    #[inline(always)]
    unsafe fn walk<const REPLACES: bool>(
        &self,
        (tile, staged): (Tile<'_>, Staged<'_, S::Item>),
        [first, count]: [u32; 2],
        mut step: impl FnMut(bool, S::Item) -> S::Item,
    ) {
        let ChunkCut { team_bits, share, mut marks, .. } = self.cut;
        // SAFETY: the caller's tile is loaded, and strips are disjoint and within it.
        unsafe {
            if share as usize == Self::TILING.items << team_bits {
                return staged.items.walk_own::<REPLACES>(tile, marks, step);
            }
            for place in first..first + count {
                let item = staged.items.at(hidden(place as usize) as u32 as usize);
                let result = step(marks & 1 == 1, item.read());
                if REPLACES {
                    item.write(result);
                }
                marks >>= 1;
            }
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
        let (cut, op, guarded) = (self.cut, &self.op, thread.guarded(&self.op));
        let (period, number) = cut.tiles.divide(thread.block());
        let start = period * cut.period + number * cut.tile;
        let len = cut.tile.min(cut.period - number * cut.tile).min(self.len - start);
        let tile = Tile { thread, tiling: Self::TILING, number, start, len };
        let (scratch, earlier_tiles) = (BlockScratch::take(thread, &mut shared), shared.take(1));
        // Counted from the tile's own start, the source tells whether the tile is aligned.
        let source = Skip { base: self.source, skipped: start }.map(|item| ((), item));
        let staged = Staged::take(Tile { start: 0, ..tile }, &mut shared);
        tile.prefetch(&self.source, self.len, self.ahead);

        let (team, member) =
            (thread.index() as u32 >> cut.team_bits, thread.index() as u32 & ((1 << cut.team_bits) - 1));
        let first = team * cut.share + member * cut.strip;
        let end = (first + cut.strip).min((team + 1) * cut.share).min(len as u32);
        let (strip, starts) = ([first, opaque(end.saturating_sub(first) as usize) as u32], member == 0);
        // SAFETY: strips are read only if the tile was loaded whole, so every slot that is stored holds an item.
        unsafe {
            let (is_whole, mut open) = (staged.load(&source, || ()).is_whole, None);
            let step = |starts: bool, item| *open.insert(open.filter(|_| !starts).map_or(item, |open| op(open, item)));
            let is_folded = is_whole && thread.guard(|| self.walk::<false>((tile, staged), strip, step)).is_some();
            let own = open.filter(|_| is_folded).map(|open| (starts, open));
            let in_tile = thread.block_scan(scratch, own, restarting(guarded));
            if thread.warp() == 0 {
                let (tiles, total, mut before) = (cut.tiles.get(), in_tile.total.map(|(_, total)| total), None);
                if tiles > 1 {
                    let look_back = LookBack(self.look_back.0.skip(period * LookBack::<T>::slots(tiles)));
                    look_back.publish_as(thread, number, total);
                    before = look_back.resolve_as(thread, [number, tiles], total, guarded, || ());
                }
                if thread.lane() == 0 {
                    earlier_tiles.write(0, before);
                }
            }
            if thread.barrier_after_guard(!is_folded) {
                return;
            }

            let scan = || {
                let in_team = in_tile.before.filter(|_| !starts & (strip[1] > 0)).map(|(_, open)| open);
                let mut open = join(earlier_tiles.read(0), in_team, op);
                self.walk::<true>((tile, staged), strip, |starts, item| {
                    let before = open.filter(|_| !starts);
                    (self.output)(before, *open.insert(before.map_or(item, |before| op(before, item))))
                });
            };
            if !thread.barrier_after_guard(hidden(thread.guard(scan).is_none().into()) == 1) {
                staged.items.store(tile, &self.sink);
            }
        }
    }
}
