//! Union, intersection and differences of two sorted multisets, in one pass.
//!
//! The `n`th of a run of equal items in one set is *matched* if the other set's run has an `n`th too. The sets are merged
//! so that matched items are neighbours, and the merge is cut into pieces that part no such pair.

use super::block_merge::Tile;
use super::{Less, MergeTile, partition_point};
use crate::collective::{BlockScratch, LookBack};
use crate::registers::Registers;
use crate::sink::Sink;
use crate::source::{Skip, Source};
use crate::{DevicePtr, Item, Kernel, SharedMemory, Thread};
use num_traits::{PrimInt, WrappingAdd};

/// Which items an operation keeps. The second set's matched items never stay.
#[derive(Clone, Copy)]
pub struct Keeps {
    matched: bool,
    only_first: bool,
    only_second: bool,
}

impl Keeps {
    pub const UNION: Self = Self { matched: true, only_first: true, only_second: true };
    pub const INTERSECTION: Self = Self { matched: true, only_first: false, only_second: false };
    pub const DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: false };
    pub const SYMMETRIC_DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: true };

    /// One step of the merge, on the next item of each set, of which one at least has any. It tells whether each is taken,
    /// and whether an item stays: the first set's if that is taken, or else the second's.
    #[inline(always)]
    pub fn step<T: Copy>(self, next: [Option<T>; 2], less: &impl Less<T>) -> ([bool; 2], bool) {
        let (is_first_less, is_second_less) = match next {
            [Some(a), Some(b)] => (less(a, b), less(b, a)),
            [a, _] => (a.is_some(), a.is_none()),
        };
        let stays = if is_first_less {
            self.only_first
        } else if is_second_less {
            self.only_second
        } else {
            self.matched
        };
        ([is_first_less | !is_second_less, !is_first_less], stays)
    }
}

