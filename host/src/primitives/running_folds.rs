use super::Dense;
use super::scan::scan_in;
use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::segments::NoBounds;
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::Source;

/// The inclusive scan of a number from each stretch of a longer input, in memory that lasts as long as the job. Waits
/// for the last, which is 0 if there is none.
pub(super) fn running_folds(
    job: &Job,
    numbers: Dense<impl Source<Item = usize>>,
    op: impl Fn(usize, usize) -> usize + Item,
) -> Result<(DevicePtr<usize>, usize)> {
    let (len, folds, last) = (numbers.len, job.temporary(numbers.len)?, job.slot()?.preset(0));
    let (last_sink, items) = (last.sink(), numbers.mapped(|number| ((), number)));
    // SAFETY: the job owns room for all folds, and the slot is preset.
    unsafe {
        let put = Calling(move |index: usize, fold| {
            folds.write(index, fold);
            if index + 1 == len {
                last_sink.put(0, fold);
            }
        });
        with_shape!(Seams<usize>, job, len, |shape| scan_in(
            shape,
            job,
            items,
            NoBounds,
            (op, |_, through| through),
            put
        ))?;
        Ok((folds, last.wait()?))
    }
}
