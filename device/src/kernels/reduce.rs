use crate::collective::{BlockScratch, join};
use crate::registers::{items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{DevicePtr, Item, Kernel, SharedMemory, Thread, WARP, atomic};

/// Folds the items that are `Some`, in order, and puts the result at index 0 of the sink.
///
/// Each warp folds a stretch of its own, and the last block to finish folds the blocks' results. The tree depends only
/// on `len` and `share`, so floats repeat.
#[derive(Clone, Copy)]
pub struct Reduce<T, S, F, K, const THREADS: usize, const BYTES: usize> {
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// Items for each warp: a multiple of `ROW`.
    pub share: usize,
    /// Room for a result from each block.
    pub partials: DevicePtr<Option<T>>,
    /// Zero before the launch and after it.
    pub finished: DevicePtr<u32>,
}

impl<T, S, F, K, const THREADS: usize, const BYTES: usize> Reduce<T, S, F, K, THREADS, BYTES>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
{
    /// Adjacent items that a lane folds before the warp shuffles. Large results get less unrolling.
    const RUN: usize = smaller(
        items_in(BYTES, if S::BYTES == 0 { 8 } else { S::BYTES }),
        larger(512 / larger(size_of::<T>(), 1).next_power_of_two(), 1),
    );
    /// Items that a warp takes at once.
    pub const ROW: usize = WARP * Self::RUN;

    /// The fold of the items `start..end`, for every lane.
    #[inline(always)]
    unsafe fn fold_stretch(&self, thread: Thread<'_>, mut start: usize, end: usize) -> Option<T> {
        let Self { source, op, .. } = self;
        let (is_aligned, guarded) = (source.is_aligned(0, Self::RUN), thread.guarded(op));
        let mut total = None;
        while start < end {
            let (row, skipped) = (Self::ROW.min(end - start), thread.lane() * Self::RUN);
            // SAFETY: the lane's items are below `end`, and aligned if they are loaded wide.
            let mine = thread.guard(|| unsafe {
                if is_aligned && row == Self::ROW {
                    let item = source.load(start + skipped, Self::RUN);
                    (0..Self::RUN).fold(None, |fold, i| join(fold, item(i), op))
                } else {
                    (skipped..row.min(skipped + Self::RUN)).fold(None, |fold, i| join(fold, source.get(start + i), op))
                }
            });
            total = join(total, thread.warp_reduce(mine.flatten(), guarded), guarded);
            start += row;
        }
        total
    }

    /// Publishes this block's result, and tells whether all others have done so already.
    #[inline(always)]
    unsafe fn is_last_to_finish(&self, thread: Thread<'_>, total: Option<T>) -> bool {
        let mut is_last = false;
        if thread.index() == 0 {
            // SAFETY: the slot is this block's. The fences order it with the count, which the last block alone resets.
            unsafe {
                self.partials.write(thread.block(), total);
                thread.fence();
                is_last = atomic::fetch_add(self.finished.as_ptr(), 1) as usize == thread.blocks() - 1;
                if is_last {
                    thread.fence();
                    atomic::store(self.finished.as_ptr(), 0);
                }
            }
        }
        thread.barrier_any(is_last)
    }
}

// SAFETY: stretches are disjoint and below `len`; branches around collectives are the same for a whole warp or block.
unsafe impl<T, S, F, K, const THREADS: usize, const BYTES: usize> Kernel for Reduce<T, S, F, K, THREADS, BYTES>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (scratch, op) = (BlockScratch::take(thread, &mut shared), thread.guarded(&self.op));
        let start = (thread.block() * thread.warps() + thread.warp()).saturating_mul(self.share);
        // SAFETY: the stretch ends by `len`, and partials are read only once all are written.
        unsafe {
            let stretch = self.fold_stretch(thread, start, self.len.min(start.saturating_add(self.share)));
            let mut total = thread.reduce_warps(scratch, stretch, op);
            if thread.blocks() > 1 {
                if !self.is_last_to_finish(thread, total) {
                    return;
                }
                let each = thread.blocks().div_ceil(THREADS);
                let mine = thread.index() * each..thread.blocks().min((thread.index() + 1) * each);
                let mine = mine.fold(None, |fold, block| join(fold, self.partials.read(block), op));
                total = thread.block_reduce(scratch, mine, op);
            }
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(0, total));
            }
        }
    }
}
