use crate::collective::tile::{Tile, Tiling};
use crate::collective::{Batch, BlockScratch, LookBack, Milestones, Staged, join, unwrap_count};
use crate::loops::rolled;
use crate::registers::{Registers, items_in, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;
use num_traits::{PrimInt, WrappingAdd};

/// Puts the key, first index and fold of each run of `len` items, which is not 0. An item marked true ends the run
/// before it, so the first is not marked.
#[derive(Clone, Copy)]
pub struct ReduceRuns<T, S, Q, F, K, C, H> {
    pub shape: H,
    pub source: S,
    /// Read at the start of each run, which is cheaper than carrying the key along.
    pub keys: Q,
    pub len: usize,
    pub op: F,
    pub sink: K,
    /// Gets the number of runs, at index 0.
    pub count: C,
    pub look_back: LookBack<Carry<u32, T>>,
    /// Of `ended` and `open_start`.
    pub milestones: Milestones<2>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

/// What adjacent items pass on to those after them.
#[derive(Clone, Copy)]
pub struct Carry<N, T> {
    /// The runs that end among them.
    ended: N,
    /// Where the last of those ends, or 0.
    open_start: N,
    /// The fold of the items from there on.
    open: T,
}

impl<T> Carry<usize, T> {
    #[inline(always)]
    fn wrapped(self) -> Carry<u32, T> {
        Carry { ended: self.ended as u32, open_start: self.open_start as u32, open: self.open }
    }
}

impl<T: Copy> Carry<u32, T> {
    /// The counts in full, for all items before `end`, given those of a milestone.
    #[inline(always)]
    fn counts(self, end: usize, [ended, open_start]: [usize; 2]) -> [usize; 2] {
        let open_len = (end as u32).wrapping_sub(self.open_start) as usize;
        [unwrap_count(ended, self.ended), if self.ended == ended as u32 { open_start } else { end - open_len }]
    }
}

#[inline(always)]
fn across_runs<N: PrimInt + WrappingAdd, T>(
    op: impl Fn(T, T) -> T + Copy,
) -> impl Fn(Carry<N, T>, Carry<N, T>) -> Carry<N, T> + Copy {
    move |left, right| match right.ended.is_zero() {
        true => Carry { open: op(left.open, right.open), ..left },
        false => Carry { ended: left.ended.wrapping_add(&right.ended), ..right },
    }
}

/// The run that is open before a place of a tile.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct OpenRun {
    /// The runs of the tile that end before it.
    rank: u16,
    /// Its first place, or 0 if it comes from an earlier tile.
    start: u16,
}

/// A scanned tile, with the run that is open before each row of 32 places.
#[derive(Clone, Copy)]
struct Runs<'a, T> {
    tile: Tile<'a>,
    staged: Staged<'a, T>,
    rows: Shared<OpenRun>,
}

impl<T: Item> Runs<'_, T> {
    /// Notes the open run of each row that starts in this thread's strip, which has these `marks`.
    #[inline(always)]
    unsafe fn index_strip(self, marks: u64, before: Option<Carry<u16, T>>) {
        let items = self.tile.tiling.items;
        let first = self.tile.thread.index() * items;
        let open = before.map_or(OpenRun { rank: 0, start: 0 }, |c| OpenRun { rank: c.ended, start: c.open_start });
        // SAFETY: each row starts in one strip, and a strip has at most two.
        unsafe {
            if first.is_multiple_of(WARP) {
                self.rows.write(first / WARP, open);
            }
            if items > WARP {
                self.rows.write(first / WARP + 1, open.after(marks as u32, first as u32));
            }
        }
    }

    /// Joins what earlier strips have left `open` to the first run of this thread's strip, which has these `marks`.
    /// The last item of each run then holds the fold of all its items in the tile.
    #[inline(always)]
    unsafe fn carry_into_strip(self, marks: u64, open: T, op: impl Fn(T, T) -> T) {
        let items = self.tile.tiling.items;
        let len = items.min(marks.trailing_zeros() as usize);
        let end = self.tile.thread.index() * items + len;
        if (len > 0) & (end <= self.tile.len) {
            // SAFETY: the item is in the thread's own strip, which it has scanned.
            unsafe { self.staged.items.at(end - 1).write(op(open, self.fold_before(end as u32))) };
        }
    }

    /// The run that is open before `place`, and whether it ends there.
    #[inline(always)]
    unsafe fn open_at(self, place: u32) -> (OpenRun, bool) {
        let bit = place % WARP as u32;
        // SAFETY: the caller has passed a barrier since the strips were indexed.
        let (marks, open) = unsafe { (self.staged.marks_at(place as usize), self.rows.read(place as usize / WARP)) };
        (open.after(marks & !(u32::MAX << bit), place - bit), marks & 1 << bit != 0)
    }

    /// The place at which the run of this `rank` ends. One binary search finds its row, and another its mark.
    #[inline(always)]
    unsafe fn end_of(self, rank: u32) -> u32 {
        let rows = self.tile.tiling.tile() / WARP;
        // SAFETY: as for `open_at`, and the tile has that run.
        unsafe {
            let mut row = 0;
            for bit in (0..rows.next_power_of_two().ilog2()).rev() {
                let later = row | 1 << bit;
                row = if later < rows && u32::from(self.rows.read(later).rank) <= rank { later } else { row };
            }
            let marks = self.staged.marks_at(row * WARP);
            let skipped = rank - u32::from(self.rows.read(row).rank);
            let mut place = 0;
            for step in [16, 8, 4, 2, 1] {
                place += if (marks << (32 - place - step)).count_ones() <= skipped { step } else { 0 };
            }
            (row * WARP) as u32 + place
        }
    }

    /// The fold of the tile's items of the run that ends at `end`, which is not 0.
    #[inline(always)]
    unsafe fn fold_before(self, end: u32) -> T {
        // SAFETY: the caller's item is made.
        unsafe { self.staged.items.at(end as usize - 1).read() }
    }
}

