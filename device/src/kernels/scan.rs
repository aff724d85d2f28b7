use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, LookBack, Mark, Staged, TileScratch, join, restarting};
use crate::registers::{Registers, items_in};
use crate::segments::{Bounds, Ends};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};

/// Scans items in one pass. The sink may write over the source, index for index.
#[derive(Clone, Copy)]
pub struct Scan<P, K> {
    pub scan: P,
    pub sink: K,
}

// SAFETY: the whole block scans its tile, and each warp then stores its own stretch.
unsafe impl<P: TileScan, K: Sink<P::Item>> Kernel for Scan<P, K> {
    const THREADS: usize = P::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = P::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        P::SHARED_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        // SAFETY: as above, and the sink has room for every item.
        unsafe {
            let ScannedTile { tile, items, is_ready } = self.scan.scan_tile(thread, &mut shared);
            if is_ready {
                items.slots.store(tile, &self.sink);
            }
        }
    }
}

/// The first phases of a kernel, which leave a block's tile of a scan in shared memory.
pub trait TileScan: Item {
    /// What the scan yields.
    type Item: Item;

    /// How the block shares its tile.
    const TILING: Tiling;
    /// As [`Shape::RESIDENT_BLOCKS`].
    const RESIDENT_BLOCKS: ByGeneration;
    /// What [`scan_tile`](Self::scan_tile) takes.
    const SHARED_BYTES: usize;

    /// Scans this block's tile.
    ///
    /// # Safety
    /// The whole block calls it, once. The launch has a look-back slot for each block, and items for each.
    unsafe fn scan_tile<'a>(&self, thread: Thread<'a>, shared: &mut SharedMemory) -> ScannedTile<'a, Self::Item>;
}

/// A block's tile once it is scanned.
pub struct ScannedTile<'a, T> {
    pub(super) tile: Tile<'a>,
    pub(super) items: ScannedItems<T>,
    /// Whether this warp's stretch holds its results. It does not after a failure.
    pub(super) is_ready: bool,
}

/// The results of a tile, as a source that has them under their indices in the whole scan. A warp may read those of its
/// own stretch, after a barrier of the warp.
#[derive(Clone, Copy)]
pub(super) struct ScannedItems<T> {
    slots: TileScratch<T>,
    start: usize,
}

// SAFETY: it is only an address, which unsafe methods follow.
unsafe impl<T> Send for ScannedItems<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for ScannedItems<T> {}

impl<T: Item> Source for ScannedItems<T> {
    type Item = T;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> T {
        // SAFETY: the index is in the tile.
        unsafe { self.slots.at(index - self.start).read() }
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, _: Fit) -> impl Fn(usize) -> T {
        // Shared memory is near, so each vector is read where it is first used.
        let vector = count.min(const { items_in(16, size_of::<T>()) });
        let first = self.slots.at(start - self.start);
        // SAFETY: a tiling's vector lies within one strip, which is aligned and has no padding inside it.
        move |i| unsafe { Registers::load(first.add(i - i % vector), vector).get(i % vector) }
    }
}

/// Asks the L2 cache for what the steps of a `source` zip to the tile's results, so that its batches do not each wait
/// for memory. The whole block calls it.
#[inline(always)]
pub(super) fn prefetch_zipped(tile: Tile<'_>, source: &impl Source) {
    source.spans(tile.start, tile.len, &mut |address, bytes| tile.prefetch_bytes(address, bytes));
}

/// A scan of `len` items by look-back, afresh at each that is marked or at an offset.
#[derive(Clone, Copy)]
pub struct LookBackScan<M, T, S, B, F, G, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// Made for `TILING`. Unless they are whole, marks are `bool`.
    pub bounds: B,
    pub op: F,
    /// An item's result, from the folds of its group before it and through it.
    pub output: G,
    pub look_back: LookBack<(M, T)>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<M, T, S, B, F, G, H: Shape> TileScan for LookBackScan<M, T, S, B, F, G, H>
where
    M: Mark,
    T: Item,
    S: Source<Item = (M, T)>,
    B: Bounds,
    F: Fn(T, T) -> T + Item,
    G: Fn(Option<T>, T) -> T + Item,
{
    type Item = T;

    const TILING: Tiling = Tiling::new::<S, H>(size_of::<T>());
    const RESIDENT_BLOCKS: ByGeneration = H::RESIDENT_BLOCKS;
    const SHARED_BYTES: usize = BlockScratch::<(M, T)>::size(Self::TILING.threads)
        + SharedMemory::size_of::<Option<(M, T)>>(1)
        + Staged::<T>::size(Self::TILING);

    #[inline(always)]
    unsafe fn scan_tile<'a>(&self, thread: Thread<'a>, shared: &mut SharedMemory) -> ScannedTile<'a, T> {
        let tile = Tile::new(thread, Self::TILING, self.len);
        let op = &self.op;
        let scratch = BlockScratch::take(thread, shared);
        let earlier_tiles = shared.take(1);
        let staged = Staged::take(tile, shared);
        let across = restarting(thread.guarded(op));
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: each thread keeps to its own items of the tile, and all reach every collective but look-back, which is
        // warp 0's. Strips are read only if the tile was loaded whole.
        unsafe {
            let ends = if const { B::IS_WHOLE } { None } else { Some(Ends::new(tile, self.bounds)) };
            let strip = staged.load(&self.source, || ends.iter().for_each(|ends| ends.mark(staged)));
            let own = staged.fold_strip::<false>(strip, op).flatten().map(|open| (M::new(strip.marks != 0), open));

            let in_tile = thread.block_scan(scratch, own, across);
            if thread.warp() == 0 {
                self.look_back.publish(thread, in_tile.total);
                let before = self.look_back.resolve(thread, in_tile.total, across);
                if thread.lane() == 0 {
                    earlier_tiles.write(0, before);
                }
            }
            thread.barrier();

            let is_ready = strip.is_whole && {
                let mut open = join(earlier_tiles.read(0), in_tile.before, across).map(|(_, open)| open);
                let step = |starts: bool, item| {
                    let before = open.filter(|_| !starts);
                    (self.output)(before, *open.insert(before.map_or(item, |before| op(before, item))))
                };
                let is_done = thread.guard(|| staged.items.walk_own::<true>(tile, strip.marks, step)).is_some();
                !thread.has_warp_failed(!is_done)
            };
            ScannedTile { tile, items: ScannedItems { slots: staged.items, start: tile.start }, is_ready }
        }
    }
}
