use crate::order::{Less, partition_point};
use crate::registers::{larger, smaller};
use crate::sink::Sink;
use crate::source::Source;
use crate::{Kernel, Shape, SharedMemory, Thread};

/// A stable merge sort in one block, where each item finds its own place in each merge by a binary search.
///
/// That is more work than merging, but no thread has a long chain of steps, so a short input finishes sooner.
#[derive(Clone, Copy)]
pub struct RankSort<S, K, L, H> {
    pub shape: H,
    pub source: S,
    /// At most `CAPACITY`.
    pub len: usize,
    /// May be the source's own memory.
    pub sink: K,
    /// A total order, or two items could take one place. None of the three may panic.
    pub less: L,
}

impl<S: Source, K, L, H: Shape> RankSort<S, K, L, H> {
    /// At most two items for each thread.
    pub const CAPACITY: usize = smaller(2 * H::THREADS, H::THREADS * H::BYTES / larger(size_of::<S::Item>(), 1));
}

// SAFETY: under a total order each round permutes the items, from one array to the other, with a barrier behind it.
unsafe impl<S: Source, K: Sink<S::Item>, L: Less<S::Item>, H: Shape> Kernel for RankSort<S, K, L, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        2 * SharedMemory::size_of::<S::Item>(self.len)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let mut from = shared.take(self.len);
        let mut to = shared.take(self.len);
        let len = self.len as u32;
        let places = || core::iter::successors(Some(thread.index() as u32), |place| Some(place + Self::THREADS as u32));
        let own = || places().take_while(|&place| place < len);
        // SAFETY: as above; all places are below `len`.
        unsafe {
            own().for_each(|place| from.write(place as usize, self.source.get(place as usize)));
            thread.barrier();
            let mut width = 1;
            while width < len {
                for place in own() {
                    let item = from.read(place as usize);
                    let is_second = place & width != 0;
                    let other_run = (place ^ width) & !(width - 1);
                    let passed = partition_point(other_run, len.min(other_run + width), |other| {
                        let other = from.read(other as usize);
                        if is_second { !(self.less)(item, other) } else { (self.less)(other, item) }
                    });
                    to.write(((place & !width) + passed - other_run) as usize, item);
                }
                thread.barrier();
                (from, to) = (to, from);
                width *= 2;
            }
            own().for_each(|place| self.sink.put(place as usize, from.read(place as usize)));
        }
    }
}
