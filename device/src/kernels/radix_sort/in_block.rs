//! All passes of a radix sort in one block's shared memory.

use super::ranks::{sum_of_lower_digits, take_place};
use crate::loops::rolled;
use crate::order::{RADIX, bits_from};
use crate::registers::Registers;
use crate::segments::Bounds;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, SortKey, Thread, WARP, atomic};

/// Sorts each segment of keys, and their values, in a block of its own.
///
/// The items stay where they are staged. The passes move one word for each, which has its index and two of its digits.
#[derive(Clone, Copy)]
pub struct RadixInBlock<K, V, B, H> {
    pub shape: H,
    pub keys: DevicePtr<K>,
    /// Of up to 32 bytes, as the keys are.
    pub values: DevicePtr<V>,
    /// They are checked.
    pub bounds: B,
    /// No segment has more items. It is below 2^16.
    pub longest: usize,
}

/// The low bits of a word, which are its item's index. The digits follow.
const INDEX_BITS: u32 = 16;
const INDEX: u32 = (1 << INDEX_BITS) - 1;
/// The threads that turn counts into cursors, for two digits each.
const OWNERS: usize = RADIX / 2;

/// The places that a warp ranks, in whole rows of 32. So the last warp that has any may have some past the items.
#[derive(Clone, Copy)]
struct Stretch {
    /// This lane's first place.
    first: u32,
    end: u32,
}

impl Stretch {
    #[inline(always)]
    fn new(thread: Thread<'_>, len: u32) -> Self {
        let each = len.div_ceil((thread.warps() * WARP) as u32) * WARP as u32;
        let start = thread.warp() as u32 * each;
        Self { first: start + thread.lane() as u32, end: (start + each).min(len.next_multiple_of(WARP as u32)) }
    }

    /// Visits this lane's place in each row.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(u32)) {
        let mut place = self.first;
        while place < self.end {
            visit(place);
            place = place.wrapping_add(WARP as u32);
        }
    }
}

impl<K: SortKey, V: Item, B: Bounds, H: Shape> RadixInBlock<K, V, B, H> {
    const WARPS: usize = H::THREADS / WARP;

    /// The shared memory for segments of up to `longest` items.
    pub fn bytes_for(longest: usize) -> usize {
        let room = longest.next_multiple_of(WARP);
        SharedMemory::size_of::<u32>(Self::WARPS * RADIX)
            + SharedMemory::size_of::<u32>(OWNERS / WARP)
            + 2 * SharedMemory::size_of::<u32>(room)
            + SharedMemory::size_of::<K>(room)
            + SharedMemory::size_of::<V>(room)
    }

    /// Stages the `len` items at `start`, of which there is at least one.
    #[inline(always)]
    unsafe fn stage(&self, thread: Thread<'_>, keys: Shared<K>, values: Shared<V>, start: usize, len: u32) {
        const IN_FLIGHT: usize = 8;
        let mut first = thread.index() as u32;
        while first < len {
            let index = |row: usize| first.wrapping_add((row * H::THREADS) as u32);
            let origin = |row: usize| index(row).min(len - 1) as usize;
            // SAFETY: only the segment's items are read, and each place has one writer.
            unsafe {
                let held_keys = Registers::from_fn(IN_FLIGHT, |row| self.keys.offset(start).read(origin(row)));
                let held_values = Registers::from_fn(IN_FLIGHT, |row| self.values.offset(start).read(origin(row)));
                for row in 0..IN_FLIGHT {
                    if index(row) < len {
                        keys.write(index(row) as usize, held_keys.get(row));
                        values.write(index(row) as usize, held_values.get(row));
                    }
                }
            }
            first = index(IN_FLIGHT);
        }
    }

    /// Turns the warps' counts into cursors, and tells whether all `len` keys have one digit. The whole block calls it
    /// after a barrier, and it ends in one.
    #[inline(always)]
    unsafe fn plan(thread: Thread<'_>, cursors: Shared<u32>, warp_sums: Shared<u32>, len: u32) -> bool {
        // The counts of two digits are added as one number, whose halves never overflow.
        let pair = |warp: usize| cursors.at(warp * RADIX + 2 * thread.index()).cast::<u64>();
        let is_owner = thread.index() < OWNERS;
        // SAFETY: an owner alone touches its digits' counts, which are aligned as a pair.
        unsafe {
            let both = if is_owner { (0..Self::WARPS).map(|warp| pair(warp).read()).sum() } else { 0u64 };
            let (low, high) = (both as u32, (both >> 32) as u32);
            let start = sum_of_lower_digits(thread, OWNERS, warp_sums, low + high);
            if is_owner {
                let starts = u64::from(start + low) << 32 | u64::from(start);
                (0..Self::WARPS).fold(starts, |starts, warp| starts + pair(warp).replace(starts));
            }
            thread.barrier_any((low == len) | (high == len))
        }
    }
}

// SAFETY: segments do not overlap, and a block reads all of its own before it writes any. The lanes of a warp have the
// same number of rows, and the other branches around collectives are the same for a block.
unsafe impl<K: SortKey, V: Item, B: Bounds, H: Shape> Kernel for RadixInBlock<K, V, B, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        const { assert!(H::THREADS >= OWNERS) };
        Self::bytes_for(self.longest)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let room = self.longest.next_multiple_of(WARP);
        let cursors = shared.take::<u32>(Self::WARPS * RADIX);
        let own_cursors = cursors.slice(thread.warp() * RADIX, RADIX);
        let warp_sums = shared.take(OWNERS / WARP);
        let mut words = shared.take::<u32>(room);
        let mut spare = shared.take::<u32>(room);
        let keys = shared.take::<K>(room);
        let values = shared.take::<V>(room);
        // SAFETY: as above. The counts give each item's word a place of its own below `len`. The words past the items have
        // the last digit and come last, so they keep their places. Barriers part each phase from the next.
        unsafe {
            let start = self.bounds.offset(thread.block());
            let len = (self.bounds.offset(thread.block() + 1) - start) as u32;
            if len < 2 {
                return;
            }
            self.stage(thread, keys, values, start, len);
            let stretch = Stretch::new(thread, len);
            stretch.for_each(|place| words.write(place as usize, place));
            thread.barrier();

            for pass in rolled(K::KEY_BYTES as u32) {
                if pass % 2 == 0 {
                    stretch.for_each(|place| {
                        let index = words.read(place as usize) & INDEX;
                        let digits = if place < len { bits_from(keys.read(index as usize), 8 * pass) } else { !0 };
                        words.write(place as usize, digits << INDEX_BITS | index);
                    });
                }
                let digit = move |word: u32| (word >> (INDEX_BITS + pass % 2 * 8)) as u8;

                (0..RADIX / WARP).for_each(|row| own_cursors.write(row * WARP + thread.lane(), 0));
                thread.warp_barrier();
                Stretch { end: stretch.end.min(len), ..stretch }.for_each(|place| {
                    atomic::fetch_add(own_cursors.at(digit(words.read(place as usize)).into()), 1);
                });
                thread.barrier();
                if Self::plan(thread, cursors, warp_sums, len) {
                    continue;
                }

                stretch.for_each(|place| {
                    let word = words.read(place as usize);
                    spare.write(take_place(thread, own_cursors, digit(word), !0) as usize, word);
                });
                thread.barrier();
                (words, spare) = (spare, words);
            }

            Stretch { end: stretch.end.min(len), ..stretch }.for_each(|place| {
                let index = (words.read(place as usize) & INDEX) as usize;
                self.keys.offset(start).write(place as usize, keys.read(index));
                self.values.offset(start).write(place as usize, values.read(index));
            });
        }
    }
}
