//! One pass of a radix sort, which reads and writes each item once.

use super::digits::{RADIX, digit, precedes_up_to};
use super::look_back::DigitStates;
use crate::registers::{Registers, hidden, is_full, larger, smaller};
use crate::{DevicePtr, Item, Kernel, Shared, SharedMemory, SortKey, Thread, WARP, atomic};
use core::mem::MaybeUninit;
use core::ops::{Add, Sub};

/// Moves keys and their values to the other buffer, in stable order of the digit at `place`.
///
/// Blocks take tiles by ticket. A block counts a tile's digits, publishes the counts, orders the tile in shared memory
/// and writes it out behind the earlier tiles. A pass whose digit is constant does nothing, except that the last such
/// pass copies if that makes the sort end in buffer 0.
#[derive(Clone, Copy)]
pub struct RadixPass<K, V, const THREADS: usize, const BYTES: usize, const RESIDENT: usize, const LOOK: usize> {
    /// The items start in buffer 0.
    pub keys: [DevicePtr<K>; 2],
    pub values: [DevicePtr<V>; 2],
    pub len: usize,
    /// Each place below `PASSES` gets a launch, in rising order.
    pub place: u32,
    /// From `CountDigits`.
    pub counts: DevicePtr<usize>,
    /// From `CountDigits`.
    pub varying: DevicePtr<u32>,
    /// A zero for each pass.
    pub tickets: DevicePtr<u32>,
    pub states: DigitStates,
    /// A tile is ranked by atomics if no digit has more keys than this. See `rank_by_atomics`.
    pub most_for_atomics: u32,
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
    /// The pass's place. Ranking reads it from here, or the compiler would spill registers to keep the counted digits.
    place: Shared<u32>,
}

/// A thread's items. A warp holds a stretch of the tile, in rows of 32.
#[derive(Clone, Copy)]
struct Held<K: Copy, V: Copy> {
    keys: Registers<K>,
    values: Registers<MaybeUninit<V>>,
}

