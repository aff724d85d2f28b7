use super::Primitive;
use crate::Result;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::kernels::Transpose;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The cells of so many matrices, rows and columns, column by column. No side is 0.
#[derive(Clone, Copy)]
pub(crate) struct TransposedTiles<S> {
    pub source: S,
    pub sides: [usize; 3],
}

impl<S: Source> Primitive for TransposedTiles<S> {
    type Item = S::Item;

    fn len(&self) -> usize {
        self.sides.iter().product()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<S::Item>) -> Result<()> {
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                return job.on_cpu("Transpose", self.len(), move || cpu::transpose(self.source, self.sides, sink));
            }
            with_shape!(Transpose<S::Item>, job, self.len(), |shape| self.launch(shape, job, sink))
        }
    }
}

impl<S: Source> TransposedTiles<S> {
    unsafe fn launch<H: Shape, K: Sink<S::Item>>(self, shape: H, job: &Job, sink: K) -> Result<()> {
        let Self { source, sides } = self;
        // SAFETY: by this module's contract; the blocks are the kernel's own.
        unsafe {
            if const { Transpose::<S, K, H, true>::VECTOR > 1 }
                && Transpose::<S, K, H, true>::suits(&source, &sink, sides)
            {
                let (kernel, blocks) = Transpose::<S, K, H, true>::new(shape, source, sink, sides);
                job.launch(kernel, blocks)
            } else {
                let (kernel, blocks) = Transpose::<S, K, H, false>::new(shape, source, sink, sides);
                job.launch(kernel, blocks)
            }
        }
    }
}
