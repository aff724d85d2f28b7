//! Histograms. Each kind turns its samples into bin indices, of which those past the last bin are dropped.

mod even;
mod weighted;

pub use even::Sample;
pub use weighted::Weight;
pub(super) use weighted::weighted;

use super::search::Sorted;
use super::{DeviceIterator, fold, sparse};
use crate::plan::{Dense, Plan};
use crate::runtime::{Access, Job};
use crate::{DeviceVec, Error, Item, Result, primitives};
use std::ops::Range;
use warpline_device::source::Source;

const DROPPED: usize = usize::MAX;

pub(super) fn of_indices(samples: impl DeviceIterator<Item = usize>, bins: usize) -> Result<DeviceVec<usize>> {
    require_bins(bins)?;
    Job::run(samples.device(), |job| count(job, sparse(&samples, job)?, bins, |bin| bin))
}

pub(super) fn even<T: Sample>(
    samples: impl DeviceIterator<Item = T>,
    range: Range<T>,
    bins: usize,
) -> Result<DeviceVec<usize>> {
    require_bins(bins)?;
    if range.is_empty() {
        return Err(Error::invalid(format!("the range of a histogram must rise, but is {range:?}")));
    }
    Job::run(samples.device(), |job| T::count_even(job, sparse(&samples, job)?, range, bins))
}

pub(super) fn by_edges<T: Item + PartialOrd>(
    samples: impl DeviceIterator<Item = T>,
    edges: impl DeviceIterator<Item = T>,
) -> Result<DeviceVec<usize>> {
    Job::run(samples.device(), |job| {
        let edges = edges.plan(job)?.stored(job)?;
        if edges.len < 2 {
            return Err(Error::invalid(format!("a histogram needs at least 2 edges, but has {}", edges.len)));
        }
        let fault = |(place, (before, edge)): (usize, (Option<T>, T))| {
            (!before.is_none_or(|before| before < edge)).then_some(place)
        };
        if let Some(place) = fold::find_first(job, edges.adjacent().enumerated().mapped(fault))? {
            return Err(Error::invalid(format!(
                "a histogram's edges must rise, but edge {place} is not above the one before"
            )));
        }
        count_between(job, sparse(&samples, job)?, edges)
    })
}

fn require_bins(bins: usize) -> Result<()> {
    if bins == 0 { Err(Error::invalid("a histogram needs at least 1 bin")) } else { Ok(()) }
}

fn count_between<T: Item + PartialOrd>(
    job: &Job,
    samples: Dense<impl Source<Item = Option<T>>>,
    edges: Dense<impl Source<Item = T>>,
) -> Result<DeviceVec<usize>> {
    let sorted = Sorted::new(job, edges, samples.len)?;
    count(job, samples, edges.len - 1, move |sample| sorted.count_before(|edge| edge <= sample).wrapping_sub(1))
}

fn count<T: Item>(
    job: &Job,
    samples: Dense<impl Source<Item = Option<T>>>,
    bins: usize,
    bin: impl Fn(T) -> usize + Item,
) -> Result<DeviceVec<usize>> {
    // SAFETY: the histogram writes every bin.
    unsafe {
        let counts = DeviceVec::uninit(job.device(), bins)?;
        let indices = samples.mapped(move |sample| sample.map_or(DROPPED, bin));
        primitives::histogram(job, indices, bins, counts.raw().bind(job, Access::Overwrite)?)?;
        Ok(counts)
    }
}
