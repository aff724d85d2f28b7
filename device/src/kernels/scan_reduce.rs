use super::scan::{ScannedTile, TileScan, prefetch_zipped};
use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, join};
use crate::registers::{items_in, larger, smaller};
use crate::source::{Source, Steps};
use crate::{ByGeneration, DevicePtr, Item, Kernel, SharedMemory, Thread};

/// Folds what `steps` keep of each tile of a scan, while that tile is in shared memory.
#[derive(Clone, Copy)]
pub struct ScanReduce<U, P, O, F, G> {
    pub scan: P,
    pub steps: Steps<O, F>,
    pub op: G,
    /// Room for each tile's fold.
    pub partials: DevicePtr<Option<U>>,
}

impl<U, P: TileScan, O: Source, F, G> ScanReduce<U, P, O, F, G> {
    /// The scan's tile, of which a lane folds up to 64 adjacent bytes before each shuffle.
    const TILING: Tiling = {
        let item_bytes = larger(larger(size_of::<P::Item>(), O::BYTES), 4);
        Tiling { vector: smaller(items_in(64, item_bytes), P::TILING.items), rows: 1, ..P::TILING }
    };
}

// SAFETY: each warp reads its own stretch, and all threads reach every collective.
unsafe impl<U, P, O, F, G> Kernel for ScanReduce<U, P, O, F, G>
where
    U: Item,
    P: TileScan,
    O: Source,
    F: Fn(P::Item, O::Item) -> Option<U> + Item,
    G: Fn(U, U) -> U + Item,
{
    const THREADS: usize = P::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = P::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        P::SHARED_BYTES + BlockScratch::<U>::size(Self::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let scratch = BlockScratch::take(thread, &mut shared);
        let across = thread.guarded(&self.op);
        // SAFETY: a stretch is read only if it is ready, and after its warp's barrier. Each block has a partial.
        unsafe {
            let ScannedTile { tile, items, is_ready } = self.scan.scan_tile(thread, &mut shared);
            let tile = Tile { tiling: Self::TILING, ..tile };
            let source = self.steps.after(items);
            prefetch_zipped(tile, &source);
            thread.warp_barrier();

            let mut of_warp = None;
            if is_ready {
                tile.for_batches(|first| {
                    let of_lane = thread.guard(|| {
                        let mut fold = None;
                        tile.for_batch(&source, first, false, |_, item| fold = join(fold, item, self.op));
                        fold
                    });
                    of_warp = join(of_warp, thread.warp_reduce(of_lane.flatten(), across), across);
                });
            }

            let of_tile = thread.reduce_warps(scratch, of_warp, across);
            if thread.index() == 0 {
                self.partials.write(tile.number, of_tile);
            }
        }
    }
}
