//! A fold into groups that are few enough for shared memory.

use crate::collective::{Batch, BlockScratch, join};
use crate::loops::rolled;
use crate::registers::{Registers, afresh, hidden, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Cost, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
use core::mem::MaybeUninit;

/// Folds each block's items by their groups, in order.
///
/// Each warp takes a stretch, 32 items at a time, and has a fold of its own for every group. The lanes that have one
/// group join their items first, so each fold has one writer and one order.
#[derive(Clone, Copy)]
pub struct ReduceGroups<T, S, F, H> {
    pub shape: H,
    /// Each group is below `groups`.
    pub source: S,
    pub len: usize,
    /// Up to 2^16.
    pub groups: u32,
    pub op: F,
    /// Items for each warp: whole batches.
    pub share: usize,
    /// Room for each block's fold of the first group, then of the second, and so on.
    pub partials: DevicePtr<Option<T>>,
}

/// A fold, or none, for each group.
#[derive(Clone, Copy)]
struct Folds<T> {
    values: Shared<T>,
    is_set: Shared<bool>,
}

const MOST_ROWS: usize = 8;
/// Stands for the group of a lane that has no item.
const NO_GROUP: u32 = u32::MAX;

impl<T: Item, S: Source<Item = Option<(u32, T)>>, F: Fn(T, T) -> T + Item, H: Shape> ReduceGroups<T, S, F, H> {
    /// Items that a lane has in flight.
    const ROWS: usize = smaller(items_in(H::BYTES, larger(S::BYTES, size_of::<T>())), MOST_ROWS);
    pub const BATCH: usize = WARP * Self::ROWS;

    /// For each of the `rows`, the lanes whose group is this one's, if it has one. The rows' votes overlap in time.
    #[inline(always)]
    unsafe fn peers(&self, thread: Thread<'_>, groups: &Registers<u32>, rows: usize) -> Registers<u32> {
        // SAFETY: each row has a group.
        unsafe {
            let present = |row| thread.ballot(groups.get(row) != NO_GROUP) & !((groups.get(row) as i32 >> 31) as u32);
            let agreeing = |row, bit: u32| {
                thread.ballot(groups.get(row) >> bit & 1 == 1) ^ (groups.get(row) >> bit & 1).wrapping_sub(1)
            };
            let mut peers = Registers::from_fn(rows, present);
            let mut bit = afresh(0);
            while self.groups.saturating_sub(1) >> bit > 0 {
                peers = Registers::from_fn(rows, |row| peers.get(row) & agreeing(row, bit) & agreeing(row, bit + 1));
                bit += 2;
            }
            peers
        }
    }

    /// Adds an item of each lane to its group's fold. The whole warp calls it.
    #[inline(always)]
    unsafe fn add(&self, thread: Thread<'_>, folds: Folds<T>, group: u32, peers: u32, mut value: MaybeUninit<T>) {
        let (op, lane) = (thread.guarded(&self.op), thread.lane());

        let (mut later, mut rank) = (peers & !1 << lane, (peers & !(!0 << lane)).count_ones());
        let is_first = peers.trailing_zeros() == lane as u32;
        // SAFETY: only lanes with an item have peers. A group has one first lane, and a barrier parts it from the next.
        unsafe {
            // In each round, every second of a group's remaining lanes hands its fold to the one before.
            while thread.ballot(later != 0) != 0 {
                let (next, leaving) =
                    (thread.shuffle(value, later.trailing_zeros() as usize), thread.ballot(rank % 2 == 1));
                let taken = later & (rank % 2).wrapping_sub(1);
                if taken != 0 {
                    value.write(op(value.assume_init(), next.assume_init()));
                }
                // The host's optimiser would give the lanes that are done their own copy of the loop, and of its votes.
                later = hidden((taken & !leaving) as usize) as u32;
                rank /= 2;
            }
            if is_first {
                let place = folds.values.at(group as usize);
                if folds.is_set.read(group as usize) {
                    place.write(op(place.read(), value.assume_init()));
                } else {
                    place.write(value.assume_init());
                    folds.is_set.write(group as usize, true);
                }
            }
        }
        thread.warp_barrier();
    }

    /// Adds the `rows` rows of items at `start`. Only one row may pass the `end`.
    #[inline(always)]
    unsafe fn add_rows(&self, thread: Thread<'_>, folds: Folds<T>, start: usize, end: usize, rows: usize) {
        let (mut groups, mut values, first) = (Registers::empty(), Registers::empty(), start + thread.lane());
        // SAFETY: only items in bounds are made, and a value is used only if its lane has a group.
        unsafe {
            let make = || {
                Batch::<MOST_ROWS>::of_items(rows).for_each(
                    &self.source,
                    |row| first + row * WARP,
                    |row, item| {
                        groups.set(row, item.map_or(NO_GROUP, |(group, _)| group));
                        item.inspect(|&(_, value)| values.set(row, MaybeUninit::new(value)));
                    },
                );
            };
            if thread.guard(|| (rows > 1 || first < end).then(make)).flatten().is_none() {
                (0..rows).for_each(|row| groups.set(row, NO_GROUP));
            }
            let peers = self.peers(thread, &groups, rows);
            for row in 0..rows {
                self.add(thread, folds, groups.get(row), peers.get(row), values.get(row));
            }
        }
    }
}

// SAFETY: stretches are disjoint and below `len`, and a warp keeps to its own folds until the barrier.
unsafe impl<T, S, F, H: Shape> Kernel for ReduceGroups<T, S, F, H>
where
    T: Item,
    S: Source<Item = Option<(u32, T)>>,
    F: Fn(T, T) -> T + Item,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: crate::ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        let places = H::THREADS / WARP * self.groups as usize;
        SharedMemory::size_of::<T>(places) + SharedMemory::size_of::<bool>(places)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (groups, warps) = (self.groups as usize, thread.warps());
        let (values, is_set) = (shared.take::<T>(warps * groups), shared.take::<bool>(warps * groups));
        let of_warp = |warp: usize| Folds {
            values: values.slice(warp * groups, groups),
            is_set: is_set.slice(warp * groups, groups),
        };
        let mut start = (thread.block() * warps + thread.warp()).saturating_mul(self.share).min(self.len);
        let (end, own) = (self.len.min(start.saturating_add(self.share)), of_warp(thread.warp()));
        let can_unroll =
            !Cost::of_source::<S>().is_heavy::<S>() & Cost::of_operator::<T, F>().can_unroll(4 * Self::ROWS);
        // SAFETY: as above.
        unsafe {
            (thread.lane()..groups).step_by(WARP).for_each(|group| own.is_set.write(group, false));
            thread.warp_barrier();
            while can_unroll & (Self::ROWS > 1) & (end - start >= Self::BATCH) {
                self.add_rows(thread, own, start, end, Self::ROWS);
                start += Self::BATCH;
            }
            while start < end {
                self.add_rows(thread, own, start, end, 1);
                start += WARP;
            }
            thread.barrier();
            thread.guard(|| {
                for group in (thread.index()..groups).step_by(H::THREADS) {
                    let fold = |warp| of_warp(warp).is_set.read(group).then(|| of_warp(warp).values.read(group));
                    let total = rolled(warps).fold(None, |total, warp| join(total, fold(warp), self.op));
                    self.partials.write(group * thread.blocks() + thread.block(), total);
                }
            });
        }
    }
}

/// The end of [`ReduceGroups`]. Each block folds the `each` partials of one group, and puts the result at its index.
#[derive(Clone, Copy)]
pub struct JoinGroups<T, F, K, H> {
    pub shape: H,
    pub partials: DevicePtr<Option<T>>,
    pub each: usize,
    pub op: F,
    pub sink: K,
}

// SAFETY: each block has partials and an index of its own, and all threads reach the fold.
unsafe impl<T: Item, F: Fn(T, T) -> T + Item, K: Sink<Option<T>>, H: Shape> Kernel for JoinGroups<T, F, K, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<T>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (first, op) = (thread.block() * self.each, thread.guarded(&self.op));
        // SAFETY: as above.
        unsafe {
            let share = thread.share_of(first..first + self.each, H::THREADS);
            let own = share.fold(None, |fold, index| join(fold, self.partials.read(index), op));
            let total = thread.block_reduce(BlockScratch::take(thread, &mut shared), own, op);
            if thread.index() == 0 {
                thread.guard(|| self.sink.put(thread.block(), total));
            }
        }
    }
}
