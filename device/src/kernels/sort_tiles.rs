use crate::collective::MergeStage;
use crate::order::Less;
use crate::registers::Registers;
use crate::segments::Bounds;
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Kernel, Shape, SharedMemory, Thread};

/// A stable merge sort of each tile, within its segments. The sink may be the source's own memory.
#[derive(Clone, Copy)]
pub struct SortTiles<S, K, L, B, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub sink: K,
    pub less: L,
    pub bounds: B,
}

impl<S: Source, K, L: Less<S::Item>, B: Bounds, H: Shape> SortTiles<S, K, L, B, H> {
    const ITEMS: usize = MergeStage::<S::Item, H>::ITEMS;
    pub const TILE: usize = H::THREADS * Self::ITEMS;

    /// The group of the item at `first`, and a bit for each of the `ITEMS` from there that starts one or is missing.
    #[inline(always)]
    unsafe fn groups_from(&self, first: usize) -> (core::ops::Range<usize>, u64) {
        let present = Self::ITEMS.min(self.len.saturating_sub(first));
        // SAFETY: this is a device.
        let around = |index| unsafe { self.bounds.around(index) };
        let group = around(first);
        let mut heads = !0 << present;
        let mut next = group.end;
        while next < first + present {
            heads |= 1 << (next - first);
            next = around(next).end;
        }
        (group, heads)
    }

    /// Sorts a thread's own places by swaps of neighbours, none across a head.
    #[inline(always)]
    unsafe fn sort_own(&self, tile: MergeStage<'_, S::Item, H>, first: usize, heads: u64) {
        // SAFETY: the places are this thread's, and a missing item is a head, so it is never compared.
        unsafe {
            let mut items = Registers::from_fn(Self::ITEMS, |i| tile.items.read(first + i));
            // Each round takes the even pairs and then the odd ones.
            for _ in 0..Self::ITEMS.div_ceil(2) {
                for pair in 0..Self::ITEMS - 1 {
                    let i = if pair < Self::ITEMS / 2 { 2 * pair } else { 2 * pair + 2 - Self::ITEMS };
                    let (a, b) = (items.get(i), items.get(i + 1));
                    let swaps = heads >> (i + 1) & 1 == 0 && (self.less)(b.assume_init(), a.assume_init());
                    items.set(i, if swaps { b } else { a });
                    items.set(i + 1, if swaps { a } else { b });
                }
            }
            (0..Self::ITEMS).for_each(|i| tile.items.write(first + i, items.get(i)));
        }
    }
}

// SAFETY: a block reads all of its own tile before it writes any, and its threads make the same number of rounds.
unsafe impl<S: Source, K: Sink<S::Item>, L: Less<S::Item>, B: Bounds, H: Shape> Kernel for SortTiles<S, K, L, B, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        const { assert!(H::THREADS.is_power_of_two()) };
        let groups = SharedMemory::size_of::<[u32; 2]>(if B::IS_WHOLE { 0 } else { H::THREADS });
        MergeStage::<S::Item, H>::SHARED_BYTES + groups
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let tile = MergeStage::<_, H>::take(thread, &mut shared);
        let groups = shared.take::<[u32; 2]>(H::THREADS);
        let index = thread.index();
        let start = thread.block() * Self::TILE;
        let len = Self::TILE.min(self.len - start);
        // SAFETY: as above; each merge is of two lists that the rounds before have sorted.
        unsafe {
            if !tile.fill(len, |row| self.source.get(start.wrapping_add(index).wrapping_add(row * H::THREADS))) {
                return;
            }
            let (group, heads) = self.groups_from(start + index * Self::ITEMS);
            if !B::IS_WHOLE {
                groups.write(index, [group.start, group.end].map(|end| end.saturating_sub(start).min(len) as u32));
            }
            thread.guard(|| self.sort_own(tile, index * Self::ITEMS, heads));
            thread.barrier();
            let mut width = 1;
            while width * Self::ITEMS < len {
                let leader = index & !(2 * width - 1);
                let [low, high] = if B::IS_WHOLE { [0, len as u32] } else { groups.read(leader + width) };
                let place = |lists: usize| (((leader + lists * width) * Self::ITEMS) as u32).max(low).min(high);
                tile.merge::<B>([place(0), place(1), place(2)], &self.less);
                width *= 2;
            }
            tile.drain(len, &self.sink, start);
        }
    }
}
