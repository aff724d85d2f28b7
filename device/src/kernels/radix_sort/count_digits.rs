use crate::collective::{Among, Tally, TallyLayout, visit_share_among};
use crate::grid::Divisor;
use crate::order::{RADIX, digit};
use crate::registers::Registers;
use crate::segments::Bounds;
use crate::source::{Fit, Slice, Source};
use crate::{DevicePtr, Item, Kernel, Shape, SharedMemory, SortKey, Thread, WARP, atomic};

/// Counts the values of every digit in each segment of `len` keys, at least one. No block may get 2^32 keys.
#[derive(Clone, Copy)]
pub struct CountDigits<K, B, H> {
    pub shape: H,
    pub keys: DevicePtr<K>,
    pub len: usize,
    /// They are checked.
    pub bounds: B,
    /// The blocks that share each segment.
    pub each: Divisor,
    /// `RADIX` bins for each place.
    pub tally: TallyLayout,
    /// As many zeros for each segment.
    pub counts: DevicePtr<usize>,
    /// Zero. It gets a bit for each place whose digit is not the same in all keys.
    pub varying: DevicePtr<u32>,
    /// Aligned room for the keys of one whole segment. If a few of them vary in an odd number of places, all are
    /// copied there on the way, which costs half as much as a copy after the passes.
    pub spare: Option<DevicePtr<K>>,
}

/// The bit of `varying` which says that the spare buffer has the keys too.
pub(super) const IS_COPIED: u32 = 1 << 31;

/// Stored items, which are also written `to` a place as they are made.
#[derive(Clone, Copy)]
struct Copying<T> {
    from: DevicePtr<T>,
    to: Option<DevicePtr<T>>,
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method hands its own contract on, and each item is made once")]
impl<T: Item> Source for Copying<T> {
    type Item = T;
    const BYTES: usize = size_of::<T>();
    const WIDEST: usize = size_of::<T>();

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> T {
        let item = self.from.read(index);
        self.to.inspect(|to| to.write(index, item));
        item
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        Slice(self.from).is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> T {
        let items = Registers::from_fn(count, Slice(self.from).load(start, count, fit));
        move |i| {
            self.to.filter(|_| i == 0).inspect(|to| items.store(to.offset(start).as_ptr(), count));
            items.get(i)
        }
    }
}

// SAFETY: a digit is below `RADIX`, and no collective is behind a branch.
unsafe impl<K: SortKey, B: Bounds, H: Shape> Kernel for CountDigits<K, B, H> {
    const THREADS: usize = H::THREADS;
    /// Its counters leave no room for a second. Not told so, the assembler saves registers by loading late.
    const RESIDENT_BLOCKS: usize = 1;

    fn shared_bytes(&self) -> usize {
        self.tally.bytes()
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let tally = Tally::new(thread, shared, self.tally);
        let places = 0..K::KEY_BYTES as u32;
        // SAFETY: as above.
        unsafe {
            let first = self.keys.read(0).ordered_bits();
            let mut differences = 0;
            let varying = |differences: u128| {
                let varies = |place| thread.ballot(digit(differences, place) != 0) != 0;
                places.clone().fold(0, |varying, place| varying | u32::from(varies(place)) << place)
            };
            let sample = || self.keys.read(thread.lane() * (self.len / WARP)).ordered_bits();
            let to = self.spare.filter(|_| varying(sample() ^ first).count_ones() % 2 == 1);
            let (segment, block) = if B::IS_WHOLE { (0, thread.block()) } else { self.each.divide(thread.block()) };
            visit_share_among::<4, _>(
                thread,
                Among { block, blocks: self.each.get(), ..Among::alone(self.bounds.offset(segment)) },
                (&Copying { from: self.keys, to }, self.bounds.offset(segment + 1).min(self.len)),
                |_| true,
                |key| {
                    differences |= key.ordered_bits() ^ first;
                    places.clone().for_each(|place| tally.add(place * RADIX as u32 + u32::from(digit(key, place)), 1));
                },
            );
            let varying = varying(differences) | if to.is_some() { IS_COPIED } else { 0 };
            if thread.lane() == 0 && varying & !atomic::load(self.varying.as_ptr()) != 0 {
                atomic::fetch_or(self.varying.as_ptr(), varying);
            }
            tally.flush(thread, self.tally.bins(), self.counts.offset(segment * K::KEY_BYTES * RADIX));
        }
    }
}
