//! Adding up in shared memory, for histograms of bins and of digits, and for folds by atomics.

use crate::atomic;
use crate::{DevicePtr, Shared, SharedMemory, Thread, WARP};

/// A block's counters of 32 bits. Lanes that count in different copies of a bin never meet in a bank.
///
/// A bin may have several counters. All first counters lie together in a *plane*, then all second ones, and so on.
#[derive(Clone, Copy, Debug)]
pub struct TallyLayout {
    bins: u32,
    /// A power of two up to 32.
    copies: u32,
    /// The bytes of a bin's copies. Given apart, it leaves one multiply-add for each item.
    stride: u32,
    /// The counters in a plane: a multiple of four.
    plane: u32,
    planes: u32,
}

impl TallyLayout {
    /// As many copies of `counters` for each bin as fit in `bytes`, if one does.
    pub fn within(bins: usize, counters: usize, bytes: usize) -> Option<Self> {
        let copies = (bytes / counters / 16 * 4 / bins).min(WARP).checked_ilog2()?;
        Some(Self::new(bins, counters, 1 << copies))
    }

    /// One copy of `counters` for each bin.
    #[inline(always)]
    pub fn one_copy(bins: usize, counters: usize) -> Self {
        Self::new(bins, counters, 1)
    }

    #[inline(always)]
    fn new(bins: usize, counters: usize, copies: u32) -> Self {
        let plane = (bins as u32 * copies).next_multiple_of(4);
        Self { bins: bins as u32, copies, stride: 4 * copies, plane, planes: counters as u32 }
    }

    /// The shared memory that they take.
    pub fn bytes(self) -> usize {
        SharedMemory::size_of::<u32>((self.plane * self.planes) as usize)
    }

