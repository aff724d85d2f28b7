use crate::registers::{Registers, opaque};
use crate::source::Source;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;

/// The items that a warp spreads.
pub const SPREAD_STRETCH: usize = 8 * WARP;

/// Writes each of `len` items to its index plus the greatest shift up to its own, and to the free places before that.
///
/// An item of the source is a shift and what is written, and making it runs no closure of a caller's. Lanes take
/// adjacent places and search for their items, so that stores cover whole sectors.
#[derive(Clone, Copy)]
pub struct Spread<S, T, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// For each stretch, the greatest shift up to its end.
    pub shifts: DevicePtr<usize>,
    /// Aligned to 16 bytes.
    pub places: DevicePtr<T>,
    /// The last item also fills any places that are left.
    pub room: usize,
}

impl<T: Item, S: Source<Item = (usize, T)>, H: Shape> Spread<S, T, H> {
    /// A wide store covers an item's padding too, without which memory must read each sector before it writes it.
    #[inline(always)]
    unsafe fn write(&self, place: usize, item: T) {
        // SAFETY: the place is the caller's own, and aligned as the first is.
        unsafe {
            match size_of::<T>() {
                1..=64 => Registers::from_fn(1, |_| item).store(self.places.offset(place).as_ptr(), 1),
                _ => self.places.write(place, item),
            }
        }
    }

    /// Spreads the items from `first` on, after the shift `before`, and gives the shift after them.
    #[inline(always)]
    unsafe fn spread_row(&self, thread: Thread<'_>, first: usize, before: usize) -> usize {
        let index = (first + thread.lane()).min(self.len - 1);
        // SAFETY: the index is in bounds, and the row's places are its own.
        unsafe {
            let (own, item) = self.source.get(index);
            let shift =
                (0..WARP.ilog2()).fold(own.max(before), |shift, step| shift.max(thread.shuffle_up(shift, 1 << step)));
            let own_end = select(index + 1 == self.len, self.room, index + shift + 1);
            let end = thread.shuffle(own_end, WARP - 1);
            let mut start = first + before;
            while start < end {
                // A binary search across the lanes finds the first whose item reaches past this lane's place.
                let covered = own_end.saturating_sub(start).min(WARP) as u32;
                let owner = (0..WARP.ilog2()).rev().fold(0, |owner, step| {
                    let is_later = thread.shuffle(covered, owner + (1 << step) - 1) <= thread.lane() as u32;
                    owner + (usize::from(is_later) << step)
                });
                let item = match size_of::<T>() {
                    ..=32 => thread.shuffle(item, owner),
                    _ => self.source.get((first + owner).min(self.len - 1)).1,
                };
                if start + thread.lane() < end {
                    self.write(start + thread.lane(), item);
                }
                // If the optimiser saw the step, it would give each address in the loop a register of its own.
                start += opaque(WARP);
            }
            thread.shuffle(shift, WARP - 1)
        }
    }
}

// SAFETY: the shifts give each row places of its own, and every loop is as long for all lanes of a warp.
unsafe impl<T: Item, S: Source<Item = (usize, T)>, H: Shape> Kernel for Spread<S, T, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let stretch = thread.block() * thread.warps() + thread.warp();
        let mut first = stretch * SPREAD_STRETCH;
        let end = self.len.min(first + SPREAD_STRETCH);
        // SAFETY: a stretch that has items has a shift.
        unsafe {
            let mut shift = if (stretch > 0) & (first < end) { self.shifts.read(stretch - 1) } else { 0 };
            // This keeps the loop rolled, and takes fewer registers here than `rolled_by` does.
            while first < opaque(end) {
                shift = self.spread_row(thread, first, shift);
                first += WARP;
            }
        }
    }
}