/// Two sets, and what to keep of them.
#[derive(Clone, Copy)]
pub struct SortedSets<A, B, L> {
    pub first: A,
    pub second: B,
    pub lens: [usize; 2],
    pub less: L,
    pub keeps: Keeps,
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> SortedSets<A, B, L> {
    /// How many items of each set come before `place` of the merge. The second gives one more if that completes a pair.
    ///
    /// # Safety
    /// `place` is at most the sum of the lengths. `stride` is as for [`MergeTile::split`].
    #[inline(always)]
    pub unsafe fn split(&self, place: usize, stride: usize) -> [usize; 2] {
        let Self { first, second, lens: [middle, second_len], less, .. } = self;
        let whole = MergeTile { middle: *middle, right: middle + second_len, ..MergeTile::default() };
        // SAFETY: both searches stay within the sets.
        unsafe {
            let taken =
                whole.split((place, stride), first, &Skip { base: *second, skipped: middle.wrapping_neg() }, less);
            balanced([taken, place - taken], *second_len, |i| first.get(i), |j| second.get(j), less)
        }
    }
}

/// Moves a plain merge's split, which took equal items from the first set first, so that it takes them in turns.
#[inline(always)]
fn balanced<N: PrimInt + WrappingAdd, T: Copy>(
    [i, j]: [N; 2],
    second_len: N,
    first: impl Fn(N) -> T,
    second: impl Fn(N) -> T,
    less: &impl Less<T>,
) -> [N; 2] {
    if j >= second_len {
        return [i, j];
    }
    let (next, one) = (second(j), N::one());
    let of_first = leading(i, |back| !less(first(i - back - one), next));
    if of_first.is_zero() {
        return [i, j];
    }
    let of_second = leading(j, |back| !less(second(j - back - one), next));
    // Half of the excess changes sides, and an odd one stays with its partner, as far as the second set has partners.
    let excess = of_first.saturating_sub(of_second);
    let partners = leading((second_len - j).min(excess - (excess >> 1)), |ahead| {
        ahead.is_zero() || !less(next, second(j + ahead))
    });
    [i - partners.min(excess >> 1), j + partners]
}

/// How many numbers from 0 up, of `count`, pass `test`. Few take few steps.
#[inline(always)]
fn leading<N: PrimInt + WrappingAdd>(count: N, test: impl Fn(N) -> bool) -> N {
    let (mut passed, mut probe) = (N::zero(), N::zero());
    while probe < count && test(probe) {
        (passed, probe) = (probe + N::one(), probe + probe + N::one());
    }
    partition_point(passed, probe.min(count), test)
}

/// Packs the items that stay of `len` places of the merge, which is not 0.
#[derive(Clone, Copy)]
pub struct SetOperation<A, B, L, K, C, const THREADS: usize, const BYTES: usize> {
    pub sets: SortedSets<A, B, L>,
    pub len: usize,
    /// At the start of each tile, and at the end.
    pub splits: DevicePtr<[usize; 2]>,
    pub sink: K,
    /// Gets the number of items, at index 0.
    pub count: C,
    pub look_back: LookBack<usize>,
}

impl<T: Item, A: Source<Item = T>, B, L: Less<T>, K, C, const THREADS: usize, const BYTES: usize>
    SetOperation<A, B, L, K, C, THREADS, BYTES>
{
    const ITEMS: usize = Tile::<T, THREADS, BYTES>::ITEMS;
    /// One place is left for the item that completes a pair.
    pub const TILE: usize = Tile::<T, THREADS, BYTES>::LEN - 1;

    /// Merges this thread's places of a tile that has `lens` items of each set. It gives a bit for each step whose item
    /// stays.
    #[inline(always)]
    unsafe fn merge_own(
        &self,
        tile: Tile<'_, T, THREADS, BYTES>,
        first: u32,
        lens: [u32; 2],
        taken: &mut Registers<core::mem::MaybeUninit<T>>,
    ) -> u64 {
        let ([middle, second_len], less, mut stays) = (lens, &self.sets.less, 0);
        let end = (middle + second_len).min(first + Self::ITEMS as u32);
        if first >= end {
            return 0;
        }
        // SAFETY: only items within their sets are compared or kept, and the tile has room to read one past them.
        unsafe {
            let read = |place: u32| tile.items.read(place as usize);
            let (of_first, of_second) = (|i| read(i).assume_init(), |j| read(middle + j).assume_init());
            let is_taken = |i| !less(of_second(first - 1 - i), of_first(i));
            let i = partition_point(first.saturating_sub(second_len), middle.min(first), is_taken);
            let [mut i, mut j] = balanced([i, first - i], second_len, of_first, of_second, less);
            for step in 0..Self::ITEMS {
                let (a, b, is_own) = (read(i), read(middle + j), i + j < end);
                let next = [(i < middle).then(|| a.assume_init()), (j < second_len).then(|| b.assume_init())];
                let ([takes_first, takes_second], is_kept) = self.sets.keeps.step(next, less);
                taken.set(step, if takes_first { a } else { b });
                stays |= u64::from(is_own & is_kept) << step;
                (i, j) = (i + u32::from(is_own & takes_first), j + u32::from(is_own & takes_second));
            }
        }
        stays
    }
}

// SAFETY: whatever the splits say, a tile reads within both sets, and puts no more items than it has places. All threads
// reach every collective but look-back, which is warp 0's.
unsafe impl<T, A, B, L, K, C, const THREADS: usize, const BYTES: usize> Kernel
    for SetOperation<A, B, L, K, C, THREADS, BYTES>
where
    T: Item,
    A: Source<Item = T>,
    B: Source<Item = T>,
    L: Less<T>,
    K: Sink<T>,
    C: Sink<usize>,
{
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        Tile::<T, THREADS, BYTES>::SHARED_BYTES + BlockScratch::<u32>::size(THREADS) + SharedMemory::size_of::<usize>(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (tile, index) = (Tile::<_, THREADS, BYTES>::take(thread, &mut shared), thread.index());
        let (scratch, earlier_tiles) = (BlockScratch::take(thread, &mut shared), shared.take::<usize>(1));
        let places = Self::TILE.min(self.len - thread.block() * Self::TILE);
        // SAFETY: as above. The scan's barrier parts the merge's reads from the writes of what stays.
        unsafe {
            let [[i, j], [end_i, end_j]] = [0, 1].map(|later| self.splits.read(thread.block() + later));
            let first_len = end_i.saturating_sub(i).min(places + 1);
            let lens = [first_len, end_j.saturating_sub(j).min(places + 1 - first_len)];
            let item = |row: usize| match row * THREADS + index {
                place if (place as u32) < first_len as u32 => self.sets.first.get(i + place),
                place => self.sets.second.get(j + (place - first_len)),
            };
            let (is_filled, mut taken) = (tile.fill(lens[0] + lens[1], item), Registers::empty());
            let first = (index * Self::ITEMS) as u32;
            let merge =
                || if is_filled { self.merge_own(tile, first, lens.map(|len| len as u32), &mut taken) } else { 0 };
            let stays = thread.guard(merge).unwrap_or(0);

            let in_tile = thread.block_scan(scratch, Some(stays.count_ones()), u32::wrapping_add);
            let (mut place, total) = (in_tile.before.unwrap_or(0), places.min(in_tile.total.unwrap_or(0) as usize));
            self.look_back.publish(thread, Some(total));
            for step in 0..Self::ITEMS {
                if stays >> step & 1 == 1 {
                    tile.items.write(place as usize, taken.get(step));
                    place += 1;
                }
            }
            if thread.warp() == 0 {
                let earlier = self.look_back.resolve(thread, Some(total), usize::wrapping_add).unwrap_or(0);
                if thread.lane() == 0 {
                    earlier_tiles.write(0, earlier);
                    if thread.block() + 1 == thread.blocks() {
                        thread.guard(|| self.count.put(0, earlier + total));
                    }
                }
            }
            thread.barrier();
            tile.drain(total, &self.sink, earlier_tiles.read(0));
        }
    }
}
