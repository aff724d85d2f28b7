use crate::collective::join;
use crate::grid::ColumnLayout;
use crate::registers::{Registers, hidden, is_full, items_in, larger};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};

/// Scans each part of each column, and puts for each cell the fold of those above it, and the fold through it.
///
/// A block goes down its part in rounds. In each, a thread holds a batch of rows, and the groups' folds are scanned in
/// shared memory.
#[derive(Clone, Copy)]
pub struct ScanColumns<S: Source, F, K, H> {
    pub shape: H,
    pub source: S,
    pub op: F,
    /// Made for `THREADS` and vectors of one.
    pub layout: ColumnLayout,
    pub sink: K,
    /// The fold through each part, if there are several.
    pub carries: DevicePtr<S::Item>,
}

impl<T, S, F, K, H: Shape> ScanColumns<S, F, K, H>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Option<T>, T)>,
{
    /// The rows of a thread in a round, unless its closures are too long for so many copies.
    pub const BATCH: usize = items_in(H::BYTES, larger(size_of::<T>(), 4));

    /// The inclusive scan of the `rows` rows at `start`, at least one and at most `batch`, and its last item.
    #[inline(always)]
    unsafe fn scan_batch(&self, start: usize, rows: usize, batch: usize) -> (Registers<T>, T) {
        // SAFETY: the caller's rows are in bounds, and only those that were read are used.
        unsafe {
            let mut items = self.layout.read(&self.source, start, rows, [batch, 1]);
            let mut fold = items.get(0);
            for row in 1..batch {
                if row < hidden(rows) {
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
        [rows, batch]: [usize; 2],
        above: Option<T>,
        scan: &Registers<T>,
        put: impl Fn(usize, Option<T>, T),
    ) {
        let mut before = above;
        for row in 0..batch {
            if row < hidden(rows) {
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

    /// The stage holds a round's cells, after the row above them. Gaps spread the groups over the banks.
    #[inline(always)]
    fn on_stage(cell: u32) -> usize {
        cell.wrapping_add(cell / WARP as u32) as usize
    }

    #[inline(always)]
    fn stage_len(&self) -> usize {
        if self.is_staged() { Self::on_stage((H::THREADS * (Self::BATCH + 1)) as u32) } else { 0 }
    }

    /// Puts the `count` cells from `start` on, which the stage holds. The row above them is real if they `have_above`.
    #[inline(always)]
    unsafe fn put_staged(&self, thread: Thread<'_>, stage: Shared<T>, [start, count]: [usize; 2], have_above: bool) {
        let (mut cell, lanes) = (thread.index() as u32, self.layout.lanes);
        while cell < count as u32 {
            // SAFETY: by this function's contract.
            unsafe {
                let before = (have_above | (cell >= lanes)).then(|| stage.read(Self::on_stage(cell)));
                self.sink.put(start + cell as usize, (before, stage.read(Self::on_stage(cell + lanes))));
            }
            cell += H::THREADS as u32;
        }
    }

    /// Scans the folds of the groups that `have_rows`, which start in one `half` of `folds` and go to and fro, so that
    /// one barrier parts each step from the next. Returns false to the whole block if any thread `has_failed`, or does.
    #[inline(always)]
    unsafe fn scan_groups(
        &self,
        thread: Thread<'_>,
        folds: Folds<T>,
        half: &mut usize,
        have_rows: bool,
        mut has_failed: bool,
    ) -> bool {
        let mut distance = 1;
        while !thread.barrier_any(has_failed) {
            if distance >= self.layout.groups {
                return true;
            }
            // SAFETY: a group that has rows writes its fold at each step, and so do those above it.
            let step = thread.guard(|| unsafe {
                if have_rows {
                    let above = folds.group.checked_sub(distance).map(|group| folds.of(*half, group).read());
                    let own = folds.of(*half, folds.group).read();
                    folds.of(*half ^ H::THREADS, folds.group).write(above.map_or(own, |above| (self.op)(above, own)));
                }
            });
            (has_failed, *half, distance) = (step.is_none(), *half ^ H::THREADS, 2 * distance);
        }
        false
    }

    #[inline(always)]
    unsafe fn scan_part(&self, thread: Thread<'_>, [slots, stage]: [Shared<T>; 2], batch: usize) {
        let (place, ColumnLayout { groups, lanes, sizes, .. }) = (self.layout.place(thread, 1), self.layout);
        let (folds, round) = (Folds { slots, group: place.group, lane: place.lane, lanes }, groups as usize * batch);
        let (mut half, mut skipped, mut has_failed) = (0, 0, false);
        // SAFETY: only the folds and cells of groups that have rows are read, after a barrier and no failure. The last
        // group has rows unless the round is the last.
        unsafe {
            let mut carry = (place.is_real & (place.part > 0)).then(|| self.carries.read(place.partial - sizes.inner));
            while skipped < place.rows {
                let first = skipped + place.group as usize * batch;
                let rows = if place.is_real { place.rows.saturating_sub(first).min(batch) } else { 0 };
                let (start, mut scan) = (place.start.wrapping_add(first.wrapping_mul(sizes.inner)), Registers::empty());
                let scanned = thread.guard(|| {
                    if rows > 0 {
                        let fold;
                        (scan, fold) = match is_full(rows, batch) {
                            true => self.scan_batch(start, batch, batch),
                            false => self.scan_batch(start, rows, batch),
                        };
                        folds.of(half, place.group).write(fold);
                    }
                });
                if !self.scan_groups(thread, folds, &mut half, hidden(rows) > 0, has_failed | scanned.is_none()) {
                    return;
                }
                let finished = thread.guard(|| {
                    if hidden(rows) > 0 {
                        let above =
                            join(carry, place.group.checked_sub(1).map(|group| folds.of(half, group).read()), self.op);
                        if self.is_staged() {
                            let top = place.group * batch as u32 * lanes + place.lane;
                            let cell = |row: usize| Self::on_stage(top.wrapping_add(lanes.wrapping_mul(row as u32)));
                            carry.filter(|_| place.group == 0).inspect(|&carry| stage.write(cell(0), carry));
                            self.finish_batch([rows, batch], above, &scan, |row, _, through| {
                                stage.write(cell(row + 1), through)
                            });
                        } else {
                            let put = |row: usize, before, through| {
                                self.sink.put(self.layout.below(start, row), (before, through))
                            };
                            self.finish_batch([rows, batch], above, &scan, put);
                        }
                        if skipped + round < place.rows {
                            carry = join(carry, Some(folds.of(half, groups - 1).read()), self.op);
                        }
                    }
                });
                has_failed = finished.is_none();
                if hidden(self.is_staged().into()) == 1 && !thread.barrier_any(has_failed) {
                    let start = sizes.start_of(place.strip, place.part * self.layout.part + skipped);
                    let cells = [start, round.min(place.rows - skipped) * sizes.inner];
                    thread.guard(|| self.put_staged(thread, stage, cells, place.part + skipped > 0));
                }
                (half, skipped) = (half ^ H::THREADS, skipped + round);
            }
        }
    }
}

/// A thread's way to the folds of its column's groups.
#[derive(Clone, Copy)]
struct Folds<T> {
    slots: Shared<T>,
    group: u32,
    lane: u32,
    lanes: u32,
}

impl<T> Folds<T> {
    #[inline(always)]
    fn of(&self, half: usize, group: u32) -> *mut T {
        self.slots.at(half + (group * self.lanes + self.lane) as usize)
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
        SharedMemory::size_of::<T>(2 * H::THREADS) + SharedMemory::size_of::<T>(self.stage_len())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (source, rest) = (Cost::of_source::<S>(), Cost::of_operator::<T, F>());
        let arrays = [shared.take(2 * H::THREADS), shared.take(self.stage_len())];
        // SAFETY: the costs are the same for all threads.
        unsafe {
            if source.can_unroll(2 * Self::BATCH) & rest.can_unroll(3 * Self::BATCH) {
                self.scan_part(thread, arrays, Self::BATCH);
            } else {
                self.scan_part(thread, arrays, 1);
            }
        }
    }
}
