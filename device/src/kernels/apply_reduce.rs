use crate::collective::{BlockScratch, Board, join, join_all, load_item};
use crate::loops::rolled_by;
use crate::registers::{Registers, items_in, larger, smaller};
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
            let (item, term) = load_item(&self.source, index);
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
            join_all(rolled_by(first..end.min(first + vector), 1).map(|index| Some(self.take(index))), self.op)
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
        let scratch = BlockScratch::take(thread, &mut shared);
        let op = thread.guarded(&self.op);
        let vector = Self::vector(Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() });
        let start = (thread.block() * thread.warps() + thread.warp()).saturating_mul(self.share).min(self.len);
        let end = self.len.min(start.saturating_add(self.share));
        // SAFETY: the stretch ends by `len`, and there is a slot for each block.
        unsafe {
            let rows = rolled_by(start..end, WARP * vector).map(|row| {
                let own = thread.guard(|| self.take_part(row + thread.lane() * vector, vector, end));
                thread.warp_reduce(own.flatten(), op)
            });
            if let Some(total) = thread.reduce_blocks(scratch, &self.partials, join_all(rows, op), op) {
                thread.guard(|| self.total.put(0, total));
            }
        }
    }
}
