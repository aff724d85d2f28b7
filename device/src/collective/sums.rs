//! Prefix sums of integers. Every thread has a number, so these need none of a scan's votes.

use crate::{Shared, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;
use num_traits::{WrappingAdd, WrappingSub, Zero};

/// An unsigned integer that is summed with wrapping.
pub(crate) trait Summand: Copy + WrappingAdd + WrappingSub + Zero {}

impl<N: Copy + WrappingAdd + WrappingSub + Zero> Summand for N {}

/// The sum of the earlier threads' numbers, and that of all.
#[derive(Clone, Copy)]
pub(crate) struct Sums<N> {
    pub before: N,
    pub total: N,
}

/// Room for the sum of each warp. A barrier must come before it is used again.
#[derive(Clone, Copy)]
pub(crate) struct WarpSums<N>(Shared<N>);

impl<N> WarpSums<N> {
    pub const BYTES: usize = SharedMemory::size_of::<N>(WARP);

    #[inline(always)]
    pub fn take(shared: &mut SharedMemory) -> Self {
        Self(shared.take(WARP))
    }
}

impl Thread<'_> {
    /// The sums across the warp, all of which calls it.
    #[inline(always)]
    pub(crate) fn warp_sums<N: Summand>(self, own: N) -> Sums<N> {
        let mut through = own;
        for step in 0..WARP.ilog2() {
            let lower = self.shuffle_up(through, 1 << step);
            through = through.wrapping_add(&select(self.lane() >= 1 << step, lower, N::zero()));
        }
        Sums { before: through.wrapping_sub(&own), total: self.shuffle(through, WARP - 1) }
    }

    /// The sums across the block, all of which calls it. It has one barrier.
    #[inline(always)]
    pub(crate) fn block_sums<N: Summand>(self, WarpSums(of_warps): WarpSums<N>, own: N) -> Sums<N> {
        let in_warp = self.warp_sums(own);
        // SAFETY: each warp writes its own slot, and the barrier comes before any is read.
        let of_warp = unsafe {
            if self.lane() == 0 {
                of_warps.write(self.warp(), in_warp.total);
            }
            self.barrier();
            if self.lane() < self.warps() { of_warps.read(self.lane()) } else { N::zero() }
        };
        let Sums { before, total } = self.warp_sums(of_warp);
        Sums { before: self.shuffle(before, self.warp()).wrapping_add(&in_warp.before), total }
    }
}
