use crate::collective::{Tally, TallyLayout, visit_share};
use crate::source::Source;
use crate::{DevicePtr, Kernel, Shape, SharedMemory, Thread, atomic};

/// Counts how often each index below `bins` occurs. No block may get 2^32 items.
#[derive(Clone, Copy)]
pub struct Histogram<S, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    pub bins: usize,
    /// A counter for each bin and one for what is dropped. Without it, threads count straight into `counts`.
    pub tally: Option<TallyLayout>,
    /// `bins` zeros.
    pub counts: DevicePtr<usize>,
}

// SAFETY: each index is checked against the bins, and all threads take the same branch.
unsafe impl<S: Source<Item = usize>, H: Shape> Kernel for Histogram<S, H> {
    const THREADS: usize = H::THREADS;

    fn shared_bytes(&self) -> usize {
        self.tally.map_or(0, TallyLayout::bytes)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let Self { ref source, len, bins, tally, counts, .. } = *self;
        // SAFETY: as above.
        unsafe {
            if let Some(layout) = tally {
                let (tally, dropped) = (Tally::new(thread, shared, layout), layout.bins() - 1);
                thread.guard(|| visit_share(thread, source, len, |bin| tally.count(bin.min(dropped as usize) as u32)));
                tally.flush(thread, dropped, counts);
            } else {
                let first = thread.block() * H::THREADS + thread.index();
                let samples = (first..len).step_by(thread.blocks() * H::THREADS).map(|index| source.get(index));
                let count = |bin| _ = atomic::fetch_add(counts.as_ptr().add(bin), 1);
                thread.guard(|| samples.filter(|&bin| bin < bins).for_each(count));
            }
        }
    }
}
