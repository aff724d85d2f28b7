use crate::collective::Batch;
use crate::grid::{Divisor, RowPairs};
use crate::loops::{rolled, unrolled};
use crate::registers::{Registers, larger};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Item, Kernel, Shape, Shared, SharedMemory, Thread};

/// A block's threads form a square with this side.
const THREADS_ACROSS: usize = 16;
/// The columns that a block holds at once.
const DEPTH: usize = 16;
/// The most rows of each side that a thread pairs.
const MOST_ROWS: usize = 8;

/// Folds a square tile of the pairs of rows in each block, which copies some columns of both sides' rows to shared memory
/// at a time. A thread has the folds of a smaller square in registers, so each cell that it reads serves several.
///
/// Some cells are made more than once. In place of a row past a side's end stands its last, whose folds are dropped.
#[derive(Clone, Copy)]
pub struct PairRows<L, R, A, F, K, H> {
    pub shape: H,
    /// Both sides have rows. Their cells have at most `LARGEST_PAIRED` bytes, and so has a fold.
    pub pairs: RowPairs<L, R, A, F>,
    /// The tiles that cover the right side's rows.
    pub tiles_across: Divisor,
    pub sink: K,
}

/// The most bytes of a cell or a fold for which tiles fit.
pub const LARGEST_PAIRED: usize = 32;

/// One side's part of a tile, column by column.
#[derive(Clone, Copy)]
struct Side<T> {
    cells: Shared<T>,
    first_row: usize,
    last_row: usize,
}

impl<L: Source, R: Source, A: Item, F, K: Sink<A>, H: Shape> PairRows<L, R, A, F, K, H>
where
    F: Fn(A, L::Item, R::Item) -> A,
{
    /// The rows of each side that a thread pairs.
    const ROWS: usize = match larger(size_of::<A>(), larger(size_of::<L::Item>(), size_of::<R::Item>())) {
        ..=4 => MOST_ROWS,
        5..=8 => MOST_ROWS / 2,
        _ => MOST_ROWS / 4,
    };
    /// A thread's rows lie in two runs of this length, half a tile apart. Lanes then read adjacent vectors.
    const RUN: usize = Self::ROWS / 2;
    /// The rows of each side in a tile.
    pub const TILE: usize = THREADS_ACROSS * Self::ROWS;
    /// The places of a column. Its padding keeps the runs aligned, and spreads a row's cells over the banks.
    const COLUMN: usize = Self::TILE + Self::RUN;

    /// The place in the tile of row `i` of the thread that is `across` along a side.
    #[inline(always)]
    fn own_row(across: usize, i: usize) -> usize {
        i / Self::RUN * (Self::TILE / 2) + across * Self::RUN + i % Self::RUN
    }

    /// Makes this thread's share of the `columns` from `first` on, which are some. Neighbouring lanes take neighbouring ones.
    #[inline(always)]
    unsafe fn stage<S: Source>(
        &self,
        thread: Thread<'_>,
        source: &S,
        side: Side<S::Item>,
        first: usize,
        columns: usize,
    ) {
        let column = thread.index() % DEPTH;
        let row = |i: usize| thread.index() / DEPTH + i * THREADS_ACROSS;
        let cell =
            |i| (side.first_row + row(i)).min(side.last_row) * self.pairs.width + first + column.min(columns - 1);
        // SAFETY: the cells are in bounds, and each place has one writer.
        unsafe {
            Batch::<MOST_ROWS>::of_items(Self::ROWS)
                .for_each(source, cell, |i, cell| side.cells.write(column * Self::COLUMN + row(i), cell));
        }
    }

    /// The staged cells of a thread's rows, in one column.
    #[inline(always)]
    unsafe fn read<T: Copy>(side: Side<T>, across: usize, column: usize) -> Registers<T> {
        let mut cells = Registers::empty();
        for run in unrolled(2) {
            let start = column * Self::COLUMN + Self::own_row(across, run * Self::RUN);
            // SAFETY: the caller has passed a barrier since the cells were written, and runs are aligned.
            unsafe {
                let loaded = Registers::load(side.cells.at(start), Self::RUN);
                unrolled(Self::RUN).for_each(|i| cells.set(run * Self::RUN + i, loaded.get(i)));
            }
        }
        cells
    }

    /// Visits the number of each of a thread's pairs, and its row of each side.
    #[inline(always)]
    fn for_each_pair(can_unroll: bool, mut visit: impl FnMut(usize, usize, usize)) {
        let pairs = Self::ROWS * Self::ROWS;
        if can_unroll {
            unrolled(pairs).for_each(|pair| visit(pair, pair / Self::ROWS, pair % Self::ROWS));
        } else {
            rolled(pairs).for_each(|pair| visit(pair, pair / Self::ROWS, pair % Self::ROWS));
        }
    }
}

// SAFETY: each pair belongs to one thread, and all threads of a block reach the same barriers.
unsafe impl<L: Source, R: Source, A: Item, F, K: Sink<A>, H: Shape> Kernel for PairRows<L, R, A, F, K, H>
where
    F: Fn(A, L::Item, R::Item) -> A + Item,
{
    const THREADS: usize = THREADS_ACROSS * THREADS_ACROSS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<L::Item>(DEPTH * Self::COLUMN) + SharedMemory::size_of::<R::Item>(DEPTH * Self::COLUMN)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let RowPairs { rows, width, first, step, .. } = self.pairs;
        let (down, across) = self.tiles_across.divide(thread.block());
        let left =
            Side { cells: shared.take(DEPTH * Self::COLUMN), first_row: down * Self::TILE, last_row: rows[0] - 1 };
        let right =
            Side { cells: shared.take(DEPTH * Self::COLUMN), first_row: across * Self::TILE, last_row: rows[1] - 1 };
        let own = [thread.index() / THREADS_ACROSS, thread.index() % THREADS_ACROSS];
        let can_unroll = Cost::of_pair_step::<A, L::Item, R::Item, F>().can_unroll(Self::ROWS * Self::ROWS);
        let mut folds = Registers::empty();
        // SAFETY: the folds fit in registers. Barriers part staging from reading, and no thread goes on after a failure.
        unsafe {
            Self::for_each_pair(true, |pair, _, _| folds.set(pair, first));
            let mut done = 0;
            while done < width {
                let columns = (width - done).min(DEPTH);
                let staged = thread.guard(|| {
                    self.stage(thread, &self.pairs.left, left, done, columns);
                    self.stage(thread, &self.pairs.right, right, done, columns);
                });
                if thread.barrier_after_guard(staged.is_none()) {
                    return;
                }
                let folded = thread.guard(|| {
                    for column in rolled(columns as u32) {
                        let a = Self::read(left, own[0], column as usize);
                        let b = Self::read(right, own[1], column as usize);
                        Self::for_each_pair(can_unroll, |pair, i, j| {
                            folds.set(pair, step(folds.get(pair), a.get(i), b.get(j)));
                        });
                    }
                });
                if thread.barrier_after_guard(folded.is_none()) {
                    return;
                }
                done += columns;
            }
            thread.guard(|| {
                Self::for_each_pair(true, |pair, i, j| {
                    let row = left.first_row + Self::own_row(own[0], i);
                    let column = right.first_row + Self::own_row(own[1], j);
                    if (row <= left.last_row) & (column <= right.last_row) {
                        self.sink.put(row * rows[1] + column, folds.get(pair));
                    }
                });
            });
        }
    }
}
