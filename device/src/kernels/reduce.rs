use crate::collective::{BlockScratch, Board, join};
use crate::registers::{items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread, WARP};

/// Folds the items that are `Some`, in order, and puts the result at index 0 of the sink.
///
/// Each warp folds a stretch of its own, and the last block waits for and folds the blocks' results. The tree depends only
/// on `len` and `share`, so floats repeat.
#[derive(Clone, Copy)]
pub struct Reduce<T, S, F, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// Items for each warp: a multiple of `ROW`.
    pub share: usize,
    /// A slot for each block.
    pub partials: Board<T>,
}

impl<T, S, F, K, H: Shape> Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
{
    /// Adjacent items that a lane folds before the warp shuffles. Large results get less unrolling.
    const STRIP: usize = smaller(
        items_in(H::BYTES, if S::BYTES == 0 { 4 } else { larger(S::WIDEST, S::BYTES.div_ceil(2)) }),
        larger(512 / larger(size_of::<T>(), 1).next_power_of_two(), 1),
    );
    /// Items that a warp takes at once.
    pub const ROW: usize = WARP * Self::STRIP;

    /// The fold of the items `start..end`, for every lane.
    #[inline(always)]
    unsafe fn fold_stretch(&self, thread: Thread<'_>, mut start: usize, end: usize) -> Option<T> {
        let Self { source, op, .. } = self;
        let (is_aligned, guarded) = (source.is_aligned(0, Self::STRIP), thread.guarded(op));
        let mut total = None;
        while start < end {
            let (row, skipped) = (Self::ROW.min(end - start), thread.lane() * Self::STRIP);
            // SAFETY: the lane's items are below `end`, and aligned if they are loaded wide.
            let mine = thread.guard(|| unsafe {
                if is_aligned && row == Self::ROW {
                    let item = source.load(start + skipped, Self::STRIP);
                    (0..Self::STRIP).fold(None, |fold, i| join(fold, item(i), op))
                } else {
                    (skipped..row.min(skipped + Self::STRIP))
                        .fold(None, |fold, i| join(fold, source.get(start + i), op))
                }
            });
            total = join(total, thread.warp_reduce(mine.flatten(), guarded), guarded);
            start += row;
        }
        total
    }

    /// The fold of this thread's share of the results of all blocks but the last, once they are in.
    #[inline(always)]
    unsafe fn fold_partials(&self, thread: Thread<'_>) -> Option<T> {
        let others = thread.blocks() - 1;
        let each = others.div_ceil(H::THREADS);
        let (mut block, end, mut fold) = (thread.index() * each, others.min((thread.index() + 1) * each), None);
        while block < end {
            // SAFETY: each block has a slot.
            let posting = unsafe { self.partials.read(block) };
            if posting.is_ready {
                (block, fold) = (block + 1, join(fold, posting.value, thread.guarded(&self.op)));
            } else {
                thread.sleep(Board::<T>::PATIENCE);
            }
        }
        fold
    }
}

// SAFETY: stretches are disjoint and below `len`; branches around collectives are the same for a whole warp or block.
unsafe impl<T, S, F, K, H: Shape> Kernel for Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (scratch, op) = (BlockScratch::take(thread, &mut shared), thread.guarded(&self.op));
        let start = (thread.block() * thread.warps() + thread.warp()).saturating_mul(self.share);
        // SAFETY: the stretch ends by `len`, and each block writes its own slot.
        unsafe {
            let stretch = self.fold_stretch(thread, start, self.len.min(start.saturating_add(self.share)));
            let mut total = thread.reduce_warps(scratch, stretch, op);
            if thread.block() + 1 < thread.blocks() {
                if thread.index() == 0 {
                    self.partials.write(thread.block(), total, true);
                }
                return;
            } else if thread.block() > 0 {
                thread.barrier();
                total = join(thread.block_reduce(scratch, self.fold_partials(thread), op), total, op);
            }
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(0, total));
            }
        }
    }
}
