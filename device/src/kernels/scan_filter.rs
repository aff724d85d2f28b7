use super::scan::{ScannedTile, TileScan, prefetch_zipped};
use crate::collective::tile::{MOST_ROWS, Tile, Tiling};
use crate::collective::{BlockScratch, LookBack};
use crate::registers::{items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Source, Steps};
use crate::{ByGeneration, Item, Kernel, SharedMemory, Thread, WARP};

/// Packs what `steps` keep of a scan, in order, while each tile is in shared memory.
///
/// The scan's tile leaves no room for the kept items. So the steps run once to mark them, and again to put them, after a
/// second look-back has found their place.
#[derive(Clone, Copy)]
pub struct ScanFilter<P, O, F, K, C> {
    pub scan: P,
    pub steps: Steps<O, F>,
    pub sink: K,
    /// Gets the number of kept items, at index 0.
    pub count: C,
    pub look_back: LookBack<usize>,
}

impl<P: TileScan, O: Source, F, K, C> ScanFilter<P, O, F, K, C> {
    /// The scan's tile as it is marked, by wide loads. Later tiles wait for that.
    const MARKING: Tiling = Self::tiling(smaller(items_in(16, larger(size_of::<P::Item>(), O::WIDEST)), 4));
    /// The tile as it is put, with one item of a row for each lane. A vote then ranks a row, and its stores coalesce.
    const PUTTING: Tiling = Self::tiling(1);

    const fn tiling(vector: usize) -> Tiling {
        let vector = smaller(vector, P::TILING.items);
        let most_rows = items_in(128, vector * larger(size_of::<P::Item>(), O::BYTES));
        Tiling { vector, rows: smaller(most_rows, smaller(MOST_ROWS, P::TILING.items / vector)), ..P::TILING }
    }

    /// How many items a lane has in its warp's stretch before the batch at `first`.
    #[inline(always)]
    fn items_before(first: usize) -> usize {
        first / WARP % P::TILING.items
    }

    /// A bit for each of this lane's items in the stretch, which is set if that item is kept.
    #[inline(always)]
    unsafe fn mark<U>(tile: Tile<'_>, source: &impl Source<Item = Option<U>>) -> u64 {
        let tile = Tile { tiling: Self::MARKING, ..tile };
        let mut marks = 0;
        tile.for_batches(|first| {
            let mut of_batch = 0;
            let note = |number: usize, item: Option<U>| of_batch |= u32::from(item.is_some()) << number;
            // SAFETY: the tile is in bounds of the source.
            unsafe { tile.for_batch(source, first, false, note) };
            marks |= u64::from(of_batch) << Self::items_before(first);
        });
        marks
    }

    /// Moves each mark from the lane that has its item in `MARKING` to the one that has it in `PUTTING`. The whole warp
    /// calls it.
    #[inline(always)]
    fn deal_marks(thread: Thread<'_>, marks: u64) -> u64 {
        let vector = Self::MARKING.vector;
        let first_of_each_vector = u64::MAX / ((1 << vector) - 1);
        let mut dealt = 0;
        // A row of vectors becomes as many rows of single items, each from its own part of the warp.
        for part in 0..vector {
            let theirs = thread.shuffle(marks, (part * WARP + thread.lane()) / vector);
            dealt |= (theirs >> (thread.lane() % vector) & first_of_each_vector) << part;
        }
        dealt
    }

    /// Puts the marked items of the stretch at the indices from `start` on. The whole warp calls it.
    #[inline(always)]
    unsafe fn put_marked<U>(&self, tile: Tile<'_>, source: &impl Source<Item = Option<U>>, marks: u64, mut start: usize)
    where
        K: Sink<U>,
    {
        let tile = Tile { tiling: Self::PUTTING, ..tile };
        let thread = tile.thread;
        let marks = Self::deal_marks(thread, marks);
        let lower_lanes = (1 << thread.lane()) - 1;
        tile.for_batches(|first| {
            let marks = (marks >> Self::items_before(first)) as u32;
            let is_marked = |row: usize| marks >> row & 1 == 1;
            let mut ranks = [0; MOST_ROWS];
            let mut count = 0;
            for (row, rank) in ranks[..Self::PUTTING.rows].iter_mut().enumerate() {
                let votes = thread.ballot(is_marked(row));
                *rank = count + (votes & lower_lanes).count_ones();
                count += votes.count_ones();
            }
            let put = |row: usize, item: Option<U>| {
                if is_marked(row) {
                    let item = item.expect("a filter gave two answers for one item");
                    // SAFETY: each mark has a place of its own, and the sink has room for all.
                    unsafe { self.sink.put(start + ranks[row] as usize, item) };
                }
            };
            if count > 0 {
                // SAFETY: the tile is in bounds of the source.
                thread.guard(|| unsafe { tile.for_batch(source, first, false, put) });
            }
            start += count as usize;
        });
    }
}

// SAFETY: each warp reads its own stretch, and all threads reach every collective but look-back, which is warp 0's.
unsafe impl<U, P, O, F, K, C> Kernel for ScanFilter<P, O, F, K, C>
where
    U: Item,
    P: TileScan,
    O: Source,
    F: Fn(P::Item, O::Item) -> Option<U> + Item,
    K: Sink<U>,
    C: Sink<usize>,
{
    const THREADS: usize = P::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = P::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        P::SHARED_BYTES + BlockScratch::<u32>::size(Self::THREADS) + SharedMemory::size_of::<usize>(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let scratch = BlockScratch::take(thread, &mut shared);
        let earlier_tiles = shared.take::<usize>(1);
        // SAFETY: a stretch is read only if it is ready, and after its warp's barrier. A barrier of the block comes before
        // the count of the earlier tiles is read.
        unsafe {
            let ScannedTile { tile, items, is_ready } = self.scan.scan_tile(thread, &mut shared);
            let source = self.steps.after(items);
            prefetch_zipped(tile, &source);
            thread.warp_barrier();
            let marks = if is_ready { thread.guard(|| Self::mark(tile, &source)).unwrap_or(0) } else { 0 };

            let of_warp = thread.warp_reduce(Some(marks.count_ones()), u32::wrapping_add);
            let in_tile = thread.scan_of_warps(scratch, of_warp, u32::wrapping_add);
            if thread.warp() == 0 {
                let total = in_tile.total.unwrap_or(0) as usize;
                self.look_back.publish(thread, Some(total));
                let earlier = self.look_back.resolve(thread, Some(total), usize::wrapping_add).unwrap_or(0);
                if thread.lane() == 0 {
                    earlier_tiles.write(0, earlier);
                    if tile.is_last() {
                        thread.guard(|| self.count.put(0, earlier + total));
                    }
                }
            }
            thread.barrier();

            let start = earlier_tiles.read(0) + in_tile.before.unwrap_or(0) as usize;
            self.put_marked(tile, &source, marks, start);
        }
    }
}
