use crate::grid::ColumnLayout;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread};

/// Folds each part of each column, in row order.
///
/// A thread folds its share of the rows one by one, and the block then folds its groups by a tree. If it `IS_WIDE`,
/// a thread has several columns, which does not change how any of them is grouped.
#[derive(Clone, Copy)]
pub struct ReduceColumns<S: Source, F, K, H, const IS_WIDE: bool> {
    pub shape: H,
    pub source: S,
    pub op: F,
    /// Made for `THREADS` and `VECTOR`. If the kernel is wide, the source is aligned for that many.
    pub layout: ColumnLayout,
    /// The rows of a group: enough that the groups cover a part.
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
    pub const VECTOR: usize =
        if IS_WIDE && S::WIDEST > 0 { smaller(items_in(16, S::WIDEST), items_in(32, size_of::<T>())) } else { 1 };
    /// Rows that a thread has in flight.
    const BATCH: usize = smaller(items_in(H::BYTES, Self::VECTOR * larger(larger(size_of::<T>(), S::BYTES), 4)), 16);

    /// Folds the `rows` rows at `start`, at least one and at most `batch`, into `folds`. The first have none before them.
    #[inline(always)]
    unsafe fn fold_batch(&self, start: usize, [rows, batch]: [usize; 2], is_first: bool, folds: &mut Registers<T>) {
        // SAFETY: the caller's rows are in bounds, and only those that were read are used.
        unsafe {
            let items = self.layout.read(&self.source, start, rows, [batch, Self::VECTOR]);
            for row in 0..batch {
                if row == 0 || row < hidden(rows) {
                    for i in 0..Self::VECTOR {
                        let item = items.get(row * Self::VECTOR + i);
                        folds.set(i, if is_first && row == 0 { item } else { (self.op)(folds.get(i), item) });
                    }
                }
            }
        }
    }

    /// The folds of the `rows` rows at `start`, which are in bounds.
    #[inline(always)]
    unsafe fn fold_rows(&self, start: usize, rows: usize, batch: usize) -> Registers<T> {
        let (mut folds, mut done, inner) = (Registers::empty(), 0, self.layout.sizes.inner);
        // SAFETY: by this function's contract.
        unsafe {
            while rows - done >= batch {
                self.fold_batch(start + done * inner, [batch, batch], done == 0, &mut folds);
                done += opaque(batch);
            }
            if batch > 1 && done < rows {
                self.fold_batch(start + done * inner, [rows - done, batch], done == 0, &mut folds);
            }
        }
        folds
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
        let (place, copies) = (layout.place(thread, Self::VECTOR), 2 * Self::BATCH * Self::VECTOR);
        let is_unrolled = Cost::of_source::<S>().can_unroll(copies) & Cost::of_operator::<T, F>().can_unroll(copies);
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
