use crate::collective::{Tally, TallyLayout, visit_share};
use crate::order::{RADIX, digit};
use crate::source::Slice;
use crate::{DevicePtr, Kernel, Shape, SharedMemory, SortKey, Thread, atomic};

/// Counts the values of every digit of `len` keys, at least one. No block may get 2^32 keys.
#[derive(Clone, Copy)]
pub struct CountDigits<K, H> {
    pub shape: H,
    pub keys: DevicePtr<K>,
    pub len: usize,
    /// `RADIX` bins for each place.
    pub tally: TallyLayout,
    /// As many zeros.
    pub counts: DevicePtr<usize>,
    /// Zero. It gets a bit for each place whose digit is not the same in all keys.
    pub varying: DevicePtr<u32>,
}

// SAFETY: a digit is below `RADIX`, and no collective is behind a branch.
unsafe impl<K: SortKey, H: Shape> Kernel for CountDigits<K, H> {
    const THREADS: usize = H::THREADS;
    /// Its counters leave no room for a second. Not told so, the assembler saves registers by loading late.
    const RESIDENT_BLOCKS: usize = 1;

    fn shared_bytes(&self) -> usize {
        self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let (tally, places) = (Tally::<()>::new(thread, shared, self.tally), 0..K::KEY_BYTES as u32);
        // SAFETY: as above.
        unsafe {
            let (first, mut differences) = (self.keys.read(0).ordered_bits(), 0);
            visit_share(
                thread,
                (&Slice(self.keys), self.len),
                |_| true,
                |key| {
                    differences |= key.ordered_bits() ^ first;
                    places.clone().for_each(|place| tally.add(place * RADIX as u32 + u32::from(digit(key, place)), 1));
                },
            );
            let varies = |place| thread.ballot(digit(differences, place) != 0) != 0;
            let varying = places.fold(0, |varying, place| varying | u32::from(varies(place)) << place);
            if thread.lane() == 0 && varying & !atomic::load(self.varying.as_ptr()) != 0 {
                atomic::fetch_or(self.varying.as_ptr(), varying);
            }
            tally.flush(thread, self.tally.bins(), self.counts, |bin| bin);
        }
    }
}
