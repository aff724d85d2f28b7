use crate::plan::{Inclusive, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Error, Result};
use warpline_device::segments::Expanded;
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};

/// For each count, that many pairs of its index and a rank. It waits for their number.
pub(crate) fn expand(job: &Job, counts: Dense<impl Source<Item = usize>>) -> Result<Dense<Expanded>> {
    let count = counts.len.checked_add(1).ok_or(Error::TooLong)?;
    let (offsets, total) = (job.temporary(count)?, job.slot()?);
    // SAFETY: there is room for a zero and each running total, and the last of those goes to the slot.
    let len = unsafe {
        job.device().backend().zero(offsets.as_ptr() as *mut u8, size_of::<usize>())?;
        counts.scanned(Inclusive, usize::saturating_add).drive(job, Store(offsets.offset(1)), Discard)?;
        primitives::copy(job, Dense { source: Slice(offsets.offset(counts.len)), len: 1 }, total.sink().0)?;
        total.wait()?
    };
    if len == usize::MAX {
        return Err(Error::TooLong);
    }
    let offsets = Dense { source: Slice(offsets), len: count };
    Ok(Dense { source: Expanded(primitives::index_offsets(job, offsets, len, Expanded::TILE)?), len })
}
