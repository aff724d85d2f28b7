use super::top_segments::{Ordered, next_below};
use crate::collective::{Batch, Team};
use crate::loops::{rolled, unrolled};
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{Cost, Kernel, Shape, SharedMemory, Thread};
use core::hint::select_unpredictable as select;

const VECTORS: usize = 4;

/// As [`TopSegments`](super::TopSegments), for chunks that a team of lanes can hold.
///
/// Each lane has adjacent items. For each rank every lane offers its best, and the first with the greatest moves on.
#[derive(Clone, Copy)]
pub struct TopShortChunks<S, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// Of a chunk: from 1 to `HELD` for each lane of a team.
    pub size: u32,
    /// A team has two to this power lanes, up to a warp.
    pub team_bits: u32,
    pub k: u32,
    pub sink: K,
}

impl<W: Ordered, S: Source<Item = W>, K, H: Shape> TopShortChunks<S, K, H> {
    const VECTOR: usize = smaller(items_in(H::BYTES / VECTORS, larger(size_of::<W>(), S::BYTES)), 4);
    pub const HELD: usize = VECTORS * Self::VECTOR;

    /// The `count` items at `start`, and then zeros.
    #[inline(always)]
    unsafe fn load(&self, start: usize, count: u32) -> Registers<W> {
        let can_unroll = Cost::of_source::<S>().can_unroll(2 * Self::HELD);
        let mut keys = Registers::empty();
        // SAFETY: only items in bounds are loaded, and only the lane's own are made.
        unsafe {
            if can_unroll & (self.len - start >= Self::HELD) {
                let batch = Batch::<VECTORS> { rows: VECTORS, vector: Self::VECTOR, fit: Fit::Anywhere };
                let loaded = batch.load(&self.source, |row| start + row * Self::VECTOR);
                loaded.for_each_row(VECTORS, |row, item| {
                    for i in unrolled(Self::VECTOR) {
                        let number = row * Self::VECTOR + i;
                        keys.set(number, if (number as u32) < count { item(i) } else { W::zero() });
                    }
                });
                return keys;
            }
            for i in if can_unroll { 0..Self::HELD } else { rolled(Self::HELD) } {
                keys.set(i, if (i as u32) < count { self.source.get(start + i) } else { W::zero() });
            }
        }
        keys
    }

    /// The team's first lane that offers the greatest `key`, or its leader if none has an offer. The whole warp calls it.
    #[inline(always)]
    fn best_lane(team: Team<'_>, key: W, has_offer: bool) -> usize {
        let mut best = select(has_offer, key, W::zero());
        for bit in rolled(team.bits) {
            best = best.max(team.thread.shuffle_xor(best, 1 << bit));
        }
        let offering = team.thread.ballot(has_offer & (key == best)) & team.mask();
        select(offering == 0, team.mask(), offering).trailing_zeros() as usize
    }
}

// SAFETY: chunks are in bounds, and all lanes of a warp take every step that has a collective.
unsafe impl<W: Ordered, S: Source<Item = W>, K: Sink<(usize, Option<usize>)>, H: Shape> Kernel
    for TopShortChunks<S, K, H>
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: crate::ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let team = Team::new(thread, self.team_bits);
        let chunk = team.number();
        let first = chunk * self.size as usize;
        let start = self.len.min(first + team.member as usize * Self::HELD);
        let end = self.len.min(first + self.size as usize);
        let count = end.saturating_sub(start).min(Self::HELD) as u32;
        // SAFETY: as above. Keys are read only if no lane has failed.
        unsafe {
            let keys = thread.guard(|| self.load(start, count));
            if thread.has_warp_failed(keys.is_none()) {
                return;
            }
            let keys = keys.unwrap_unchecked();
            // The key that the lane offers.
            let mut key = W::zero();
            // A bit for each item that the lane has not given yet, and for each of those that has that key.
            let mut left = (1u32 << count) - 1;
            let mut ties = 0u32;
            for rank in rolled(self.k as usize) {
                key = select(ties == 0, next_below(&keys, Self::HELD, key), key);
                ties = (0..Self::HELD).fold(0, |ties, i| ties | u32::from(keys.get(i) == key) << i) & left;
                let giver = Self::best_lane(team, key, ties != 0);
                let given = select(giver == thread.lane(), ties & ties.wrapping_neg(), 0);
                if (giver == thread.lane()) & (first < self.len) {
                    let index = (given != 0).then_some(start + given.trailing_zeros() as usize);
                    thread.guard(|| self.sink.put(chunk, (rank, index)));
                }
                left &= !given;
                ties &= !given;
            }
        }
    }
}
