use super::tuning::knob;
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Result, cpu};
use warpline_device::DevicePtr;
use warpline_device::order::{Histogram, TALLY_THREADS, TallyShape};
use warpline_device::source::Source;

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
        let tally = tally_shape(job, bins + 1, len);
        job.launch(Histogram { source, len, bins, tally, counts }, tally_blocks(job, tally, len))
    }
}

/// Counters for `len` items in shared memory, if they fit. Few items are not worth zeroing many copies.
pub(super) fn tally_shape(job: &Job, bins: usize, len: usize) -> Option<TallyShape> {
    let room = job.device().backend().limits().shared_bytes;
    let worthwhile = (len / job.multiprocessors()).min(knob("tally_bytes", room));
    TallyShape::within(bins, room.min(worthwhile.max(bins.saturating_mul(4).saturating_add(16))))
}

/// As many blocks as are resident at once, but enough that no counter of 32 bits overflows.
pub(super) fn tally_blocks(job: &Job, tally: Option<TallyShape>, len: usize) -> usize {
    let fits_twice = tally.is_none_or(|tally| tally.bytes() < job.device().backend().limits().shared_bytes / 2 - 1024);
    let resident = job.multiprocessors() * if fits_twice { knob("tally_blocks", 2) } else { 1 };
    len.div_ceil(16 * TALLY_THREADS).min(resident).max(len.div_ceil(1 << 31))
}
