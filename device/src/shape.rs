//! Launch shapes, and the generations of GPUs that they are chosen for.

use crate::Item;

/// GPUs whose multiprocessors have the same room.
#[derive(Clone, Copy, Debug)]
pub struct Generation {
    /// Its lowest compute capability, times ten.
    pub capability: u32,
    /// The threads that a multiprocessor holds.
    pub threads: usize,
    /// The shared memory that a block may take.
    pub shared_bytes: usize,
}

/// From "Technical specifications per compute capability" in CUDA's programming guide.
pub const GENERATIONS: ByGeneration<Generation> = [
    Generation { capability: 75, threads: 1024, shared_bytes: 64 << 10 },
    Generation { capability: 80, threads: 2048, shared_bytes: 163 << 10 },
    Generation { capability: 86, threads: 1536, shared_bytes: 99 << 10 },
    Generation { capability: 90, threads: 2048, shared_bytes: 227 << 10 },
    Generation { capability: 100, threads: 2048, shared_bytes: 227 << 10 },
    Generation { capability: 120, threads: 1536, shared_bytes: 99 << 10 },
];

/// A value for each of the [`GENERATIONS`].
pub type ByGeneration<T = usize> = [T; 6];

/// How a kernel is launched. The host's tables in `tuning/` give the values.
pub trait Shape: Item {
    /// Threads in a block, unless large items leave room for fewer.
    const THREADS: usize;
    /// About how many bytes of items a thread takes at once.
    const BYTES: usize;
    /// As [`Kernel::RESIDENT_BLOCKS`](crate::Kernel::RESIDENT_BLOCKS).
    const RESIDENT_BLOCKS: ByGeneration;

    /// [`THREADS`](Self::THREADS), where the type has no name.
    fn threads(self) -> usize {
        Self::THREADS
    }
}

/// What the compile step is told, a byte for each generation: its capability, and as many of the `resident` blocks of
/// `threads` as it can hold.
pub(crate) const fn launch_bounds(threads: usize, resident: ByGeneration) -> [u64; 2] {
    let ([mut capabilities, mut blocks], mut index) = ([[0; 8]; 2], 0);
    while index < GENERATIONS.len() {
        // No generation holds fewer than this many blocks, however small.
        const MOST_BLOCKS: usize = 16;
        let most = crate::registers::smaller(GENERATIONS[index].threads / threads, MOST_BLOCKS);
        capabilities[index] = GENERATIONS[index].capability as u8;
        blocks[index] = crate::registers::smaller(resident[index], most) as u8;
        index += 1;
    }
    [u64::from_le_bytes(capabilities), u64::from_le_bytes(blocks)]
}
