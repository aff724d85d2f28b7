use crate::collective::{BlockScratch, Tally, TallyLayout, visit_share};
use crate::order::bits_from;
use crate::source::Slice;
use crate::{DevicePtr, Kernel, Shape, SharedMemory, SortKey, Thread, atomic};

const DIGIT_BITS: u32 = 11;
/// The values of a digit.
pub const SELECT_BINS: usize = 1 << DIGIT_BITS;

/// What is known of the `rank`th greatest key. It starts as zeros.
#[derive(Clone, Copy)]
pub struct Threshold {
    /// Its ordered bits, as far as they are found.
    pub bits: u128,
    /// The keys that are greater in those.
    pub above: usize,
    /// Whether the search has ended early, at a bound that at least `rank` keys and at most `room` are above.
    pub is_loose: bool,
}

/// One pass of a radix selection, which finds the next digit of the `rank`th greatest of `len` keys.
///
/// It counts that digit among the keys that agree with the earlier ones, and the block that ends last reads the counts.
#[derive(Clone, Copy)]
pub struct SelectDigit<K, H> {
    pub shape: H,
    /// Of up to 16 bytes. No block may get 2^32.
    pub keys: DevicePtr<K>,
    pub len: usize,
    /// From 1 to `len`.
    pub rank: usize,
    /// At least `rank`.
    pub room: usize,
    /// The first and the end of this launch's. All below `PASSES` run in rising order, and only one block can take several.
    pub passes: [u32; 2],
    pub threshold: DevicePtr<Threshold>,
    /// Of `SELECT_BINS`.
    pub tally: TallyLayout,
    /// For each pass as many zeros, and one for the blocks that have ended.
    pub counts: DevicePtr<usize>,
}

impl<K: SortKey, H> SelectDigit<K, H> {
    const BITS: u32 = 8 * K::KEY_BYTES as u32;
    pub const PASSES: u32 = Self::BITS.div_ceil(DIGIT_BITS);
}

// SAFETY: every block has read the threshold before it counts itself as ended, and only the last writes it.
unsafe impl<K: SortKey, H: Shape> Kernel for SelectDigit<K, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<usize>::size(H::THREADS) + self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        for pass in self.passes[0]..self.passes[1] {
            // SAFETY: as above.
            if unsafe { self.threshold.read(0).is_loose } {
                return;
            }
            // SAFETY: as above.
            unsafe { self.run_pass(thread, shared, pass) };
            thread.barrier();
        }
    }
}

impl<K: SortKey, H: Shape> SelectDigit<K, H> {
    #[inline(always)]
    unsafe fn run_pass(&self, thread: Thread<'_>, mut shared: SharedMemory, pass: u32) {
        let counts = self.counts.offset(pass as usize * (SELECT_BINS + 1));
        const { assert!(SELECT_BINS == 2 * H::THREADS) };
        let scratch = BlockScratch::take(thread, &mut shared);
        let tally = Tally::new(thread, shared, self.tally);
        let unknown = Self::BITS - pass * DIGIT_BITS;
        // The last digit may overlap the one before.
        let shift = unknown.saturating_sub(DIGIT_BITS);
        let known = u128::MAX.unbounded_shl(unknown);
        let known = known & !u128::MAX.unbounded_shl(Self::BITS);
        // SAFETY: the fences order each block's counts before its ticket, and the last ticket before the reads.
        unsafe {
            let Threshold { bits, above, .. } = self.threshold.read(0);
            let count = |key: K| {
                if (key.ordered_bits() ^ bits) & known == 0 {
                    tally.add(bits_from(key, shift) % SELECT_BINS as u32, 1);
                }
            };
            visit_share(thread, (&Slice(self.keys), self.len), |_| true, count);
            tally.flush(thread, SELECT_BINS as u32, counts);
            thread.fence();
            thread.barrier();
            let is_last = || atomic::fetch_add(counts.offset(SELECT_BINS).as_ptr(), 1) + 1 == thread.blocks();
            if !thread.barrier_any(thread.index() == 0 && is_last()) {
                return;
            }
            thread.fence();

            let high = SELECT_BINS - 1 - 2 * thread.index();
            let [of_high, of_low] = [high, high - 1].map(|digit| atomic::load(counts.offset(digit).as_ptr()));
            let above =
                above + thread.block_scan(scratch, Some(of_high + of_low), usize::wrapping_add).before.unwrap_or(0);
            if above < self.rank && self.rank <= above + of_high + of_low {
                let (digit, above, count) = if self.rank <= above + of_high {
                    (high, above, of_high)
                } else {
                    (high - 1, above + of_high, of_low)
                };
                let bits = bits | (digit as u128) << shift;
                let is_loose = bits > 0 && above + count <= self.room;
                let (bits, above) = if is_loose { (bits - 1, above + count) } else { (bits, above) };
                self.threshold.write(0, Threshold { bits, above, is_loose });
            }
        }
    }
}