    /// The number of bins.
    #[inline(always)]
    pub fn bins(self) -> u32 {
        self.bins
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tally {
    counters: Shared<u32>,
    layout: TallyLayout,
    own_copy: u32,
}

/// One copy of one bin's counters.
#[derive(Clone, Copy)]
pub struct Counters {
    all: Shared<u32>,
    plane: u32,
    /// In each plane.
    index: u32,
}

impl Counters {
    /// The address of counter `number`.
    #[inline(always)]
    pub(crate) fn at(self, number: usize) -> *mut u32 {
        self.all.at((number as u32).wrapping_mul(self.plane).wrapping_add(self.index) as usize)
    }

    /// The address of 64 bits that stand in for the counters `number` and `number + 1`.
    #[inline(always)]
    pub(crate) fn pair(self, number: usize) -> *mut u64 {
        Self { index: self.index.wrapping_mul(2), ..self }.at(number).cast()
    }
}

impl Tally {
    /// Zeroed counters. The whole block calls it, and it ends in a barrier.
    #[inline(always)]
    pub fn new(thread: Thread<'_>, mut shared: SharedMemory, layout: TallyLayout) -> Self {
        let len = layout.plane * layout.planes;
        let counters = shared.take(len as usize);
        let mut index = thread.index() as u32;
        while index < len {
            // SAFETY: each counter has one writer before the barrier.
            unsafe { counters.write(index as usize, 0) };
            index += (thread.warps() * WARP) as u32;
        }
        thread.barrier();
        Self { counters, layout, own_copy: thread.lane() as u32 & (layout.copies - 1) }
    }

    /// Adds to the first counter of a bin.
    ///
    /// # Safety
    /// The bin exists.
    #[inline(always)]
    pub unsafe fn add(self, bin: u32, count: u32) {
        let offset = bin.wrapping_mul(self.layout.stride) as usize;
        // SAFETY: by this function's contract.
        unsafe { atomic::fetch_add(self.counters.at(self.own_copy as usize).wrapping_byte_add(offset), count) };
    }

    /// The copy of a bin's counters that this lane adds to.
    #[inline(always)]
    pub fn own(self, bin: u32) -> Counters {
        self.copy(bin, 0)
    }

    /// Each copy of a bin's counters.
    #[inline(always)]
    pub fn copies(self, bin: u32) -> impl Iterator<Item = Counters> {
        (0..self.layout.copies).map(move |copy| self.copy(bin, copy))
    }

    #[inline(always)]
    fn copy(self, bin: u32, copy: u32) -> Counters {
        let index = bin.wrapping_mul(self.layout.copies).wrapping_add(copy ^ self.own_copy);
        Counters { all: self.counters, plane: self.layout.plane, index }
    }

    /// The sum of the copies of a bin's first counter.
    ///
    /// # Safety
    /// The bin exists, and all counting came before a barrier.
    #[inline(always)]
    pub unsafe fn count(self, bin: u32) -> u32 {
        // SAFETY: by this method's contract.
        self.copies(bin).fold(0, |count, counters| count.wrapping_add(unsafe { counters.at(0).read() }))
    }

    /// Waits for the block's atomics, and shares out the first `bins` among its threads. The whole block calls it.
    #[inline(always)]
    pub fn for_each_bin(self, thread: Thread<'_>, bins: u32, mut visit: impl FnMut(u32)) {
        thread.barrier();
        // Blocks start at different bins, since the memory takes the updates of one word in turn.
        let first = (thread.block() as u32).wrapping_mul(29 * WARP as u32) % bins.max(1) / WARP as u32 * WARP as u32;
        let mut turn = thread.index() as u32;
        while turn < bins {
            visit(if first + turn < bins { first + turn } else { first + turn - bins });
            turn += (thread.warps() * WARP) as u32;
        }
    }

    /// Adds the count of each of the first `bins` to its total. The whole block calls it.
    ///
    /// # Safety
    /// The bins and their totals exist, and all threads touch the totals atomically.
    #[inline(always)]
    pub unsafe fn flush(self, thread: Thread<'_>, bins: u32, totals: DevicePtr<usize>) {
        // SAFETY: by this function's contract, and all counting came before the barrier.
        self.for_each_bin(thread, bins, |bin| unsafe {
            let count = self.count(bin);
            if count != 0 {
                atomic::fetch_add(totals.as_ptr().add(bin as usize), count as usize);
            }
        });
    }
}

/// Counters that a block lends to whichever bins ask first, when it cannot have some for each. A bin that many items name
/// is likely to come first.
#[derive(Clone, Copy)]
pub(crate) struct Lender {
    pub tally: Tally,
    /// For each slot of the tally, the bin that has it, or `FREE`.
    borrowers: Shared<u32>,
}

impl Lender {
    const FREE: u32 = u32::MAX;

    pub fn shared_bytes(slots: TallyLayout) -> usize {
        SharedMemory::size_of::<u32>(slots.bins as usize) + slots.bytes()
    }

    /// The whole block calls it, and it ends in a barrier.
    #[inline(always)]
    pub fn new(thread: Thread<'_>, shared: &mut SharedMemory, slots: TallyLayout) -> Self {
        let borrowers = shared.take(slots.bins as usize);
        for slot in (thread.index()..slots.bins as usize).step_by(thread.warps() * WARP) {
            // SAFETY: each has one writer before the tally's barrier.
            unsafe { borrowers.write(slot, Self::FREE) };
        }
        let tally = Tally::new(thread, *shared, slots);
        shared.take::<u32>((slots.plane * slots.planes) as usize);
        Self { tally, borrowers }
    }

    /// One with no slots, which nobody may ask.
    #[inline(always)]
    pub fn unused(mut shared: SharedMemory) -> Self {
        let none = shared.take(0);
        Self { tally: Tally { counters: none, layout: TallyLayout::one_copy(0, 0), own_copy: 0 }, borrowers: none }
    }

    /// The counters of `bin`, unless another bin has its slot.
    ///
    /// # Safety
    /// The bin is below `u32::MAX`.
    #[inline(always)]
    pub unsafe fn borrow(self, bin: u32) -> Option<Counters> {
        let slot = spread(bin, self.tally.layout.bins);
        let place = self.borrowers.at(slot as usize);
        // SAFETY: the slot exists, and its borrower is only touched atomically until the next barrier.
        let has_slot = unsafe {
            let borrower = atomic::load(place);
            let claims = || atomic::compare_exchange(place, Self::FREE, bin).err().is_none_or(|other| other == bin);
            borrower == bin || borrower == Self::FREE && claims()
        };
        has_slot.then(|| self.tally.own(slot))
    }

    /// Waits for the block's atomics, and visits each bin that has a slot, with the slot. The whole block calls it.
    #[inline(always)]
    pub fn for_each_loan(self, thread: Thread<'_>, mut visit: impl FnMut(u32, u32)) {
        self.tally.for_each_bin(thread, self.tally.layout.bins, |slot| {
            // SAFETY: the slot exists, and all borrowing came before the barrier.
            let bin = unsafe { self.borrowers.read(slot as usize) };
            if bin != Self::FREE {
                visit(bin, slot);
            }
        });
    }
}

/// A number below `limit`, by Fibonacci hashing. Adjacent numbers get different ones, until about half are taken.
#[inline(always)]
pub(crate) fn spread(number: u32, limit: u32) -> u32 {
    ((u64::from(number.wrapping_mul(0x9E37_79B1)) * u64::from(limit)) >> 32) as u32
}
