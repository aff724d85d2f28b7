//! Adding up by bin with atomics, through counters in shared memory where that pays.

use crate::collective::{Among, Lender, Tally, TallyLayout, Totals, spread, visit_share, visit_share_among};
use crate::source::{Counter, Source, Zip};
use crate::{Cost, DevicePtr, Kernel, Shape, SharedMemory, Thread, atomic};

/// Counts the samples that name each of a few bins, and drops the others. No block may get 2^32 samples.
#[derive(Clone, Copy)]
pub struct Histogram<S, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// A counter for each bin, and one for what is dropped, which saves a branch.
    pub tally: TallyLayout,
    /// A zero for each bin.
    pub totals: DevicePtr<usize>,
}

// SAFETY: each index is clamped to the counters.
unsafe impl<S: Source<Item = usize>, H: Shape> Kernel for Histogram<S, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let tally = Tally::new(thread, shared, self.tally);
        let dropped = self.tally.bins() - 1;
        // SAFETY: as above.
        unsafe {
            let add = |bin: usize| tally.add(bin.min(dropped as usize) as u32, 1);
            thread.guard(|| visit_share(thread, (&self.source, self.len), |_| true, add));
            tally.flush(thread, dropped, self.totals);
        }
    }
}

/// Adds values to the totals of their bins. Each item of the source has any number of pairs of a bin and a value.
///
/// It has two ways. If it `LENDS`, a bin asks a `Lender` for counters, and goes to global memory if it gets none. Each
/// block takes a stretch of adjacent items, so that lending also serves items whose bins lie near each other. Otherwise a
/// block has counters for a window of the bins, and the blocks of each window read all items.
///
/// With a limit on `rare_samples`, both ways are launched. Each looks at the same few items, and only the better goes on.
#[derive(Clone, Copy)]
pub struct AddToBins<A, S, const LENDS: bool, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// The most pairs that an item has.
    pub item_pairs: u32,
    pub totals: A,
    /// The first bin and the number of bins, which is below `u32::MAX`. Values for others are dropped.
    pub first_bin: usize,
    pub bins: u32,
    /// The slots to lend, or the counters of a window.
    pub tally: TallyLayout,
    /// The items of each block if it lends, and otherwise the windows, which divide the blocks.
    pub parts: usize,
    /// Lending is better if at most so many of a block's samples are of rare bins.
    pub rare_samples: Option<u32>,
}

/// The counters by which samples tell common bins from rare ones.
const SAMPLE_COUNTERS: usize = 2048;

