use super::folds::{self, Folds, Line};
use crate::collective::Batch;
use crate::collective::tree::{fold_rolled, fold_unrolled};
use crate::grid::ColumnSizes;
use crate::loops::unrolled;
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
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

/// A block's run of whole matrices.
#[derive(Clone, Copy)]
struct Tile<T, R> {
    /// The index of its first cell.
    start: usize,
    len: u32,
    /// A copy of its cells, at [`padded`] places.
    cells: Shared<T>,
    /// The results of each column's folds.
    results: Shared<R>,
}

/// Divides numbers below 2^15 by one multiplication.
#[derive(Clone, Copy)]
struct SmallDivisor {
    value: u32,
    /// Rounded down, so that it fits even for 1. Dividing the next higher number makes up for that.
    reciprocal: u32,
}

impl SmallDivisor {
    fn new(value: usize) -> Self {
        Self { value: value as u32, reciprocal: u32::MAX / value as u32 }
    }

    #[inline(always)]
    fn quotient(self, number: u32) -> u32 {
        ((u64::from(number.wrapping_add(1)) * u64::from(self.reciprocal)) >> 32) as u32
    }

    #[inline(always)]
    fn remainder(self, number: u32) -> u32 {
        number.wrapping_sub(self.quotient(number).wrapping_mul(self.value))
    }
}

/// One cell of padding in 32 keeps columns whose length is a power of two off each other's banks.
#[inline(always)]
fn padded(cell: u32) -> usize {
    cell.wrapping_add(cell / 32) as usize
}

/// A column in shared memory: the cells `first`, `first + step` and so on. `count` is not 0.
struct StagedColumn<T> {
    /// Among the columns of all matrices.
    number: usize,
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

    #[inline(always)]
    fn number(&self) -> Option<usize> {
        Some(self.number)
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
        let term = term?;
        let mut cell = self.first;
        // SAFETY: the block has staged the cells, which are read in turn. Each batch has some.
        unsafe {
            let mut next = |_| {
                let place = cell;
                cell = place.wrapping_add(self.step);
                term(self.cells.read(padded(place)))
            };
            let fold_batch = |number: usize| {
                let count = (self.count - number as u32 * BATCH).min(BATCH);
                fold_unrolled(count as usize, BATCH as usize, &mut next, op)
            };
            Some(fold_rolled(self.count.div_ceil(BATCH) as usize, MOST_BATCHES, fold_batch, op))
        }
    }
}

impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> ZipFoldShort<S, G, K, H> {
    /// The cells that a thread moves.
    const HELD: usize = smaller(items_in(H::BYTES, larger(size_of::<S::Item>(), S::BYTES)), MOST_HELD);

    /// The kernel and its blocks for `len` cells, which are some, if a block has room for a matrix.
    pub fn new(shape: H, (source, len): (S, usize), sizes: ColumnSizes, folds: G, sink: K) -> Option<(Self, usize)> {
        let cells = sizes.len * sizes.inner;
        let columns = RESULT_BYTES / size_of::<G::Results>().max(1);
        let fitting = (H::THREADS * Self::HELD / cells).min(columns / sizes.inner);
        // A multiple of a warp fills the warps that fold, and starts runs on whole lines of the cache. That is worth
        // leaving an eighth of the room empty.
        let matrices = if fitting % WARP <= fitting / 8 { fitting / WARP * WARP } else { fitting };
        (matrices > 0 && sizes.len <= BATCH as usize * MOST_BATCHES).then(|| {
            let matrix = SmallDivisor::new(cells);
            let inner = SmallDivisor::new(sizes.inner);
            let kernel = Self { _shape: shape, source, folds, sink, len, matrix, inner, matrices: matrices as u32 };
            (kernel, len.div_ceil(matrices * cells))
        })
    }

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    #[inline(always)]
    pub fn can_unroll(costs: Costs) -> bool {
        costs.source.can_unroll(Self::HELD) & costs.rest.can_unroll(BATCH as usize / 2 + 1)
    }

    /// The cells of a block's matrices.
    #[inline(always)]
    fn cells(&self) -> u32 {
        self.matrices * self.matrix.value
    }

    /// The columns of a block's matrices.
    #[inline(always)]
    fn columns(&self) -> usize {
        (self.matrices * self.inner.value) as usize
    }

    /// The number in the tile of this thread's cell `i`.
    #[inline(always)]
    fn own_cell(thread: Thread<'_>, i: usize) -> u32 {
        (thread.index() as u32).wrapping_add((i * H::THREADS) as u32)
    }

    /// Where that cell is in shared memory. In this form, a thread's cells share one address and have constant offsets.
    #[inline(always)]
    fn own_place(thread: Thread<'_>, i: usize) -> usize {
        padded(thread.index() as u32) + i * padded(H::THREADS as u32)
    }

    /// Makes this thread's cells, and copies them to shared memory.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, tile: Tile<S::Item, G::Results>, items: &mut Registers<S::Item>) {
        let index = |i| tile.start + Self::own_cell(thread, i).min(tile.len - 1) as usize;
        // SAFETY: past the tile's end, its last cell is loaded and not made.
        unsafe {
            let loaded = Batch::<MOST_HELD>::of_items(Self::HELD).load(&self.source, index);
            loaded.for_each_row(Self::HELD, |i, item| {
                if Self::own_cell(thread, i) < tile.len {
                    items.set(i, item(0));
                }
            });
            for i in unrolled(Self::HELD) {
                if Self::own_cell(thread, i) < tile.len {
                    tile.cells.write(Self::own_place(thread, i), items.get(i));
                }
            }
        }
    }

    /// Folds this thread's columns, and leaves their results in shared memory.
    #[inline(always)]
    unsafe fn fold_columns(&self, thread: Thread<'_>, tile: Tile<S::Item, G::Results>, shared: SharedMemory) {
        let mut column = thread.index() as u32;
        loop {
            let top = self.inner.quotient(column) * self.matrix.value;
            if top >= tile.len {
                return;
            }
            let line = StagedColumn {
                number: thread.block() * self.columns() + column as usize,
                cells: tile.cells,
                first: top + self.inner.remainder(column),
                step: self.inner.value,
                count: self.inner.quotient(self.matrix.value.min(tile.len - top)),
            };
            // SAFETY: the caller has passed a barrier since the cells were written, and the column is this thread's.
            unsafe {
                self.folds.run(&line, &mut { shared }).inspect(|&folds| tile.results.write(column as usize, folds))
            };
            column += H::THREADS as u32;
        }
    }

    /// Puts this thread's cells with the results of their columns.
    #[inline(always)]
    unsafe fn store(&self, thread: Thread<'_>, tile: Tile<S::Item, G::Results>, items: &Registers<S::Item>) {
        let first = tile.start + thread.index();
        for i in unrolled(Self::HELD) {
            let cell = Self::own_cell(thread, i);
            if cell < tile.len {
                let column =
                    self.matrix.quotient(cell).wrapping_mul(self.inner.value).wrapping_add(self.inner.remainder(cell));
                // SAFETY: the caller has passed a barrier since the results were written. They are aligned as far as
                // their size allows.
                unsafe {
                    let results = Registers::load(tile.results.at(column as usize), 1).get(0);
                    self.sink.put(first.wrapping_add(i * H::THREADS), G::zip(items.get(i), results));
                }
            }
        }
    }
}

// SAFETY: each cell is made and put by one thread, and each column folded by one. All threads reach both barriers.
unsafe impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> Kernel for ZipFoldShort<S, G, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<S::Item>(padded(self.cells())) + SharedMemory::size_of::<G::Results>(self.columns())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        if !Self::can_unroll(folds::costs::<S, G, K>(self.folds, self.sink)) {
            return;
        }
        let start = thread.block() * self.cells() as usize;
        let tile = Tile {
            start,
            len: (self.len - start).min(self.cells() as usize) as u32,
            cells: shared.take(padded(self.cells())),
            results: shared.take(self.columns()),
        };
        let mut items = Registers::empty();
        // SAFETY: each phase comes after a barrier, and only if no thread has failed before it.
        unsafe {
            let loaded = thread.guard(|| self.load(thread, tile, &mut items));
            if thread.barrier_after_guard(loaded.is_none()) {
                return;
            }
            let folded = thread.guard(|| self.fold_columns(thread, tile, shared));
            if thread.barrier_after_guard(folded.is_none()) {
                return;
            }
            thread.guard(|| self.store(thread, tile, &items));
        }
    }
}
