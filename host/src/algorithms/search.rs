//! Binary searches for many queries.

use crate::Result;
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use warpline_device::order::SearchIndex;
use warpline_device::sink::Store;
use warpline_device::source::Source;

/// Sorted items that are ready to be searched.
#[derive(Clone, Copy)]
pub(crate) struct Sorted<S: Source> {
    items: S,
    index: SearchIndex<S::Item>,
}

impl<S: Source> Sorted<S> {
    /// Samples the items first, if they outgrow the nearest cache and the queries are many enough to repay that.
    pub fn new(job: &Job, items: Dense<S>, queries: usize) -> Result<Self> {
        let is_worthwhile = items.len >= 1 << 14 && u32::try_from(items.len).is_ok() && queries >= items.len / 8;
        let levels = if is_worthwhile { SearchIndex::<S::Item>::levels_for(items.len) } else { 0 };
        let mut index = SearchIndex { len: items.len, levels, samples: job.temporary(0)? };
        if is_worthwhile {
            index.samples = job.temporary(index.places())?;
            // SAFETY: each sample is of an index in bounds, and the job owns room for all.
            unsafe {
                let samples = Dense::indices(index.places()).mapped(move |place| items.source.get(index.sample(place)));
                primitives::apply(job, samples, Store(index.samples))?;
            }
        }
        Ok(Self { items: items.source, index })
    }

    /// How many items at the front pass `is_before`. Only work of the job that made this may call it.
    #[inline(always)]
    pub fn count_before(&self, is_before: impl Fn(S::Item) -> bool) -> usize {
        // SAFETY: `new` queued the samples of these items.
        unsafe { self.index.count_before(&self.items, is_before) }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<S::Item> {
        // SAFETY: the index is checked first.
        (index < self.index.len).then(|| unsafe { self.items.get(index) })
    }
}
