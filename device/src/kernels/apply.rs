use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Kernel, Shape, SharedMemory, Thread};

const MOST_ROWS: usize = 2;

/// Hands each of `len` items to the sink.
#[derive(Clone, Copy)]
pub struct Apply<S, K, H> {
    pub shape: H,
    pub source: S,
    pub sink: K,
    pub len: usize,
}

impl<S: Source, K: Sink<S::Item>, H: Shape> Apply<S, K, H> {
    /// Vectors for each thread.
    const ROWS: usize = smaller(H::BYTES.div_ceil(16), MOST_ROWS);
    /// Adjacent items that a thread moves at once. Items that no array holds go one by one.
    const VECTOR: usize = match larger(S::WIDEST, K::WIDEST) {
        0 => 1,
        widest => items_in(16, widest),
    };
    /// Loads that a thread keeps in flight where they cannot be wide.
    const BATCH: usize = smaller(smaller(Self::VECTOR, 4), items_in(64, size_of::<S::Item>()));
    const TILE: usize = H::THREADS * Self::ROWS * Self::VECTOR;

    pub fn blocks(&self) -> usize {
        self.len.div_ceil(Self::TILE)
    }

    #[inline(always)]
    unsafe fn apply_wide(&self, thread: Thread<'_>, tile: usize) {
        let start = |row: usize| tile + (row * H::THREADS + thread.index()) * Self::VECTOR;
        // SAFETY: the caller found the tile whole and aligned.
        unsafe {
            let load = |row| (row < Self::ROWS).then(|| self.source.load(start(row), Self::VECTOR));
            let rows: [_; MOST_ROWS] = core::array::from_fn(load);
            for (row, item) in rows.iter().enumerate() {
                item.as_ref().inspect(|item| self.sink.put_wide(start(row), Self::VECTOR, item));
            }
        }
    }

    #[inline(always)]
    unsafe fn apply_narrow(&self, thread: Thread<'_>, tile: usize, len: usize) {
        let mut first = thread.index();
        while first < len {
            let mut items = Registers::empty();
            // SAFETY: both loops skip the same indices, those past the end.
            unsafe {
                for i in 0..Self::BATCH {
                    if first + i * H::THREADS < len {
                        items.set(i, self.source.get(tile + first + i * H::THREADS));
                    }
                }
                for i in 0..Self::BATCH {
                    if first + i * H::THREADS < len {
                        self.sink.put(tile + first + i * H::THREADS, items.get(i));
                    }
                }
            }
            first += Self::BATCH * H::THREADS;
        }
    }
}

// SAFETY: each index below `len` belongs to one thread, and there are no collectives.
unsafe impl<S: Source, K: Sink<S::Item>, H: Shape> Kernel for Apply<S, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let tile = thread.block() * Self::TILE;
        let len = Self::TILE.min(self.len - tile);
        let is_aligned = self.source.is_aligned(0, Self::VECTOR) & self.sink.is_aligned(0, Self::VECTOR);
        // SAFETY: the host launches no block past the end.
        thread.guard(|| unsafe {
            if len == Self::TILE && is_aligned {
                self.apply_wide(thread, tile);
            } else {
                self.apply_narrow(thread, tile, len);
            }
        });
    }
}
