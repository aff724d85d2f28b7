use super::{Dense, Primitive, ReducedSegments, running_folds};
use crate::backend::cpu;
use crate::runtime::{Access, Array, Job};
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::kernels::{SPREAD_STRETCH, Spread};
use warpline_device::sink::{Mapped, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{Shape, WARP};

/// Puts each item at its index plus the greatest shift up to its own, and in the free places before that. Waits for the
/// place after the last item, which also fills the array up to a `multiple`. That is likely to be at most `likely_end`.
///
/// There are as many items as shifts. Neither runs a caller's closure, and a shift is the same each time.
pub(crate) unsafe fn spread<T: Item>(
    job: &Job,
    shifts: Dense<impl Source<Item = usize>>,
    items: impl Source<Item = T>,
    (likely_end, multiple): (usize, usize),
) -> Result<(Array<T>, usize)> {
    let (source, len) = (shifts.source.zip(items), shifts.len);
    // SAFETY: by this function's contract, the items fill all places.
    unsafe {
        let maxima = maxima(job, shifts)?;
        // A large allocation can take the driver as long as a pass, so it is made while the device is busy.
        let mut places = Array::uninit(job.device(), likely_end.next_multiple_of(multiple))?;
        let (shifts, most) = running_folds(job, maxima, usize::max)?;
        let room = (len + most).next_multiple_of(multiple);
        if room > places.len() {
            places = Array::uninit(job.device(), room)?;
        }
        places.truncate(room);
        let start = places.raw().bind(job, Access::Overwrite)?;
        if job.is_on_cpu() {
            job.on_cpu("Spread", len, move || cpu::spread(source, len, shifts, (start, room)))?;
        } else if len > 0 {
            with_shape!(Stretches<()>, job, len, |shape| {
                let blocks = len.div_ceil(shape.threads() / WARP * SPREAD_STRETCH);
                job.launch(Spread { shape, source, len, shifts, places: start, room }, blocks)
            })?;
        }
        Ok((places, len + most))
    }
}

/// The greatest shift in each stretch.
fn maxima(job: &Job, shifts: Dense<impl Source<Item = usize>>) -> Result<Dense<Slice<usize>>> {
    let folds = ReducedSegments::of_chunks(shifts, SPREAD_STRETCH, usize::max);
    let maxima = job.temporary(folds.len())?;
    let sink = Mapped { function: |(_, most): (usize, Option<usize>)| most.unwrap_or(0), inner: Store(maxima) };
    // SAFETY: the job owns room for all stretches.
    unsafe { folds.run(job, sink) }?;
    Ok(Dense { source: Slice(maxima), len: folds.len() })
}
