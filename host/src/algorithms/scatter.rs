use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::{Scatter, Sink};

/// Writes items at indices of their own. The job has bound the sink, which has `room` places.
pub(crate) unsafe fn scatter<T: Item, K: Sink<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    sink: K,
    room: usize,
) -> Result<()> {
    let claims = job.zeroed(if K::CAN_RACE { 0 } else { room.div_ceil(1024) * 32 })?;
    job.checks_input();
    // SAFETY: by this module's contract, and each index is checked.
    unsafe { pairs.drive_unnumbered(job, Scatter { inner: sink, len: room, claims }) }
}
