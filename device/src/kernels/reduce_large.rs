use crate::collective::{Board, load_item, prefetch_item};
use crate::loops::{doubling, rolled_by};
use crate::registers::{larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread};
use core::ops::Range;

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
    /// The threads that get items: as many as have room for a fold in any GPU's shared memory.
    pub const FOLDERS: usize = larger(smaller(H::THREADS, (48 << 10) / larger(size_of::<T>(), 1)), 1);

    /// The items by which a thread's prefetches are ahead of its loads.
    const AHEAD: usize = 256usize.div_ceil(larger(S::WIDEST, 1));

    /// The items of this thread.
    #[inline(always)]
    fn strip(&self, thread: Thread<'_>) -> Range<usize> {
        let start = (thread.block() * Self::FOLDERS + thread.index()).saturating_mul(self.strip).min(self.len);
        let end = if thread.index() < Self::FOLDERS { self.len.min(start.saturating_add(self.strip)) } else { start };
        start..end
    }

    #[inline(always)]
    unsafe fn fold_strip(&self, strip: Range<usize>) -> Option<T> {
        let item = |index: usize| {
            prefetch_item(&self.source, index.wrapping_add(Self::AHEAD));
            // SAFETY: the caller's strip is in bounds.
            unsafe { load_item(&self.source, index) }
        };
        // A fold that might be missing would take its registers twice.
        let mut indices = rolled_by(strip, 1);
        let mut fold = indices.find_map(item)?;
        for index in indices {
            if let Some(item) = item(index) {
                fold = (self.op)(fold, item);
            }
        }
        Some(fold)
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

    /// Leaves the fold of all threads' folds as the first thread's. The whole block calls it.
    #[inline(always)]
    unsafe fn join_threads(&self, thread: Thread<'_>, folds: Folds<T>) {
        for distance in doubling(Self::FOLDERS as u32) {
            let distance = distance as usize;
            thread.barrier();
            let later = thread.index() + distance;
            // SAFETY: in each step a fold is either read or written, by one thread.
            unsafe {
                if thread.index() & (2 * distance - 1) == 0 && later < Self::FOLDERS && folds.is_set.read(later) {
                    self.append(thread, folds, folds.values.at(later));
                }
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

    /// Replaces this thread's fold by that of its share of all blocks' folds, once they are in.
    #[inline(always)]
    unsafe fn fold_blocks(&self, thread: Thread<'_>, folds: Folds<T>) {
        // SAFETY: a block's fold is read after its slot and a fence.
        unsafe {
            folds.is_set.write(thread.index(), false);
            for block in thread.share_of(0..thread.blocks(), Self::FOLDERS) {
                let mut posting = self.written.read(block);
                while !posting.is_ready {
                    thread.sleep(Board::<()>::PATIENCE);
                    posting = self.written.read(block);
                }
                thread.fence();
                posting.value.inspect(|()| self.append(thread, folds, self.partials.offset(block).as_ptr()));
            }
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

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<T>(Self::FOLDERS) + SharedMemory::size_of::<bool>(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let folds = Folds { values: shared.take(Self::FOLDERS), is_set: shared.take(H::THREADS) };
        let strip = self.strip(thread);
        // SAFETY: as above.
        unsafe {
            let own = thread.guard(|| self.fold_strip(strip).map(|own| folds.values.write(thread.index(), own)));
            folds.is_set.write(thread.index(), own.flatten().is_some());
            self.join_threads(thread, folds);
            if thread.blocks() > 1 {
                if thread.index() == 0 {
                    self.publish(thread, folds);
                }
                if thread.block() + 1 < thread.blocks() {
                    return;
                }
                thread.barrier();
                self.fold_blocks(thread, folds);
                self.join_threads(thread, folds);
            }
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(0, folds.is_set.read(0).then(|| folds.values.read(0))));
            }
        }
    }
}
