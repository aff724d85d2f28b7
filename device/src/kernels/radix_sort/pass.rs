//! One pass of a radix sort, which reads and writes each item once.

use super::count_digits::IS_COPIED;
use super::digit_states::DigitStates;
use super::ranks::{sum_of_lower_digits, take_place};
use crate::grid::Divisor;
use crate::order::{RADIX, digit};
use crate::registers::{Registers, is_full, larger, smaller};
use crate::segments::Bounds;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, SortKey, Thread, WARP, atomic};
use core::mem::MaybeUninit;

/// Moves each segment's keys and their values to the other buffer, in stable order of the digit at `place`.
///
/// Blocks take tiles by ticket. A block counts a tile's digits, publishes the counts, orders the tile in shared memory
/// and writes it out behind the earlier tiles. A pass whose digit is constant does nothing, except that the last such
/// pass copies if that makes the sort end in buffer 0.
#[derive(Clone, Copy)]
pub struct RadixPass<K, V, B, H> {
    pub shape: H,
    /// The items start in buffer 0, or in both if the count has copied them.
    pub keys: [DevicePtr<K>; 2],
    pub values: [DevicePtr<V>; 2],
    pub len: usize,
    /// They are checked, and some segment has an item.
    pub bounds: B,
    /// The tiles of each segment. A short segment leaves some empty.
    pub each: Divisor,
    /// Each place below `PASSES` gets a launch, in rising order.
    pub place: u32,
    /// From `CountDigits`. Unless one segment has all items, each is replaced by the sum of those of the lower digits.
    pub counts: DevicePtr<usize>,
    /// From `CountDigits`.
    pub varying: DevicePtr<u32>,
    /// A zero for each pass.
    pub tickets: DevicePtr<u32>,
    pub states: DigitStates,
    /// `RADIX`. The compiler would see through a constant, and spill registers to keep the packed digits apart.
    pub radix: u32,
}

/// A block's shared memory.
#[derive(Clone, Copy)]
struct Stage<K, V> {
    keys: Shared<K>,
    values: Shared<MaybeUninit<V>>,
    /// For each warp and digit: first its count, then where its next key goes in the tile.
    cursors: Shared<u32>,
    /// For each digit, what turns a place in the ordered tile into one in the output.
    shifts: Shared<usize>,
    warp_sums: Shared<usize>,
    ticket: Shared<u32>,
}

/// A thread's items. A warp holds a stretch of the tile, in rows of 32.
#[derive(Clone, Copy)]
struct OwnItems<K: Copy, V: Copy> {
    keys: Registers<K>,
    values: Registers<MaybeUninit<V>>,
}

/// Where a tile lies. An empty one starts at some segment's item too.
#[derive(Clone, Copy)]
struct Extent {
    segment: usize,
    /// The segment's tiles before this one.
    earlier: u32,
    start: usize,
    len: usize,
}

/// A tile, and the stretch that this thread's digit takes in it once it is ordered.
#[derive(Clone, Copy)]
struct Counted {
    number: u32,
    start: u32,
    count: u32,
}

impl<K: SortKey, V: Item, B: Bounds, H: Shape> RadixPass<K, V, B, H> {
    /// Large tiles of keys alone are bound by the pipe for logic, and those with values by their registers.
    const IS_LARGE: bool = H::BYTES > 128;
    const HAS_VALUES: bool = size_of::<V>() > 0;
    const ROWS: usize = smaller(larger(H::BYTES / larger(size_of::<K>() + size_of::<V>(), 4), 1), 48);
    pub const TILE: usize = H::THREADS * Self::ROWS;
    const SHARED_BYTES: usize = SharedMemory::size_of::<u32>(1)
        + SharedMemory::size_of::<usize>(RADIX / WARP + RADIX)
        + SharedMemory::size_of::<u32>(H::THREADS / WARP * RADIX)
        + SharedMemory::size_of::<K>(Self::TILE)
        + SharedMemory::size_of::<V>(Self::TILE);
    /// An even number, so that there is a pass to spare whenever a copy is needed.
    pub const PASSES: usize = K::KEY_BYTES.next_multiple_of(2);

    #[inline(always)]
    fn take_stage(mut shared: SharedMemory) -> Stage<K, V> {
        Stage {
            ticket: shared.take(1),
            warp_sums: shared.take(RADIX / WARP),
            shifts: shared.take(RADIX),
            cursors: shared.take(H::THREADS / WARP * RADIX),
            keys: shared.take(Self::TILE),
            values: shared.take(Self::TILE),
        }
    }

