use super::Dense;
use super::scan_wide::{is_wide, scan_wide};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::{LookBack, Tiling};
use warpline_device::kernels::{ChunkCut, ScanChunks};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// A scan, afresh in each chunk of `size` items. A chunk's grouping does not depend on the others.
pub(super) unsafe fn scan_chunks<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    size: usize,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if len == 0 {
            Ok(())
        } else if job.is_on_cpu() {
            job.on_cpu("ScanChunks", len, move || cpu::scan_chunks((source, len), size, functions, sink))
        } else if const { is_wide::<T>() } {
            scan_wide(job, input.mapped(|item| (0, item)), size, functions, sink)
        } else {
            // The number of items must not choose the shape, which decides the grouping.
            with_shape!(ScanChunks<T>, job, 0, |shape| launch(shape, job, input, size, functions, sink))
        }
    }
}

unsafe fn launch<H: Shape, T: Item, S: Source<Item = T>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    size: usize,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    let tiling = Tiling::new::<S, H>(size_of::<T>());
    // All chunks of several tiles are grouped alike, so one that is longer than the input need not be.
    let cut = ChunkCut::new(tiling, len, size.min(len.max(tiling.tile() + 1)));
    let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
    let mut queue = job.queue();
    let look_back = LookBack(queue.board(cut.slots())?);
    // SAFETY: by this module's contract; the blocks and the slots are the cut's own.
    unsafe { queue.launch(ScanChunks { shape, source, cut, op, output, sink, look_back, ahead }, cut.tiles.count) }
}
