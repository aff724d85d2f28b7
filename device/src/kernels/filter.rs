use crate::collective::tile::{Tile, Tiling};
use crate::collective::{BlockScratch, LookBack, Milestones, Summand, unwrap_count};
use crate::registers::{Registers, items_in};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
use core::mem::MaybeUninit;
use num_traits::WrappingAdd;

/// The items that a lane makes at once if its closures read memory by index.
const LOOKED_UP_AT_ONCE: usize = 8;

/// Packs the items that are `Some`, in order: those marked true into `kept` and, with two `WAYS`, the others into
/// `rest`. With one way all are marked true, and `kept` may write over the source.
///
/// Each warp packs its stretch into shared memory, the kept from the front and the rest from the back, and writes them
/// out once look-back has found their place.
#[derive(Clone, Copy)]
pub struct Filter<S, K, R, C, const WAYS: usize, H> {
    pub shape: H,
    pub source: S,
    /// The rows of `WARP` items before the first that it takes. Counting in rows lets the optimiser see which of a
    /// thread's items share a quotient such as `index / 32`.
    pub skipped_rows: usize,
    /// The items that it takes.
    pub len: usize,
    /// A sample takes one tile in so many. Otherwise it is 1.
    pub tile_step: usize,
    pub kept: K,
    pub rest: R,
    /// Gets the number of items that went each way, at index 0.
    pub counts: C,
    /// Whether a thread takes half the items of `TILING`, which needs `CAN_HALVE`.
    pub halved: bool,
    pub look_back: LookBack<[u32; WAYS]>,
    pub milestones: Milestones<WAYS>,
    /// Tiles to fetch ahead.
    pub ahead: usize,
}

#[inline(always)]
fn add<N: WrappingAdd, const WAYS: usize>(left: [N; WAYS], right: [N; WAYS]) -> [N; WAYS] {
    core::array::from_fn(|way| left[way].wrapping_add(&right[way]))
}

/// The sums of the lanes before this one, and of all.
#[inline(always)]
fn lane_sums<N: Summand + Into<u64>>(thread: Thread<'_>, own: N) -> (u64, u64) {
    let sums = thread.warp_sums(own);
    (sums.before.into(), sums.total.into())
}

