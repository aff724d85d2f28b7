use crate::collective::tree::{Forest, LEVEL_BYTES, Leaf, Tree, fold_unrolled};
use crate::grid::{ColumnLayout, Place};
use crate::registers::{Registers, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Costs, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread};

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

    /// A tree for each of a thread's columns. Their levels take registers beside the batch.
    const FOREST: Forest =
        Forest { trees: Self::VECTOR, levels: smaller(larger(64 / (Self::VECTOR * larger(size_of::<T>(), 4)), 2), 6) };

    /// The rows that a thread takes at once: one, if its closures are too long for many copies.
    #[inline(always)]
    fn batch(Costs { source, rest }: Costs) -> usize {
        let copies = 2 * Self::BATCH * Self::VECTOR;
        if source.can_unroll(copies) & rest.can_unroll(copies) { Self::BATCH } else { 1 }
    }

    /// The most rows of a group.
    pub fn longest_share(costs: Costs) -> usize {
        Self::batch(costs) << Self::FOREST.levels
    }

    /// Sets `folds` to those of the `rows` rows at `start`, at least one and at most `batch`.
    #[inline(always)]
    unsafe fn fold_batch(&self, start: usize, rows: usize, batch: usize, folds: &mut Registers<T>) {
        // SAFETY: the caller's rows are in bounds, and only those that were read are used.
        unsafe {
            let items = self.layout.read(&self.source, start, rows, [batch, Self::VECTOR]);
            for i in 0..Self::VECTOR {
                folds.set(i, fold_unrolled(rows, batch, |row| items.get(row * Self::VECTOR + i), self.op));
            }
        }
    }

    /// The folds of the `rows` rows at `start`, which are some, in bounds, and at most a share.
    #[inline(always)]
    unsafe fn fold_rows(&self, mut start: usize, rows: usize, batch: usize) -> Registers<T> {
        let mut open = Tree::new();
        let mut folds = Registers::empty();
        let mut left = rows as u32;
        let mut number = 0;
        // SAFETY: by this function's contract; each column has a tree, with enough levels for a share.
        unsafe {
            let mut push = |leaf: Leaf, folds: &mut Registers<T>| {
                for i in 0..Self::VECTOR {
                    folds.set(i, Self::FOREST.push(&mut open, i, leaf, folds.get(i), self.op));
                }
            };
            // Inside the loop, the rows that the last batch may lack would keep registers from turn to turn.
            while left >= batch as u32 {
                self.fold_batch(start, batch, batch, &mut folds);
                push(Leaf { number, is_last: left == batch as u32 }, &mut folds);
                // If the optimiser saw the step, it would keep an address for each row of a batch in registers.
                start = opaque(self.layout.below(start, batch));
                left -= batch as u32;
                number += 1;
            }
            if batch > 1 && left > 0 {
                self.fold_batch(start, left as usize, batch, &mut folds);
                push(Leaf { number, is_last: true }, &mut folds);
            }
            folds
        }
    }

    #[inline(always)]
    fn has_rows(&self, place: Place, group: u32) -> bool {
        place.is_real & (group as usize * self.share < place.rows)
    }

    /// The folds of this thread's share of the rows, which has some.
    #[inline(always)]
    unsafe fn fold_share(&self, place: Place) -> Registers<T> {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        let skipped = place.group as usize * self.share;
        let start = place.start + skipped * self.layout.sizes.inner;
        let rows = self.share.min(place.rows - skipped);
        // SAFETY: those rows are in bounds. There are two calls so that the host's optimiser sees a constant in each.
        unsafe {
            match Self::batch(costs) > 1 {
                true => self.fold_rows(start, rows, Self::BATCH),
                false => self.fold_rows(start, rows, 1),
            }
        }
    }

    /// Where the fold of this thread's column `i` is in shared memory, for the group that is so far below its own.
    #[inline(always)]
    fn slot(&self, thread: Thread<'_>, groups_down: u32, i: usize) -> usize {
        i * H::THREADS + thread.index() + (groups_down * self.layout.lanes) as usize
    }

    /// One step of the tree over the groups: a thread joins to its `folds` those that are `distance` groups below.
    #[inline(always)]
    unsafe fn join_group(&self, thread: Thread<'_>, place: Place, folds: Shared<T>, distance: u32) {
        if (place.group & (2 * distance - 1) == 0) & self.has_rows(place, place.group + distance) {
            for i in 0..Self::VECTOR {
                let own = self.slot(thread, 0, i);
                let lower = self.slot(thread, distance, i);
                // SAFETY: each group that has rows has written its folds. In a step, a fold is either read or written.
                unsafe { folds.write(own, (self.op)(folds.read(own), folds.read(lower))) };
            }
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
        let folds = shared.take::<T>(H::THREADS * Self::VECTOR);
        let place = self.layout.place(thread, Self::VECTOR);
        // SAFETY: only groups that have rows write folds, and only theirs are read, after a barrier and no failure.
        unsafe {
            let folded = thread.guard(|| {
                if self.has_rows(place, place.group) {
                    let own = self.fold_share(place);
                    (0..Self::VECTOR).for_each(|i| folds.write(self.slot(thread, 0, i), own.get(i)));
                }
            });
            let step = |distance| self.join_group(thread, place, folds, distance);
            let has_failed = thread.tree_steps(self.layout.groups, folded.is_none(), step);
            if has_failed {
                return;
            }
            thread.guard(|| {
                if !place.is_real | (place.group > 0) {
                    return;
                }
                for i in 0..Self::VECTOR {
                    let fold = || folds.read(self.slot(thread, 0, i));
                    if self.layout.parts > 1 {
                        self.partials.write(place.partial + i, fold());
                    } else {
                        self.sink.put(place.column + i, (place.rows > 0).then(fold));
                    }
                }
            });
        }
    }
}
