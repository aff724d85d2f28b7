use crate::collective::{Board, join};
use crate::grid::{ColumnLayout, Divisor, Place};
use crate::loops::unrolled;
use crate::registers::{Registers, is_full, items_in, larger};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Costs, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};

/// Puts for each cell the fold of those above it, and the fold through it, in one pass.
///
/// A thread scans a batch of rows. The batches above it are joined as in a Fenwick tree: one subtree for each set bit of
/// its number, the highest first. Its own block has those of the low bits, and earlier blocks publish the others. So
/// the grouping does not depend on how many batches a block takes.
#[derive(Clone, Copy)]
pub struct ScanColumns<S: Source, F, K, H> {
    pub shape: H,
    pub source: S,
    pub op: F,
    /// Made for at most `THREADS`, vectors of one, and a power of two of groups. A part has a batch for each.
    pub layout: ColumnLayout,
    /// The cells of a group.
    pub group_cells: Divisor,
    pub sink: K,
    /// If there are several parts, a slot for each of each column. It gets the largest subtree that ends with the part.
    pub subtrees: Board<S::Item>,
}

impl<T, S, F, K, H: Shape> ScanColumns<S, F, K, H>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Option<T>, T)>,
{
    const BATCH: usize = items_in(H::BYTES, larger(size_of::<T>(), 4));

    /// The rows of a thread: one, if its closures are too long for many copies.
    #[inline(always)]
    pub fn batch(Costs { source, rest }: Costs) -> usize {
        if source.can_unroll(2 * Self::BATCH) & rest.can_unroll(3 * Self::BATCH) { Self::BATCH } else { 1 }
    }

    /// The inclusive scan of the `rows` rows at `start`, at least one and at most `batch`, and its last item.
    #[inline(always)]
    unsafe fn scan_batch(&self, start: usize, rows: usize, batch: usize) -> (Registers<T>, T) {
        // SAFETY: the caller's rows are in bounds, and only those that were read are used.
        unsafe {
            let mut items = self.layout.read(&self.source, start, rows, [batch, 1]);
            let mut fold = items.get(0);
            for row in unrolled(batch) {
                if (row > 0) & (row < rows) {
                    fold = (self.op)(fold, items.get(row));
                    items.set(row, fold);
                }
            }
            (items, fold)
        }
    }

    /// Hands `put` each row of such a scan with what precedes it, after the fold of all rows `above` the batch.
    #[inline(always)]
    unsafe fn finish_batch(
        &self,
        rows: usize,
        batch: usize,
        above: Option<T>,
        scan: &Registers<T>,
        put: impl Fn(usize, Option<T>, T),
    ) {
        let mut before = above;
        for row in unrolled(batch) {
            if row < rows {
                // SAFETY: the scan has this row.
                let own = unsafe { scan.get(row) };
                let through = above.map_or(own, |above| (self.op)(above, own));
                put(row, before.replace(through), through);
            }
        }
    }

    /// Whether results go through shared memory. In a narrow matrix, a group's own stores would be a few bytes each.
    #[inline(always)]
    fn is_staged(&self) -> bool {
        let ColumnLayout { lanes, sizes, .. } = self.layout;
        (lanes as usize == sizes.inner) & (sizes.inner * size_of::<T>() < 32)
    }

    /// The stage holds each group's cells, after the folds above them. Gaps spread the groups over the banks.
    #[inline(always)]
    fn on_stage(cell: u32) -> usize {
        cell.wrapping_add(cell / WARP as u32) as usize
    }

    #[inline(always)]
    fn stage_len(&self) -> usize {
        if self.is_staged() { Self::on_stage((H::THREADS * (Self::BATCH + 1)) as u32) } else { 0 }
    }

