use crate::collective::BlockScratch;
use crate::loops::{rolled_by, unrolled};
use crate::order::RADIX;
use crate::registers::items_in;
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{Kernel, Shape, Shared, SharedMemory, Thread, WARP, atomic};

/// Puts for each of a few bytes its place in a stable sort, in one launch and with no scratch.
///
/// A thread ranks one byte. Each block counts all of them for itself, so none waits for another.
#[derive(Clone, Copy)]
pub struct RankBytes<S, K, O, H> {
    /// It has more threads than a byte has values.
    pub shape: H,
    /// It gives the same bytes each time, and cannot panic.
    pub source: S,
    /// Not 0, and under 2^31.
    pub len: usize,
    pub ranks: K,
    /// Gets for each number up to 256 how many bytes are less.
    pub offsets: O,
}

impl<S: Source<Item = u8>, K, O, H: Shape> RankBytes<S, K, O, H> {
    const WARPS: usize = H::THREADS / WARP;
    const VECTOR: usize = items_in(16, S::WIDEST);
    /// A row of counts for the bytes before the block's, one for the others, and one for each warp's own.
    const COUNTS: usize = (2 + Self::WARPS) * RADIX;

    /// Adds this thread's share of all bytes to the first two rows.
    #[inline(always)]
    unsafe fn count_all(&self, thread: Thread<'_>, counts: Shared<u32>) {
        // SAFETY: a byte is below the length of a row.
        let count = |index: usize, byte: u8| unsafe {
            let row = usize::from(index >= thread.block() * H::THREADS);
            atomic::fetch_add(counts.at(row * RADIX + usize::from(byte)), 1);
        };
        let in_vectors = self.len / Self::VECTOR * Self::VECTOR;
        // SAFETY: all bytes are in bounds. No vector lies across the start of a block.
        unsafe {
            for start in rolled_by(thread.index() * Self::VECTOR..in_vectors, H::THREADS * Self::VECTOR) {
                let byte = self.source.load(start, Self::VECTOR, Fit::Anywhere);
                unrolled(Self::VECTOR).for_each(|i| count(start, byte(i)));
            }
            let index = in_vectors + thread.index();
            if index < self.len {
                count(index, self.source.get(index));
            }
        }
    }
}

// SAFETY: each byte has one thread, barriers part the uses of the counts, and all threads reach each collective.
unsafe impl<S: Source<Item = u8>, K: Sink<u32>, O: Sink<u32>, H: Shape> Kernel for RankBytes<S, K, O, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<u32>(Self::COUNTS) + BlockScratch::<u32>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let counts = shared.take::<u32>(Self::COUNTS);
        let scratch = BlockScratch::take(thread, &mut shared);
        let of_warp = |warp: usize, value: usize| (2 + warp) * RADIX + value;
        let index = thread.block() * H::THREADS + thread.index();
        // SAFETY: as above. Threads past the end stand in for the last byte, and come after it.
        unsafe {
            let byte = self.source.get(index.min(self.len - 1));
            rolled_by(thread.index()..Self::COUNTS, H::THREADS).for_each(|place| counts.write(place, 0));
            thread.barrier();

            // Count all bytes, and each warp's.
            self.count_all(thread, counts);
            thread.warp_barrier();
            let peers = thread.match_byte(byte, !0);
            let in_warp = (peers & !(!0 << thread.lane())).count_ones();
            if in_warp == 0 {
                counts.write(of_warp(thread.warp(), byte.into()), peers.count_ones());
            }
            thread.barrier();

            // A thread for each value replaces the warps' counts by their first ranks.
            let value = thread.index() % RADIX;
            let earlier = counts.read(value);
            let lesser =
                thread.block_scan(scratch, Some(earlier + counts.read(RADIX + value)), u32::wrapping_add).before;
            if thread.index() < RADIX {
                let mut rank = lesser.unwrap_or(0) + earlier;
                for warp in unrolled(Self::WARPS) {
                    rank += counts.at(of_warp(warp, value)).replace(rank);
                }
            }
            thread.barrier();

            if index <= RADIX {
                // The first block's first warp has no earlier bytes.
                let offset = if index < RADIX { counts.read(of_warp(0, index)) } else { self.len as u32 };
                thread.guard(|| self.offsets.put(index, offset));
            }
            if index < self.len {
                thread.guard(|| self.ranks.put(index, counts.read(of_warp(thread.warp(), byte.into())) + in_warp));
            }
        }
    }
}
