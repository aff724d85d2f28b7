use super::Primitive;
use crate::Result;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::grid::Patches;
use warpline_device::kernels::Stencil;
use warpline_device::sink::Sink;

/// Each cell's window, read by patches. The grid has cells. The job is not on the CPU, where `apply` does as well.
#[derive(Clone, Copy)]
pub(crate) struct Patched<W>(pub W);

impl<W: Patches> Primitive for Patched<W> {
    type Item = W::Item;

    fn len(&self) -> usize {
        self.0.sides().iter().product()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<W::Item>) -> Result<()> {
        // SAFETY: by this module's contract.
        with_shape!(Stencil<W::Cell>, job, self.len(), |shape| unsafe { self.launch(shape, job, sink) })
    }
}

impl<W: Patches> Patched<W> {
    unsafe fn launch<H: Shape, K: Sink<W::Item>>(self, shape: H, job: &Job, sink: K) -> Result<()> {
        // SAFETY: by this module's contract; the blocks are the kernel's own.
        unsafe {
            if const { Stencil::<W, K, H, true>::COLUMNS > 1 } && Stencil::<W, K, H, true>::suits(&self.0, &sink) {
                let (kernel, blocks) =
                    Stencil::<W, K, H, true>::new(shape, self.0, sink, job.costs::<Stencil<W, K, H, true>>());
                job.launch(kernel, blocks)
            } else {
                let (kernel, blocks) =
                    Stencil::<W, K, H, false>::new(shape, self.0, sink, job.costs::<Stencil<W, K, H, false>>());
                job.launch(kernel, blocks)
            }
        }
    }
}
