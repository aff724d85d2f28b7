use super::Ordered;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{Cost, Kernel, Shape, SharedMemory, Thread, WARP};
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
        let (mut keys, can_unroll) = (Registers::empty(), Cost::of_source::<S>().can_unroll(2 * Self::HELD));
        // SAFETY: only items in bounds are loaded, and only the lane's own are made.
        unsafe {
            if can_unroll & (self.len - start >= Self::HELD) {
                let loaded =
                    [0, 1, 2, 3].map(|row| self.source.load(start + row * Self::VECTOR, Self::VECTOR, Fit::Anywhere));
                for i in 0..Self::HELD {
                    let is_own = (hidden(i) as u32) < count;
                    keys.set(i, if is_own { loaded[hidden(i / Self::VECTOR)](i % Self::VECTOR) } else { W::zero() });
                }
                return keys;
            }
            for i in 0..if can_unroll { Self::HELD } else { opaque(Self::HELD) } {
                keys.set(i, if (i as u32) < count { self.source.get(start + i) } else { W::zero() });
            }
        }
        keys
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
        let (chunk, lanes) = ((thread.block() * H::THREADS + thread.index()) >> self.team_bits, 1 << self.team_bits);
        let (first, member) = (chunk * self.size as usize, thread.lane() & (lanes - 1));
        let [start, end] = [member * Self::HELD, self.size as usize].map(|place| self.len.min(first + place));
        let (count, team) =
            (end.saturating_sub(start).min(Self::HELD) as u32, u32::MAX >> (WARP - lanes) << (thread.lane() - member));
        // SAFETY: as above. Keys are read only if no lane has failed.
        unsafe {
            let keys = thread.guard(|| self.load(start, count));
            if thread.has_warp_failed(keys.is_none()) {
                return;
            }
            // The key that the lane is at, the items that it has not given yet, and those of them that have that key.
            let (keys, mut key, mut left, mut ties) = (keys.unwrap_unchecked(), W::zero(), (1u32 << count) - 1, 0u32);
            for rank in 0..opaque(self.k as usize) {
                // Wrapping puts the keys below this one above all others.
                let next = (0..Self::HELD).fold(W::zero(), |most, i| most.max(keys.get(i).wrapping_sub(&key)));
                key = select(ties == 0, next.wrapping_add(&key), key);
                ties = (0..Self::HELD).fold(0, |ties, i| ties | u32::from(keys.get(i) == key) << i) & left;
                let mut best = select(ties == 0, W::zero(), key);
                for bit in 0..opaque(self.team_bits as usize) {
                    best = best.max(thread.shuffle_xor(best, 1 << bit));
                }
                let offering = thread.ballot((ties != 0) & (key == best)) & team;
                let giver = select(offering == 0, team, offering).trailing_zeros() as usize;
                let given = hidden(select(giver == thread.lane(), ties & ties.wrapping_neg(), 0) as usize) as u32;
                if (giver == thread.lane()) & (first < self.len) {
                    let index = (given != 0).then_some(start + given.trailing_zeros() as usize);
                    thread.guard(|| self.sink.put(chunk, (rank, index)));
                }
                (left, ties) = (left & !given, ties & !given);
            }
        }
    }
}
