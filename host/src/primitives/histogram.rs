use super::Dense;
use crate::Result;
use crate::backend::cpu;
use crate::runtime::{Access, Array, Job};
use crate::tuning::{self, with_shape};
use warpline_device::Kernel;
use warpline_device::collective::{SHARE_ITEMS, Summand};
use warpline_device::kernels::Histogram;
use warpline_device::source::Source;

/// For each index below `bins`, the sum of the summands that come with it.
pub(crate) fn histogram<A: Summand>(
    job: &Job,
    samples: Dense<impl Source<Item = (usize, A)>>,
    bins: usize,
) -> Result<Array<A::Total>> {
    let Dense { source, len } = samples;
    // SAFETY: the totals are the job's own, and start at zero.
    unsafe {
        let sums = Array::<A::Total>::uninit(job.device(), bins)?;
        let totals = sums.raw().bind(job, Access::Overwrite)?;
        job.device().backend().zero(totals.as_ptr().cast(), bins * size_of::<A::Total>())?;
        if job.is_on_cpu() {
            job.on_cpu("Histogram", len, || cpu::histogram(source, len, bins, totals))?;
        } else if len > 0 {
            let (tally, lends) = tuning::histogram_layout::<A>(job.limits(), bins, len);
            with_shape!(Histogram<u32>, job, len, |shape| match lends {
                true => launch(job, Histogram::<A, _, true, _> { shape, source, len, bins, tally, totals }, len),
                false => launch(job, Histogram::<A, _, false, _> { shape, source, len, bins, tally, totals }, len),
            })?;
        }
        Ok(sums)
    }
}

unsafe fn launch<K: Kernel>(job: &Job, kernel: K, len: usize) -> Result<()> {
    let items = K::THREADS * if job.costs::<K>()?.source.is_slow() { 1 } else { SHARE_ITEMS };
    // SAFETY: by this module's contract.
    unsafe { job.launch(kernel, tuning::tally_blocks(job.limits(), kernel.shared_bytes(), items, len)) }
}