impl<A: Totals, S, const LENDS: bool, H: Shape> AddToBins<A, S, LENDS, H>
where
    S: Source<Item: IntoIterator<Item = (usize, A::Value)>>,
{
    /// How many threads' samples are of rare bins. The whole block calls it, and it ends in a barrier.
    #[inline(always)]
    unsafe fn count_rare_samples(&self, thread: Thread<'_>, mut shared: SharedMemory) -> u32 {
        /// Chance alone hardly ever brings so many to one counter.
        const COMMON: u32 = 6;
        let counters = shared.take::<u32>(SAMPLE_COUNTERS + 1);
        let rare = counters.at(SAMPLE_COUNTERS);
        // Each thread takes one sample, from a stretch of its own.
        let stretch = self.len / H::THREADS;
        let index = thread.index() * stretch + spread(thread.index() as u32, stretch as u32) as usize;
        // SAFETY: the index is in bounds, and barriers part the atomics from the other accesses.
        unsafe {
            (thread.index()..=SAMPLE_COUNTERS).step_by(H::THREADS).for_each(|counter| counters.write(counter, 0));
            thread.barrier();
            let bin = thread.guard(|| self.source.get(index).into_iter().next()).flatten().map(|(bin, _)| bin);
            let counter =
                bin.filter(|&bin| bin < self.bins as usize).map(|bin| spread(bin as u32, SAMPLE_COUNTERS as u32));
            counter.inspect(|&counter| _ = atomic::fetch_add(counters.at(counter as usize), 1));
            thread.barrier();
            if counter.is_some_and(|counter| counters.read(counter as usize) < COMMON) {
                atomic::fetch_add(rare, 1);
            }
            thread.barrier();
            let count = rare.read();
            thread.barrier();
            count
        }
    }

    /// Visits the bin, rank and value of each pair in this thread's share of the items below `end`,
    /// with up to `ROWS` loads in flight.
    #[inline(always)]
    unsafe fn visit<const ROWS: usize>(
        &self,
        thread: Thread<'_>,
        among: Among,
        end: usize,
        add: impl Fn(usize, u32, A::Value),
    ) {
        let among = Among { is_singly: Cost::of_source::<Zip<Counter, S>>().is_slow(), ..among };
        let add_all = |(index, pairs): (usize, S::Item)| {
            let first_rank = (index as u32).wrapping_mul(self.item_pairs);
            pairs
                .into_iter()
                .enumerate()
                .for_each(|(i, (bin, value))| add(bin, first_rank.wrapping_add(i as u32), value));
        };
        let items = (&Counter.zip(self.source), end);
        // SAFETY: the source has those items.
        thread.guard(|| unsafe {
            // Several pairs for each item are work enough to hide a load, and more rows would outgrow the instruction cache.
            if const { size_of::<S::Item>() > 2 * size_of::<Option<(usize, A::Value)>>() } {
                visit_share_among::<1, _>(thread, among, items, |_| true, add_all);
            } else {
                visit_share_among::<ROWS, _>(thread, among, items, |_| true, add_all);
            }
        });
    }

    #[inline(always)]
    unsafe fn lend(&self, thread: Thread<'_>, state: &A::State, mut shared: SharedMemory) {
        let Self { totals, first_bin, .. } = self;
        let lender = Lender::new(thread, &mut shared, self.tally);
        let start = thread.block() * self.parts;
        // SAFETY: each bin is checked, and only those bins ever borrow.
        unsafe {
            self.visit::<2>(thread, Among::alone(start), self.len.min(start + self.parts), |bin, rank, value| {
                let offset = bin.wrapping_sub(*first_bin);
                if offset < self.bins as usize {
                    let part = totals.part(state, bin, rank, value);
                    match lender.borrow(offset as u32) {
                        Some(counters) => totals.add_to_counters(counters, &part),
                        None => totals.add_to_total(bin, &part),
                    }
                }
            });
            lender.for_each_loan(thread, |offset, slot| self.flush(lender.tally, slot, first_bin + offset as usize));
        }
    }

    #[inline(always)]
    unsafe fn add_in_window(&self, thread: Thread<'_>, state: &A::State, shared: SharedMemory) {
        let totals = &self.totals;
        let tally = Tally::new(thread, shared, self.tally);
        let windows = (self.parts as u32).max(1);
        let first = (thread.block() as u32 % windows * self.tally.bins()) as usize;
        let width = self.tally.bins().min(self.bins.saturating_sub(first as u32));
        let in_window = |blocks: usize| (blocks as u32 / windows) as usize;
        let among = Among { block: in_window(thread.block()), blocks: in_window(thread.blocks()), ..Among::alone(0) };
        // SAFETY: the window is among the bins, and each bin is checked against it.
        unsafe {
            self.visit::<4>(thread, among, self.len, |bin, rank, value| {
                if bin.wrapping_sub(first) < width as usize {
                    totals.add_to_counters(
                        tally.own(bin.wrapping_sub(first) as u32),
                        &totals.part(state, bin, rank, value),
                    );
                }
            });
            tally.for_each_bin(thread, width, |offset| self.flush(tally, offset, first + offset as usize));
        }
    }

    /// Adds all copies of the counters in `slot` to the total of `bin`.
    #[inline(always)]
    unsafe fn flush(&self, tally: Tally, slot: u32, bin: usize) {
        let mut part = A::Part::default();
        // SAFETY: the callers' slots and bins exist, and the block's atomics have ended.
        unsafe {
            tally.copies(slot).for_each(|counters| self.totals.take_counters(counters, &mut part));
            self.totals.add_to_total(bin, &part);
        }
    }
}

// SAFETY: each bin is checked, and all threads take the same branch.
unsafe impl<A: Totals, S, const LENDS: bool, H: Shape> Kernel for AddToBins<A, S, LENDS, H>
where
    S: Source<Item: IntoIterator<Item = (usize, A::Value)>>,
{
    const THREADS: usize = H::THREADS;
    /// A lent counter takes several steps that wait for each other, which a second block hides.
    const RESIDENT_BLOCKS: usize = if LENDS && S::BYTES <= 4 && size_of::<A::Value>() == 0 { 2 } else { 1 };

    fn shared_bytes(&self) -> usize {
        let counters = if LENDS { Lender::shared_bytes(self.tally) } else { self.tally.bytes() };
        let samples = self.rare_samples.map_or(0, |_| SharedMemory::size_of::<u32>(SAMPLE_COUNTERS + 1));
        samples.max(self.totals.state_bytes() + counters)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        self.totals.check();
        // SAFETY: as above.
        unsafe {
            if self.rare_samples.is_some_and(|most| (self.count_rare_samples(thread, shared) <= most) != LENDS) {
                return;
            }
            let state = self.totals.begin(thread, &mut shared);
            if LENDS {
                self.lend(thread, &state, shared)
            } else {
                self.add_in_window(thread, &state, shared)
            }
            self.totals.end(thread, &state);
        }
    }
}
