use crate::collective::{Among, Tally, TallyLayout, WarpSums, visit_share_among};
use crate::loops::{rolled, rolled_by, unrolled};
use crate::order::bits_from;
use crate::registers::smaller;
use crate::source::Source;
use crate::{DevicePtr, Item, Kernel, Shape, SharedMemory, SortKey, Thread, atomic};

/// What is known of a wanted key. It starts as zeros.
#[derive(Clone, Copy, Default)]
pub struct Threshold {
    /// Its ordered bits, as far as they are found.
    pub bits: u128,
    /// Its place, counted from 1 at the greatest key. It stays 0 if there is no such key.
    pub rank: usize,
    /// The keys that are greater in the bits that are found.
    pub above: usize,
    /// Whether the search has ended early, at a bound that at least `rank` keys and at most `room` are above.
    pub is_loose: bool,
}

/// A block's part in a selection: it is one of the `blocks` that share the items `start..end` of a `segment`.
#[derive(Clone, Copy)]
pub struct SelectionShare {
    pub segment: usize,
    pub start: usize,
    pub end: usize,
    pub block: usize,
    pub blocks: usize,
    /// If the blocks are several, the [`COUNTS`](SelectDigit::COUNTS) zeros in which they meet.
    pub counts: DevicePtr<usize>,
}

/// One pass of a radix selection, which finds the next digit of `N` keys of each segment.
///
/// It counts that digit among the keys that agree with the earlier ones, and the block that ends last reads the counts.
/// A block that has a segment to itself makes all passes at once.
#[derive(Clone, Copy)]
pub struct SelectDigit<S, P, W, const N: usize, H> {
    pub shape: H,
    /// Keys of up to 16 bytes, perhaps with gaps. No block may get 2^32.
    pub keys: S,
    /// Gives each block's share. It runs no closure of a caller's.
    pub shares: P,
    /// Gives the indices that the wanted keys have among so many sorted ones.
    pub wanted: W,
    /// With one key wanted, the search may end at a bound that at most so many are above. Otherwise it is 0.
    pub room: usize,
    /// All below `PASSES` run in rising order.
    pub pass: u32,
    /// For each segment.
    pub thresholds: DevicePtr<[Threshold; N]>,
    /// Of `N * BINS`.
    pub tally: TallyLayout,
}

impl<K: SortKey, S: Source<Item = Option<K>>, P, W, const N: usize, H: Shape> SelectDigit<S, P, W, N, H> {
    const BITS: u32 = 8 * K::KEY_BYTES as u32;
    /// The values of a digit: two for each thread, as long as the counters of 16 wanted keys take at most 32 KB.
    pub const BINS: usize = smaller(2 * H::THREADS, if N <= 4 { 2048 } else { 512 });
    const DIGIT_BITS: u32 = Self::BINS.ilog2();
    pub const PASSES: u32 = if Self::BITS == 0 { 1 } else { Self::BITS.div_ceil(Self::DIGIT_BITS) };
    /// A count for each bin, and one of the blocks that have ended.
    pub const COUNTS: usize = N * Self::BINS + 1;
}

// SAFETY: every block has read the thresholds before it counts itself as ended, and only the last writes them.
unsafe impl<K, S, P, W, const N: usize, H> Kernel for SelectDigit<S, P, W, N, H>
where
    K: SortKey,
    S: Source<Item = Option<K>>,
    P: Fn(usize) -> Option<SelectionShare> + Item,
    W: Fn(usize) -> [usize; N] + Item,
    H: Shape,
{
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        WarpSums::<usize>::BYTES + self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let Some(share) = (self.shares)(thread.block()) else { return };
        let thresholds = self.thresholds.offset(share.segment).cast::<Threshold>();
        let scratch = WarpSums::take(&mut shared);
        let end = if share.blocks == 1 { Self::PASSES } else { self.pass + 1 };
        // SAFETY: as above, and all threads of a block take the same branches.
        unsafe {
            for number in self.pass..end {
                if thresholds.read(0).is_loose {
                    return;
                }
                let tally = Tally::new(thread, shared, self.tally);
                let pass = Self::start(number, thresholds);
                self.count(thread, share, pass, tally);
                if share.blocks > 1 && !Self::ends_last(thread, share, tally) {
                    return;
                }
                let count_of = |bin: usize| match share.blocks {
                    1 => tally.count(bin as u32) as usize,
                    _ => atomic::load(share.counts.offset(bin).as_ptr()),
                };
                for which in rolled(N) {
                    self.narrow(thread, scratch, pass, (which, thresholds), count_of);
                }
            }
            if share.blocks > 1 {
                rolled_by(thread.index()..Self::COUNTS, H::THREADS).for_each(|bin| share.counts.write(bin, 0));
            }
        }
    }
}

