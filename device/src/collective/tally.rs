//! Adding up in shared memory, for histograms of bins and of digits.

use crate::atomic::{self, AtomicInteger};
use crate::{DevicePtr, Item, Shared, SharedMemory, Thread, WARP};

/// What a sample adds to its bin: an integer, or `()` for a count of one.
#[allow(missing_docs)]
pub trait Summand: Item {
    /// A block's sum.
    type Part: AtomicInteger + Default + PartialEq;
    type Total: AtomicInteger;

    /// What it adds to a bin that `is_kept`, or to one that is dropped.
    fn part(self, is_kept: bool) -> Self::Part;
    fn plus(left: Self::Part, right: Self::Part) -> Self::Part;

    /// # Safety
    /// All threads touch `total` atomically.
    unsafe fn add_to(total: *mut Self::Total, part: Self::Part);
}

impl Summand for () {
    type Part = u32;
    type Total = usize;

    #[inline(always)]
    fn part(self, _: bool) -> u32 {
        1
    }

    #[inline(always)]
    fn plus(left: u32, right: u32) -> u32 {
        left.wrapping_add(right)
    }

    #[inline(always)]
    unsafe fn add_to(total: *mut usize, part: u32) {
        // SAFETY: by this function's contract.
        unsafe { atomic::fetch_add(total, part as usize) };
    }
}

/// Each atomic addition is done over by `+`, which is dead code unless the profile checks for overflow.
impl<W: AtomicInteger + Default + PartialEq + core::ops::Add<Output = W>> Summand for Weighing<W> {
    type Part = W;
    type Total = W;

    #[inline(always)]
    fn part(self, is_kept: bool) -> W {
        if is_kept { self.0 } else { W::default() }
    }

    #[inline(always)]
    fn plus(left: W, right: W) -> W {
        left + right
    }

    #[inline(always)]
    unsafe fn add_to(total: *mut W, part: W) {
        // SAFETY: by this function's contract.
        Self::plus(unsafe { atomic::fetch_add(total, part) }, part);
    }
}

/// An integer as a [`Summand`].
#[derive(Clone, Copy, Debug)]
pub struct Weighing<W>(pub W);

/// A block's counters. Lanes that count in different copies of a bin never meet in a bank.
#[derive(Clone, Copy, Debug)]
pub struct TallyLayout {
    bins: u32,
    /// A power of two up to 32.
    copies: u32,
    /// The bytes of a bin's copies. Given apart, it leaves one multiply-add for each item.
    stride: u32,
}

impl TallyLayout {
    /// As many copies of counters for `A` as fit in `bytes`, if one does.
    pub fn within<A: Summand>(bins: usize, bytes: usize) -> Option<Self> {
        let size = size_of::<A::Part>();
        let copies = (bytes / 16 * 16 / size / bins).min(WARP).checked_ilog2()?;
        Some(Self { bins: bins as u32, copies: 1 << copies, stride: (size as u32) << copies })
    }

    /// The shared memory that they take.
    pub fn bytes(self) -> usize {
        SharedMemory::size_of::<u8>((self.bins * self.stride) as usize)
    }

    #[inline(always)]
    pub(crate) fn bins(self) -> u32 {
        self.bins
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tally<A: Summand> {
    counters: Shared<A::Part>,
    copies: u32,
    stride: u32,
    own_copy: u32,
}

impl<A: Summand> Tally<A> {
    /// Zeroed counters, of a layout for `A`. The whole block calls it, and it ends in a barrier.
    #[inline(always)]
    pub fn new(
        thread: Thread<'_>,
        mut shared: SharedMemory,
        TallyLayout { bins, copies, stride }: TallyLayout,
    ) -> Self {
        let counters = shared.take((bins * copies) as usize);
        let mut index = thread.index() as u32;
        while index < bins * copies {
            // SAFETY: each counter has one writer before the barrier.
            unsafe { counters.write(index as usize, A::Part::default()) };
            index += (thread.warps() * WARP) as u32;
        }
        thread.barrier();
        Self { counters, copies, stride, own_copy: thread.lane() as u32 & (copies - 1) }
    }

    /// # Safety
    /// The bin exists.
    #[inline(always)]
    pub unsafe fn add(self, bin: u32, part: A::Part) {
        let counter =
            self.counters.at(self.own_copy as usize).wrapping_byte_add(bin.wrapping_mul(self.stride) as usize);
        // SAFETY: by this function's contract.
        A::plus(unsafe { atomic::fetch_add(counter, part) }, part);
    }

    /// Adds each of the first `bins` sums that is not zero to the total that `place` names. The whole block calls it.
    ///
    /// # Safety
    /// The bins and those totals exist, and all threads touch the totals atomically.
    #[inline(always)]
    pub unsafe fn flush(self, thread: Thread<'_>, bins: u32, totals: DevicePtr<A::Total>, place: impl Fn(u32) -> u32) {
        thread.barrier();
        // Blocks start at different bins, since the memory takes the updates of one word in turn.
        let mut turn = thread.index() as u32;
        let first = (thread.block() as u32).wrapping_mul(29 * WARP as u32) % bins.max(1) / WARP as u32 * WARP as u32;
        // SAFETY: by this function's contract, and all counting came before the barrier.
        thread.guard(|| unsafe {
            while turn < bins {
                let bin = if first + turn < bins { first + turn } else { first + turn - bins };
                let sum_in = |copy| self.counters.read((bin * self.copies + (copy ^ self.own_copy)) as usize);
                let sum = (0..self.copies).map(sum_in).fold(A::Part::default(), A::plus);
                if sum != A::Part::default() {
                    A::add_to(totals.as_ptr().add(place(bin) as usize), sum);
                }
                turn += (thread.warps() * WARP) as u32;
            }
        });
    }
}
