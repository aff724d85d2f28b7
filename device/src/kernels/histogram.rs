use crate::collective::{Among, Summand, Tally, TallyLayout, visit_share, visit_share_among};
use crate::registers::hidden;
use crate::source::Source;
use crate::{DevicePtr, Kernel, Shape, Shared, SharedMemory, Thread, atomic};

/// The counters that a block lends to whichever bins come first, when it cannot have one for each.
pub const LENT_COUNTERS: usize = 1 << 11;

/// Adds each summand to the total at its index, if that is below `bins`. No block may get 2^32 items.
#[derive(Clone, Copy)]
pub struct Histogram<A: Summand, S, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub bins: usize,
    /// A counter for each bin, and one for what is dropped.
    pub tally: TallyLayout,
    /// `bins` zeros.
    pub totals: DevicePtr<A::Total>,
}

// SAFETY: each index is checked against the bins.
unsafe impl<A: Summand, S: Source<Item = (usize, A)>, H: Shape> Kernel for Histogram<A, S, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let tally = Tally::<A>::new(thread, shared, self.tally);
        let dropped = self.tally.bins() - 1;
        // SAFETY: as above.
        unsafe {
            let add = |(bin, summand): (usize, A)| {
                tally.add(bin.min(dropped as usize) as u32, summand.part(bin < dropped as usize));
            };
            thread.guard(|| visit_share(thread, (&self.source, self.len), |_| true, add));
            tally.flush(thread, dropped, self.totals, |bin| bin);
        }
    }
}

/// A [`Histogram`] of more bins than a block has counters. It has two ways.
///
/// If it `LENDS`, a bin asks for one of [`LENT_COUNTERS`] by its hash, and goes to global memory if that is taken. A bin
/// that many samples name is likely to come first. Otherwise each block has a window of the bins, and the blocks of each
/// window read all samples.
///
/// With `windows`, both ways are launched. Each looks at the same few samples, and only the better one goes on.
#[derive(Clone, Copy)]
pub struct WideHistogram<A: Summand, S, const LENDS: bool, H> {
    /// Its tally has the counters to lend, or those of a window.
    pub of: Histogram<A, S, H>,
    /// The windows that cover the bins, or 0. They divide the blocks of the way that has them.
    pub windows: u32,
}

#[inline(always)]
fn hashed_counter(name: u32) -> u32 {
    name.wrapping_mul(0x9E37_79B1) >> (u32::BITS - LENT_COUNTERS.ilog2())
}

impl<A: Summand, S: Source<Item = (usize, A)>, const LENDS: bool, H: Shape> WideHistogram<A, S, LENDS, H> {
    /// Whether so few samples are of rare bins that lending is quicker. The whole block calls it, with zeroed `words`.
    #[inline(always)]
    unsafe fn is_skewed(&self, thread: Thread<'_>, words: Shared<u32>) -> bool {
        /// Chance alone hardly ever brings so many to one word.
        const COMMON: u32 = 6;
        /// So many windows cost as much as sending every sample to global memory.
        const GLOBAL_COST: u32 = 14;
        let Histogram { source, len, bins, .. } = self.of;
        let rare = words.at(LENT_COUNTERS);
        // Each thread takes one sample, from a stretch of its own.
        let stretch = len / H::THREADS;
        let index =
            thread.index() * stretch + (hashed_counter(thread.index() as u32) as usize * stretch) / LENT_COUNTERS;
        // SAFETY: the index is in bounds, and barriers part the atomics from the reads.
        unsafe {
            let bin = thread.guard(|| source.get(index).0).filter(|&bin| bin < bins);
            let word = bin.map_or(LENT_COUNTERS + 1, |bin| hashed_counter(bin as u32) as usize);
            atomic::fetch_add(words.at(word), 1);
            thread.barrier();
            if (word < LENT_COUNTERS) & (words.read(word) < COMMON) {
                atomic::fetch_add(rare, 1);
            }
            thread.barrier();
            atomic::store(words.at(word), 0);
            rare.read() * GLOBAL_COST <= (self.windows - 1) * H::THREADS as u32
        }
    }