impl OpenRun {
    /// The run that is open after the `marks` of the row at `first`, if this one is open before them.
    #[inline(always)]
    fn after(self, marks: u32, first: u32) -> Self {
        let last_mark = (first + 31).wrapping_sub(marks.leading_zeros());
        Self { rank: self.rank + marks.count_ones() as u16, start: select(marks == 0, self.start, last_mark as u16) }
    }
}

impl<T: Item, S: Source, Q: Source, F, K: Sink<(Q::Item, usize, T)>, C, H: Shape> ReduceRuns<T, S, Q, F, K, C, H> {
    pub const TILING: Tiling = Tiling::new::<S, H>(size_of::<T>());
    /// Keys that a lane has in flight where runs are short.
    const KEYS_AT_ONCE: usize = smaller(smaller(items_in(32, Q::BYTES), 8), Self::TILING.items);

    /// Puts all but the first of the runs that end in this warp's stretch. A lane takes every 32nd place, which beats
    /// a search for each run where most places end one.
    #[inline(always)]
    unsafe fn close_by_place(&self, runs: Runs<'_, T>, first_index: usize) {
        let Tile { thread, start: tile_start, .. } = runs.tile;
        let first_row = (thread.warp() * Self::TILING.items) as u32;
        for turn in rolled((Self::TILING.items / Self::KEYS_AT_ONCE) as u32) {
            let first = (first_row + turn * Self::KEYS_AT_ONCE as u32) * WARP as u32 + thread.lane() as u32;
            let place = |row: usize| first + (row * WARP) as u32;
            // SAFETY: the caller has passed a barrier since the scan. A run starts at a mark, or at the tile's first item.
            unsafe {
                let open = Registers::from_fn(Self::KEYS_AT_ONCE, |row| runs.open_at(place(row)));
                let start = |row: usize| tile_start + usize::from(open.get(row).0.start);
                let keys = Batch::<8>::of_items(Self::KEYS_AT_ONCE).load(&self.keys, start);
                keys.for_each_row(Self::KEYS_AT_ONCE, |row, key| {
                    let (OpenRun { rank, .. }, ends) = open.get(row);
                    if ends & (rank > 0) {
                        let fold = runs.fold_before(place(row));
                        self.sink.put(first_index + usize::from(rank), (key(0), start(row), fold));
                    }
                });
            }
        }
    }

    /// The key, first index and fold of the run of this `rank` among those that end in the tile. It is not the first.
    #[inline(always)]
    unsafe fn close_by_rank(&self, runs: Runs<'_, T>, rank: usize) -> (Q::Item, usize, T) {
        // SAFETY: the caller has passed a barrier since the scan, and the tile has that run.
        unsafe {
            let end = runs.end_of(rank as u32);
            let start = runs.tile.start + usize::from(runs.open_at(end).0.start);
            (self.keys.get(start), start, runs.fold_before(end))
        }
    }
}

