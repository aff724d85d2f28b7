//! What a histogram adds up: counts, or the [cells](crate::fieldwise::Cells) of a fold.

use super::Counters;
use crate::{DevicePtr, Item, SharedMemory, Thread, atomic};

/// A total for each bin in global memory, which values reach by atomics: at once, or through a block's counters.
///
/// The unsafe methods need bins that exist, and counters that are laid out for these totals and start as zeros.
#[allow(clippy::missing_safety_doc)]
pub trait Totals: Item {
    /// What an item brings.
    type Value: Item;
    /// One or more values, as the atomics take them. The default is none.
    type Part: Default;
    /// What a block holds from its start to its end.
    type State;

    /// The counters that a block needs for each bin.
    fn counters(&self) -> usize;
    /// The atomics that add a part to a total.
    fn atomics(&self) -> usize;
    /// The bytes of a total.
    fn total_bytes(&self) -> usize;
    /// The shared memory that [`begin`](Self::begin) takes.
    fn state_bytes(&self) -> usize;

    /// Panics if the kernel was compiled for other totals than the host has laid out.
    fn check(&self);
    /// The whole block calls it, before any value is added.
    unsafe fn begin(&self, thread: Thread<'_>, shared: &mut SharedMemory) -> Self::State;
    /// Each value must become a part once, and that must then be added. Ranks rise with the values' order, until they wrap.
    unsafe fn part(&self, state: &Self::State, bin: usize, rank: u32, value: Self::Value) -> Self::Part;
    /// Adds a part to a block's counters.
    unsafe fn add_to_counters(&self, counters: Counters, part: &Self::Part);
    /// Adds what the counters hold to `part`, once their atomics have ended.
    unsafe fn take_counters(&self, counters: Counters, part: &mut Self::Part);
    /// Adds a part to the total of `bin`.
    unsafe fn add_to_total(&self, bin: usize, part: &Self::Part);
    /// The whole block calls it, after its last value.
    unsafe fn end(&self, thread: Thread<'_>, state: &Self::State);
}

/// How many items each bin has got. No block may get 2^32 items.
#[derive(Clone, Copy)]
pub struct Counts(pub DevicePtr<usize>);

#[allow(unsafe_op_in_unsafe_fn, reason = "each method hands its own contract on")]
impl Totals for Counts {
    type Value = ();
    type Part = u32;
    type State = ();

    fn counters(&self) -> usize {
        1
    }

    fn atomics(&self) -> usize {
        1
    }

    fn total_bytes(&self) -> usize {
        size_of::<usize>()
    }

    fn state_bytes(&self) -> usize {
        0
    }

    #[inline(always)]
    fn check(&self) {}

    #[inline(always)]
    unsafe fn begin(&self, _: Thread<'_>, _: &mut SharedMemory) {}

    #[inline(always)]
    unsafe fn part(&self, (): &(), _: usize, _: u32, (): ()) -> u32 {
        1
    }

    #[inline(always)]
    unsafe fn add_to_counters(&self, counters: Counters, count: &u32) {
        atomic::fetch_add(counters.at(0), *count);
    }

    #[inline(always)]
    unsafe fn take_counters(&self, counters: Counters, count: &mut u32) {
        *count = count.wrapping_add(counters.at(0).read());
    }

    #[inline(always)]
    unsafe fn add_to_total(&self, bin: usize, count: &u32) {
        if *count != 0 {
            atomic::fetch_add(self.0.as_ptr().add(bin), *count as usize);
        }
    }

    #[inline(always)]
    unsafe fn end(&self, _: Thread<'_>, (): &()) {}
}
