use super::reduce::unpeeled;
use crate::collective::{BlockScratch, Board, join};
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Item, Kernel, Shape, SharedMemory, Thread, WARP};

/// Hands the first of each pair to the sink, folds the seconds in order, and puts that at index 0 of `total`.
///
/// Each warp takes a stretch of its own, row by row. A lane's part of a row is one wide access, so stores coalesce.
#[derive(Clone, Copy)]
pub struct ApplyReduce<T, S, K, F, R, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub sink: K,
    pub op: F,
    pub total: R,
    /// Items for each warp: whole rows.
    pub share: usize,
    /// A slot for each block.
    pub partials: Board<T>,
}

impl<A: Item, T: Item, S, K, F, R, H> ApplyReduce<T, S, K, F, R, H>
where
    S: Source<Item = (A, T)>,
    K: Sink<A>,
    F: Fn(T, T) -> T + Item,
{
    const VECTOR: usize = smaller(items_in(16, larger(S::WIDEST, K::WIDEST)), items_in(128, size_of::<(A, T)>()));

    /// The adjacent items that a lane takes in each row.
    #[inline(always)]
    pub fn vector(Costs { source, rest }: Costs) -> usize {
        let is_cheap = |cost: Cost| !cost.is_slow() & cost.can_unroll(Self::VECTOR + 1);
        if is_cheap(source) & is_cheap(rest) & !source.looks_up() { Self::VECTOR } else { 1 }
    }

    /// Applies and folds a whole vector, which is aligned.
    #[inline(always)]
    unsafe fn take_vector(&self, first: usize) -> Option<T> {
        // SAFETY: by this method's contract.
        unsafe {
            let pairs = Registers::from_fn(Self::VECTOR, self.source.load(first, Self::VECTOR, Fit::Aligned));
            self.sink.put_wide(first, Self::VECTOR, |i| pairs.get(i).0);
            (0..Self::VECTOR).fold(None, |fold, i| join(fold, Some(pairs.get(i).1), self.op))
        }
    }

    /// Applies the item at `index`, which is in bounds, and gives what is to be folded.
    #[inline(always)]
    unsafe fn take(&self, index: usize) -> T {
        // SAFETY: by this method's contract.
        unsafe {
            let (item, term) = self.source.load(index, 1, Fit::Anywhere)(0);
            self.sink.put(index, item);
            term
        }
    }

    /// Applies and folds those of the `vector` items at `first` that lie below `end`.
    #[inline(always)]
    unsafe fn take_part(&self, first: usize, vector: usize, end: usize) -> Option<T> {
        // SAFETY: each item is below `end`, and a vector is whole and aligned.
        unsafe {
            if vector == 1 {
                return (first < end).then(|| self.take(first));
            }
            if (first + vector <= end) & self.source.is_aligned(0, vector) & self.sink.is_aligned(0, vector) {
                return self.take_vector(first);
            }
            let (mut index, mut fold, step) = (first, None, opaque(1));
            while index < end.min(first + vector) {
                (fold, index) = (join(fold, Some(self.take(index)), self.op), index + step);
            }
            fold
        }
    }
}

// SAFETY: stretches are disjoint and below `len`; branches around collectives are the same for a whole warp or block.
unsafe impl<A: Item, T: Item, S, K, F, R, H: Shape> Kernel for ApplyReduce<T, S, K, F, R, H>
where
    S: Source<Item = (A, T)>,
    K: Sink<A>,
    F: Fn(T, T) -> T + Item,
    R: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (scratch, op) = (BlockScratch::take(thread, &mut shared), thread.guarded(&self.op));
        let vector = Self::vector(Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() });
        let mut start = (thread.block() * thread.warps() + thread.warp()).saturating_mul(self.share).min(self.len);
        let (end, mut stretch) = (self.len.min(start.saturating_add(self.share)), None);
        // SAFETY: the stretch ends by `len`, and there is a slot for each block.
        unsafe {
            while start < end {
                let mine = thread.guard(|| self.take_part(start + thread.lane() * vector, hidden(vector), end));
                stretch = unpeeled(join(stretch, thread.warp_reduce(mine.flatten(), op), op));
                start += WARP * vector;
            }
            if let Some(total) = thread.reduce_blocks((scratch, &self.partials), stretch, op) {
                thread.guard(|| self.total.put(0, total));
            }
        }
    }
}