/// What a pass knows of the wanted keys, and which digit it takes.
#[derive(Clone, Copy)]
struct Pass<const N: usize> {
    is_first: bool,
    /// The place of the digit's lowest bit. The last digit may overlap the one before.
    shift: u32,
    /// Which bits earlier passes have found.
    known: u128,
    /// Those bits of each wanted key.
    prefixes: [u128; N],
}

impl<const N: usize> Pass<N> {
    /// The first wanted key that agrees with these `bits` so far, or `N`. Its counters serve all that do.
    #[inline(always)]
    fn first_match(&self, bits: u128) -> u32 {
        let mut first = N as u32;
        for turn in unrolled(N) {
            let which = N - 1 - turn;
            first = if bits & self.known == self.prefixes[which] { which as u32 } else { first };
        }
        first
    }
}

impl<K, S, P, W, const N: usize, H> SelectDigit<S, P, W, N, H>
where
    K: SortKey,
    S: Source<Item = Option<K>>,
    W: Fn(usize) -> [usize; N],
    H: Shape,
{
    /// The pass with this `number`, for a segment with these `thresholds`.
    #[inline(always)]
    unsafe fn start(number: u32, thresholds: DevicePtr<Threshold>) -> Pass<N> {
        let unknown = Self::BITS - number * Self::DIGIT_BITS;
        let known = u128::MAX.unbounded_shl(unknown) & !u128::MAX.unbounded_shl(Self::BITS);
        let mut prefixes = [0; N];
        for which in unrolled(N) {
            // SAFETY: there is a threshold for each wanted key.
            prefixes[which] = unsafe { thresholds.read(which) }.bits & known;
        }
        Pass { is_first: number == 0, shift: unknown.saturating_sub(Self::DIGIT_BITS), known, prefixes }
    }

    /// Counts the digits of the block's keys. It ends in a barrier.
    #[inline(always)]
    unsafe fn count(&self, thread: Thread<'_>, share: SelectionShare, pass: Pass<N>, tally: Tally) {
        let among = Among { block: share.block, blocks: share.blocks, ..Among::alone(share.start) };
        let bins = Self::BINS as u32;
        // SAFETY: the share is in bounds, and each wanted key has its bins.
        thread.guard(|| unsafe {
            let count = |key: Option<K>| {
                let Some(key) = key else { return };
                let which = pass.first_match(key.ordered_bits());
                if which < N as u32 {
                    tally.add(which * bins + bits_from(key, pass.shift) % bins, 1);
                }
            };
            visit_share_among::<4, S>(thread, among, (&self.keys, share.end), |_| true, count);
        });
        thread.barrier();
    }

    /// Adds the block's counts to its segment's, and tells whether all other blocks have done so.
    #[inline(always)]
    unsafe fn ends_last(thread: Thread<'_>, share: SelectionShare, tally: Tally) -> bool {
        // SAFETY: the fences order each block's counts before its ticket, and the last ticket before the reads.
        unsafe {
            tally.flush(thread, (N * Self::BINS) as u32, share.counts);
            thread.fence();
            thread.barrier();
            let ended = share.counts.offset(Self::COUNTS - 1).as_ptr();
            let is_last = thread.barrier_any(thread.index() == 0 && atomic::fetch_add(ended, 1) + 1 == share.blocks);
            if is_last {
                thread.fence();
            }
            is_last
        }
    }

    /// Finds the digit of one wanted key. Each thread tries two, from the greatest down. It ends in a barrier.
    #[inline(always)]
    unsafe fn narrow(
        &self,
        thread: Thread<'_>,
        scratch: WarpSums<usize>,
        pass: Pass<N>,
        (which, thresholds): (usize, DevicePtr<Threshold>),
        count_of: impl Fn(usize) -> usize,
    ) {
        // SAFETY: all threads read it before the barrier of the sums, and one writes it after that.
        let Threshold { bits, rank, above, .. } = unsafe { thresholds.read(which) };
        let first_bin = pass.first_match(bits) as usize * Self::BINS;
        let low = Self::BINS.saturating_sub(2 * thread.index() + 2);
        let has_digits = 2 * thread.index() < Self::BINS;
        let [of_low, of_high] = [low, low + 1].map(|digit| if has_digits { count_of(first_bin + digit) } else { 0 });
        let greater = thread.block_sums(scratch, of_high + of_low);

        let len = greater.total;
        let rank = if pass.is_first { len.saturating_sub((self.wanted)(len)[which]) } else { rank };
        let above = above + greater.before;
        if above < rank && rank <= above + of_high + of_low {
            let (digit, above, count) =
                if rank <= above + of_high { (low + 1, above, of_high) } else { (low, above + of_high, of_low) };
            let bits = bits | (digit as u128) << pass.shift;
            let is_loose = bits > 0 && above + count <= self.room;
            let (bits, above) = if is_loose { (bits - 1, above + count) } else { (bits, above) };
            // SAFETY: as above.
            unsafe { thresholds.write(which, Threshold { bits, rank, above, is_loose }) };
        }
        thread.barrier();
    }
}
