use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, Staged, restarting};
use crate::segments::{Bounds, Ends};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread};

/// Puts the first index and the fold of each segment that is not empty and lies within a tile.
///
/// A block takes a tile of items, not a segment, so no tiling of segments is slow. It scans the tile, restarting at
/// each offset, and then reads the scan where segments end. It waits for no other block: a scan of the tiles'
/// [`Seam`]s finishes the segments that cross them.
#[derive(Clone, Copy)]
pub struct ReduceSegments<S: Source, B, F, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// Made for `TILING`, and none past `len`.
    pub bounds: B,
    pub op: F,
    pub sink: K,
    /// One for each tile.
    pub seams: DevicePtr<Seam<S::Item>>,
}

/// What a tile has of the segments that cross its edges.
#[derive(Clone, Copy)]
pub struct Seam<T> {
    /// The number and first index of a segment that ends here and starts earlier, and the fold of its items here.
    pub ending: Option<(usize, usize, T)>,
    /// Whether a segment starts in the tile, and the fold of the last one's items here.
    pub open: (u32, T),
}

impl<S: Source, B, F, K, H: Shape> ReduceSegments<S, B, F, K, H> {
    pub const TILING: Tiling = Tiling::new::<S, H>(size_of::<S::Item>());
}

// SAFETY: a segment is put by the one tile that has its last item, and all threads reach every collective.
unsafe impl<T, S, B, F, K, H: Shape> Kernel for ReduceSegments<S, B, F, K, H>
where
    T: Item,
    S: Source<Item = T>,
    B: Bounds,
    F: Fn(T, T) -> T + Item,
    K: Sink<(usize, Option<T>)>,
{
    const THREADS: usize = Self::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        let threads = Self::TILING.threads;
        BlockScratch::<(bool, T)>::size(threads)
            + SharedMemory::size_of::<Option<T>>(threads)
            + Staged::<T>::size(Self::TILING)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let tile = Tile::new(thread, Self::TILING, self.len);
        let op = &self.op;
        let scratch = BlockScratch::take(thread, &mut shared);
        let carries = shared.take(Self::TILING.threads);
        let staged = Staged::take(tile, &mut shared);
        let across = restarting(thread.guarded(op));
        // SAFETY: the scan is read only after the barrier, and only if every thread made its part.
        unsafe {
            let ends = Ends::new(tile, self.bounds);
            let strip = staged.load(&self.source.map(|item| (false, item)), || ends.mark(staged));
            let own = staged.fold_strip::<true>(strip, op);
            let in_tile = thread.block_scan(scratch, own.flatten().map(|open| (strip.marks != 0, open)), across);
            carries.write(thread.index(), in_tile.before.map(|(_, open)| open));
            if thread.barrier_after_guard(own.is_none()) {
                return;
            }

            // The segment that ends at offset `index`, which is `end`, with the fold of its items in this tile.
            let close = |index: usize, end: usize| {
                let start = self.bounds.offset(index - 1);
                let fold =
                    (start < end).then(|| staged.fold_group((start, end), |owner| carries.read(owner), None, op))??;
                Some((index - 1, start, fold))
            };
            thread.guard(|| {
                ends.for_each(|index, end| {
                    let closed = if index > 0 { close(index, end) } else { None };
                    if let Some((segment, start, fold)) = closed.filter(|&(_, start, _)| start >= tile.start) {
                        self.sink.put(segment, (start, Some(fold)));
                    }
                });
                if let (true, Some(open)) = (thread.index() + 1 == Self::TILING.threads, in_tile.total) {
                    let first =
                        (1..ends.end).contains(&ends.first).then(|| close(ends.first, self.bounds.offset(ends.first)));
                    let ending = first.flatten().filter(|&(_, start, _)| start < tile.start);
                    self.seams.write(tile.number, Seam { ending, open: (open.0.into(), open.1) });
                }
            });
        }
    }
}
