//! One pass of a radix sort, which reads and writes each item once.

use super::digits::{RADIX, digit, precedes_up_to};
use super::look_back::DigitStates;
use crate::registers::{Registers, larger, smaller, unrolled};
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
        Self::TILE.min(self.len.saturating_sub(tile as usize * Self::TILE))
    }

    /// Past the end it holds the last key, which a stable order leaves at the end of the tile.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, from: u32, tile: u32) -> Held<K, V> {
        let (first, len) = (thread.warp() * WARP * Self::ROWS + thread.lane(), self.tile_len(tile));
        let ((keys, values), start) = (self.buffer(from), tile as usize * Self::TILE + first);
        let (keys, values) = (keys.offset(start), values.offset(start));
        // SAFETY: the rows fit, and only those below `len` are read.
        unsafe {
            let mut held = Held { keys: Registers::from_fn(Self::ROWS, |_| K::LAST_KEY), values: Registers::empty() };
            unrolled(len.saturating_sub(first).div_ceil(WARP).min(Self::ROWS), Self::ROWS, |row| {
                held.keys.set(row, keys.read(row * WARP));
                held.values.set(row, values.read(row * WARP));
            });
            held
        }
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
        for row in 0..Self::ROWS {
            // SAFETY: the counts gave each item a place of its own. One lane moves a cursor, between warp barriers.
            unsafe {
                let key = held.keys.get(row);
                let digit = digit(key, self.place);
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
        const IN_FLIGHT: usize = 4;
        for first in (0..Self::ROWS.div_ceil(IN_FLIGHT)).map(|batch| batch * IN_FLIGHT) {
            let rows = IN_FLIGHT.min(Self::ROWS - first);
            // SAFETY: the counts gave each key a place of its own.
            unsafe {
                let cursor = |i| cursors.at(digit(held.keys.get(first + i), self.place).into());
                let ranks = Registers::from_fn(rows, |i| atomic::fetch_add(cursor(i), 1));
                (0..rows).for_each(|i| stage.keys.write(ranks.get(i) as usize, held.keys.get(first + i)));
            }
        }
    }

    /// Writes the staged tile, and tells whether this thread saw keys out of order in their digits so far.
    #[inline(always)]
    unsafe fn write_out(&self, thread: Thread<'_>, stage: Stage<K, V>, to: u32, tile: u32) -> bool {
        let ((keys, values), index, mut is_misordered) = (self.buffer(to), thread.index(), false);
        // SAFETY: the staged items below the tile's length are real, and the shifts give each a place of its own.
        let write = |staged: usize| unsafe {
            let key = stage.keys.read(staged);
            let place = stage.shifts.read(digit(key, self.place).into()).wrapping_add(staged);
            keys.write(place, key);
            values.write(place, stage.values.read(staged));
            key
        };
        if self.tile_len(tile) < Self::TILE {
            (index..self.tile_len(tile)).step_by(THREADS).for_each(|staged| _ = write(staged));
            return false;
        }
        for row in 0..Self::ROWS {
            let key = write(row * THREADS + index);
            if Self::IS_KEYS_ALONE {
                let before = if row == 0 { index.saturating_sub(1) } else { row * THREADS + index - 1 };
                // SAFETY: the whole tile is staged.
                is_misordered |= precedes_up_to(key, unsafe { stage.keys.read(before) }, self.place);
            }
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
            let total = if has_digit { self.counts.read(self.place as usize * RADIX + index) } else { 0 };
            let output_start = sum_of_lower_digits(thread, stage.warp_sums, total);
            let (mut tile, mut is_retry) = (stage.ticket.read(0), false);
            let mut held = self.load(thread, from, tile);
            while tile < tiles {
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
                // The next tile's loads are in flight while this one is written.
                let next = stage.ticket.read(0);
                held = self.load(thread, from, next);
                let is_misordered = self.write_out(thread, stage, from + 1, tile);
                is_retry = Self::IS_KEYS_ALONE && thread.barrier_any(is_misordered & !is_retry);
                if is_retry {
                    held = self.load(thread, from, tile);
                } else {
                    tile = next;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn copy(&self, thread: Thread<'_>, from: u32) {
        let ((keys, values), first) = (self.buffer(from + 1), thread.warp() * WARP * Self::ROWS + thread.lane());
        for tile in (thread.block()..self.len.div_ceil(Self::TILE)).step_by(thread.blocks()) {
            let start = tile * Self::TILE + first;
            let rows = self.len.saturating_sub(start).div_ceil(WARP).min(Self::ROWS);
            // SAFETY: each item below `len` goes to its own index.
            unsafe {
                let held = self.load(thread, from, tile as u32);
                unrolled(rows, Self::ROWS, |row| {
                    keys.offset(start).write(row * WARP, held.keys.get(row));
                    values.offset(start).write(row * WARP, held.values.get(row));
                });
            }
        }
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
        SharedMemory::size_of::<u32>(1)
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
