use crate::Result;
use crate::plan::Plan;
use crate::primitives::{Dense, for_each};
use crate::runtime::Job;
use warpline_device::atomic;
use warpline_device::fault::{Failure, fail};
use warpline_device::grid::{Positions, ScatteredRows};
use warpline_device::sink::{Discard, Sink};
use warpline_device::source::{Slice, Source};

/// Writes rows of `width` cells at row numbers of their own. Of those with one number, only the last is written.
///
/// # Safety
/// Each row has an index. The job has bound the sink, which has `room` places.
pub(crate) unsafe fn scatter_rows<P: Plan>(
    job: &Job,
    cells: P,
    width: usize,
    indices: Dense<Slice<usize>>,
    sink: impl Sink<P::Item>,
    room: usize,
) -> Result<()> {
    // Rows without cells have no places to check or to write.
    let Some(height) = room.checked_div(width) else { return Ok(()) };
    let owners = job.zeroed::<u64>(height)?;
    job.checks_input();
    // SAFETY: an index is checked before its owner is set, and a failed check cancels the writes. An owner is one row.
    unsafe {
        for_each(job, indices.enumerated(), move |(row, index)| {
            if index >= height {
                fail(Failure::SCATTER_INDEX, index, height);
            }
            atomic::fetch_max(owners.as_ptr().add(index), row as u64);
        })?;
        let rows =
            indices.enumerated().source.map(move |(row, index)| (owners.read(index) == row as u64).then_some(index));
        cells.drive(job, ScatteredRows { rows, positions: Positions::new([indices.len, width]), inner: sink }, Discard)
    }
}