    /// Puts the cells of the block's part, which the stage holds.
    #[inline(always)]
    unsafe fn put_staged(&self, thread: Thread<'_>, stage: Shared<T>, place: Place) {
        let ColumnLayout { lanes, sizes, part, .. } = self.layout;
        let start = sizes.start_of(place.strip, place.part * part);
        let count = (place.rows * sizes.inner) as u32;
        let mut cell = thread.index() as u32;
        while cell < count {
            let above = cell + self.group_cells.divide(cell).0 * lanes;
            // SAFETY: by this function's contract.
            unsafe {
                let before = ((place.part > 0) | (cell >= lanes)).then(|| stage.read(Self::on_stage(above)));
                self.sink.put(start + cell as usize, (before, stage.read(Self::on_stage(above + lanes))));
            }
            cell += H::THREADS as u32;
        }
    }

    /// Replaces the fold of each group that `has_rows` by that of the largest subtree that ends with it. It tells the
    /// whole block whether any thread `has_failed`, or does.
    #[inline(always)]
    unsafe fn join_groups(&self, thread: Thread<'_>, folds: GroupSlots<T>, has_rows: bool, has_failed: bool) -> bool {
        let group = folds.group;
        thread.tree_steps(self.layout.groups, has_failed, |distance| {
            if has_rows & ((group + 1) & (2 * distance - 1) == 0) {
                // SAFETY: the groups above one that has rows have them too. In a step, a fold is either read or written.
                unsafe { folds.of(group).write((self.op)(folds.of(group - distance).read(), folds.of(group).read())) };
            }
        })
    }

    /// Waits for the subtree that ends with an earlier `part` of this thread's column. It is none after a failure.
    #[inline(always)]
    unsafe fn subtree(&self, thread: Thread<'_>, place: Place, part: usize) -> Option<T> {
        // SAFETY: the caller's column is real, and its earlier parts belong to earlier blocks.
        unsafe { self.subtrees.wait(thread, place.partial - (place.part - part) * self.layout.sizes.inner) }
    }

    /// Publishes the subtree that ends with this part, whose own fold is `total` unless the block has failed.
    #[inline(always)]
    unsafe fn publish(&self, thread: Thread<'_>, place: Place, mut total: Option<T>) {
        // SAFETY: each part has a slot, and each low bit that is set stands for an earlier part.
        unsafe {
            for bit in 0..place.part.trailing_ones() {
                let pair = self.subtree(thread, place, place.part - (1 << bit)).zip(total);
                total = pair.and_then(|(earlier, total)| thread.guard(|| (self.op)(earlier, total)));
            }
            self.subtrees.write(place.partial, total, true);
        }
    }

    /// The fold of the earlier parts of this thread's column. Each group fetches one bit's subtree at a time, into
    /// `fetched`. The whole block calls it, and gets the outer `None` after a failure.
    #[inline(always)]
    unsafe fn earlier_parts(&self, thread: Thread<'_>, place: Place, fetched: GroupSlots<T>) -> Option<Option<T>> {
        let mut bits = place.part as u32;
        let mut fold = None;
        while let Some(top) = bits.checked_ilog2() {
            let own = top.checked_sub(place.group).filter(|&bit| place.is_real & (bits >> bit & 1 == 1));
            // SAFETY: the subtree of each set bit is written before the first barrier, and read before the second.
            unsafe {
                let is_missing = own.is_some_and(|bit| {
                    let subtree = self.subtree(thread, place, (place.part >> bit << bit) - 1);
                    subtree.map(|subtree| fetched.of(place.group).write(subtree)).is_none()
                });
                if thread.barrier_after_guard(is_missing) {
                    return None;
                }
                let later = bits & ((1 << (top + 1).saturating_sub(self.layout.groups)) - 1);
                let joined = thread.guard(|| {
                    let mut ready = if place.is_real { bits ^ later } else { 0 };
                    while let Some(bit) = ready.checked_ilog2() {
                        fold = join(fold, Some(fetched.of(top - bit).read()), self.op);
                        ready ^= 1 << bit;
                    }
                });
                if thread.barrier_after_guard(joined.is_none()) {
                    return None;
                }
                bits = later;
            }
        }
        Some(fold)
    }

    /// The fold of what is `above` the block's part, and of the groups above this thread's, whose subtrees `folds` has.
    #[inline(always)]
    unsafe fn add_earlier_groups(&self, mut above: Option<T>, folds: GroupSlots<T>) -> Option<T> {
        let mut bits = folds.group;
        while let Some(bit) = bits.checked_ilog2() {
            bits ^= 1 << bit;
            // SAFETY: the caller's group has rows, and so have all above it.
            above = join(above, Some(unsafe { folds.of((folds.group ^ bits) - 1).read() }), self.op);
        }
        above
    }

