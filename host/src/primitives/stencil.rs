use crate::Result;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::grid::Patches;
use warpline_device::kernels::Stencil;
use warpline_device::sink::Sink;

/// Hands each cell's window to the sink. The grid has cells. The job is not on the CPU, where `apply` does as well.
pub(crate) unsafe fn stencil<W: Patches>(job: &Job, windows: W, sink: impl Sink<W::Item>) -> Result<()> {
    let len = windows.sides().iter().product();
    // SAFETY: by this module's contract.
    unsafe {
        if const { W::AXES < 3 } {
            with_shape!(Stencil<W::Cell>, job, len, |shape| launch_widest(shape, job, windows, sink))
        } else {
            with_shape!(SolidStencil<W::Cell>, job, len, |shape| launch_widest(shape, job, windows, sink))
        }
    }
}

unsafe fn launch_widest<H: Shape, W: Patches, K: Sink<W::Item>>(
    shape: H,
    job: &Job,
    windows: W,
    sink: K,
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe {
        if const { Stencil::<W, K, H, true>::COLUMNS > 1 } && Stencil::<W, K, H, true>::has_vectors(&windows, &sink) {
            launch::<H, W, K, true>(shape, job, windows, sink)
        } else {
            launch::<H, W, K, false>(shape, job, windows, sink)
        }
    }
}

unsafe fn launch<H: Shape, W: Patches, K: Sink<W::Item>, const IS_WIDE: bool>(
    shape: H,
    job: &Job,
    windows: W,
    sink: K,
) -> Result<()> {
    let costs = job.costs::<Stencil<W, K, H, IS_WIDE>>()?;
    let (kernel, blocks) = Stencil::<W, K, H, IS_WIDE>::new(shape, windows, sink, costs);
    // SAFETY: by this module's contract; the blocks are the kernel's own.
    unsafe { job.launch(kernel, blocks) }
}
