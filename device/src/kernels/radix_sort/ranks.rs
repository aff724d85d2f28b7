//! How a block turns the counts of digits into a place for each key.

use crate::{Shared, Thread, WARP};
use core::ops::{Add, Sub};

/// Gives each of the first `owners` threads the sum of the counts before its own. The whole block calls it, and it
/// holds one barrier.
#[inline(always)]
pub(super) unsafe fn sum_of_lower_digits<N>(thread: Thread<'_>, owners: usize, warp_sums: Shared<N>, count: N) -> N
where
    N: Copy + Default + Add<Output = N> + Sub<Output = N>,
{
    let mut through = count;
    for distance in (0..WARP.ilog2()).map(|step| 1 << step) {
        let lower = thread.shuffle_up(through, distance);
        through = through + if thread.lane() >= distance { lower } else { N::default() };
    }
    // SAFETY: each warp writes its own sum before the barrier, and the caller has another before the next use.
    unsafe {
        if thread.lane() == WARP - 1 && thread.index() < owners {
            warp_sums.write(thread.warp(), through);
        }
        thread.barrier();
        (0..owners / WARP).fold(through - count, |sum, warp| {
            let of_warp = warp_sums.read(warp);
            sum + if warp < thread.warp() { of_warp } else { N::default() }
        })
    }
}

/// Takes the next place for this lane's `digit` from the warp's own `cursors`, in lane order. The whole warp calls it,
/// with `ones` as for `match_byte`.
#[inline(always)]
pub(super) unsafe fn take_place(thread: Thread<'_>, cursors: Shared<u32>, digit: u8, ones: u32) -> u32 {
    let lower = !(!0u32 << thread.lane());
    let higher = !1u32 << thread.lane();
    let peers = thread.match_byte(digit, ones);
    // SAFETY: there is a cursor for each digit. One lane moves it, between warp barriers.
    unsafe {
        let place = cursors.read(digit.into()) + (peers & lower).count_ones();
        thread.warp_barrier();
        if peers & higher == 0 {
            cursors.write(digit.into(), place + 1);
        }
        thread.warp_barrier();
        place
    }
}
