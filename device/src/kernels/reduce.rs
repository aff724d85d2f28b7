use crate::collective::{Batch, BlockScratch, Board, join, join_all, load_item, prefetch_item};
use crate::loops::{rolled_by, unvectorised};
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Item, Kernel, Shape, SharedMemory, Thread, WARP};
use core::ops::Range;

const MOST_ROWS: usize = 4;

/// Folds the items that are `Some`, in order, and puts the result at index 0.
///
/// Each warp folds a stretch of its own, row by row, and each lane a strip of a row. The last block waits for and
/// folds the others' results. The tree depends only on the lengths, `share` and `strip`, so floats repeat.
#[derive(Clone, Copy)]
pub struct Reduce<T, S, F, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// The warps of a block that get items: all, unless the source is slow.
    pub warps: u32,
    /// Items for each of those: whole rows.
    pub share: usize,
    /// Adjacent items that a lane folds before the warp shuffles, unless [`Self::fixed_strip`] says. It is not 0.
    pub strip: usize,
    /// A slot for each block.
    pub partials: Board<T>,
}

impl<T, S, F, K, H: Shape> Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
{
    /// The items that a lane loads at once.
    pub const HELD: usize = smaller(
        items_in(H::BYTES, if S::BYTES == 0 { 4 } else { larger(S::WIDEST, S::BYTES.div_ceil(2)) }),
        larger(512 / larger(size_of::<T>(), 1).next_power_of_two(), 1),
    );
    /// One long strip needs the fewest shuffles.
    const LONG: Batch<MOST_ROWS> = Batch { rows: 1, vector: Self::HELD, fit: Fit::Inside };
    /// With look-ups, a warp's load touches as many cache lines as a strip has items. So it takes several short ones.
    const SHORT: Batch<MOST_ROWS> = {
        let strip = smaller(Self::HELD, 4);
        Batch { rows: smaller(Self::HELD / strip, MOST_ROWS), vector: strip, fit: Fit::Inside }
    };

    #[inline(always)]
    fn batch(costs: Costs) -> Batch<MOST_ROWS> {
        if costs.source.looks_up() { Self::SHORT } else { Self::LONG }
    }

    /// Whether the kernel has code for several items at once.
    #[inline(always)]
    pub fn is_unrolled(Costs { source, rest }: Costs) -> bool {
        source.can_unroll(Self::HELD) & rest.can_unroll(Self::HELD) & !(source.is_slow() & source.looks_up())
    }

    /// The strip for cheap closures, which needs no choice.
    #[inline(always)]
    pub fn fixed_strip(costs: Costs) -> Option<usize> {
        let is_cheap = Self::is_unrolled(costs) & !costs.source.is_slow() & !costs.rest.is_slow();
        is_cheap.then_some(Self::batch(costs).vector)
    }

    /// The items of this thread's warp.
    #[inline(always)]
    fn stretch(&self, thread: Thread<'_>) -> Range<usize> {
        // SAFETY: a thread exists only on the device.
        let len = unsafe { self.source.end(self.len) };
        let is_slow = Cost::of_source::<S>().is_slow();
        let warps = if is_slow { self.warps as usize } else { thread.warps() };
        // The host does not know how many items a counted source has.
        let share = match S::IS_COUNTED {
            true => len.div_ceil(thread.blocks() * warps).next_multiple_of(WARP * self.strip),
            false => self.share,
        };
        let start = (thread.block() * warps + thread.warp()).saturating_mul(share).min(len);
        let start = if is_slow & (thread.warp() >= warps) { len } else { start };
        start..len.min(start.saturating_add(share))
    }

