use super::Dense;
use crate::Result;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use warpline_device::kernels::Histogram;
use warpline_device::source::Source;
use warpline_device::{DevicePtr, Shape};

/// Writes to `counts` how often each index below `bins` occurs.
pub(crate) unsafe fn histogram(
    job: &Job,
    samples: Dense<impl Source<Item = usize>>,
    bins: usize,
    counts: DevicePtr<usize>,
) -> Result<()> {
    let Dense { source, len } = samples;
    // SAFETY: by this module's contract; the counts start at zero.
    unsafe {
        job.device().backend().zero(counts.as_ptr().cast(), bins * size_of::<usize>())?;
        if job.is_on_cpu() {
            return job.on_cpu("Histogram", len, || cpu::histogram(source, len, bins, counts));
        }
        let tally = tuning::tally_layout(job.limits(), bins + 1, len);
        with_shape!(Histogram<u32>, job, len, |shape| {
            let blocks = tuning::tally_blocks(job.limits(), tally, shape.threads(), len);
            job.launch(Histogram { shape, source, len, bins, tally, counts }, blocks)
        })
    }
}
