//! Keys as digits of one byte, and the kernel that counts them before a radix sort.

use super::tally::{TALLY_THREADS, Tally, TallyShape, visit_share};
use crate::source::Slice;
use crate::{DevicePtr, Kernel, SharedMemory, SortKey, Thread, atomic};

/// The values that a digit takes.
pub const RADIX: usize = 256;

/// Digit `place` of `key`. Place 0 counts least.
#[inline(always)]
pub fn digit<K: SortKey>(key: K, place: u32) -> u8 {
    let (bits, shift) = (key.ordered_bits(), 8 * place);
    match K::KEY_BYTES {
        ..=4 => (bits as u32).wrapping_shr(shift) as u8,
        5..=8 => (bits as u64).wrapping_shr(shift) as u8,
        _ => bits.wrapping_shr(shift) as u8,
    }
}

/// Counts the values of every digit of `len` keys, at least one. No block may get 2^32 keys.
#[derive(Clone, Copy)]
pub struct CountDigits<K> {
    pub keys: DevicePtr<K>,
    pub len: usize,
    /// `RADIX` bins for each place.
    pub tally: TallyShape,
    /// As many zeros.
    pub counts: DevicePtr<usize>,
    /// Zero. It gets a bit for each place whose digit is not the same in all keys.
    pub varying: DevicePtr<u32>,
}

// SAFETY: a digit is below `RADIX`, and no collective is behind a branch.
unsafe impl<K: SortKey> Kernel for CountDigits<K> {
    const THREADS: usize = TALLY_THREADS;

    fn shared_bytes(&self) -> usize {
        self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let (tally, places) = (Tally::new(thread, shared, self.tally), 0..K::KEY_BYTES as u32);
        // SAFETY: as above.
        unsafe {
            let (first, mut differences) = (self.keys.read(0).ordered_bits(), 0);
            visit_share(thread, &Slice(self.keys), self.len, |key| {
                differences |= key.ordered_bits() ^ first;
                places.clone().for_each(|place| tally.count(place * RADIX as u32 + u32::from(digit(key, place))));
            });
            let varies = |place| thread.ballot(digit(differences, place) != 0) != 0;
            let varying = places.fold(0, |varying, place| varying | u32::from(varies(place)) << place);
            if thread.lane() == 0 && varying & !atomic::load(self.varying.as_ptr()) != 0 {
                atomic::fetch_or(self.varying.as_ptr(), varying);
            }
            tally.flush(thread, self.tally.bins(), self.counts);
        }
    }
}
