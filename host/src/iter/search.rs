//! Binary searches for many queries.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense, repeatable};
use crate::algorithms::search;
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Device, Item, Result, SortKey};
use warpline_device::source::Source;

/// What a search tells of one query.
pub(super) trait Question: Item {
    type Answer: Item;

    fn is_before<K: SortKey>(item: K, query: K) -> bool;

    /// From the `count` of items that are before the query, and the `next` one.
    fn answer<K: SortKey>(query: K, count: usize, next: impl FnOnce() -> Option<K>) -> Self::Answer;
}

macro_rules! questions {
    ($($name:ident: |$item:ident, $query:ident| $is_before:expr, |$count:pat_param, $next:pat_param| -> $answer:ty $body:block)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl Question for $name {
            type Answer = $answer;

            #[inline(always)]
            fn is_before<K: SortKey>($item: K, $query: K) -> bool {
                $is_before
            }

            #[inline(always)]
            #[allow(unused_variables, reason = "only some answers need the query")]
            fn answer<K: SortKey>($query: K, $count: usize, $next: impl FnOnce() -> Option<K>) -> $answer $body
        }
    )*};
}

questions! {
    LowerBound: |item, query| item.precedes(query), |count, _| -> usize { count }
    UpperBound: |item, query| !query.precedes(item), |count, _| -> usize { count }
    Contains: |item, query| item.precedes(query), |_, next| -> bool { next().is_some_and(|item| !query.precedes(item)) }
}

#[derive(Clone)]
pub(super) struct Search<I, J, Q> {
    pub base: I,
    pub queries: J,
    pub _question: Q,
}

flow!(Search<I, J, Q>, [I: DeviceIterator<Item: SortKey>, J: DeviceIterator<Item = I::Item>, Q: Question], Item = Q::Answer, |self, job| {
    let (queries, items) = (dense(&self.queries, job)?, repeatable(&self.base, job)?);
    // SAFETY: the index is checked first.
    let item = move |index| (index < items.len).then(|| unsafe { items.source.get(index) });
    search(job, items, queries, Q::is_before)?.mapped(move |(query, count)| Q::answer(query, count, || item(count)))
}, also queries);

impl<I: DeviceIterator<Item: SortKey>, J: KnownLength<Item = I::Item>, Q: Question> KnownLength for Search<I, J, Q> {}

impl<I: DeviceIterator<Item: SortKey>, J: IndexedDeviceIterator<Item = I::Item>, Q: Question> IndexedDeviceIterator
    for Search<I, J, Q>
{
    fn len(&self) -> usize {
        self.queries.len()
    }
}
