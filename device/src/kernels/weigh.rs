use crate::source::Source;
use crate::{Cost, Kernel, SharedMemory, Thread, WARP};

/// Is never launched. Its entry in the table of kernels tells the host what a source costs, before a shape is chosen.
#[derive(Clone, Copy)]
pub struct Weigh<S>(pub S);

// SAFETY: it touches no memory.
unsafe impl<S: Source> Kernel for Weigh<S> {
    const THREADS: usize = WARP;

    #[inline(always)]
    unsafe fn run(&self, _: Thread<'_>, _: SharedMemory) {
        Cost::of_source::<S>();
    }
}
