//! A filter that keeps both sides.

use crate::plan::{Count, Growing, Output, Plan, fill_in_windows};
use crate::primitives::{self, Dense};
use crate::runtime::{Array, Job};
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Sends each item one of two ways, and waits for how many went each.
///
/// # Safety
/// The job has bound the sinks' memory, and each has room for the items that come its way.
pub(crate) unsafe fn split<T: Item>(
    job: &Job,
    items: Dense<impl Source<Item = Option<T>>>,
    predicate: impl Fn(T) -> bool + Item,
    sinks: (impl Sink<T>, impl Sink<T>),
) -> Result<[usize; 2]> {
    let (judged, counts) = (items.mapped(move |item| item.map(|item| (predicate(item), item))), job.slot()?);
    // SAFETY: by this function's contract, and a filter always puts its counts.
    unsafe { primitives::filter(job, judged, sinks, counts.sink()).and_then(|()| counts.wait()) }
}

/// The items that pass `predicate`, and the rest.
pub(crate) fn partition<T: Item>(
    job: &Job,
    plan: impl Plan<Item = T>,
    predicate: impl Fn(T) -> bool + Item,
) -> Result<(Array<T>, Array<T>)> {
    let (is_counted, items) = (matches!(plan.count(), Count::Exact(_)), plan.sparse(job)?);
    let (mut kept, mut rest) = (Growing::new(), Growing::new());
    // If the result is known to have all items, room for all on both sides is only twice that, and takes one pass.
    let fits_twice =
        is_counted && [&mut kept, &mut rest].iter_mut().all(|side| side.reserve(job, 0, items.len).is_ok());
    let lens = (items.len, if fits_twice { items.len } else { Growing::<T>::SPARE });
    // SAFETY: each side has room for all items of a window, and is cut to what came.
    unsafe {
        let [kept_len, rest_len] =
            fill_in_windows(job, lens, [&mut kept, &mut rest], |range, [kept, rest], counts| {
                let sinks = (kept.sink(counts[0]), rest.sink(counts[1]));
                split(job, items.window(range.start, range.len()), predicate, sinks)
            })?;
        Ok((kept.finish(job, kept_len)?, rest.finish(job, rest_len)?))
    }
}