    /// Scans the block's part, with a constant `batch` of rows for each thread.
    #[inline(always)]
    unsafe fn scan_part(&self, thread: Thread<'_>, mut shared: SharedMemory, batch: usize) {
        let ColumnLayout { groups, lanes, parts, .. } = self.layout;
        let place = self.layout.place(thread, 1);
        let folds = GroupSlots { slots: shared.take::<T>(H::THREADS), group: place.group, lane: place.lane, lanes };
        let fetched = GroupSlots { slots: shared.take(H::THREADS), ..folds };
        let stage = shared.take(self.stage_len());
        let skipped = place.group as usize * batch;
        let rows = if place.is_real { place.rows.saturating_sub(skipped).min(batch) } else { 0 };
        let start = self.layout.below(place.start, skipped);
        let mut scan = Registers::empty();
        // SAFETY: only the folds and cells of groups that have rows are read, after a barrier and no failure. All groups
        // have rows unless the part is the last.
        unsafe {
            // Each thread scans its batch.
            let scanned = thread.guard(|| {
                if rows > 0 {
                    let fold;
                    (scan, fold) = match is_full(rows, batch) {
                        true => self.scan_batch(start, batch, batch),
                        false => self.scan_batch(start, rows, batch),
                    };
                    folds.of(place.group).write(fold);
                }
            });

            // The block joins its batches, publishes their fold, and looks back.
            let has_failed = self.join_groups(thread, folds, rows > 0, scanned.is_none());
            if place.is_real & (place.group + 1 == groups) & (place.part + 1 < parts) {
                self.publish(thread, place, (!has_failed).then(|| folds.of(place.group).read()));
            }
            if has_failed {
                return;
            }
            let Some(above_part) = self.earlier_parts(thread, place, fetched) else { return };

            // Each thread adds what is above its batch, and stores that or stages it.
            let finished = thread.guard(|| {
                if rows == 0 {
                    return;
                }
                let above = self.add_earlier_groups(above_part, folds);
                if self.is_staged() {
                    let top = place.group * (batch as u32 + 1) * lanes + place.lane;
                    let cell = |row: usize| Self::on_stage(top.wrapping_add(lanes.wrapping_mul(row as u32)));
                    above.inspect(|&above| stage.write(cell(0), above));
                    let put = |row: usize, _, through| stage.write(cell(row + 1), through);
                    self.finish_batch(rows, batch, above, &scan, put);
                } else {
                    let put = |row, before, through| self.sink.put(self.layout.below(start, row), (before, through));
                    self.finish_batch(rows, batch, above, &scan, put);
                }
            });
            if self.is_staged() && !thread.barrier_after_guard(finished.is_none()) {
                thread.guard(|| self.put_staged(thread, stage, place));
            }
        }
    }
}

/// A thread's way to a fold for each of its column's groups.
#[derive(Clone, Copy)]
struct GroupSlots<T> {
    slots: Shared<T>,
    group: u32,
    lane: u32,
    lanes: u32,
}

impl<T> GroupSlots<T> {
    #[inline(always)]
    fn of(&self, group: u32) -> *mut T {
        self.slots.at((group * self.lanes + self.lane) as usize)
    }
}

// SAFETY: threads' cells are disjoint and in bounds, and branches around barriers are the same for a block.
unsafe impl<T, S, F, K, H: Shape> Kernel for ScanColumns<S, F, K, H>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Option<T>, T)>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        2 * SharedMemory::size_of::<T>(H::THREADS) + SharedMemory::size_of::<T>(self.stage_len())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        // SAFETY: the costs are the same for all threads. There are two calls so that the host's optimiser sees a
        // constant in each.
        unsafe {
            if Self::batch(costs) > 1 {
                self.scan_part(thread, shared, Self::BATCH);
            } else {
                self.scan_part(thread, shared, 1);
            }
        }
    }
}
