use super::Dense;
use crate::Result;
use crate::backend::cpu;
use crate::runtime::{Access, Array, Job};
use crate::tuning::{self, with_shape};
use warpline_device::collective::{Summand, share_items};
use warpline_device::kernels::{Histogram, LENT_COUNTERS, WideHistogram};
use warpline_device::source::Source;
use warpline_device::{DevicePtr, Kernel, Shape, WARP};

/// For each index below `bins`, the sum of the summands that come with it.
pub(crate) fn histogram<A: Summand>(
    job: &Job,
    samples: Dense<impl Source<Item = (usize, A)>>,
    bins: usize,
) -> Result<Array<A::Total>> {
    // SAFETY: the job has made and bound the totals, all of which are written.
    unsafe {
        let sums = Array::uninit(job.device(), bins)?;
        histogram_at(job, samples, bins, sums.raw().bind(job, Access::Overwrite)?).map(|()| sums)
    }
}

/// [`histogram`], into a vector that the job has made.
pub(crate) unsafe fn histogram_at<A: Summand>(
    job: &Job,
    Dense { source, len }: Dense<impl Source<Item = (usize, A)>>,
    bins: usize,
    totals: DevicePtr<A::Total>,
) -> Result<()> {
    // SAFETY: by this module's contract; the totals start at zero.
    unsafe {
        job.zero(totals.cast(), bins * size_of::<A::Total>())?;
        if job.is_on_cpu() {
            job.on_cpu("Histogram", len, move || cpu::histogram(source, len, bins, totals))?;
        } else if len > 0 {
            with_shape!(Histogram<u32>, job, len, |shape| {
                let with = |tally| Histogram { shape, source, len, bins, tally, totals };
                match tuning::histogram_layout::<A>(job.limits(), bins, len) {
                    Some(tally) => launch(job, with(tally), len),
                    None => launch_wide(job, with(tuning::counters::<A>(LENT_COUNTERS))),
                }
            })?;
        }
        Ok(())
    }
}

unsafe fn launch<K: Kernel>(job: &Job, kernel: K, len: usize) -> Result<()> {
    let items = K::THREADS * share_items(job.costs::<K>().source);
    // SAFETY: by this module's contract.
    unsafe { job.launch(kernel, tuning::tally_blocks(job.limits(), kernel.shared_bytes(), items, len)) }
}

unsafe fn launch_wide<A: Summand, S: Source<Item = (usize, A)>, H: Shape>(
    job: &Job,
    of: Histogram<A, S, H>,
) -> Result<()> {
    // Windows make each sample several times.
    let can_repeat = job.is_pure() && !job.costs::<WideHistogram<A, S, true, H>>().source.is_slow();
    let windows = tuning::histogram_windows::<A>(job.limits(), of.bins, of.len).filter(|_| can_repeat).unwrap_or(0);
    let lending = WideHistogram::<_, _, true, _> { of, windows: windows as u32 };
    // SAFETY: by this module's contract; the windows cover the bins, and divide the blocks.
    unsafe {
        if windows > 0 {
            let of = Histogram { tally: tuning::counters::<A>(of.bins.div_ceil(windows).next_multiple_of(WARP)), ..of };
            job.launch(
                WideHistogram::<_, _, false, _> { of, windows: lending.windows },
                job.limits().multiprocessors / windows * windows,
            )?;
        }
        launch(job, lending, of.len)
    }
}