    /// `borrowers` is zeroed. For each counter it gets one more than its bin.
    #[inline(always)]
    unsafe fn lend(&self, thread: Thread<'_>, tally: Tally<A>, borrowers: Shared<u32>) {
        let Histogram { source, len, bins, totals, .. } = &self.of;
        // SAFETY: barriers part the zeroing, the atomics and the flush. Only a counter with a bin is ever added to.
        unsafe {
            let borrow = |bin: usize| {
                let name = (bin as u32).wrapping_add(1);
                let place = borrowers.at(hashed_counter(name) as usize);
                let borrower = match atomic::load(place) {
                    0 => atomic::compare_exchange(place, 0, name).err().unwrap_or(name),
                    borrower => borrower,
                };
                ((borrower == name) & (bin < u32::MAX as usize)).then_some(hashed_counter(name))
            };
            let add = |(bin, summand): (usize, A)| {
                if bin < *bins {
                    match borrow(bin) {
                        Some(counter) => tally.add(counter, summand.part(true)),
                        None => {
                            A::add_to(totals.as_ptr().add(bin), summand.part(true));
                            // The host's optimiser would make both arms one atomic, on an address of unknown kind.
                            hidden(0);
                        }
                    }
                }
            };
            thread.guard(|| visit_share_among::<2, _>(thread, Among::launch(thread), (source, *len), |_| true, add));
            tally.flush(thread, LENT_COUNTERS as u32, *totals, |counter| borrowers.read(counter as usize) - 1);
        }
    }

    /// Adds up the samples that fall into this block's window of the bins.
    #[inline(always)]
    unsafe fn count_window(&self, thread: Thread<'_>, tally: Tally<A>) {
        let Histogram { source, len, bins, totals, .. } = &self.of;
        let windows = self.windows.max(1);
        let first = (thread.block() as u32 % windows * self.of.tally.bins()) as usize;
        let width = self.of.tally.bins().min((bins - first) as u32);
        let in_window = |blocks: usize| (blocks as u32 / windows) as usize;
        let among = Among { block: in_window(thread.block()), blocks: in_window(thread.blocks()) };
        // SAFETY: the window is among the bins, and each index is checked against it.
        unsafe {
            let add = |(bin, summand): (usize, A)| {
                if bin.wrapping_sub(first) < width as usize {
                    tally.add(bin.wrapping_sub(first) as u32, summand.part(true));
                }
            };
            thread.guard(|| visit_share_among::<4, _>(thread, among, (source, *len), |_| true, add));
            tally.flush(thread, width, totals.offset(first), |bin| bin);
        }
    }
}

// SAFETY: each index is checked against the bins, and all threads take the same branch.
unsafe impl<A: Summand, S: Source<Item = (usize, A)>, const LENDS: bool, H: Shape> Kernel
    for WideHistogram<A, S, LENDS, H>
{
    const THREADS: usize = H::THREADS;
    /// A lent counter takes several steps that wait for each other, which a second block hides.
    const RESIDENT_BLOCKS: usize = if LENDS && S::BYTES <= 4 { 2 } else { 1 };

    fn shared_bytes(&self) -> usize {
        self.of.tally.bytes() + SharedMemory::size_of::<u32>(LENT_COUNTERS + 2)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let words = shared.take(LENT_COUNTERS + 2);
        // SAFETY: as above; making the tally holds a barrier.
        unsafe {
            (thread.index()..LENT_COUNTERS + 2).step_by(H::THREADS).for_each(|word| words.write(word, 0));
            if self.windows > 0 {
                thread.barrier();
                if self.is_skewed(thread, words) != LENDS {
                    return;
                }
            }
            let tally = Tally::<A>::new(thread, shared, self.of.tally);
            if LENDS { self.lend(thread, tally, words) } else { self.count_window(thread, tally) }
        }
    }
}
