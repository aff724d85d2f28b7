use crate::collective::{BlockScratch, LookBack, MergeStage};
use crate::order::{Less, SortedSets, balanced, partition_point};
use crate::registers::Registers;
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread};

/// Packs the items that stay of `len` places of the merge, which is not 0.
#[derive(Clone, Copy)]
pub struct SetOperation<A, B, L, K, C, H> {
    pub shape: H,
    pub sets: SortedSets<A, B, L>,
    pub len: usize,
    /// At the start of each tile, and at the end.
    pub splits: DevicePtr<[usize; 2]>,
    pub sink: K,
    /// Gets the number of items, at index 0.
    pub count: C,
    pub look_back: LookBack<usize>,
}

impl<T: Item, A: Source<Item = T>, B, L: Less<T>, K, C, H: Shape> SetOperation<A, B, L, K, C, H> {
    const ITEMS: usize = MergeStage::<T, H>::ITEMS;
    /// One place is left for the item that completes a pair.
    pub const TILE: usize = MergeStage::<T, H>::LEN - 1;

    /// Merges this thread's places of a tile that has `lens` items of each set. It gives a bit for each step whose item
    /// stays.
    #[inline(always)]
    unsafe fn merge_own(
        &self,
        tile: MergeStage<'_, T, H>,
        first: u32,
        lens: [u32; 2],
        taken: &mut Registers<core::mem::MaybeUninit<T>>,
    ) -> u64 {
        let [middle, second_len] = lens;
        let less = &self.sets.less;
        let mut stays = 0;
        let end = (middle + second_len).min(first + Self::ITEMS as u32);
        if first >= end {
            return 0;
        }
        // SAFETY: only items within their sets are compared or kept, and the tile has room to read one past them.
        unsafe {
            let read = |place: u32| tile.items.read(place as usize);
            let of_first = |i| read(i).assume_init();
            let of_second = |j| read(middle + j).assume_init();
            let is_taken = |i| !less(of_second(first - 1 - i), of_first(i));
            let i = partition_point(first.saturating_sub(second_len), middle.min(first), is_taken);
            let [mut i, mut j] = balanced([i, first - i], second_len, of_first, of_second, less);
            for step in 0..Self::ITEMS {
                let a = read(i);
                let b = read(middle + j);
                let is_own = i + j < end;
                let next = [(i < middle).then(|| a.assume_init()), (j < second_len).then(|| b.assume_init())];
                let ([takes_first, takes_second], is_kept) = self.sets.keeps.step(next, less);
                taken.set(step, if takes_first { a } else { b });
                stays |= u64::from(is_own & is_kept) << step;
                i += u32::from(is_own & takes_first);
                j += u32::from(is_own & takes_second);
            }
        }
        stays
    }
}

// SAFETY: whatever the splits say, a tile reads within both sets, and puts no more items than it has places. All threads
// reach every collective but look-back, which is warp 0's.
unsafe impl<T, A, B, L, K, C, H: Shape> Kernel for SetOperation<A, B, L, K, C, H>
where
    T: Item,
    A: Source<Item = T>,
    B: Source<Item = T>,
    L: Less<T>,
    K: Sink<T>,
    C: Sink<usize>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        MergeStage::<T, H>::SHARED_BYTES + BlockScratch::<u32>::size(H::THREADS) + SharedMemory::size_of::<usize>(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let tile = MergeStage::<_, H>::take(thread, &mut shared);
        let index = thread.index();
        let scratch = BlockScratch::take(thread, &mut shared);
        let earlier_tiles = shared.take::<usize>(1);
        let places = Self::TILE.min(self.len - thread.block() * Self::TILE);
        // SAFETY: as above. The scan's barrier parts the merge's reads from the writes of what stays.
        unsafe {
            // The block loads its pieces of both sets, and each thread merges its own places.
            let [i, j] = self.splits.read(thread.block());
            let [end_i, end_j] = self.splits.read(thread.block() + 1);
            let first_len = end_i.saturating_sub(i).min(places + 1);
            let lens = [first_len, end_j.saturating_sub(j).min(places + 1 - first_len)];
            let item = |row: usize| match row * H::THREADS + index {
                place if (place as u32) < first_len as u32 => self.sets.first.get(i + place),
                place => self.sets.second.get(j + (place - first_len)),
            };
            let is_filled = tile.fill(lens[0] + lens[1], item);
            let mut taken = Registers::empty();
            let first = (index * Self::ITEMS) as u32;
            let merge =
                || if is_filled { self.merge_own(tile, first, lens.map(|len| len as u32), &mut taken) } else { 0 };
            let stays = thread.guard(merge).unwrap_or(0);

            // The items that stay are packed in the tile.
            let in_tile = thread.block_scan(scratch, Some(stays.count_ones()), u32::wrapping_add);
            let mut place = in_tile.before.unwrap_or(0);
            let total = places.min(in_tile.total.unwrap_or(0) as usize);
            self.look_back.publish(thread, Some(total));
            for step in 0..Self::ITEMS {
                if stays >> step & 1 == 1 {
                    tile.items.write(place as usize, taken.get(step));
                    place += 1;
                }
            }

            // Look-back tells where the tile goes.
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
