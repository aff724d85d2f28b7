use crate::collective::tile::{Tile, Tiling};
use crate::collective::{Batch, BlockScratch, LookBack, Milestones, Staged, join, unwrap_count};
use crate::loops::{rolled, unrolled};
use crate::registers::{Registers, items_in, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, GENERATIONS, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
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

impl<T: Item, S: Source, Q, F, K, C, H: Shape> ReduceRuns<T, S, Q, F, K, C, H> {
    /// Each thread's carry takes shared memory too, which leaves room for fewer threads if items are wide.
    pub const TILING: Tiling = {
        let mut tiling = Tiling::new::<S, H>(size_of::<T>());
        while tiling.threads > WARP && Self::shared_bytes_of(tiling) > GENERATIONS[0].shared_bytes {
            tiling.threads -= WARP;
        }
        tiling
    };

    const fn shared_bytes_of(tiling: Tiling) -> usize {
        BlockScratch::<Carry<u16, T>>::size(tiling.threads)
            + SharedMemory::size_of::<usize>(1)
            + SharedMemory::size_of::<Option<Carry<u16, T>>>(tiling.threads)
            + Staged::<T>::size(tiling)
    }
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

/// `marks` with only its lowest `count` set bits, of which it has more.
#[inline(always)]
fn lowest_bits(marks: u64, count: u32) -> u64 {
    let mut width = 0;
    for step in [32, 16, 8, 4, 2, 1] {
        width += if (marks << (64 - width - step)).count_ones() <= count { step } else { 0 };
    }
    marks & ((1 << width) - 1)
}

/// What the threads before each have left open, within a tile.
type Carries<T> = Shared<Option<Carry<u16, T>>>;

/// The run that is open before a place of a tile.
#[derive(Clone, Copy)]
struct OpenRun {
    /// The runs of the tile that end before it.
    rank: u32,
    start: u32,
    /// Whether the place ends it.
    ends: bool,
}

impl<T, S: Source, Q: Source, F, K, C, H: Shape> ReduceRuns<T, S, Q, F, K, C, H>
where
    T: Item,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Q::Item, usize, T)>,
{
    /// Keys that a lane has in flight where runs are short.
    const KEYS_AT_ONCE: usize = smaller(smaller(items_in(32, Q::BYTES), 8), Self::TILING.items);

    /// Puts all but the first of the runs that end in this warp's stretch. A lane takes every 32nd place, which beats
    /// a search for each run where most places end one.
    #[inline(always)]
    unsafe fn close_by_place(&self, tile: Tile<'_>, staged: Staged<'_, T>, carries: Carries<T>, first_index: usize) {
        let lane = tile.thread.lane() as u32;
        let items = Self::TILING.items as u32;
        let stretch = (tile.thread.warp() * Self::TILING.stretch()) as u32;
        // SAFETY: the caller has passed a barrier since the scan. A run starts at a mark, or at the tile's first item.
        unsafe {
            let before = carries.read(tile.thread.warp() * WARP).filter(|carry| carry.ended > 0);
            let mut ended = before.map_or(0, |carry| u32::from(carry.ended));
            let mut open_start = before.map_or(0, |carry| u32::from(carry.open_start));
            for turn in rolled((Self::TILING.items / Self::KEYS_AT_ONCE) as u32) {
                let first = stretch + turn * (Self::KEYS_AT_ONCE * WARP) as u32;
                let start_of = |row: usize| first.wrapping_add((row * WARP) as u32);
                // The marks of each row of 32 places tell which run is open at this lane's.
                let mut runs = Registers::empty();
                for row in unrolled(Self::KEYS_AT_ONCE) {
                    let marks = staged.marks_at(start_of(row) as usize);
                    let start_by = |marks: u32| marks.checked_ilog2().map_or(open_start, |bit| start_of(row) + bit);
                    let lower = marks & !(u32::MAX << lane);
                    let ends = marks >> lane & 1 == 1;
                    runs.set(row, OpenRun { rank: ended + lower.count_ones(), start: start_by(lower), ends });
                    open_start = start_by(marks);
                    ended += marks.count_ones();
                }

                let batch = Batch::<8>::of_items(Self::KEYS_AT_ONCE);
                let keys = batch.load(&self.keys, |row| tile.start + runs.get(row).start as usize);
                keys.for_each_row(Self::KEYS_AT_ONCE, |row, key| {
                    let OpenRun { rank, start, ends } = runs.get(row);
                    if ends & (rank > 0) {
                        let last = start_of(row) + lane - 1;
                        let owner = last / items;
                        let in_strip = staged.items.at(last as usize).read();
                        let carry = if start < owner * items { carries.read(owner as usize) } else { None };
                        let fold = carry.map_or(in_strip, |carry| (self.op)(carry.open, in_strip));
                        self.sink.put(first_index + rank as usize, (key(0), tile.start + start as usize, fold));
                    }
                });
            }
        }
    }

    /// The key, first index and fold of the run of this `rank` among those that end in the tile. Only the first needs
    /// what `earlier` tiles left open.
    #[inline(always)]
    unsafe fn close_by_rank(
        &self,
        tile: Tile<'_>,
        staged: Staged<'_, T>,
        carries: Carries<T>,
        rank: usize,
        earlier: Option<Carry<usize, T>>,
    ) -> Option<(Q::Item, usize, T)> {
        let Tiling { threads, items, .. } = Self::TILING;
        // SAFETY: the caller has passed a barrier since the scan, and the tile has that run.
        unsafe {
            // A binary search finds the thread in whose strip the run ends.
            let ended_before = |owner: usize| carries.read(owner).map_or(0, |carry| u32::from(carry.ended));
            let mut owner = 0;
            for bit in (0..threads.next_power_of_two().ilog2()).rev() {
                let later = owner | 1 << bit;
                owner = if later < threads && ended_before(later) <= rank as u32 { later } else { owner };
            }

            let marks = staged.marks_of(owner);
            let first = tile.start + owner * items;
            let earlier_marks = lowest_bits(marks, rank as u32 - ended_before(owner));
            let end = first + (marks ^ earlier_marks).trailing_zeros() as usize;
            let start = match (earlier_marks.checked_ilog2(), carries.read(owner)) {
                (Some(place), _) => first + place as usize,
                (None, Some(carry)) if rank > 0 => tile.start + usize::from(carry.open_start),
                _ => earlier.map_or(0, |earlier| earlier.open_start),
            };
            let carry = |owner| carries.read(owner).map(|carry| carry.open);
            let fold = staged.fold_group((start, end), carry, earlier.map(|earlier| earlier.open), &self.op)?;
            Some((self.keys.get(start), start, fold))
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
        Self::shared_bytes_of(Self::TILING)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let Tiling { threads, items, .. } = Self::TILING;
        let tile = Tile::new(thread, Self::TILING, self.len);
        let scratch = BlockScratch::take(thread, &mut shared);
        let ended_earlier = shared.take::<usize>(1);
        let carries: Carries<T> = shared.take(threads);
        let staged = Staged::take(tile, &mut shared);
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
            carries.write(thread.index(), in_tile.before);
            let ended_here =
                if thread.barrier_after_guard(own.is_none()) { 0 } else { total.map_or(0, |total| total.ended) };

            // Runs go to threads by rank, so that their stores are adjacent. Where they are crowded, they go by place.
            let close = |rank, earlier| self.close_by_rank(tile, staged, carries, rank, earlier);
            let is_cheap = Cost::of_source::<S>().can_unroll(16) & Cost::of_sink::<_, K>().can_unroll(16);
            let is_crowded = is_cheap & (ended_here > Self::TILING.tile() / 16);
            if is_crowded {
                self.keys.spans(tile.start, tile.len, &mut |address, bytes| tile.prefetch_bytes(address, bytes));
            }

            // Only the first run needs the earlier tiles' values. While warp 0 looks back, the others each get a run ready.
            let mut rank = if is_crowded { ended_here } else { (thread.index() + threads - WARP) % threads + 1 };
            let close_own = |rank| thread.guard(|| if rank < ended_here { close(rank, None) } else { None }).flatten();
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
                thread.guard(|| self.close_by_place(tile, staged, carries, first_index));
            }
            while rank < ended_here {
                thread.guard(|| ready.inspect(|&run| self.sink.put(first_index + rank, run)));
                rank += threads;
                ready = close_own(rank);
            }

            // The first thread stores the first run, and the last of the input.
            if thread.index() == 0 {
                thread.guard(|| {
                    (ended_here > 0)
                        .then(|| close(0, earlier))
                        .flatten()
                        .inspect(|&run| self.sink.put(first_index, run));
                    if let (true, Some(all)) = (tile.is_last(), join(earlier, total, across_runs(op))) {
                        self.sink.put(all.ended, (self.keys.get(all.open_start), all.open_start, all.open));
                        self.count.put(0, all.ended + 1);
                    }
                });
            }
        }
    }
}
