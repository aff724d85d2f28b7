use crate::collective::tree::{LEVEL_BYTES, Tree, fold_unrolled};
use crate::grid::ColumnLayout;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Costs, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread};

/// Folds each part of each column, in row order.
///
/// A thread folds its share of the rows, and the block then folds its groups, all as `collective/tree.rs` says. If it
/// `IS_WIDE`, a thread has several columns.
#[derive(Clone, Copy)]
pub struct ReduceColumns<S: Source, F, K, H, const IS_WIDE: bool> {
    pub shape: H,
    pub source: S,
    pub op: F,
    /// Made for `THREADS` and `VECTOR`, with a power of two of groups. If the kernel is wide, the source is aligned.
    pub layout: ColumnLayout,
    /// The rows of a group: a power of two up to [`Self::longest_share`], and enough that the groups cover a part.
    pub share: usize,
    /// Takes each column's fold, if there is one part.
    pub sink: K,
    /// Room for each part's, if there are more.
    pub partials: DevicePtr<S::Item>,
}

impl<T, S, F, K, H: Shape, const IS_WIDE: bool> ReduceColumns<S, F, K, H, IS_WIDE>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
{
    pub const VECTOR: usize = if IS_WIDE && S::WIDEST > 0 {
        smaller(items_in(16, S::WIDEST), items_in(LEVEL_BYTES, size_of::<T>()))
    } else {
        1
    };
    /// Rows that a thread has in flight.
    const BATCH: usize = smaller(items_in(H::BYTES, Self::VECTOR * larger(larger(size_of::<T>(), S::BYTES), 4)), 16);

    /// Those of each column's tree, which take registers beside the batch.
    const LEVELS: usize = smaller(larger(64 / (Self::VECTOR * larger(size_of::<T>(), 4)), 2), 6);

    /// The rows that a thread takes at once: one, if its closures are too long for many copies.
    #[inline(always)]
    fn batch(Costs { source, rest }: Costs) -> usize {
        let copies = 2 * Self::BATCH * Self::VECTOR;
        if source.can_unroll(copies) & rest.can_unroll(copies) { Self::BATCH } else { 1 }
    }

    /// The most rows of a group.
    pub fn longest_share(costs: Costs) -> usize {
        Self::batch(costs) << Self::LEVELS
    }

    /// Sets `folds` to those of the `rows` rows at `start`, at least one and at most `batch`.
    #[inline(always)]
    unsafe fn fold_batch(&self, start: usize, [rows, batch]: [usize; 2], folds: &mut Registers<T>) {
        // SAFETY: the caller's rows are in bounds, and only those that were read are used.
        unsafe {
            let items = self.layout.read(&self.source, start, rows, [batch, Self::VECTOR]);
            for i in 0..Self::VECTOR {
                folds.set(i, fold_unrolled([rows, batch], |row| items.get(row * Self::VECTOR + i), self.op));
            }
        }
    }

    /// The folds of the `rows` rows at `start`, which are some, in bounds, and at most a share.
    #[inline(always)]
    unsafe fn fold_rows(&self, mut start: usize, rows: usize, batch: usize) -> Registers<T> {
        let (mut trees, mut folds, mut left, mut number) = (Tree::new(), Registers::empty(), rows as u32, 0);
        // SAFETY: by this function's contract; each column has a tree, with enough levels for a share.
        unsafe {
            let mut take = |place: (u32, bool), folds: &mut Registers<T>| {
                for i in 0..Self::VECTOR {
                    folds.set(i, trees.take([Self::LEVELS, i, Self::VECTOR], place, folds.get(i), self.op));
                }
            };
            // Inside the loop, the rows that the last batch may lack would keep registers from turn to turn.
            while left >= batch as u32 {
                self.fold_batch(start, [batch, batch], &mut folds);
                take((number, left == batch as u32), &mut folds);
                (start, left, number) = (opaque(self.layout.below(start, batch)), left - batch as u32, number + 1);
            }
            if batch > 1 && hidden(left as usize) > 0 {
                self.fold_batch(start, [hidden(left as usize), batch], &mut folds);
                take((number, true), &mut folds);
            }
            folds
        }
    }
}

// SAFETY: threads' rows and columns are disjoint and in bounds, and branches around barriers are the same for a block.
unsafe impl<T, S, F, K, H: Shape, const IS_WIDE: bool> Kernel for ReduceColumns<S, F, K, H, IS_WIDE>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<T>(H::THREADS * Self::VECTOR)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (layout, folds) = (&self.layout, shared.take::<T>(H::THREADS * Self::VECTOR));
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        let (place, is_unrolled) = (layout.place(thread, Self::VECTOR), Self::batch(costs) > 1);
        let slot = |groups_down: u32, i: usize| i * H::THREADS + thread.index() + (groups_down * layout.lanes) as usize;
        let has_rows = |group: u32| place.is_real & (group as usize * self.share < place.rows);
        // SAFETY: only groups that have rows write folds, and only theirs are read, after a barrier and no failure.
        unsafe {
            let mut done = thread.guard(|| {
                if has_rows(place.group) {
                    let skipped = place.group as usize * self.share;
                    let (start, rows) =
                        (place.start + skipped * layout.sizes.inner, self.share.min(place.rows - skipped));
                    let own = if is_unrolled {
                        self.fold_rows(start, rows, Self::BATCH)
                    } else {
                        self.fold_rows(start, rows, 1)
                    };
                    for i in 0..Self::VECTOR {
                        folds.write(slot(0, i), own.get(i));
                    }
                }
            });
            let mut distance = 1;
            loop {
                if thread.barrier_any(done.is_none()) {
                    return;
                } else if distance >= layout.groups {
                    break;
                }
                done = thread.guard(|| {
                    if (place.group & (2 * distance - 1) == 0) & has_rows(place.group + distance) {
                        for i in 0..Self::VECTOR {
                            folds.write(slot(0, i), (self.op)(folds.read(slot(0, i)), folds.read(slot(distance, i))));
                        }
                    }
                });
                distance *= 2;
            }
            thread.guard(|| {
                for i in 0..if place.is_real & (place.group == 0) { Self::VECTOR } else { 0 } {
                    if layout.parts > 1 {
                        self.partials.write(place.partial + i, folds.read(slot(0, i)));
                    } else {
                        self.sink.put(place.column + i, (place.rows > 0).then(|| folds.read(slot(0, i))));
                    }
                }
            });
        }
    }
}
