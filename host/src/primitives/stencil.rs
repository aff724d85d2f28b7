use crate::Result;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::grid::edge::Edge;
use warpline_device::grid::{Axes, Window, Windows};
use warpline_device::kernels::Stencil;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Hands each cell's window to the sink. The grid has cells. The job is not on the CPU, where `apply` does as well.
pub(crate) unsafe fn stencil<S: Source, E: Edge<S::Item>, const N: usize, const R: usize>(
    job: &Job,
    windows: Windows<S, E, N, R>,
    sink: impl Sink<Window<S::Item, N, R>>,
) -> Result<()>
where
    [usize; N]: Axes,
{
    let len = windows.sides().iter().product();
    // SAFETY: by this module's contract.
    unsafe {
        if const { N < 3 } {
            with_shape!(Stencil<S::Item>, job, len, |shape| launch(shape, job, windows, sink))
        } else {
            with_shape!(SolidStencil<S::Item>, job, len, |shape| launch(shape, job, windows, sink))
        }
    }
}

unsafe fn launch<H: Shape, S: Source, E: Edge<S::Item>, K, const N: usize, const R: usize>(
    shape: H,
    job: &Job,
    windows: Windows<S, E, N, R>,
    sink: K,
) -> Result<()>
where
    [usize; N]: Axes,
    K: Sink<Window<S::Item, N, R>>,
{
    // SAFETY: by this module's contract; the blocks are the kernel's own.
    unsafe {
        if const { Stencil::<S, E, K, H, N, R, true>::COLUMNS > 1 }
            && Stencil::<S, E, K, H, N, R, true>::suits(&windows, &sink)
        {
            let costs = job.costs::<Stencil<S, E, K, H, N, R, true>>()?;
            let (kernel, blocks) = Stencil::<S, E, K, H, N, R, true>::new(shape, windows, sink, costs);
            job.launch(kernel, blocks)
        } else {
            let costs = job.costs::<Stencil<S, E, K, H, N, R, false>>()?;
            let (kernel, blocks) = Stencil::<S, E, K, H, N, R, false>::new(shape, windows, sink, costs);
            job.launch(kernel, blocks)
        }
    }
}
