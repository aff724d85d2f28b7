use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, LookBack, Mark, Staged, join, restarting};
use crate::segments::{Ends, MaybeBounds};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};

/// Scans `len` items in one pass, afresh at each that is marked or at an offset. The sink may write over the source,
/// index for index.
#[derive(Clone, Copy)]
pub struct Scan<M, T, S, B, F, G, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// Made for `TILING`. If there are any, marks are `bool`.
    pub bounds: B,
    pub op: F,
    /// An item's result, from the folds of its group before it and through it.
    pub output: G,
    pub sink: K,
    pub look_back: LookBack<(M, T)>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

impl<M, T, S: Source, B, F, G, K, H: Shape> Scan<M, T, S, B, F, G, K, H> {
    pub const TILING: Tiling = Tiling::new::<S, H>(size_of::<T>());
}

// SAFETY: each thread keeps to its own items of the tile, and all reach every collective but look-back, which is
// warp 0's.
unsafe impl<M, T, S, B, F, G, K, H: Shape> Kernel for Scan<M, T, S, B, F, G, K, H>
where
    M: Mark,
    T: Item,
    S: Source<Item = (M, T)>,
    B: MaybeBounds,
    F: Fn(T, T) -> T + Item,
    G: Fn(Option<T>, T) -> T + Item,
    K: Sink<T>,
{
    const THREADS: usize = Self::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<(M, T)>::size(Self::TILING.threads)
            + SharedMemory::size_of::<Option<(M, T)>>(1)
            + Staged::<T>::size(Self::TILING)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, op) = (Tile::new(thread, Self::TILING, self.len), &self.op);
        let (scratch, earlier_tiles) = (BlockScratch::take(thread, &mut shared), shared.take(1));
        let (staged, across) = (Staged::take(tile, &mut shared), restarting(thread.guarded(op)));
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: strips are read only if the tile was loaded whole, so every slot that is stored holds an item.
        unsafe {
            let ends = self.bounds.get().map(|bounds| Ends::new(tile, bounds));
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

            if strip.is_whole {
                let mut open = join(earlier_tiles.read(0), in_tile.before, across).map(|(_, open)| open);
                let step = |starts: bool, item| {
                    let before = open.filter(|_| !starts);
                    (self.output)(before, *open.insert(before.map_or(item, |before| op(before, item))))
                };
                let is_done = thread.guard(|| staged.items.walk_own::<true>(tile, strip.marks, step)).is_some();
                if !thread.can_fail() || thread.ballot(!is_done) == 0 {
                    staged.items.store(tile, &self.sink);
                }
            }
        }
    }
}
