use crate::collective::{Batch, BlockScratch};
use crate::loops::{rolled_by, unrolled};
use crate::order::RADIX;
use crate::sink::Sink;
use crate::source::Source;
use crate::{Kernel, Shape, Shared, SharedMemory, Thread, WARP, atomic};

/// The bytes that a thread loads at once.
const BATCH: usize = 8;

/// Puts for each of a few bytes its place in a stable sort, in one launch and with no scratch.
///
/// A thread ranks one byte. Each block counts all of them for itself, so none waits for another.
#[derive(Clone, Copy)]
pub struct RankBytes<S, K, H> {
    /// It has a thread for each value of a byte, or more.
    pub shape: H,
    /// It gives the same bytes each time, and cannot panic.
    pub source: S,
    /// Not 0, and under 2^31.
    pub len: usize,
    pub sink: K,
}

impl<S: Source<Item = u8>, K, H: Shape> RankBytes<S, K, H> {
    const WARPS: usize = H::THREADS / WARP;
    /// A row of counts for the bytes before the block's, one for the others, and one for each warp's own.
    const COUNTS: usize = (2 + Self::WARPS) * RADIX;

    /// Adds this thread's share of all bytes to the first two rows.
    #[inline(always)]
    unsafe fn count_all(&self, thread: Thread<'_>, counts: Shared<u32>) {
        for first in rolled_by(thread.index()..self.len, BATCH * H::THREADS) {
            let index = |i: usize| first + i * H::THREADS;
            // SAFETY: past the end, the last byte is loaded and not counted.
            unsafe {
                Batch::<BATCH>::of_items(BATCH).for_each(
                    &self.source,
                    |i| index(i).min(self.len - 1),
                    |i, byte| {
                        let row = usize::from(index(i) >= thread.block() * H::THREADS);
                        atomic::fetch_add(counts.at(row * RADIX + usize::from(byte)), (index(i) < self.len).into());
                    },
                );
            }
        }
    }
}

// SAFETY: each byte has one thread, barriers part the uses of the counts, and all threads reach each collective.
unsafe impl<S: Source<Item = u8>, K: Sink<u32>, H: Shape> Kernel for RankBytes<S, K, H> {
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

            if index < self.len {
                thread.guard(|| self.sink.put(index, counts.read(of_warp(thread.warp(), byte.into())) + in_warp));
            }
        }
    }
}
