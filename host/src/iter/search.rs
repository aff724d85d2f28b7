//! Binary searches for many queries.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::plan::{Dense, Plan};
use crate::runtime::Job;
use crate::{Device, Item, Result, SortKey, primitives};
use warpline_device::order::SearchIndex;
use warpline_device::sink::Store;
use warpline_device::source::Source;

/// Sorted items that are ready to be searched.
#[derive(Clone, Copy)]
pub(super) struct Sorted<S: Source> {
    items: S,
    index: SearchIndex<S::Item>,
}

impl<S: Source> Sorted<S> {
    /// Samples the items first, if they outgrow the nearest cache and the queries are many enough to repay that.
    pub fn new(job: &Job, items: Dense<S>, queries: usize) -> Result<Self> {
        let is_worthwhile = items.len >= 1 << 14 && queries >= items.len / 8;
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
    fn get(&self, index: usize) -> Option<S::Item> {
        // SAFETY: the index is checked first.
        (index < self.index.len).then(|| unsafe { self.items.get(index) })
    }
}

/// What a search tells of one query.
pub(super) trait Question: Item {
    type Answer: Item;

    fn answer<K: SortKey>(sorted: &Sorted<impl Source<Item = K>>, query: K) -> Self::Answer;
}

macro_rules! questions {
    ($($name:ident -> $answer:ty = |$sorted:ident, $query:ident| $body:expr;)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl Question for $name {
            type Answer = $answer;

            #[inline(always)]
            fn answer<K: SortKey>($sorted: &Sorted<impl Source<Item = K>>, $query: K) -> $answer {
                $body
            }
        }
    )*};
}

questions! {
    LowerBound -> usize = |sorted, query| sorted.count_before(|item| item.precedes(query));
    UpperBound -> usize = |sorted, query| sorted.count_before(|item| !query.precedes(item));
    Contains -> bool = |sorted, query| {
        sorted.get(LowerBound::answer(sorted, query)).is_some_and(|item| !query.precedes(item))
    };
}

#[derive(Clone)]
pub(super) struct Search<I, J, Q> {
    pub base: I,
    pub queries: J,
    pub _question: Q,
}

flow!(Search<I, J, Q>, [I: DeviceIterator<Item: SortKey>, J: DeviceIterator<Item = I::Item>, Q: Question], Item = Q::Answer, |self, job| {
    let queries = dense(&self.queries, job)?;
    let sorted = Sorted::new(job, dense(&self.base, job)?, queries.len)?;
    queries.mapped(move |query| Q::answer(&sorted, query))
});

impl<I: DeviceIterator<Item: SortKey>, J: KnownLength<Item = I::Item>, Q: Question> KnownLength for Search<I, J, Q> {}

impl<I: DeviceIterator<Item: SortKey>, J: IndexedDeviceIterator<Item = I::Item>, Q: Question> IndexedDeviceIterator
    for Search<I, J, Q>
{
    fn len(&self) -> usize {
        self.queries.len()
    }
}
