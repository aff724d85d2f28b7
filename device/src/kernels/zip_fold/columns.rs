use super::folds::{self, Folds, Line};
use crate::collective::join;
use crate::collective::tree::fold_unrolled;
use crate::grid::{ColumnLayout, Place};
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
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
    /// Its cells, and the most that any thread can hold.
    count: u32,
    room: usize,
    is_made: bool,
}

impl<T: Copy> HeldColumn<'_, T> {
    /// Visits each cell after its number.
    #[inline(always)]
    unsafe fn for_each(&self, mut visit: impl FnMut(usize, T)) {
        // Comparisons that are kept from an earlier walk would take a register each.
        let count = opaque(self.count as usize) as i32;
        for i in 0..self.room {
            if hidden(i) as i32 >= count {
                break;
            }
            // SAFETY: the caller has made the cells.
            visit(hidden(i), unsafe { self.cells.get(i) });
        }
    }
}

impl<T: Copy> Line<T> for HeldColumn<'_, T> {
    #[inline(always)]
    fn is_made(&self) -> bool {
        self.is_made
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
        let (thread, ColumnLayout { groups, lanes, .. }) = (self.thread, self.layout);
        let (folds, mut fold) = (shared.take::<Option<A>>((groups * lanes) as usize), None);
        // SAFETY: a thread writes only its own place, and a barrier comes before another reads that.
        unsafe {
            let done = term.and_then(|term| {
                let (count, term) = (opaque(self.count as usize), |i| term(self.cells.get(i)));
                thread.guard(|| fold = (count > 0).then(|| fold_unrolled([count, self.room], term, op)))
            });
            // A thread past the last column has no earlier folds, and so no term.
            let (mut has_failed, mut distance) = (done.is_none() & self.place.is_real, 1);
            if groups == 1 {
                return fold.filter(|_| !has_failed);
            }
            folds.write(thread.index(), fold.filter(|_| !has_failed));
            loop {
                if thread.barrier_after_guard(hidden(has_failed.into()) == 1) {
                    return None;
                } else if distance >= groups {
                    return folds.read(self.place.lane as usize);
                }
                let add_lower = || {
                    if self.place.group & (2 * distance - 1) == 0 {
                        fold = join(fold, folds.read(thread.index() + (distance * lanes) as usize), op);
                        folds.write(thread.index(), fold);
                    }
                };
                has_failed = thread.guard(add_lower).is_none();
                distance *= 2;
            }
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
        let (layout, place) = (self.layout, self.layout.place(thread, 1));
        let (skipped, cells) = (place.group * Self::HELD as u32, Registers::empty());
        let count = if place.is_real { (place.rows as u32).saturating_sub(skipped).min(Self::HELD as u32) } else { 0 };
        let mut column = HeldColumn { thread, layout, place, cells, count, room: Self::HELD, is_made: false };
        let (first, step) = (layout.below(place.start, skipped as usize), layout.sizes.inner as u32);
        // SAFETY: only the column's cells are made, and they are read only if all were.
        unsafe {
            // Loading the last cell again is cheaper than a branch for each.
            let load = || {
                let (last, mut offset) = ((count - 1) * step, 0u32);
                let load = |i| {
                    let cell = first + offset as usize;
                    offset = offset.wrapping_add(step).min(last);
                    (i < Self::HELD).then(|| self.source.load(cell, 1, Fit::Anywhere))
                };
                let loaded: [_; MOST_HELD] = core::array::from_fn(load);
                for i in 0..Self::HELD {
                    loaded[hidden(i)].as_ref().inspect(|cell| column.cells.set(i, cell(0)));
                }
            };
            column.is_made = count == 0 || thread.guard(load).is_some();
            if let Some(results) = self.folds.run(&column, &mut shared) {
                let cell = |i: usize| first.wrapping_add((i as u32).wrapping_mul(step) as usize);
                thread.guard(|| column.for_each(|i, item| self.sink.put(cell(i), G::zip(item, results))));
            }
        }
    }
}