// SAFETY: each run that ends has a rank of its own, and all threads reach every collective but look-back, which is
// warp 0's.
unsafe impl<T, S, Q, F, K, C, H: Shape> Kernel for ReduceRuns<T, S, Q, F, K, C, H>
where
    T: Item,
    S: Source<Item = (bool, T)>,
    F: Fn(T, T) -> T + Item,
    Q: Source,
    K: Sink<(Q::Item, usize, T)>,
    C: Sink<usize>,
{
    const THREADS: usize = Self::TILING.threads;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<Carry<u16, T>>::size(Self::TILING.threads)
            + SharedMemory::size_of::<usize>(1)
            + SharedMemory::size_of::<OpenRun>(Self::TILING.tile() / WARP)
            + Staged::<T>::size(Self::TILING)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let Tiling { threads, items, .. } = Self::TILING;
        let tile = Tile::new(thread, Self::TILING, self.len);
        let scratch = BlockScratch::take(thread, &mut shared);
        let ended_earlier = shared.take::<usize>(1);
        let rows = shared.take(Self::TILING.tile() / WARP);
        let staged = Staged::take(tile, &mut shared);
        let runs = Runs { tile, staged, rows };
        let op = &self.op;
        let guarded = thread.guarded(op);
        tile.prefetch(&self.source, self.len, self.ahead);
        // SAFETY: the scan is read only after the barrier, and only if every thread made its part.
        unsafe {
            let strip = staged.load(&self.source, || ());
            let own = staged.fold_strip::<true>(strip, op);

            // The block scans what the strips pass on, and publishes the total.
            let ended = strip.marks.count_ones() as u16;
            let open_start = thread.index() * items + (strip.marks | 1).ilog2() as usize;
            let own_stretch = own.flatten().map(|open| Carry { ended, open_start: open_start as u16, open });
            let in_tile = thread.block_scan(scratch, own_stretch, across_runs(guarded));
            let total = in_tile.total.map(|Carry { ended, open_start, open }| Carry {
                ended: ended.into(),
                open_start: tile.start + usize::from(open_start),
                open,
            });
            self.look_back.publish(thread, total.map(Carry::wrapped));
            runs.index_strip(strip.marks, in_tile.before);
            let carry_in = |before: Carry<u16, T>| runs.carry_into_strip(strip.marks, before.open, op);
            let has_failed = own.and_then(|_| thread.guard(|| in_tile.before.map(carry_in))).is_none();
            let ended_here =
                if thread.barrier_after_guard(has_failed) { 0 } else { total.map_or(0, |total| total.ended) };

            // Runs go to threads by rank, so that their stores are adjacent. Where they are crowded, they go by place.
            let is_cheap = Cost::of_source::<S>().can_unroll(16) & Cost::of_sink::<_, K>().can_unroll(16);
            let is_crowded = is_cheap & (ended_here > Self::TILING.tile() / 16);

            // Only the first run needs the earlier tiles' values. While warp 0 looks back, the others each get a run ready.
            let mut rank = if is_crowded { ended_here } else { (thread.index() + threads - WARP) % threads + 1 };
            let close_own =
                |rank| thread.guard(|| (rank < ended_here).then(|| self.close_by_rank(runs, rank))).flatten();
            let mut earlier = None;
            if thread.warp() == 0 {
                let wrapped = self.look_back.resolve(thread, total.map(Carry::wrapped), across_runs(guarded));
                if thread.lane() == 0 {
                    let since = |last| wrapped.map_or(last, |wrapped| wrapped.counts(tile.start, last));
                    let [ended, open_start] = self.milestones.restore(tile, since);
                    earlier = wrapped.map(|Carry { open, .. }| Carry { ended, open_start, open });
                    ended_earlier.write(0, ended);
                }
            }
            let mut ready = close_own(rank);
            thread.barrier();

            // All runs but the first are stored.
            let first_index = ended_earlier.read(0);
            if is_crowded {
                thread.guard(|| self.close_by_place(runs, first_index));
            }
            while rank < ended_here {
                thread.guard(|| ready.inspect(|&run| self.sink.put(first_index + rank, run)));
                rank += threads;
                ready = close_own(rank);
            }

            // The first thread stores the first run, and the last of the input.
            if thread.index() == 0 {
                thread.guard(|| {
                    if ended_here > 0 {
                        let end = runs.end_of(0);
                        let start = earlier.map_or(0, |earlier| earlier.open_start);
                        let in_tile = (end > 0).then(|| runs.fold_before(end));
                        let fold = join(earlier.map(|earlier| earlier.open), in_tile, op);
                        fold.inspect(|&fold| self.sink.put(first_index, (self.keys.get(start), start, fold)));
                    }
                    if let (true, Some(all)) = (tile.is_last(), join(earlier, total, across_runs(op))) {
                        self.sink.put(all.ended, (self.keys.get(all.open_start), all.open_start, all.open));
                        self.count.put(0, all.ended + 1);
                    }
                });
            }
        }
    }
}
