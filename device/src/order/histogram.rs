use super::tally::{TALLY_THREADS, Tally, TallyShape, visit_share};
use crate::source::Source;
use crate::{DevicePtr, Kernel, SharedMemory, Thread, atomic};

/// Counts how often each index below `bins` occurs. No block may get 2^32 items.
#[derive(Clone, Copy)]
pub struct Histogram<S> {
    pub source: S,
    pub len: usize,
    pub bins: usize,
    /// A counter for each bin and one for what is dropped. Without it, threads count straight into `counts`.
    pub tally: Option<TallyShape>,
    /// `bins` zeros.
    pub counts: DevicePtr<usize>,
}

// SAFETY: each index is checked against the bins, and all threads take the same branch.
unsafe impl<S: Source<Item = usize>> Kernel for Histogram<S> {
    const THREADS: usize = TALLY_THREADS;

    fn shared_bytes(&self) -> usize {
        self.tally.map_or(0, TallyShape::bytes)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let Self { ref source, len, bins, tally, counts } = *self;
        // SAFETY: as above.
        unsafe {
            if let Some(shape) = tally {
                let (tally, dropped) = (Tally::new(thread, shared, shape), shape.bins() - 1);
                thread.guard(|| visit_share(thread, source, len, |bin| tally.count(bin.min(dropped as usize) as u32)));
                tally.flush(thread, dropped, counts);
            } else {
                let first = thread.block() * TALLY_THREADS + thread.index();
                let samples = (first..len).step_by(thread.blocks() * TALLY_THREADS).map(|index| source.get(index));
                let count = |bin| _ = atomic::fetch_add(counts.as_ptr().add(bin), 1);
                thread.guard(|| samples.filter(|&bin| bin < bins).for_each(count));
            }
        }
    }
}
