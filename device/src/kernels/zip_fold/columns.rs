use super::folds::{self, Folds, Line};
use crate::collective::tree::fold_unrolled;
use crate::collective::{Batch, join};
use crate::grid::{ColumnLayout, Place};
use crate::loops::unrolled;
use crate::registers::{Registers, afresh, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Costs, Kernel, Shape, SharedMemory, Thread};

const MOST_HELD: usize = 32;

/// Puts each cell with the folds of its column, while a block's registers hold a strip of whole columns. Some cells are made
/// more than once.
#[derive(Clone, Copy)]
pub struct ZipFoldColumns<S, G, K, H> {
    pub shape: H,
    pub source: S,
    pub folds: G,
    pub sink: K,
    /// Made for `THREADS`, single cells, one part, and a power of two of groups. Each takes `HELD` rows, which have
    /// under 2^32 cells.
    pub layout: ColumnLayout,
}

/// A thread's part of a column.
struct HeldColumn<'a, T: Copy> {
    thread: Thread<'a>,
    layout: ColumnLayout,
    place: Place,
    cells: Registers<T>,
    /// The cells that it has.
    count: u32,
    /// The most that any thread can hold, which is a constant.
    room: usize,
    is_made: bool,
}

impl<T: Copy> HeldColumn<'_, T> {
    /// The count for a new walk over the cells. Comparisons kept from an earlier walk would take a register each.
    #[inline(always)]
    fn count(&self) -> u32 {
        afresh(self.count)
    }

    /// Visits each cell after its number.
    #[inline(always)]
    unsafe fn for_each(&self, mut visit: impl FnMut(usize, T)) {
        let count = self.count() as i32;
        for i in unrolled(self.room) {
            if i as i32 >= count {
                break;
            }
            // SAFETY: the caller has made the cells.
            visit(i, unsafe { self.cells.get(i) });
        }
    }
}

impl<T: Copy> Line<T> for HeldColumn<'_, T> {
    #[inline(always)]
    fn is_made(&self) -> bool {
        self.is_made
    }

    #[inline(always)]
    fn number(&self) -> Option<usize> {
        (self.place.is_real & (self.place.group == 0)).then_some(self.place.column)
    }

    #[inline(always)]
    fn guard<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        self.thread.guard(body)
    }

    #[inline(always)]
    unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        _: usize,
        shared: &mut SharedMemory,
    ) -> Option<A> {
        let Self { thread, place, layout: ColumnLayout { groups, lanes, .. }, .. } = *self;
        let folds = shared.take::<Option<A>>((groups * lanes) as usize);
        let mut fold = None;
        // SAFETY: a thread writes only its own place, and a barrier comes before another reads that.
        unsafe {
            let folded = term.and_then(|term| {
                let count = self.count() as usize;
                let term = |i| term(self.cells.get(i));
                thread.guard(|| fold = (count > 0).then(|| fold_unrolled(count, self.room, term, op)))
            });
            // A thread past the last column has no earlier folds, and so no term.
            let has_failed = folded.is_none() & place.is_real;
            if groups == 1 {
                return fold.filter(|_| !has_failed);
            }

            folds.write(thread.index(), fold.filter(|_| !has_failed));
            let has_failed = thread.tree_steps(groups, has_failed, |distance| {
                if place.group & (2 * distance - 1) == 0 {
                    fold = join(fold, folds.read(thread.index() + (distance * lanes) as usize), op);
                    folds.write(thread.index(), fold);
                }
            });
            if has_failed { None } else { folds.read(place.lane as usize) }
        }
    }
}

impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> ZipFoldColumns<S, G, K, H> {
    /// The cells that a thread holds.
    pub const HELD: usize = smaller(items_in(H::BYTES, larger(size_of::<S::Item>(), S::BYTES)), MOST_HELD);

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    #[inline(always)]
    pub fn can_unroll(costs: Costs) -> bool {
        costs.source.can_unroll(Self::HELD) & costs.rest.can_unroll(Self::HELD / 3 + 1)
    }

    /// Makes a thread's cells, which are some, and lie `step` apart from `first` on.
    #[inline(always)]
    unsafe fn load(&self, column: &mut HeldColumn<'_, S::Item>, first: usize, step: u32) {
        // Loading the last cell again is cheaper than a branch for each.
        let last = (column.count - 1) * step;
        let mut offset = 0u32;
        let next_cell = |_| {
            let cell = first + offset as usize;
            offset = offset.wrapping_add(step).min(last);
            cell
        };
        // SAFETY: only the column's cells are made.
        unsafe {
            Batch::<MOST_HELD>::of_items(Self::HELD)
                .for_each(&self.source, next_cell, |i, cell| column.cells.set(i, cell))
        }
    }
}

// SAFETY: each cell is made and put by one thread, and branches around barriers are the same for a block.
unsafe impl<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape> Kernel for ZipFoldColumns<S, G, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        G::shared_bytes(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        if !Self::can_unroll(folds::costs::<S, G, K>(self.folds, self.sink)) {
            return;
        }
        let layout = self.layout;
        let place = layout.place(thread, 1);
        let skipped = place.group * Self::HELD as u32;
        let count = if place.is_real { (place.rows as u32).saturating_sub(skipped).min(Self::HELD as u32) } else { 0 };
        let first = layout.below(place.start, skipped as usize);
        let step = layout.sizes.inner as u32;
        let mut column =
            HeldColumn { thread, layout, place, cells: Registers::empty(), count, room: Self::HELD, is_made: false };
        // SAFETY: the cells are the column's, and they are read only if all were made.
        unsafe {
            column.is_made = count == 0 || thread.guard(|| self.load(&mut column, first, step)).is_some();
            if let Some(results) = self.folds.run(&column, &mut shared) {
                let cell = |i: usize| first.wrapping_add((i as u32).wrapping_mul(step) as usize);
                thread.guard(|| column.for_each(|i, item| self.sink.put(cell(i), G::zip(item, results))));
            }
        }
    }
}