    /// The keys and values of buffer `number % 2`.
    #[inline(always)]
    fn buffer(&self, number: u32) -> (DevicePtr<K>, DevicePtr<MaybeUninit<V>>) {
        let [keys, spare_keys] = self.keys;
        let [values, spare_values] = self.values;
        if number.is_multiple_of(2) { (keys, values.cast()) } else { (spare_keys, spare_values.cast()) }
    }

    #[inline(always)]
    unsafe fn extent(&self, tile: u32) -> Extent {
        if B::IS_WHOLE {
            let start = tile as usize * Self::TILE;
            return Extent { segment: 0, earlier: tile, start, len: Self::TILE.min(self.len - start) };
        }
        let (segment, earlier) = self.each.divide(tile);
        let segment = segment as usize;
        // SAFETY: the caller's tile exists, and so does its segment.
        unsafe {
            let start = self.bounds.offset(segment) + earlier as usize * Self::TILE;
            let len = Self::TILE.min(self.bounds.offset(segment + 1).saturating_sub(start));
            Extent { segment, earlier, start: if len == 0 { self.bounds.offset(0) } else { start }, len }
        }
    }

    /// This pass's entry in the `counts` for a digit of a segment.
    #[inline(always)]
    unsafe fn counted(&self, segment: usize, digit: usize) -> usize {
        // SAFETY: the caller's segment and digit exist, and the count has ended.
        unsafe { self.counts.read((segment * K::KEY_BYTES + self.place as usize) * RADIX + digit) }
    }

