use super::folds::{self, Folds, Line};
use crate::collective::tree::{fold_rolled, fold_unrolled};
use crate::grid::ColumnSizes;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Costs, Kernel, Shape, Shared, SharedMemory, Thread, WARP};

const MOST_HELD: usize = 16;
/// The cells of a column whose terms are folded without a loop.
const BATCH: u32 = 16;
const MOST_BATCHES: usize = 4;
const RESULT_BYTES: usize = 16 << 10;

/// Puts each cell with the folds of its column, where matrices are small and narrow. A short row is such a matrix.
///
/// A thread's own accesses to a column would be scattered. So a block loads and stores a run of whole matrices in order,
/// and each column is folded by one thread from a copy in shared memory.
#[derive(Clone, Copy)]
pub struct ZipFoldShort<S, G, K, H> {
    _shape: H,
    source: S,
    folds: G,
    sink: K,
    /// The cells of all matrices, of which the last may lack rows.
    len: usize,
    matrix: SmallDivisor,
    inner: SmallDivisor,
    /// The matrices of a block.
    matrices: u32,
}

/// Divides numbers below 2^15 by one multiplication.
#[derive(Clone, Copy)]
struct SmallDivisor {
    value: u32,
    reciprocal: u32,
}

impl SmallDivisor {
    fn new(value: usize) -> Self {
        Self { value: value as u32, reciprocal: (1u32 << 31).div_ceil(value as u32) }
    }

    #[inline(always)]
    fn divide(self, number: u32) -> (u32, u32) {
        let quotient = ((u64::from(number.wrapping_mul(2)) * u64::from(self.reciprocal)) >> 32) as u32;
        (quotient, number.wrapping_sub(quotient.wrapping_mul(self.value)))
    }
}

/// One cell of padding in 32 keeps columns whose length is a power of two off each other's banks.
#[inline(always)]
fn padded(cell: u32) -> usize {
    cell.wrapping_add(cell / 32) as usize
}

/// The `count` cells `first`, `first + step` and so on, which are some.
struct StagedColumn<T> {
    cells: Shared<T>,
    first: u32,
    step: u32,
    count: u32,
}

impl<T: Copy> Line<T> for StagedColumn<T> {
    #[inline(always)]
    fn is_made(&self) -> bool {
        true
    }

    /// The kernel guards all its folds at once.
    #[inline(always)]
    fn guard<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        Some(body())
    }

    #[inline(always)]
    unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        _: usize,
        _: &mut SharedMemory,
    ) -> Option<A> {
        let (term, mut cell) = (term?, self.first);
        // SAFETY: the block has staged the cells, which are read in turn. Each batch has some.
        unsafe {
            let mut next = |_| {
                // If the compiler saw how the places follow each other, it would give each of a batch a register.
                let place = opaque(cell as usize) as u32;
                cell = place.wrapping_add(self.step);
                term(self.cells.read(padded(place)))
            };
            let fold_batch = |number: usize| {
                let count = (self.count - number as u32 * BATCH).min(BATCH);
                fold_unrolled([count as usize, BATCH as usize], &mut next, op)
            };
            Some(fold_rolled([self.count.div_ceil(BATCH) as usize, MOST_BATCHES], fold_batch, op))
        }
    }
}

impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> ZipFoldShort<S, G, K, H> {
    /// The cells that a thread moves.
    const HELD: usize = smaller(items_in(H::BYTES, larger(size_of::<S::Item>(), S::BYTES)), MOST_HELD);

    /// The kernel and its blocks for `len` cells, which are some, if a block has room for a matrix.
    pub fn new(shape: H, (source, len): (S, usize), sizes: ColumnSizes, folds: G, sink: K) -> Option<(Self, usize)> {
        let (cells, columns) = (sizes.len * sizes.inner, RESULT_BYTES / size_of::<G::Results>().max(1));
        let fitting = (H::THREADS * Self::HELD / cells).min(columns / sizes.inner);
        // Runs then start on whole lines of the cache, and warps are full.
        let matrices = if fitting > WARP { fitting / WARP * WARP } else { fitting };
        (matrices > 0 && sizes.len <= BATCH as usize * MOST_BATCHES).then(|| {
            let (matrix, inner) = (SmallDivisor::new(cells), SmallDivisor::new(sizes.inner));
            let kernel = Self { _shape: shape, source, folds, sink, len, matrix, inner, matrices: matrices as u32 };
            (kernel, len.div_ceil(matrices * cells))
        })
    }

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    #[inline(always)]
    pub fn can_unroll(costs: Costs) -> bool {
        costs.source.can_unroll(Self::HELD) & costs.rest.can_unroll(BATCH as usize / 2 + 1)
    }

    #[inline(always)]
    fn room(&self) -> [usize; 2] {
        [padded(self.matrices * self.matrix.value), (self.matrices * self.inner.value) as usize]
    }
}

// SAFETY: each cell is made and put by one thread, and each column folded by one. All threads reach both barriers.
unsafe impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> Kernel for ZipFoldShort<S, G, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        let [cells, columns] = self.room();
        SharedMemory::size_of::<S::Item>(cells) + SharedMemory::size_of::<G::Results>(columns)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        if !Self::can_unroll(folds::costs::<S, G, K>(self.folds, self.sink)) {
            return;
        }
        let ([cells, columns], tile) = (self.room(), (self.matrices * self.matrix.value) as usize);
        let (cells, results) = (shared.take::<S::Item>(cells), shared.take::<G::Results>(columns));
        let start = thread.block() * tile;
        let (len, own) = ((self.len - start).min(tile) as u32, |i: usize| (thread.index() + i * H::THREADS) as u32);
        let mut items = Registers::empty();
        // SAFETY: only cells below `len` are used, and only after a barrier that no failure came before.
        unsafe {
            let is_made = thread.guard(|| {
                let load = |i| {
                    (i < Self::HELD).then(|| self.source.load(start + own(i).min(len - 1) as usize, 1, Fit::Anywhere))
                };
                let loaded: [_; MOST_HELD] = core::array::from_fn(load);
                for i in 0..Self::HELD {
                    if let (Some(item), true) = (&loaded[hidden(i)], own(i) < len) {
                        items.set(i, item(0));
                    }
                }
            });
            for i in 0..Self::HELD {
                if (own(i) < len) & is_made.is_some() {
                    cells.write(padded(own(i)), items.get(i));
                }
            }
            if thread.barrier_after_guard(hidden(is_made.is_none().into()) == 1) {
                return;
            }
            let is_folded = thread.guard(|| {
                let mut column = thread.index() as u32;
                loop {
                    let (matrix, across) = self.inner.divide(column);
                    let (top, step) = (matrix * self.matrix.value, self.inner.value);
                    if top >= len {
                        return;
                    }
                    let count = self.inner.divide(self.matrix.value.min(len - top)).0;
                    let line = StagedColumn { cells, first: top + across, step, count };
                    self.folds.run(&line, &mut { shared }).inspect(|&folds| results.write(column as usize, folds));
                    column += H::THREADS as u32;
                }
            });
            if thread.barrier_after_guard(hidden(is_folded.is_none().into()) == 1) {
                return;
            }
            thread.guard(|| {
                for i in 0..Self::HELD {
                    if own(i) < hidden(len as usize) as u32 {
                        let column = self.matrix.divide(own(i)).0 * self.inner.value + self.inner.divide(own(i)).1;
                        self.sink.put(start + own(i) as usize, G::zip(items.get(i), results.read(column as usize)));
                    }
                }
            });
        }
    }
}