impl<T, S, K, R, C, const WAYS: usize, H: Shape> Filter<S, K, R, C, WAYS, H>
where
    T: Item,
    S: Source<Item = Option<(bool, T)>>,
{
    /// Whether an item is worth moving by wider accesses than its own alignment allows.
    const IS_WIDE: bool = size_of::<T>() >= 16;
    /// A tiling that fits every GPU.
    const SMALL: Tiling = Tiling::new::<S, H>(size_of::<T>());
    /// Whether the launch may halve the items, so that the tile can be too large for some GPUs. That takes registers,
    /// which a source with neighbours cannot spare.
    pub const CAN_HALVE: bool = Self::SMALL.can_halve() && !S::HOLDS_NEIGHBOUR;
    pub const TILING: Tiling =
        if Self::CAN_HALVE { Tiling { threads: H::THREADS, ..Self::SMALL } } else { Self::SMALL };

    #[inline(always)]
    fn tiling(&self) -> Tiling {
        Tiling { items: Self::TILING.items >> u32::from(Self::CAN_HALVE & self.halved), ..Self::TILING }
    }

    /// The rows of a batch. Each look-up in flight holds registers, so closures that make them get fewer items at once.
    #[inline(always)]
    fn batch_rows() -> usize {
        let Tiling { vector, rows, .. } = Self::TILING;
        // Each load of a source without vectors counts as a look-up, but such a source needs full batches.
        if const { S::BYTES > 0 } && Cost::of_source::<S>().looks_up() {
            rows.min(LOOKED_UP_AT_ONCE / vector)
        } else {
            rows
        }
    }

    /// Where the item of this `rank` that goes this `way` is among the warp's slots.
    #[inline(always)]
    fn slot(&self, way: usize, rank: u32) -> usize {
        (if way == 0 { rank } else { (self.tiling().stretch() as u32 - 1).wrapping_sub(rank) }) as usize
    }

    /// Adds the batch at `first` to the warp's `slots`, of which `filled` are taken each way.
    #[inline(always)]
    unsafe fn pack_batch(&self, tile: Tile<'_>, first: usize, slots: Shared<T>, filled: &mut [u32; WAYS]) {
        let Tile { thread, tiling: Tiling { vector, rows, .. }, .. } = tile;
        let mut items = Registers::empty();
        // SAFETY: only items that a mask names are read, and the scan gives each a slot of its own.
        unsafe {
            let masks = thread.guard(|| {
                let mut masks = [0u32; WAYS];
                tile.for_batch(&self.source, first, WAYS == 1, |i, item| {
                    let goes = |way: usize| matches!(item, Some((is_kept, _)) if is_kept == (way == 0));
                    masks = core::array::from_fn(|way| masks[way] | u32::from(goes(way)) << i);
                    // Choosing between two wide items would go through their addresses, and so through local memory.
                    if const { !Self::IS_WIDE } {
                        items.set(i, item.map_or(MaybeUninit::uninit(), |(_, item)| MaybeUninit::new(item)));
                    } else if let Some((_, item)) = item {
                        items.set(i, MaybeUninit::new(item));
                    }
                });
                masks
            });
            let masks = masks.unwrap_or([0; WAYS]);
            // A row has at most 128 items, so a byte counts them, and one scan serves all rows.
            let row_count =
                |mask: u32, row: usize| u64::from((mask >> (row * vector) & ((1 << vector) - 1)).count_ones());
            let counts = masks.map(|mask| (0..rows).fold(0, |counts, row| counts | row_count(mask, row) << (8 * row)));
            // Four rows fit in a word, which halves the shuffles.
            let sums = counts.map(|own| if rows <= 4 { lane_sums(thread, own as u32) } else { lane_sums(thread, own) });
            let before = sums.map(|(before, _)| before);
            let total = sums.map(|(_, total)| total);
            for row in 0..rows {
                let of_row = |counts: [u64; WAYS]| counts.map(|counts| u32::from((counts >> (8 * row)) as u8));
                let mut ranks = add(*filled, of_row(before));
                *filled = add(*filled, of_row(total));
                for i in row * vector..(row + 1) * vector {
                    let goes = masks.map(|mask| mask >> i & 1);
                    if goes[0] | goes[WAYS - 1] == 1 {
                        let slot =
                            if goes[0] == 1 { self.slot(0, ranks[0]) } else { self.slot(WAYS - 1, ranks[WAYS - 1]) };
                        if const { Self::IS_WIDE } {
                            items.store_part(i, slots.at(slot).cast(), 1);
                        } else {
                            slots.write(slot, items.get(i).assume_init());
                        }
                    }
                    ranks = add(ranks, goes);
                }
            }
        }
    }

    /// As [`pack_batch`](Self::pack_batch), for the row in which this lane has the item at `place`.
    #[inline(always)]
    unsafe fn pack_row(&self, tile: Tile<'_>, place: usize, slots: Shared<T>, filled: &mut [u32; WAYS]) {
        let thread = tile.thread;
        // SAFETY: only items of the tile are made.
        let make = || if place < tile.len { unsafe { self.source.get(tile.start + place) } } else { None };
        let item = thread.guard(make).flatten();
        for (way, filled) in filled.iter_mut().enumerate() {
            let item = item.filter(|&(is_kept, _)| is_kept == (way == 0));
            let lanes = thread.ballot(item.is_some());
            if let Some((_, item)) = item {
                let rank = *filled + (lanes & !(!0 << thread.lane())).count_ones();
                // SAFETY: the vote gives each item a slot of its own.
                unsafe { slots.write(self.slot(way, rank), item) };
            }
            *filled += lanes.count_ones();
        }
    }

    /// Puts the warp's `len` items of one `way` at the indices from `start` on.
    #[inline(always)]
    unsafe fn drain(
        &self,
        thread: Thread<'_>,
        slots: Shared<T>,
        way: usize,
        len: u32,
        sink: &impl Sink<T>,
        start: usize,
    ) {
        if const { Self::IS_WIDE } && sink.is_aligned(0, 1) {
            // SAFETY: as below; the slots and the sink are aligned.
            let put = |rank: u32| unsafe {
                let item = Registers::load(slots.at(self.slot(way, rank)), 1);
                sink.put_wide(start + rank as usize, 1, |_| item.get(0));
            };
            thread.guard(|| (thread.lane() as u32..len).step_by(WARP).for_each(put));
            return;
        }
        // Starting before the first item makes each store cover whole sectors.
        let mut first = thread.lane() as i32 - (start % WARP) as i32;
        // Reading several slots first hides their latency.
        let at_once = items_in(16, size_of::<T>()).min(4);
        thread.guard(|| {
            while first < len as i32 {
                let rank = |i: usize| Some((first + (i * WARP) as i32) as u32).filter(|&rank| rank < len);
                let mut items = Registers::empty();
                // SAFETY: the warp packed these before a barrier, and the sink has room for all items.
                unsafe {
                    for i in 0..at_once {
                        rank(i).inspect(|&rank| items.set(i, slots.read(self.slot(way, rank))));
                    }
                    for i in 0..at_once {
                        rank(i).inspect(|&rank| sink.put(start + rank as usize, items.get(i)));
                    }
                }
                first += (at_once * WARP) as i32;
            }
        });
    }
}

