//! Loops that say what the optimisers may do with them.
//!
//! The host's optimiser runs first, and knows nothing of warps or registers. It would vectorise a loop over a thread's
//! items, after which they can only live in memory. The GPU's optimiser would unroll a loop around a long closure.

use crate::registers::{hidden, opaque};
use core::ops::Range;
use num_traits::{AsPrimitive, PrimInt};

/// The `indices`, in a loop that only the GPU's optimiser may change.
#[inline(always)]
pub fn unvectorised(indices: Range<usize>) -> impl Iterator<Item = usize> {
    // The host's optimiser can then neither join the steps nor work out where one of them breaks.
    indices.map(hidden)
}

/// `0..count` for a constant `count`, in a loop that is unrolled only on the GPU. There each index is a constant, so
/// an array that it indexes can be registers.
#[inline(always)]
pub fn unrolled(count: usize) -> impl Iterator<Item = usize> {
    unvectorised(0..count)
}

/// `0..count`, in a loop that stays rolled, with one copy of its body.
#[inline(always)]
pub fn rolled<N: PrimInt + AsPrimitive<usize>>(count: N) -> Range<N>
where
    usize: AsPrimitive<N>,
{
    // No optimiser unrolls a loop in full without knowing its count.
    N::zero()..opaque(count.as_()).as_()
}

/// Every `step`-th of the `indices`, in a loop that stays rolled. The step after the last must not overflow.
///
/// The assembler still sees the step, and unrolls a short body a few times, which puts several loads in flight.
#[inline(always)]
pub fn rolled_by(indices: Range<usize>, step: usize) -> impl Iterator<Item = usize> {
    // Stepping just before each test, the loop holds one index and not two.
    let mut index = indices.start.wrapping_sub(step);
    core::iter::from_fn(move || {
        // No optimiser can count the steps without knowing their length.
        index = index.wrapping_add(opaque(step));
        (index < indices.end).then_some(index)
    })
}

/// The distances 1, 2, 4 and so on below `limit`, at which a tree joins its values, in a loop that stays rolled.
#[inline(always)]
pub fn doubling(limit: u32) -> impl Iterator<Item = u32> {
    // No optimiser can count the steps without knowing the first.
    let mut next = opaque(1) as u32;
    core::iter::from_fn(move || {
        let distance = next;
        next = distance.wrapping_mul(2);
        (distance < limit).then_some(distance)
    })
}
