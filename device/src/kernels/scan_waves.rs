use crate::collective::{BlockScratch, Board};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Item, Kernel, Shape, SharedMemory, Thread};

/// Lays items end to end, where only the device knows their number. Each has a width, and is put at the index that is the
/// sum of the widths before it. Sums saturate.
///
/// The blocks all run at once, and are no more than their threads. In each *wave* a thread makes one item, and the blocks
/// tell each other their sums.
#[derive(Clone, Copy)]
pub struct ScanWaves<S, L, K, C, H> {
    pub shape: H,
    /// Each item after its width, perhaps with gaps. Each is made once.
    pub source: S,
    /// Gives the source's length. It runs no closure of a caller's.
    pub len: L,
    pub sink: K,
    /// Gets the sum of all widths, at index 0.
    pub total: C,
    /// Two slots for each block.
    pub sums: Board<usize>,
}

impl<S, L, K, C, H> ScanWaves<S, L, K, C, H> {
    /// The slot of a block's sum, and the flag that tells it from the slot's last one.
    ///
    /// A block reuses a slot after two waves. All others have then published in the wave between, and so have read it.
    #[inline(always)]
    fn slot(thread: Thread<'_>, wave: usize, block: usize) -> (usize, bool) {
        (wave % 2 * thread.blocks() + block, wave / 2 % 2 == 1)
    }

    /// Waits for the sum of a block that takes part in this wave.
    #[inline(always)]
    unsafe fn sum_of(&self, thread: Thread<'_>, wave: usize, block: usize) -> Option<usize> {
        let (slot, flag) = Self::slot(thread, wave, block);
        loop {
            // SAFETY: each block has its slots.
            let posting = unsafe { self.sums.read(slot) };
            if posting.is_ready & (posting.is_final == flag) {
                return posting.value;
            }
            thread.sleep(Board::<usize>::PATIENCE);
        }
    }
}

// SAFETY: all threads of a block reach every collective, and a block waits only for those that have items in its wave.
unsafe impl<T, S, L, K, C, H> Kernel for ScanWaves<S, L, K, C, H>
where
    T: Item,
    S: Source<Item = Option<(usize, T)>>,
    L: Fn() -> usize + Item,
    K: Sink<T>,
    C: Sink<usize>,
    H: Shape,
{
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<usize>::size(H::THREADS) + BlockScratch::<[usize; 2]>::size(H::THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let within = BlockScratch::take(thread, &mut shared);
        let across = BlockScratch::take(thread, &mut shared);
        let len = (self.len)();
        let last_tile = len.saturating_sub(1) / H::THREADS;
        let mut earlier_waves = 0usize;
        let mut wave = 0;
        while wave * thread.blocks() + thread.block() <= last_tile {
            let tile = wave * thread.blocks() + thread.block();
            let index = tile * H::THREADS + thread.index();
            // SAFETY: the index is in bounds.
            let item = thread.guard(|| if index < len { unsafe { self.source.get(index) } } else { None }).flatten();
            let in_tile = thread.block_scan(within, Some(item.map_or(0, |(width, _)| width)), usize::saturating_add);
            if thread.index() == 0 {
                let (slot, flag) = Self::slot(thread, wave, thread.block());
                // SAFETY: the slot is this block's.
                unsafe { self.sums.write(slot, in_tile.total, flag) };
            }

            // Each thread fetches one block's sum. Those of later blocks matter only if another wave follows.
            let is_earlier = thread.index() < thread.block();
            let is_wanted = is_earlier | (thread.index() < thread.blocks()) & (tile + thread.blocks() <= last_tile);
            // SAFETY: that block has a tile in this wave, and is running.
            let sum = if is_wanted { unsafe { self.sum_of(thread, wave, thread.index()) }.unwrap_or(0) } else { 0 };
            let add = |a: [usize; 2], b: [usize; 2]| [a[0].saturating_add(b[0]), a[1].saturating_add(b[1])];
            let sums = thread.block_scan(across, Some([if is_earlier { sum } else { 0 }, sum]), add).total;
            let [earlier_tiles, whole_wave] = sums.unwrap_or([0; 2]);

            let start = earlier_waves.saturating_add(earlier_tiles);
            // SAFETY: the host has made room for what the sinks get.
            thread.guard(|| unsafe {
                if let Some((_, item)) = item {
                    self.sink.put(start.saturating_add(in_tile.before.unwrap_or(0)), item);
                }
                if (tile == last_tile) & (thread.index() == 0) {
                    self.total.put(0, start.saturating_add(in_tile.total.unwrap_or(0)));
                }
            });
            earlier_waves = earlier_waves.saturating_add(whole_wave);
            wave += 1;
        }
    }
}
