use super::Dense;
use super::histogram::add_to_bins;
use crate::backend::{KernelCall, costs_of};
use crate::runtime::Job;
use crate::{Item, Result, tuning};
use std::marker::PhantomData;
use warpline_device::Kernel;
use warpline_device::fieldwise::{Cells, Fields};
use warpline_device::kernels::{Examine, FinishCells, SampleFloats};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The blocks whose threads each sample one item.
const SAMPLE_BLOCKS: usize = 16;

/// A fold whose operator works field by field, so that atomics can make it.
#[derive(Clone, Copy)]
pub(crate) struct AtomicFold<T, F> {
    pub fields: Fields,
    places: usize,
    values: usize,
    /// The words of 64 bits that it works in.
    scratch: usize,
    operator: PhantomData<fn() -> (T, F)>,
}

impl<T: Item, F: Fn(T, T) -> T + Item> AtomicFold<T, F> {
    /// The fold of up to so many `values` into `places` by `op`, if the compile step has found its fields.
    pub fn choose(job: &Job, op: F, places: usize, values: usize) -> Option<Self> {
        let fields = Fields::new(costs_of(KernelCall::new(&Examine(op, PhantomData::<T>), 0).key));
        let scratch = Cells::<T, F>::len(fields, places, values).filter(|_| !fields.is_empty() && !job.is_on_cpu())?;
        Some(Self { fields, places, values, scratch, operator: PhantomData })
    }

    pub fn scratch_bytes(self) -> usize {
        self.scratch.saturating_mul(size_of::<i64>())
    }

    /// Puts each place's fold at its index. One that is the identity becomes `None`, unless it `is_identity_kept`.
    ///
    /// # Safety
    /// As for this module. The items have at most the fold's values. If the identity is kept, every field is a
    /// sum of floats.
    pub unsafe fn launch(
        self,
        job: &Job,
        items: Dense<impl Source<Item: IntoIterator<Item = (usize, T)>>>,
        is_identity_kept: bool,
        sink: impl Sink<Option<T>>,
    ) -> Result<()> {
        let Self { fields, places, values, .. } = self;
        // SAFETY: by this function's contract; the job owns the zeros, and each place has a thread.
        unsafe {
            let lent_digits = tuning::lent_digits(job.limits(), fields, places);
            let cells = Cells::<T, F>::new(fields, places, values, lent_digits, job.zeroed(self.scratch)?);
            if fields.spill_digits() > 0 && job.is_pure() {
                job.launch(SampleFloats { source: items.source, len: items.len, cells }, SAMPLE_BLOCKS)?;
            }
            add_to_bins(job, items, values, places, cells)?;
            launch_for_each(job, FinishCells { cells, places, is_identity_kept, sink }, places)
        }
    }
}

unsafe fn launch_for_each<K: Kernel>(job: &Job, kernel: K, threads: usize) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe { job.launch(kernel, threads.div_ceil(K::THREADS)) }
}
