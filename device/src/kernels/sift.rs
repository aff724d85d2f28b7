//! A filter in two launches, for predicates that read memory by index. Those need many resident threads and a large
//! cache, and `Filter` gives up both for its tiles.

use crate::collective::Batch;
use crate::loops::{rolled, rolled_by};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, DevicePtr, Kernel, Shape, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;

/// The items that a warp marks.
pub const MARKED_STRETCH: usize = ROWS * WARP;
/// The items that a warp picks from.
pub const PICKED_STRETCH: usize = WARP * WARP;
const ROWS: usize = 8;

/// Sets a bit for each of `len` items, at least one, that is true. Warps past them clear their bits.
#[derive(Clone, Copy)]
pub struct MarkKept<S, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// `MARKED_STRETCH` bits for each warp.
    pub words: DevicePtr<u32>,
    /// How many of those are set.
    pub counts: DevicePtr<u32>,
}

impl<S: Source<Item = bool>, H: Shape> MarkKept<S, H> {
    /// A bit for this lane's item in each row of the stretch at `start`. The whole warp calls it.
    #[inline(always)]
    unsafe fn marks(&self, thread: Thread<'_>, start: usize) -> u32 {
        let at_once = if (S::BYTES <= 64) & Cost::of_source::<S>().can_unroll(4) { 4 } else { 1 };
        let real = self.len.saturating_sub(start).min(MARKED_STRETCH) as u32;
        let start = start.min(self.len - 1);
        let lane = thread.lane();
        let mut marks = 0;
        for turn in rolled(ROWS / at_once) {
            let first_row = turn * at_once;
            let place = |row: usize| ((first_row + row) * WARP + lane) as u32;
            let index = |row: usize| start + place(row).min(real.saturating_sub(1)) as usize;
            // SAFETY: past the end, the last item is loaded and not made.
            let loaded = unsafe { Batch::<4>::of_items(at_once).load(&self.source, index) };
            // This keeps the compiler from moving each load down to its use, after the look-ups before it.
            thread.warp_barrier();
            let mark_all = || {
                let mut marks = 0;
                loaded.for_each_row(at_once, |row, item| marks |= u32::from(place(row) < real && item(0)) << row);
                marks
            };
            marks |= thread.guard(mark_all).unwrap_or(0) << first_row;
        }
        marks
    }
}

// SAFETY: each warp writes its own words and count, and no collective is behind a branch.
unsafe impl<S: Source<Item = bool>, H: Shape> Kernel for MarkKept<S, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let warp = thread.block() * thread.warps() + thread.warp();
        // SAFETY: as above.
        unsafe {
            let marks = self.marks(thread, warp * MARKED_STRETCH);
            // Lane `r` keeps the word of row `r`.
            let mut own = 0;
            let mut count = 0;
            for row in 0..ROWS {
                let word = thread.ballot(marks >> row & 1 == 1);
                own = select(thread.lane() == row, word, own);
                count += word.count_ones();
            }
            if thread.lane() < ROWS {
                self.words.write(warp * ROWS + thread.lane(), own);
            }
            if thread.lane() == 0 {
                self.counts.write(warp, count);
            }
        }
    }
}

/// Makes the items whose bits are set, and packs them in order.
#[derive(Clone, Copy)]
pub struct PickKept<S, K, H> {
    pub shape: H,
    pub source: S,
    pub sink: K,
    /// `PICKED_STRETCH` bits for each warp.
    pub words: DevicePtr<u32>,
    /// For each warp, how many bits are set up to its last.
    pub ends: DevicePtr<usize>,
}

// SAFETY: each warp keeps to its own list, and the collectives come before any branch but the loop that fills it.
unsafe impl<S: Source, K: Sink<S::Item>, H: Shape> Kernel for PickKept<S, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<u16>(H::THREADS * WARP)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let list = shared.take::<u16>(H::THREADS * WARP).slice(thread.warp() * PICKED_STRETCH, PICKED_STRETCH);
        let warp = thread.block() * thread.warps() + thread.warp();
        // SAFETY: the scan gives each bit a place of its own in the list, which is read after the barrier.
        unsafe {
            let mut word = self.words.read(warp * WARP + thread.lane());
            let end = self.ends.read(warp);

            // Each lane lists the places of its set bits.
            let ranks = thread.warp_scan(Some(word.count_ones()), u32::wrapping_add);
            let count = ranks.total.unwrap_or(0) as usize;
            let mut rank = ranks.before.unwrap_or(0);
            while word != 0 {
                list.write(rank as usize, thread.lane() as u16 * WARP as u16 + word.trailing_zeros() as u16);
                word &= word - 1;
                rank += 1;
            }
            thread.warp_barrier();

            // Neighbouring lanes put neighbouring items of the list.
            thread.guard(|| {
                for rank in rolled_by(thread.lane()..count, WARP) {
                    let item = self.source.get(warp * PICKED_STRETCH + usize::from(list.read(rank)));
                    match const { matches!(size_of::<S::Item>(), 8..=64) } && self.sink.is_aligned(0, 1) {
                        true => self.sink.put_wide(end - count + rank, 1, |_| item),
                        false => self.sink.put(end - count + rank, item),
                    }
                }
            });
        }
    }
}
