use crate::Result;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::kernels::Transpose;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Hands the cells to the sink, numbered column by column. `sides` are the matrices, rows and columns, and none is 0.
pub(crate) unsafe fn transpose<S: Source>(
    job: &Job,
    source: S,
    sides: [usize; 3],
    sink: impl Sink<S::Item>,
) -> Result<()> {
    let len = sides.iter().product();
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Transpose", len, move || cpu::transpose(source, sides, sink));
        }
        with_shape!(Transpose<S::Item>, job, len, |shape| launch(shape, job, source, sides, sink))
    }
}

unsafe fn launch<H: Shape, S: Source, K: Sink<S::Item>>(
    shape: H,
    job: &Job,
    source: S,
    sides: [usize; 3],
    sink: K,
) -> Result<()> {
    // SAFETY: by this module's contract; the blocks are the kernel's own.
    unsafe {
        if const { Transpose::<S, K, H, true>::VECTOR > 1 } && Transpose::<S, K, H, true>::suits(&source, &sink, sides)
        {
            let (kernel, blocks) = Transpose::<S, K, H, true>::new(shape, source, sink, sides);
            job.launch(kernel, blocks)
        } else {
            let (kernel, blocks) = Transpose::<S, K, H, false>::new(shape, source, sink, sides);
            job.launch(kernel, blocks)
        }
    }
}
