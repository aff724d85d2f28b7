use super::tuning::{knob, shape};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Item, Result, cpu};
use warpline_device::WARP;
use warpline_device::kernels::Reduce;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The warps of this kernel that a multiprocessor runs at once.
const RESIDENT_WARPS: usize = 32;

/// Folds the items that are `Some`, in order, and puts the result at index 0.
pub(crate) unsafe fn reduce<T, S, F, K>(job: &Job, input: Dense<S>, op: F, sink: K) -> Result<()>
where
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; the warps' shares cover `len` items, and each block has a partial.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Reduce", len, || cpu::reduce(source, len, op).map(|total| sink.put(0, total)));
        }
        shape!("reduce", (THREADS, BYTES) in [(512, 64), (256, 64), (1024, 64), (512, 32)], {
            let row = Reduce::<T, S, F, K, THREADS, BYTES>::ROW;
            let warps = Reduce::<T, S, F, K, THREADS, BYTES>::BLOCK / WARP;
            let resident = job.multiprocessors() * RESIDENT_WARPS;
            // Several waves of blocks even out the multiprocessors' speeds, but each must be long enough to pay its way.
            let waves = (len / (resident * row * knob("reduce_rows", 8))).clamp(1, knob("reduce_waves", 8));
            let share = len.div_ceil(resident * waves).max(1).next_multiple_of(row);
            let (mut queue, blocks) = (job.queue(), len.div_ceil(share * warps).max(1));
            let partials = queue.board(blocks)?;
            queue.launch(Reduce::<T, S, F, K, THREADS, BYTES> { source, len, op, sink, share, partials }, blocks)
        })
    }
}
