//! Histograms. Each kind turns its samples into bin indices, of which those past the last bin are dropped.

mod even;
mod weighted;

pub use even::{Sample, SampleRange};
pub use weighted::Weight;
pub(crate) use weighted::weighted;

use super::Sorted;
use crate::primitives::{self, Dense};
use crate::runtime::{Array, Job};
use crate::{Error, Item, Result};
use warpline_device::source::{Slice, Source};

const DROPPED: usize = usize::MAX;

pub(crate) fn of_indices(
    job: &Job,
    samples: Dense<impl Source<Item = Option<usize>>>,
    bins: usize,
) -> Result<Array<usize>> {
    require_bins(bins)?;
    count(job, samples, bins, |bin| bin)
}

pub(crate) fn even<T: Sample>(
    job: &Job,
    samples: Dense<impl Source<Item = Option<T>>>,
    range: impl SampleRange<T>,
    bins: usize,
) -> Result<Array<usize>> {
    require_bins(bins)?;
    let ([start, end], has_end) = range.ends();
    if !range.contains(&start) {
        let rule = if has_end { "not be empty" } else { "rise" };
        return Err(Error::invalid(format!("the range of a histogram must {rule}, but is {range:?}")));
    }
    T::count_even(job, samples, [start, end], has_end, bins)
}

pub(crate) fn by_edges<T: Item + PartialOrd>(
    job: &Job,
    samples: Dense<impl Source<Item = Option<T>>>,
    edges: Dense<Slice<T>>,
) -> Result<Array<usize>> {
    if edges.len < 2 {
        return Err(Error::invalid(format!("a histogram needs at least 2 edges, but has {}", edges.len)));
    }
    let fault = |(place, (before, edge)): (usize, (Option<T>, T))| {
        (!before.is_none_or(|before| before < edge)).then_some(place)
    };
    if let Some(place) = primitives::find(job, edges.adjacent().enumerated().mapped(fault))? {
        let reason = format!("a histogram's edges must rise, but edge {place} is not above the one before");
        return Err(Error::invalid(reason));
    }
    let sorted = Sorted::new(job, edges, samples.len)?;
    count(job, samples, edges.len - 1, move |sample| sorted.count_before(|edge| edge <= sample).wrapping_sub(1))
}

fn require_bins(bins: usize) -> Result<()> {
    if bins == 0 { Err(Error::invalid("a histogram needs at least 1 bin")) } else { Ok(()) }
}

fn count<T: Item>(
    job: &Job,
    samples: Dense<impl Source<Item = Option<T>>>,
    bins: usize,
    bin: impl Fn(T) -> usize + Item,
) -> Result<Array<usize>> {
    primitives::histogram(job, samples.mapped(move |sample| sample.map_or(DROPPED, bin)), bins)
}