impl<K: SortKey, V: Item, const THREADS: usize, const BYTES: usize, const RESIDENT: usize, const LOOK: usize>
    RadixPass<K, V, THREADS, BYTES, RESIDENT, LOOK>
{
    const ROWS: usize = smaller(larger(BYTES / larger(size_of::<K>() + size_of::<V>(), 4), 1), 64);
    pub const TILE: usize = THREADS * Self::ROWS;
    /// An even number, so that there is a pass to spare whenever a copy is needed.
    pub const PASSES: usize = K::KEY_BYTES.next_multiple_of(2);
    const IS_KEYS_ALONE: bool = size_of::<V>() == 0;

    #[inline(always)]
    fn take_stage(mut shared: SharedMemory) -> Stage<K, V> {
        Stage {
            ticket: shared.take(1),
            place: shared.take(1),
            warp_sums: shared.take(RADIX / WARP),
            shifts: shared.take(RADIX),
            cursors: shared.take(THREADS / WARP * RADIX),
            keys: shared.take(Self::TILE),
            values: shared.take(Self::TILE),
        }
    }

    /// The keys and values of buffer `number % 2`.
    #[inline(always)]
    fn buffer(&self, number: u32) -> (DevicePtr<K>, DevicePtr<MaybeUninit<V>>) {
        let ([keys, spare_keys], [values, spare_values]) = (self.keys, self.values);
        if number.is_multiple_of(2) { (keys, values.cast()) } else { (spare_keys, spare_values.cast()) }
    }

    #[inline(always)]
    fn tile_len(&self, tile: u32) -> usize {
        Self::TILE.min(self.len - tile as usize * Self::TILE)
    }

    /// Past the end it holds the last key, which a stable order leaves at the end of the tile.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, from: u32, tile: u32) -> Held<K, V> {
        let (first, len) = (thread.warp() * WARP * Self::ROWS + thread.lane(), self.tile_len(tile));
        let ((keys, values), start) = (self.buffer(from), tile as usize * Self::TILE);
        let (keys, values) = (keys.offset(start), values.offset(start));
        let mut held = Held { keys: Registers::empty(), values: Registers::empty() };
        // SAFETY: the rows fit, and only items below `len` are read.
        unsafe {
            if is_full(len, Self::TILE) {
                for row in 0..Self::ROWS {
                    held.keys.set(row, keys.offset(first).read(row * WARP));
                    held.values.set(row, values.offset(first).read(row * WARP));
                }
            } else {
                let (start, rows) = (first.min(len - 1), (len.saturating_sub(first) as u32).div_ceil(WARP as u32));
                for row in 0..Self::ROWS {
                    let skipped = (row as u32).min(rows.saturating_sub(1)) as usize * WARP;
                    let key = keys.offset(start).read(skipped);
                    held.keys.set(row, if (row as u32) < rows { key } else { K::LAST_KEY });
                    held.values.set(row, values.offset(start).read(skipped));
                }
            }
        }
        held
    }

    #[inline(always)]
    unsafe fn count(&self, thread: Thread<'_>, cursors: Shared<u32>, held: &Held<K, V>) {
        // SAFETY: the cursors are this warp's, and a warp barrier parts the zeroing from the counting.
        unsafe {
            (0..RADIX / WARP).for_each(|row| cursors.write(row * WARP + thread.lane(), 0));
            thread.warp_barrier();
            for row in 0..Self::ROWS {
                atomic::fetch_add(cursors.at(digit(held.keys.get(row), self.place).into()), 1);
            }
        }
    }

    /// Stages each item at the next place for its digit, in lane order.
    #[inline(always)]
    unsafe fn rank_by_votes(&self, thread: Thread<'_>, stage: Stage<K, V>, cursors: Shared<u32>, held: &Held<K, V>) {
        let (lower, higher) = (!(!0u32 << thread.lane()), !1u32 << thread.lane());
        // SAFETY: it was written before the first barrier.
        let place = unsafe { stage.place.read(0) };
        for row in 0..Self::ROWS {
            // SAFETY: the counts gave each item a place of its own. One lane moves a cursor, between warp barriers.
            unsafe {
                let key = held.keys.get(row);
                let digit = digit(key, place);
                let peers = thread.match_byte(digit);
                let rank = cursors.read(digit.into()) + (peers & lower).count_ones();
                thread.warp_barrier();
                if peers & higher == 0 {
                    cursors.write(digit.into(), rank + 1);
                }
                thread.warp_barrier();
                stage.keys.write(rank as usize, key);
                stage.values.write(rank as usize, held.values.get(row));
            }
        }
    }

    /// The same at a fraction of the cost, but stable only if the GPU serves a warp's atomics in lane order, which
    /// nothing promises. Keys without values show whether it did, so `write_out` checks them.
    #[inline(always)]
    unsafe fn rank_by_atomics(&self, stage: Stage<K, V>, cursors: Shared<u32>, held: &Held<K, V>) {
        // SAFETY: the counts gave each key a place of its own.
        unsafe {
            let place = stage.place.read(0);
            in_batches(Self::ROWS, |first, rows| {
                let cursor = |i| cursors.at(digit(held.keys.get(first + i), place).into());
                let ranks = Registers::from_fn(rows, |i| atomic::fetch_add(cursor(i), 1));
                (0..rows).for_each(|i| stage.keys.write(ranks.get(i) as usize, held.keys.get(first + i)));
            });
        }
    }

    /// Writes the staged tile, and tells whether this thread saw keys out of order in their digits so far.
    #[inline(always)]
    unsafe fn write_out(&self, thread: Thread<'_>, stage: Stage<K, V>, to: u32, tile: u32) -> bool {
        let ((keys, values), index, mut is_misordered) = (self.buffer(to), thread.index(), false);
        let (keys, values) = (keys.offset(index), values.offset(index));
        // SAFETY: the staged items below the tile's length are real, and the shifts give each a place of its own.
        unsafe {
            let shift_of = |key| stage.shifts.read(digit(key, self.place).into());
            let write = |skipped: usize, key, shift| {
                keys.offset(shift).offset(skipped).write(0, key);
                values.offset(shift).offset(skipped).write(0, stage.values.read(skipped + index));
            };
            if self.tile_len(tile) < Self::TILE {
                let mut skipped = 0;
                while skipped + index < self.tile_len(tile) {
                    let key = stage.keys.read(skipped + index);
                    write(skipped, key, shift_of(key));
                    skipped += THREADS;
                }
                return false;
            }
            in_batches(Self::ROWS, |first, rows| {
                let skipped = |i| (first + i) * THREADS;
                let staged = Registers::from_fn(rows, |i| stage.keys.read(skipped(i) + index));
                let shifts = Registers::from_fn(rows, |i| shift_of(staged.get(i)));
                for i in 0..rows {
                    if Self::IS_KEYS_ALONE {
                        let before = if skipped(i) == 0 { index.saturating_sub(1) } else { skipped(i) + index - 1 };
                        is_misordered |= precedes_up_to(staged.get(i), stage.keys.read(before), self.place);
                    }
                }
                (0..rows).for_each(|i| write(skipped(i), staged.get(i), shifts.get(i)));
            });
        }
        is_misordered
    }

    /// Sorts tiles until none is left. `passes` is how many have sorted before this one.
    #[inline(always)]
    unsafe fn sort(&self, thread: Thread<'_>, stage: Stage<K, V>, from: u32, passes: u32) {
        let (index, tiles) = (thread.index(), self.len.div_ceil(Self::TILE) as u32);
        let (has_digit, states) = (index < RADIX, self.states.column(index, passes));
        let own_cursors = stage.cursors.slice(thread.warp() * RADIX, RADIX);
        // SAFETY: a thread with a digit owns that digit's words, and barriers part each phase from the next.
        unsafe {
            let take_ticket = || {
                if thread.index() == THREADS - 1 {
                    stage.ticket.write(0, atomic::fetch_add(self.tickets.offset(self.place as usize).as_ptr(), 1));
                }
            };
            take_ticket();
            if index == 0 {
                stage.place.write(0, self.place);
            }
            let total = if has_digit { self.counts.read(self.place as usize * RADIX + index) } else { 0 };
            let output_start = sum_of_lower_digits(thread, stage.warp_sums, total);
            let (mut staged, mut is_retry) = (None, false);
            loop {
                // This tile's loads are in flight while the one before is written.
                let tile = if is_retry { staged.take().unwrap_or(0) } else { stage.ticket.read(0) };
                let held = self.load(thread, from, tile.min(tiles - 1));
                if let Some(earlier) = staged {
                    let is_misordered = self.write_out(thread, stage, from + 1, earlier);
                    is_retry = Self::IS_KEYS_ALONE && thread.barrier_any(is_misordered);
                    if is_retry {
                        continue;
                    }
                }
                if tile >= tiles {
                    return;
                }
                self.count(thread, own_cursors, &held);
                thread.barrier();
                let (cursor, mut count) = (|warp: usize| stage.cursors.at(warp * RADIX + index), 0);
                if has_digit {
                    count = (0..THREADS / WARP).map(|warp| cursor(warp).read()).sum();
                    if !is_retry {
                        states.publish(tile, count);
                    }
                }
                let tile_start = sum_of_lower_digits(thread, stage.warp_sums.narrowed(), count);
                if has_digit {
                    (0..THREADS / WARP).fold(tile_start, |start, warp| start + cursor(warp).replace(start));
                }
                let needs_votes = is_retry | (count > self.most_for_atomics) | (self.tile_len(tile) < Self::TILE);
                if thread.barrier_any(needs_votes) || !Self::IS_KEYS_ALONE {
                    self.rank_by_votes(thread, stage, own_cursors, &held);
                } else {
                    self.rank_by_atomics(stage, own_cursors, &held);
                }
                if !is_retry {
                    take_ticket();
                    if has_digit {
                        let before = output_start + states.look_back::<LOOK>(thread, tile, count);
                        stage.shifts.write(index, before.wrapping_sub(tile_start as usize));
                    }
                }
                thread.barrier();
                (staged, is_retry) = (Some(tile), false);
            }
        }
    }

    #[inline(always)]
    unsafe fn copy(&self, thread: Thread<'_>, from: u32) {
        let ((keys, values), (to_keys, to_values)) = (self.buffer(from), self.buffer(from + 1));
        let (first, whole_tiles) = (thread.warp() * WARP * Self::ROWS + thread.lane(), self.len / Self::TILE);
        // SAFETY: each item below `len` goes to its own index.
        unsafe {
            for start in (thread.block()..whole_tiles).step_by(thread.blocks()).map(|tile| tile * Self::TILE + first) {
                let held_keys = Registers::from_fn(Self::ROWS, |row| keys.offset(start).read(row * WARP));
                let held_values = Registers::from_fn(Self::ROWS, |row| values.offset(start).read(row * WARP));
                for row in 0..Self::ROWS {
                    to_keys.offset(start).write(row * WARP, held_keys.get(row));
                    to_values.offset(start).write(row * WARP, held_values.get(row));
                }
            }
            let rest = whole_tiles * Self::TILE + thread.block() * THREADS + thread.index()..self.len;
            for index in rest.step_by(thread.blocks() * THREADS) {
                to_keys.write(index, keys.read(index));
                to_values.write(index, values.read(index));
            }
        }
    }
}

