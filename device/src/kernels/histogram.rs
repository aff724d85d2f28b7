use crate::collective::{Summand, Tally, TallyLayout, visit_share};
use crate::registers::hidden;
use crate::source::Source;
use crate::{DevicePtr, Kernel, Shape, Shared, SharedMemory, Thread, atomic};

/// The counters that a block lends to whichever bins come first, when it cannot have one for each.
pub const LENT_COUNTERS: usize = 1 << 11;

/// Adds each summand to the total at its index, if that is below `bins`. No block may get 2^32 items.
///
/// Where the bins outnumber a block's counters, the lowest may still have their own. The others ask for a lent one, by
/// their hash, and go to global memory if it is taken. A bin that many samples name is likely to come first.
#[derive(Clone, Copy)]
pub struct Histogram<A: Summand, S, const LENDS: bool, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub bins: usize,
    /// If it `LENDS`, some bins' counters and then [`LENT_COUNTERS`]. Otherwise all bins', and one for what is dropped.
    pub tally: TallyLayout,

    /// `bins` zeros.
    pub totals: DevicePtr<A::Total>,
}

impl<A: Summand, S: Source<Item = (usize, A)>, const LENDS: bool, H: Shape> Histogram<A, S, LENDS, H> {
    #[inline(always)]
    unsafe fn run_lending(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        // For each lent counter, one more than its bin, or 0.
        let (borrowers, owned): (Shared<u32>, _) =
            (shared.take(LENT_COUNTERS), self.tally.bins() - LENT_COUNTERS as u32);
        // SAFETY: barriers part the zeroing, the atomics and the flush. Only a counter with a bin is ever added to.
        unsafe {
            (thread.index()..LENT_COUNTERS).step_by(H::THREADS).for_each(|counter| borrowers.write(counter, 0));
            let tally = Tally::<A>::new(thread, shared, self.tally);
            let borrow = |bin: usize| {
                let name = u32::try_from(bin.wrapping_add(1)).ok()?;
                let counter = name.wrapping_mul(0x9E37_79B1) >> (u32::BITS - LENT_COUNTERS.ilog2());
                let place = borrowers.at(counter as usize);
                let borrower = match atomic::load(place) {
                    0 => atomic::compare_exchange(place, 0, name).err().unwrap_or(name),
                    borrower => borrower,
                };
                (borrower == name).then_some(owned.wrapping_add(counter))
            };
            let add = |(bin, summand): (usize, A)| {
                if bin < self.bins {
                    match if bin < owned as usize { Some(bin as u32) } else { borrow(bin) } {
                        Some(counter) => tally.add(counter, summand.part(true)),
                        None => {
                            A::add_to(self.totals.as_ptr().add(bin), summand.part(true));
                            // The host's optimiser would make both arms one atomic, on an address of unknown kind.
                            hidden(0);
                        }
                    }
                }
            };
            thread.guard(|| visit_share(thread, (&self.source, self.len), |_| true, add));
            let bin =
                |counter: u32| counter.checked_sub(owned).map_or(counter, |lent| borrowers.read(lent as usize) - 1);
            tally.flush(thread, self.tally.bins(), self.totals, bin);
        }
    }
}

// SAFETY: each index is checked against the bins, and all threads take the same branch.
unsafe impl<A: Summand, S: Source<Item = (usize, A)>, const LENDS: bool, H: Shape> Kernel
    for Histogram<A, S, LENDS, H>
{
    const THREADS: usize = H::THREADS;
    /// A lent counter takes several steps that wait for each other, which a second block hides.
    const RESIDENT_BLOCKS: usize = if LENDS && S::BYTES <= 4 { 2 } else { 0 };

    fn shared_bytes(&self) -> usize {
        self.tally.bytes() + SharedMemory::size_of::<u32>(if LENDS { LENT_COUNTERS } else { 0 })
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        // SAFETY: as above.
        unsafe {
            if LENDS {
                return self.run_lending(thread, shared);
            }
            let (tally, dropped) = (Tally::<A>::new(thread, shared, self.tally), self.tally.bins() - 1);
            let add = |(bin, summand): (usize, A)| {
                tally.add(bin.min(dropped as usize) as u32, summand.part(bin < dropped as usize));
            };
            thread.guard(|| visit_share(thread, (&self.source, self.len), |_| true, add));
            tally.flush(thread, dropped, self.totals, |bin| bin);
        }
    }
}
