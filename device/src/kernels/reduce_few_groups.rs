use crate::collective::join;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread, WARP, instruction};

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
    /// The items that a block takes at once.
    pub const TILE: usize = H::THREADS * Self::ROWS * Self::VECTOR;

    /// Visits this thread's items.
    #[inline(always)]
    unsafe fn visit(&self, thread: Thread<'_>, mut visit: impl FnMut(S::Item)) {
        let (own, threads) = (thread.block() * H::THREADS + thread.index(), thread.blocks() * H::THREADS);
        if own >= self.len {
            return;
        }
        let copies = Self::ROWS * Self::VECTOR + 2;
        let can_unroll = Cost::of_source::<S>().can_unroll(copies) & Cost::of_operator::<T, F>().can_unroll(copies);
        let tiled = if can_unroll { self.len.saturating_sub(threads) / Self::TILE * Self::TILE } else { 0 };
        let (whole, mut start) = (threads + tiled, threads + thread.block() * Self::TILE);
        // SAFETY: all items are below `len`.
        unsafe {
            // After one item ahead of the loop, what closures look up for every item stays in registers.
            visit(self.source.get(own));
            while can_unroll & (start < whole) {
                let first = start + thread.index() * Self::VECTOR;
                let load = |row| {
                    (row < Self::ROWS)
                        .then(|| self.source.load(first + row * H::THREADS * Self::VECTOR, Self::VECTOR, Fit::Anywhere))
                };
                let loaded = [load(0), load(1), load(2), load(3)];
                start = start.saturating_add(thread.blocks() * Self::TILE);
                // Few warps are resident, too few to hide the wait for memory behind each other's work.
                if Cost::of_source::<S>().is_slow() & (start < whole) {
                    let next = start + thread.index() * Self::ROWS * Self::VECTOR;
                    self.source.spans(next, 1, &mut |address, _| instruction::prefetch(address));
                }
                for row in 0..Self::ROWS {
                    if let Some(item) = &loaded[hidden(row)] {
                        (0..Self::VECTOR).for_each(|i| visit(item(i)));
                    }
                }
            }
            let mut index = whole.saturating_add(own);
            while index < self.len {
                visit(self.source.get(index));
                index = index.saturating_add(opaque(threads));
            }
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
        let (seen_by, folds) = (shared.take::<u64>(H::THREADS), shared.take::<T>(H::THREADS * self.groups as usize));
        let (own, mut seen, op) = (thread.index() as u32, 0u64, thread.guarded(&self.op));
        // SAFETY: as above. A fold is read only once its bit is set, and is aligned as far as its size allows.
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
            seen_by.write(thread.index(), if is_whole { seen } else { 0 });
            thread.barrier();
            for group in (thread.warp()..self.groups as usize).step_by(thread.warps()) {
                let fold = |owner: usize| {
                    (seen_by.read(owner) >> group & 1 == 1).then(|| folds.read(group * H::THREADS + owner))
                };
                let of_lane = (0..opaque(thread.warps()))
                    .fold(None, |total, warp| join(total, fold(warp * WARP + thread.lane()), op));
                let total = thread.warp_reduce(of_lane, op);
                if thread.lane() == 0 {
                    self.partials.write(group * thread.blocks() + thread.block(), total);
                }
            }
        }
    }
}