/// Calls `body(first, rows)` on a few rows at a time, so that their accesses overlap.
#[inline(always)]
fn in_batches(rows: usize, mut body: impl FnMut(usize, usize)) {
    const IN_FLIGHT: usize = 4;
    for batch in 0..rows.div_ceil(IN_FLIGHT) {
        let first = hidden(batch * IN_FLIGHT);
        body(first, IN_FLIGHT.min(rows - first));
    }
}

/// Gives each of the first `RADIX` threads the sum of the counts before its own. The whole block calls it, and it
/// holds one barrier.
#[inline(always)]
unsafe fn sum_of_lower_digits<N>(thread: Thread<'_>, warp_sums: Shared<N>, count: N) -> N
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
        if thread.lane() == WARP - 1 && thread.index() < RADIX {
            warp_sums.write(thread.warp(), through);
        }
        thread.barrier();
        (0..RADIX / WARP).fold(through - count, |sum, warp| {
            let of_warp = warp_sums.read(warp);
            sum + if warp < thread.warp() { of_warp } else { N::default() }
        })
    }
}

// SAFETY: the counts give each item one place in the output. Branches around collectives are the same for a block.
unsafe impl<K: SortKey, V: Item, const THREADS: usize, const BYTES: usize, const RESIDENT: usize, const LOOK: usize>
    Kernel for RadixPass<K, V, THREADS, BYTES, RESIDENT, LOOK>
{
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = RESIDENT;

    fn shared_bytes(&self) -> usize {
        const { assert!(THREADS >= RADIX) };
        2 * SharedMemory::size_of::<u32>(1)
            + SharedMemory::size_of::<usize>(RADIX / WARP + RADIX)
            + SharedMemory::size_of::<u32>(THREADS / WARP * RADIX)
            + SharedMemory::size_of::<K>(Self::TILE)
            + SharedMemory::size_of::<V>(Self::TILE)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        // SAFETY: the count has ended, and `from` is the buffer that the earlier passes left the items in.
        unsafe {
            let varying = self.varying.read(0);
            let constant = !varying & ((1 << Self::PASSES) - 1);
            let copying = if varying.count_ones() % 2 == 1 { 1 << (constant | 1).ilog2() } else { 0 };
            let (own, earlier) = (1 << self.place, (1 << self.place) - 1);
            let from = ((varying | copying) & earlier).count_ones();
            if varying & own != 0 {
                self.sort(thread, Self::take_stage(shared), from, (varying & earlier).count_ones());
            } else if copying == own {
                self.copy(thread, from);
            }
        }
    }
}
