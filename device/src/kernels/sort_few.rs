use crate::registers::{larger, smaller};
use crate::sink::Sink;
use crate::{DevicePtr, Kernel, Shape, SharedMemory, SortKey, Thread, WARP};

/// Puts the index of each of a few keys at its rank in a stable order, if that is below `wanted`.
///
/// Every block holds all keys, and each warp counts those before one of them. That is quadratic, but takes one short step.
#[derive(Clone, Copy)]
pub struct SortFew<T, K, H> {
    pub shape: H,
    pub keys: DevicePtr<T>,
    /// There are this many keys, or `wanted` if that is more. There is a warp for each, and room in `CAPACITY`.
    pub len: Option<DevicePtr<usize>>,
    pub wanted: usize,
    pub sink: K,
}

impl<T, K, H: Shape> SortFew<T, K, H> {
    pub const CAPACITY: usize = H::THREADS * smaller(H::BYTES / larger(size_of::<T>(), 1), 8);
}

// SAFETY: a total order gives each key a rank of its own, and whole blocks or warps leave early.
unsafe impl<T: SortKey, K: Sink<usize>, H: Shape> Kernel for SortFew<T, K, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<T>(Self::CAPACITY)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let keys = shared.take::<T>(Self::CAPACITY);
        // SAFETY: as above; the barrier comes before the keys are read.
        unsafe {
            let len = self.len.map_or(0, |len| len.read(0)).max(self.wanted) as u32;
            if thread.block() * thread.warps() >= len as usize {
                return;
            }
            for index in (0..Self::CAPACITY / H::THREADS).map(|row| row * H::THREADS + thread.index()) {
                keys.write(index, self.keys.read(index.min(len as usize - 1)));
            }
            thread.barrier();
            let own = (thread.block() * thread.warps() + thread.warp()) as u32;
            if own >= len {
                return;
            }
            let key = keys.read(own as usize);
            let mut other = thread.lane() as u32;
            let mut rank = 0u32;
            while other < len {
                let rival = keys.read(other as usize);
                rank = rank.wrapping_add((rival.precedes(key) | ((other < own) & !key.precedes(rival))).into());
                other = other.wrapping_add(WARP as u32);
            }
            let rank = thread.warp_reduce(Some(rank), u32::wrapping_add).unwrap_or(0) as usize;
            if thread.lane() == 0 && rank < self.wanted {
                thread.guard(|| self.sink.put(rank, own as usize));
            }
        }
    }
}
