use crate::collective::{Batch, join};
use crate::loops::{rolled, rolled_by};
use crate::registers::{Registers, items_in, larger, smaller};
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP, instruction};

/// The most groups of [`ReduceFewGroups`]: a word tells which a thread has seen.
pub const FEW_GROUPS: usize = 64;

/// As [`ReduceGroups`](super::ReduceGroups), for an operator that commutes. Each thread has a fold of its own for every
/// group, so threads meet only at the end. Which items it gets depends on nothing but the length and the blocks.
#[derive(Clone, Copy)]
pub struct ReduceFewGroups<T, S, F, H> {
    pub shape: H,
    /// Each group is below `groups`.
    pub source: S,
    pub len: usize,
    pub groups: u32,
    pub op: F,
    /// Room for each block's fold of the first group, then of the second, and so on.
    pub partials: DevicePtr<Option<T>>,
}

impl<T: Item, S: Source<Item = Option<(u32, T)>>, F: Fn(T, T) -> T + Item, H: Shape> ReduceFewGroups<T, S, F, H> {
    const VECTOR: usize = smaller(items_in(16, larger(S::WIDEST, 4)), items_in(H::BYTES, S::BYTES));
    const ROWS: usize = smaller(items_in(H::BYTES, Self::VECTOR * larger(S::BYTES, 1)), 4);
    const BATCH: Batch<4> = Batch { rows: Self::ROWS, vector: Self::VECTOR, fit: Fit::Anywhere };
    /// The items that a block takes at once.
    pub const TILE: usize = H::THREADS * Self::ROWS * Self::VECTOR;

    /// Visits this thread's items: a first one, its batches of whole tiles, and then single ones.
    #[inline(always)]
    unsafe fn visit(&self, thread: Thread<'_>, mut visit: impl FnMut(S::Item)) {
        let own = thread.block() * H::THREADS + thread.index();
        let threads = thread.blocks() * H::THREADS;
        if own >= self.len {
            return;
        }
        let copies = Self::ROWS * Self::VECTOR + 2;
        let can_unroll = Cost::of_source::<S>().can_unroll(copies) & Cost::of_operator::<T, F>().can_unroll(copies);
        let tiled = if can_unroll { self.len.saturating_sub(threads) / Self::TILE * Self::TILE } else { 0 };
        let tiles_end = threads + tiled;
        let mut start = threads + thread.block() * Self::TILE;
        // SAFETY: all items are below `len`.
        unsafe {
            // After one item ahead of the loop, what closures look up for every item stays in registers.
            visit(self.source.get(own));
            while can_unroll & (start < tiles_end) {
                let first = start + thread.index() * Self::VECTOR;
                let loaded = Self::BATCH.load(&self.source, |row| first + row * H::THREADS * Self::VECTOR);
                instruction::pin_loads();
                start = start.saturating_add(thread.blocks() * Self::TILE);
                // Few warps are resident, too few to hide the wait for memory behind each other's work.
                if start < tiles_end {
                    let next = start + thread.index() * Self::ROWS * Self::VECTOR;
                    self.source.spans(next, 1, &mut |address, _| instruction::prefetch(address));
                }
                loaded.for_each_row(Self::ROWS, |_, item| (0..Self::VECTOR).for_each(|i| visit(item(i))));
            }
            for index in rolled_by(tiles_end.saturating_add(own)..self.len, threads) {
                visit(self.source.get(index));
            }
        }
    }

    /// Folds this thread's items into its own `folds`, and gives a bit for each group that has one.
    #[inline(always)]
    unsafe fn fold_items(&self, thread: Thread<'_>, folds: Shared<T>) -> u64 {
        let own = thread.index() as u32;
        let mut seen = 0u64;
        // SAFETY: a fold is read only once its bit is set, and is aligned as far as its size allows.
        unsafe {
            let add = |item: Option<(u32, T)>| {
                if let Some((group, mut value)) = item {
                    let place = folds.at(group.wrapping_mul(H::THREADS as u32).wrapping_add(own) as usize);
                    if seen.wrapping_shr(group) & 1 == 1 {
                        value = (self.op)(Registers::load(place, 1).get(0), value);
                    }
                    Registers::from_fn(1, |_| value).store(place, 1);
                    seen |= 1u64.wrapping_shl(group);
                }
            };
            let is_whole = thread.guard(|| self.visit(thread, add)).is_some();
            if is_whole { seen } else { 0 }
        }
    }
}

// SAFETY: a thread keeps to its own folds until the barrier, and whole warps join each group's.
unsafe impl<T, S, F, H: Shape> Kernel for ReduceFewGroups<T, S, F, H>
where
    T: Item,
    S: Source<Item = Option<(u32, T)>>,
    F: Fn(T, T) -> T + Item,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<u64>(H::THREADS) + SharedMemory::size_of::<T>(H::THREADS * self.groups as usize)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let seen_by = shared.take::<u64>(H::THREADS);
        let folds = shared.take::<T>(H::THREADS * self.groups as usize);
        let op = thread.guarded(&self.op);
        // SAFETY: as above. A fold is read only if its bit is set.
        unsafe {
            seen_by.write(thread.index(), self.fold_items(thread, folds));
            thread.barrier();

            // A warp joins all threads' folds of a group.
            for group in (thread.warp()..self.groups as usize).step_by(thread.warps()) {
                let fold = |owner: usize| {
                    (seen_by.read(owner) >> group & 1 == 1).then(|| folds.read(group * H::THREADS + owner))
                };
                let of_lane =
                    rolled(thread.warps()).fold(None, |total, warp| join(total, fold(warp * WARP + thread.lane()), op));
                let total = thread.warp_reduce(of_lane, op);
                if thread.lane() == 0 {
                    self.partials.write(group * thread.blocks() + thread.block(), total);
                }
            }
        }
    }
}