    /// Past the end it holds the last key, which a stable order leaves at the end of the tile.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, from: u32, Extent { start, len, .. }: Extent) -> OwnItems<K, V> {
        let first = thread.warp() * WARP * Self::ROWS + thread.lane();
        let (keys, values) = self.buffer(from);
        let keys = keys.offset(start);
        let values = values.offset(start);
        let mut held = OwnItems { keys: Registers::empty(), values: Registers::empty() };
        // SAFETY: the rows fit, and only items below `len`, or the item at `start`, are read.
        unsafe {
            if is_full(len, Self::TILE) {
                for row in 0..Self::ROWS {
                    held.keys.set(row, keys.offset(first).read(row * WARP));
                    held.values.set(row, values.offset(first).read(row * WARP));
                }
            } else {
                let start = first.min(if B::IS_WHOLE { len - 1 } else { len.saturating_sub(1) });
                let rows = (len.saturating_sub(first) as u32).div_ceil(WARP as u32);
                for row in 0..Self::ROWS {
                    let skipped = (row as u32).min(rows.saturating_sub(1)) as usize * WARP;
                    let key = keys.offset(start).read(skipped);
                    held.keys.set(row, if (row as u32) < rows { key } else { K::LAST_KEY });
                    held.values.set(row, values.offset(start).read(skipped));
                }
                // This keeps the compiler from joining both branches' loads, which takes an address for each.
                thread.warp_barrier();
            }
        }
        held
    }

    /// Counts the warp's digits, and returns this thread's, four to a word.
    #[inline(always)]
    unsafe fn count(&self, thread: Thread<'_>, cursors: Shared<u32>, held: &OwnItems<K, V>) -> Registers<u32> {
        // SAFETY: the cursors are this warp's, and a warp barrier parts the zeroing from the counting.
        unsafe {
            (0..RADIX / WARP).for_each(|row| cursors.write(row * WARP + thread.lane(), 0));
            thread.warp_barrier();
            let mut digits = Registers::from_fn(Self::ROWS.div_ceil(4), |_| 0u32);
            for row in (0..Self::ROWS).rev() {
                let digit = digit(held.keys.get(row), self.place);
                atomic::fetch_add(cursors.at(digit.into()), 1);
                digits.set(row / 4, digits.get(row / 4).wrapping_mul(self.radix).wrapping_add(digit.into()));
            }
            digits
        }
    }

    /// Publishes the tile's counts, and turns the warps' counts into cursors. The whole block calls it.
    #[inline(always)]
    unsafe fn plan(&self, thread: Thread<'_>, stage: Stage<K, V>, number: u32, passes: u32) -> Counted {
        let cursor = |warp: usize| stage.cursors.at(warp * RADIX + thread.index());
        let mut count = 0;
        // SAFETY: a thread with a digit owns that digit's words, and the caller's barrier came after the counting.
        unsafe {
            if thread.index() < RADIX {
                count = (0..H::THREADS / WARP).map(|warp| cursor(warp).read()).sum();
                let earlier = self.extent(number).earlier;
                self.states.column(number - earlier, thread.index(), passes).publish(earlier, count);
            }
            let start = sum_of_lower_digits(thread, RADIX, stage.warp_sums.narrowed(), count);
            if thread.index() < RADIX {
                (0..H::THREADS / WARP).fold(start, |start, warp| start + cursor(warp).replace(start));
            }
            Counted { number, start, count }
        }
    }

    /// Stages each item at the next place for its digit, in lane order.
    #[inline(always)]
    unsafe fn rank(
        &self,
        thread: Thread<'_>,
        stage: Stage<K, V>,
        cursors: Shared<u32>,
        held: &OwnItems<K, V>,
        digits: &Registers<u32>,
    ) {
        // Neither compiler can tell that it is zero.
        let zero = self.radix ^ RADIX as u32;
        let ones = if Self::IS_LARGE && !Self::HAS_VALUES { !zero } else { !0 };
        for row in 0..Self::ROWS {
            // SAFETY: the counts gave each item a place of its own. The cursors are this warp's.
            unsafe {
                let digit = match Self::IS_LARGE && Self::HAS_VALUES {
                    true => digit(held.keys.get(row), self.place | zero),
                    false => (digits.get(row / 4) >> (row % 4 * 8)) as u8,
                };
                let rank = take_place(thread, cursors, digit, ones);
                stage.keys.write(rank as usize, held.keys.get(row));
                stage.values.write(rank as usize, held.values.get(row));
            }
        }
    }

    /// Writes the `len` staged items to buffer `to`, behind the earlier tiles' items with the same digits.
    #[inline(always)]
    unsafe fn write_out(&self, thread: Thread<'_>, stage: Stage<K, V>, to: u32, len: usize) {
        let (keys, values) = self.buffer(to);
        let index = thread.index();
        let keys = keys.offset(index);
        let values = values.offset(index);
        let mut skipped = 0;
        // SAFETY: the staged items below the tile's length are real, and the shifts give each a place of its own.
        let write_rows = |skipped: usize, rows: usize| unsafe {
            let staged = Registers::from_fn(rows, |row| stage.keys.read(skipped + row * H::THREADS + index));
            let shift = |row| stage.shifts.read(digit(staged.get(row), self.place).into()).wrapping_add(skipped);
            let shifts = Registers::from_fn(rows, shift);
            (0..rows).for_each(|row| keys.offset(shifts.get(row)).offset(row * H::THREADS).write(0, staged.get(row)));
            for row in 0..rows {
                let value = stage.values.read(skipped + row * H::THREADS + index);
                values.offset(shifts.get(row)).offset(row * H::THREADS).write(0, value);
            }
        };
        const IN_FLIGHT: usize = 4;
        while (skipped + IN_FLIGHT * H::THREADS) as u32 <= len as u32 {
            write_rows(skipped, IN_FLIGHT);
            skipped += IN_FLIGHT * H::THREADS;
        }
        while ((skipped + index) as u32) < len as u32 {
            write_rows(skipped, 1);
            skipped += H::THREADS;
        }
    }

    /// Sorts tiles until none is left. `passes` is how many have sorted before this one.
    ///
    /// A block works on two tiles at once: it looks back for one while the next is loading, and publishes the next
    /// one's counts before it writes the first. So counts are out long before they are needed.
    #[inline(always)]
    unsafe fn sort(&self, thread: Thread<'_>, stage: Stage<K, V>, from: u32, passes: u32) {
        let index = thread.index();
        let tiles = ((self.bounds.count() - 1) * self.each.get()) as u32;
        let has_digit = index < RADIX;
        let own_cursors = stage.cursors.slice(thread.warp() * RADIX, RADIX);
        // SAFETY: a thread with a digit owns that digit's words, and barriers part each phase from the next.
        unsafe {
            let tickets = self.tickets.offset(self.place as usize).as_ptr();
            let take_ticket = || {
                if thread.index() == H::THREADS - 1 {
                    stage.ticket.write(0, atomic::fetch_add(tickets, 1));
                }
            };
            take_ticket();
            let total = if B::IS_WHOLE && has_digit { self.counted(0, index) } else { 0 };
            let whole_start = sum_of_lower_digits(thread, RADIX, stage.warp_sums, total);
            let output_start = |segment| match B::IS_WHOLE {
                true => whole_start,
                false => self.bounds.offset(segment) + self.counted(segment, index),
            };
            let mut staged = Counted { number: u32::MAX, start: 0, count: 0 };
            loop {
                let number = stage.ticket.read(0);
                let is_staged = staged.number < tiles;
                let held = self.load(thread, from, self.extent(number.min(tiles - 1)));
                if is_staged && has_digit {
                    let Extent { segment, earlier, .. } = self.extent(staged.number);
                    let states = self.states.column(staged.number - earlier, index, passes);
                    let before = output_start(segment) + states.look_back(thread, earlier, staged.count);
                    stage.shifts.write(index, before.wrapping_sub(staged.start as usize));
                }
                let digits = self.count(thread, own_cursors, &held);
                thread.barrier();
                let next = if number < tiles { self.plan(thread, stage, number, passes) } else { staged };
                if is_staged {
                    self.write_out(thread, stage, from + 1, self.extent(staged.number).len);
                }
                if number >= tiles {
                    return;
                }
                thread.barrier();
                take_ticket();
                self.rank(thread, stage, own_cursors, &held, &digits);
                thread.barrier();
                staged = next;
            }
        }
    }

    /// Copies the segments' items from buffer `from` to the other.
    #[inline(always)]
    unsafe fn copy(&self, thread: Thread<'_>, from: u32) {
        let (keys, values) = self.buffer(from);
        let (to_keys, to_values) = self.buffer(from + 1);
        // SAFETY: there is at least one offset.
        let [begin, end] = [0, self.bounds.count() - 1].map(|index| unsafe { self.bounds.offset(index) }.min(self.len));
        let first = begin + thread.warp() * WARP * Self::ROWS + thread.lane();
        let whole_tiles = (end - begin) / Self::TILE;
        // SAFETY: each item of a segment goes to its own index.
        unsafe {
            for start in (thread.block()..whole_tiles).step_by(thread.blocks()).map(|tile| tile * Self::TILE + first) {
                let held_keys = Registers::from_fn(Self::ROWS, |row| keys.offset(start).read(row * WARP));
                let held_values = Registers::from_fn(Self::ROWS, |row| values.offset(start).read(row * WARP));
                for row in 0..Self::ROWS {
                    to_keys.offset(start).write(row * WARP, held_keys.get(row));
                    to_values.offset(start).write(row * WARP, held_values.get(row));
                }
            }
            let rest = begin + whole_tiles * Self::TILE + thread.block() * H::THREADS + thread.index()..end;
            for index in rest.step_by(thread.blocks() * H::THREADS) {
                to_keys.write(index, keys.read(index));
                to_values.write(index, values.read(index));
            }
        }
    }
}

// SAFETY: the counts give each item one place in the output. Branches around collectives are the same for a block.
unsafe impl<K: SortKey, V: Item, B: Bounds, H: Shape> Kernel for RadixPass<K, V, B, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        const { assert!(H::THREADS >= RADIX) };
        Self::SHARED_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        // SAFETY: the count has ended, and `from` is the buffer that the earlier passes left the items in.
        unsafe {
            // Each of these masks has a bit for each pass.
            let varying = self.varying.read(0) & !IS_COPIED;
            let is_copied = self.varying.read(0) & IS_COPIED != 0;
            let constant = !varying & ((1 << Self::PASSES) - 1);
            let is_odd = varying.count_ones() % 2 == 1;
            // An odd number of passes would end in buffer 1. Unless the count has copied, the last idle pass does.
            let copying = if is_odd & !is_copied { 1 << (constant | 1).ilog2() } else { 0 };
            let own = 1 << self.place;
            let earlier = own - 1;
            let from = u32::from(is_odd & is_copied) + ((varying | copying) & earlier).count_ones();
            if varying & own != 0 {
                self.sort(thread, Self::take_stage(shared), from, (varying & earlier).count_ones());
            } else if copying == own {
                self.copy(thread, from);
            }
        }
    }
}