// SAFETY: each warp keeps to its own slots, and all threads reach every collective but look-back, which is warp 0's.
// A tile writes only where tiles that have published, and so have loaded, read. Fences order the two.
unsafe impl<T, S, K, R, C, const WAYS: usize, H: Shape> Kernel for Filter<S, K, R, C, WAYS, H>
where
    T: Item,
    S: Source<Item = Option<(bool, T)>>,
    K: Sink<T>,
    R: Sink<T>,
    C: Sink<[usize; WAYS]>,
{
    const THREADS: usize = Self::TILING.threads;
    // A tile of one batch is too short to gain from more registers.
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration =
        if Self::TILING.can_halve() { H::RESIDENT_BLOCKS } else { [0; _] };

    fn shared_bytes(&self) -> usize {
        BlockScratch::<[u32; WAYS]>::size(Self::TILING.threads)
            + SharedMemory::size_of::<[usize; WAYS]>(1)
            + SharedMemory::size_of::<T>(self.tiling().tile())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let skipped = self.skipped_rows * WARP;
        // SAFETY: this is the device.
        let last = unsafe { self.source.end(skipped + self.len) }.saturating_sub(skipped + 1) / self.tiling().tile();
        if S::IS_COUNTED && thread.block() > last {
            return;
        }
        let tile = Tile::new(thread, Tiling { rows: Self::batch_rows(), ..self.tiling() }, self.len);
        let stretch = self.tiling().stretch();
        // No filter gets as far as 2^62 items. Told so, the optimiser sees that only a warp's first row can start at 0.
        let start = (skipped + tile.start * self.tile_step) & (usize::MAX >> 2);
        let tile = Tile { start, ..tile };
        let (scratch, earlier_tiles) = (BlockScratch::take(thread, &mut shared), shared.take::<[usize; WAYS]>(1));
        let slots = shared.take(self.tiling().tile()).slice(thread.warp() * stretch, stretch);
        let widen = |counts: Option<[u32; WAYS]>| counts.unwrap_or([0; WAYS]).map(|count| count as usize);
        tile.prefetch(&self.source, skipped + self.len, self.ahead);
        // SAFETY: the barrier comes before the slots and the earlier tiles' counts are read.
        unsafe {
            let mut filled = [0; WAYS];
            match Cost::of_source::<S>().is_heavy::<S>() {
                true => tile.for_rows(|place| self.pack_row(tile, place, slots, &mut filled)),
                false => tile.for_batches(|first| self.pack_batch(tile, first, slots, &mut filled)),
            }
            let in_tile = thread.scan_of_warps(scratch, Some(filled), add);
            if thread.warp() == 0 {
                let total = Some(in_tile.total.unwrap_or([0; WAYS]));
                let order = || {
                    if K::OVERWRITES_SOURCE {
                        thread.fence();
                        thread.warp_barrier();
                        thread.fence();
                    }
                };
                order();
                self.look_back.publish(thread, total);
                let wrapped = self.look_back.resolve_in_order(thread, total, add, order).unwrap_or([0; WAYS]);
                if thread.lane() == 0 {
                    let since = |last: [usize; WAYS]| core::array::from_fn(|way| unwrap_count(last[way], wrapped[way]));
                    let earlier = self.milestones.restore(tile, since);
                    earlier_tiles.write(0, earlier);
                    if if S::IS_COUNTED { tile.number == last } else { tile.is_last() } {
                        thread.guard(|| self.counts.put(0, add(earlier, widen(total))));
                    }
                }
            }
            thread.barrier();

            let starts = add(earlier_tiles.read(0), widen(in_tile.before));
            self.drain(thread, slots, 0, filled[0], &self.kept, starts[0]);
            if WAYS == 2 {
                self.drain(thread, slots, 1, filled[WAYS - 1], &self.rest, starts[WAYS - 1]);
            }
        }
    }
}
