use crate::algorithms::expand;
use crate::plan::Plan;
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result, View};
use warpline_device::hash::{HashKey, MapView};
use warpline_device::source::Source;

/// Each pair with each value in its key's range, but at least `least` times, with none where the range is too short.
/// It waits for their number.
pub(crate) fn join<'a, K: HashKey + 'a, T: Item, V: Item + 'a>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, T)>>,
    tables: impl Fn() -> (MapView<'a, K, [usize; 2]>, View<'a, V>) + Item,
    least: usize,
) -> Result<Dense<impl Source<Item = (K, T, Option<V>)>>> {
    let ranges = pairs.mapped(move |(key, _)| tables().0.get(key).unwrap_or_default()).stored(job)?;
    let matches = expand(job, counts(ranges, least))?;
    Ok(matches.mapped(move |(index, rank)| {
        // SAFETY: each index is that of a count, and so of a pair.
        let ((key, item), [start, end]) = unsafe { (pairs.source.get(index), ranges.source.get(index)) };
        (key, item, tables().1.get(start + rank).filter(|_| start + rank < end))
    }))
}

/// Apart from `join`, so that all joins share their scan.
fn counts(ranges: Dense<impl Source<Item = [usize; 2]>>, least: usize) -> Dense<impl Source<Item = usize>> {
    ranges.mapped(move |[start, end]| least.max(end - start))
}
