//! Binary searches for many queries.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::algorithms::Sorted;
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Device, Item, Result, SortKey};
use warpline_device::source::Source;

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
