use crate::collective::{Board, WarpSums};
use crate::grid::Coordinate;
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Item, Kernel, Shape, SharedMemory, Thread};

/// The most threads that a wave has: as many blocks as a block can have threads.
pub const LARGEST_WAVE: usize = 1024 * 1024;

/// Lays items end to end, where only the device knows their number. Each has a width, and is put at the index that is the
/// sum of the widths before it. That sum saturates.
///
/// The blocks all run at once, and are no more than their threads. In each *wave* a thread makes one item, and the blocks
/// tell each other their sums.
#[derive(Clone, Copy)]
pub struct ScanWaves<S, W, L, K, C, H> {
    pub shape: H,
    /// Each item after its width, perhaps with gaps. Each is made once. The sum of `LARGEST_WAVE` widths fits in a `W`.
    pub source: S,
    /// Gives the source's length. It runs no closure of a caller's.
    pub len: L,
    pub sink: K,
    /// Gets the sum of all widths, at index 0.
    pub total: C,
    /// Two slots for each block.
    pub sums: Board<W>,
}

impl<S, W: Copy, L, K, C, H> ScanWaves<S, W, L, K, C, H> {
    /// The slot of a block's sum, and the flag that tells it from the slot's last one.
    ///
    /// A block reuses a slot after two waves. All others have then published in the wave between, and so have read it.
    #[inline(always)]
    fn slot(thread: Thread<'_>, wave: usize, block: usize) -> (usize, bool) {
        (wave % 2 * thread.blocks() + block, wave / 2 % 2 == 1)
    }

    /// Waits for the sum of a block that takes part in this wave.
    #[inline(always)]
    unsafe fn sum_of(&self, thread: Thread<'_>, wave: usize, block: usize) -> W {
        let (slot, flag) = Self::slot(thread, wave, block);
        loop {
            // SAFETY: each block has its slots.
            let posting = unsafe { self.sums.read(slot) };
            if let Some(sum) = posting.value.filter(|_| posting.is_final == flag) {
                return sum;
            }
            thread.sleep(Board::<W>::PATIENCE);
        }
    }
}

// SAFETY: all threads of a block reach every collective, and a block waits only for those that have items in its wave.
unsafe impl<T, S, W, L, K, C, H> Kernel for ScanWaves<S, W, L, K, C, H>
where
    T: Item,
    S: Source<Item = Option<(W, T)>>,
    W: Coordinate,
    L: Fn() -> usize + Item,
    K: Sink<T>,
    C: Sink<usize>,
    H: Shape,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        3 * WarpSums::<W>::BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let [of_items, of_earlier, of_all] = [(); 3].map(|()| WarpSums::take(&mut shared));
        let len = (self.len)();
        let last_tile = len.saturating_sub(1) / H::THREADS;
        let mut tile = thread.block();
        let mut wave = 0;
        let mut wave_start = 0usize;
        while tile <= last_tile {
            let index = tile * H::THREADS + thread.index();
            // SAFETY: the index is in bounds.
            let item = thread.guard(|| if index < len { unsafe { self.source.get(index) } } else { None }).flatten();
            let in_tile = thread.block_sums(of_items, item.map_or(W::zero(), |(width, _)| width));
            if thread.index() == 0 {
                let (slot, flag) = Self::slot(thread, wave, thread.block());
                // SAFETY: the slot is this block's.
                unsafe { self.sums.write(slot, Some(in_tile.total), flag) };
            }

            // Each thread fetches one block's sum. Those of later blocks matter only if this one has another wave.
            let goes_on = tile + thread.blocks() <= last_tile;
            let is_wanted = thread.index() < if goes_on { thread.blocks() } else { thread.block() };
            // SAFETY: that block has a tile in this wave, and is running.
            let sum = if is_wanted { unsafe { self.sum_of(thread, wave, thread.index()) } } else { W::zero() };
            let earlier = thread.block_sums(of_earlier, if thread.index() < thread.block() { sum } else { W::zero() });

            let place = |in_tile: W| wave_start.saturating_add(earlier.total.wrapping_add(&in_tile).widened());
            // SAFETY: the host has made room for what the sinks get.
            thread.guard(|| unsafe {
                if let Some((_, item)) = item {
                    self.sink.put(place(in_tile.before), item);
                }
                if (tile == last_tile) & (thread.index() == 0) {
                    self.total.put(0, place(in_tile.total));
                }
            });
            if !goes_on {
                return;
            }
            wave_start = wave_start.saturating_add(thread.block_sums(of_all, sum).total.widened());
            tile += thread.blocks();
            wave += 1;
        }
    }
}
