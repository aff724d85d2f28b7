use crate::collective::{Board, LINE_BYTES, load_item, prefetch_item};
use crate::loops::{doubling, rolled_by};
use crate::registers::{larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread};
use core::ops::Range;

/// The loads that a thread can have in flight.
const MOST_LOADS: usize = 32;

/// Folds the items that are `Some`, in order, and puts the result at index 0 of the sink. It is for items that take so
/// long to shuffle that a thread should fold its whole strip alone. The threads' folds then meet in shared memory.
#[derive(Clone, Copy)]
pub struct ReduceLarge<T, S, F, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// Items for each of a block's `FOLDERS`.
    pub strip: usize,
    /// Room for each block's fold.
    pub partials: DevicePtr<T>,
    /// A slot for each block, which says when that is written and whether it has one.
    pub written: Board<()>,
}

/// A fold, or none, for each thread.
#[derive(Clone, Copy)]
struct Folds<T> {
    values: Shared<T>,
    is_set: Shared<bool>,
}

impl<T: Item, S: Source<Item = Option<T>>, F: Fn(T, T) -> T + Item, K, H: Shape> ReduceLarge<T, S, F, K, H> {
    /// The threads that get items: a power of two that has room for its folds in any GPU's shared memory.
    pub const FOLDERS: usize = 1 << larger(smaller(H::THREADS, (48 << 10) / larger(size_of::<T>(), 1)), 1).ilog2();

    /// Whether a thread prefetches. It need not if an item fills a line of the cache by loads that all start at once.
    const PREFETCHES: bool = S::WIDEST < LINE_BYTES || S::WIDEST >> (S::WIDEST | 16).trailing_zeros() > MOST_LOADS;
    /// The items by which its prefetches are ahead of its loads.
    const AHEAD: usize = 256usize.div_ceil(larger(S::WIDEST, 1));

    /// This thread's `strip` of the `len` items, where the block's strips start at number `first`.
    ///
    /// Threads take them in the order of their reversed bits, so that each level of the tree is left to adjacent threads.
    #[inline(always)]
    fn own_strip(thread: Thread<'_>, first: usize, strip: usize, len: usize) -> Range<usize> {
        let rank = (thread.index() as u32).reverse_bits().unbounded_shr(u32::BITS - Self::FOLDERS.ilog2());
        let start = (first + rank as usize).saturating_mul(strip).min(len);
        let end = if thread.index() < Self::FOLDERS { len.min(start.saturating_add(strip)) } else { start };
        start..end
    }

    /// Leaves the fold of the items of all threads' strips as the first thread's. The whole block calls it.
    #[inline(always)]
    unsafe fn fold_strips(
        &self,
        thread: Thread<'_>,
        folds: Folds<T>,
        strip: Range<usize>,
        item: impl Fn(usize) -> Option<T>,
    ) {
        // SAFETY: a thread with items has room for a fold, and a barrier comes before another reads that.
        unsafe {
            let own = thread.guard(|| {
                // A fold that might be missing would take its registers twice.
                let mut items = rolled_by(strip, 1).filter_map(item);
                let first = items.next()?;
                folds.values.write(thread.index(), items.fold(first, self.op));
                Some(())
            });
            folds.is_set.write(thread.index(), own.flatten().is_some());

            for width in doubling(Self::FOLDERS as u32) {
                let half = Self::FOLDERS >> (1 + width.ilog2());
                thread.barrier();
                if thread.index() < half && folds.is_set.read(thread.index() + half) {
                    self.append(thread, folds, folds.values.at(thread.index() + half));
                }
            }
        }
    }

    /// Adds what is at `later` to this thread's fold.
    #[inline(always)]
    unsafe fn append(&self, thread: Thread<'_>, folds: Folds<T>, later: *const T) {
        let own = folds.values.at(thread.index());
        // SAFETY: the caller owns its fold, and nothing writes the other meanwhile.
        unsafe {
            if folds.is_set.read(thread.index()) {
                thread.guard(|| own.write((self.op)(own.read(), later.read())));
            } else {
                own.write(later.read());
                folds.is_set.write(thread.index(), true);
            }
        }
    }

    /// Passes the block's fold on to the last block. Its first thread calls it.
    #[inline(always)]
    unsafe fn publish(&self, thread: Thread<'_>, folds: Folds<T>) {
        // SAFETY: the block has a place and a slot of its own, and the fence orders the two writes.
        unsafe {
            let has_fold = folds.is_set.read(0).then(|| self.partials.write(thread.block(), folds.values.read(0)));
            thread.fence();
            self.written.write(thread.block(), has_fold, true);
        }
    }

    /// Leaves the fold of all blocks' folds as the first thread's, once they are published. The last block calls it.
    #[inline(always)]
    unsafe fn fold_blocks(&self, thread: Thread<'_>, folds: Folds<T>) {
        let blocks = Self::own_strip(thread, 0, thread.blocks().div_ceil(Self::FOLDERS), thread.blocks());
        // SAFETY: a block's fold is read after its slot and a fence.
        unsafe {
            while !blocks.clone().all(|block| self.written.read(block).is_ready) {
                thread.sleep(Board::<()>::PATIENCE);
            }
            thread.fence();
            let fold_of = |block| self.written.read(block).value.map(|()| self.partials.read(block));
            self.fold_strips(thread, folds, blocks, fold_of);
        }
    }
}

// SAFETY: strips are disjoint and below `len`, fences order each partial before its reader, and whole blocks take the same
// way to each barrier.
unsafe impl<T, S, F, K, H: Shape> Kernel for ReduceLarge<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<T>(Self::FOLDERS) + SharedMemory::size_of::<bool>(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let folds = Folds { values: shared.take(Self::FOLDERS), is_set: shared.take(H::THREADS) };
        // SAFETY: as above.
        unsafe {
            let strip = Self::own_strip(thread, thread.block() * Self::FOLDERS, self.strip, self.len);
            self.fold_strips(thread, folds, strip, |index| {
                if Self::PREFETCHES {
                    prefetch_item(&self.source, index.wrapping_add(Self::AHEAD));
                }
                load_item(&self.source, index)
            });
            if thread.blocks() > 1 {
                if thread.index() == 0 {
                    self.publish(thread, folds);
                }
                if thread.block() + 1 < thread.blocks() {
                    return;
                }
                thread.barrier();
                self.fold_blocks(thread, folds);
            }
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(0, folds.is_set.read(0).then(|| folds.values.read(0))));
            }
        }
    }
}