    /// The fold of a warp's stretch, for every lane. It goes by whole batches where it can, and otherwise by rows.
    #[inline(always)]
    unsafe fn fold_stretch(&self, thread: Thread<'_>, Range { mut start, end }: Range<usize>) -> Option<T> {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        let op = thread.guarded(&self.op);
        let strip = Self::fixed_strip(costs).unwrap_or(self.strip);
        let fold_row = |start: usize| {
            let first = start + thread.lane() * strip;
            // SAFETY: the lane's items are below `end`.
            let own = thread.guard(|| unsafe { self.fold_singly(costs, first..end.min(first + strip)) });
            thread.warp_reduce(own.flatten(), op)
        };
        if !Self::is_unrolled(costs) {
            return join_all(rolled_by(start..end, WARP * strip).map(fold_row), op);
        }

        let Batch { rows, vector, .. } = Self::batch(costs);
        let batch_len = WARP * rows * vector;
        let is_aligned = self.source.is_aligned(0, vector);
        let mut total = None;
        while start < end {
            let can_load_wide = is_aligned | Fit::has_margins(start, batch_len, self.len);
            if (strip == vector) & can_load_wide & (end - start >= batch_len) {
                // SAFETY: just checked. There are two calls so that the host's optimiser sees a constant in each.
                total = unsafe {
                    match costs.source.looks_up() {
                        true => self.add_batch(thread, total, start, Self::SHORT),
                        false => self.add_batch(thread, total, start, Self::LONG),
                    }
                };
                start += batch_len;
            } else {
                total = join(total, fold_row(start), op);
                start += WARP * strip;
            }
        }
        total
    }

    /// The fold of `total` and the warp's batch at `start`, which is in bounds and fit for wide loads.
    #[inline(always)]
    unsafe fn add_batch(
        &self,
        thread: Thread<'_>,
        total: Option<T>,
        start: usize,
        batch: Batch<MOST_ROWS>,
    ) -> Option<T> {
        let op = thread.guarded(&self.op);
        let strip = batch.vector;

        // Each lane folds its strip of each row.
        let mut folds = Registers::empty();
        // SAFETY: by this method's contract.
        let is_made = thread.guard(|| unsafe {
            let first = start + thread.lane() * strip;
            let loaded = batch.load(&self.source, |row| first + row * WARP * strip);
            loaded.for_each_row(batch.rows, |row, item| {
                folds.set(row, (0..strip).fold(None, |fold, i| join(fold, item(i), self.op)));
            });
        });
        // SAFETY: each row has its fold, unless the guard failed.
        let fold = |row| is_made.and_then(|()| unsafe { folds.get(row) });

        // The warp folds each row. Shuffles take the pipe that look-ups need, and four rows can share theirs.
        if batch.rows == 4 {
            let all = (|| Some([fold(0)?, fold(1)?, fold(2)?, fold(3)?]))();
            if thread.ballot(all.is_none()) == 0 {
                // SAFETY: no lane lacks a fold.
                let [a, b, c, d] = thread.warp_reduce_four(unsafe { all.unwrap_unchecked() }, op);
                let first = total.map_or(a, |total| op(total, a));
                return Some(op(op(op(first, b), c), d));
            }
        }
        (0..batch.rows).fold(total, |total, row| join(total, thread.warp_reduce(fold(row), op), op))
    }

    /// The fold of a lane's `strip`, which is in bounds, one item at a time.
    #[inline(always)]
    unsafe fn fold_singly(&self, costs: Costs, strip: Range<usize>) -> Option<T> {
        // SAFETY: by this method's contract.
        let item = |index| unsafe { load_item(&self.source, index) };
        if Self::fixed_strip(costs).is_some() {
            // Cheap items come this way only at an end of the input. The assembler unrolls their loop.
            return unvectorised(strip).fold(None, |fold, index| join(fold, item(index), self.op));
        }
        // Asking the cache for what lies two rows ahead hides the wait for each item.
        let items = rolled_by(strip, 1).map(|index| {
            prefetch_item(&self.source, index.wrapping_add(2 * WARP * self.strip));
            item(index)
        });
        join_all(items, self.op)
    }
}

// SAFETY: stretches are disjoint and below `len`; branches around collectives are the same for a whole warp or block.
unsafe impl<T, S, F, K, H: Shape> Kernel for Reduce<T, S, F, K, H>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let scratch = BlockScratch::take(thread, &mut shared);
        // SAFETY: the stretch is in bounds, and there is a slot for each block.
        unsafe {
            let of_warp = self.fold_stretch(thread, self.stretch(thread));
            if let Some(total) = thread.reduce_blocks(scratch, &self.partials, of_warp, thread.guarded(&self.op)) {
                thread.guard(|| self.sink.put(0, total));
            }
        }
    }
}
