use super::reduce::get_ahead;
use crate::collective::Board;
use crate::registers::{larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread};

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

    #[inline(always)]
    unsafe fn fold_strip(&self, mut index: usize, end: usize) -> Option<T> {
        let (ahead, step) = (const { 256usize.div_ceil(larger(S::WIDEST, 1)) }, opaque(1));
        // SAFETY: the caller's strip is in bounds.
        let item = |index| unsafe { get_ahead(&self.source, index, ahead) };
        let mut first = None;
        while index < end && first.is_none() {
            (first, index) = (item(index), index + step);
        }
        // A fold that might be missing would take its registers twice.
        let mut fold = first?;
        while index < end {
            if let Some(item) = item(index) {
                fold = (self.op)(fold, item);
            }
            index += step;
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
    unsafe fn join_all(&self, thread: Thread<'_>, folds: Folds<T>) {
        let mut distance = opaque(1);
        while distance < Self::FOLDERS {
            thread.barrier();
            let later = thread.index() + distance;
            // SAFETY: in each step a fold is either read or written, by one thread.
            unsafe {
                if thread.index() & (2 * distance - 1) == 0 && later < Self::FOLDERS && folds.is_set.read(later) {
                    self.append(thread, folds, folds.values.at(later));
                }
            }
            distance *= 2;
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
        let start = (thread.block() * Self::FOLDERS + thread.index()).saturating_mul(self.strip).min(self.len);
        let end = if thread.index() < Self::FOLDERS { self.len.min(start.saturating_add(self.strip)) } else { start };
        // SAFETY: as above.
        unsafe {
            let own = thread.guard(|| self.fold_strip(start, end).map(|own| folds.values.write(thread.index(), own)));
            folds.is_set.write(thread.index(), own.flatten().is_some());
            self.join_all(thread, folds);
            if thread.blocks() > 1 {
                if thread.index() == 0 {
                    let has_fold =
                        folds.is_set.read(0).then(|| self.partials.write(thread.block(), folds.values.read(0)));
                    thread.fence();
                    self.written.write(thread.block(), has_fold, true);
                }
                if thread.block() + 1 < thread.blocks() {
                    return;
                }
                thread.barrier();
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
                self.join_all(thread, folds);
            }
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(0, folds.is_set.read(0).then(|| folds.values.read(0))));
            }
        }
    }
}
