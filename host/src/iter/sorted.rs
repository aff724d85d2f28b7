//! Searches, merges and set operations, all of which take sorted items.

use super::{DeviceIterator, IndexedDeviceIterator, IntoDeviceIterator, KnownLength, Sortable, dense, repeatable};
use crate::primitives::{self, Merged};
use crate::{Item, SortKey, algorithms};
use warpline_device::order::{Keeps, Less};

/// For each query, how many of the sorted `items` are less than it, or also equal if it `PASSES_EQUALS`, and whether the
/// next is not greater. Where that is not used, it is not read.
pub(super) fn search<const PASSES_EQUALS: bool, T: Sortable>(
    items: impl IndexedDeviceIterator<Item = T>,
    queries: impl IntoDeviceIterator<Item = T>,
) -> impl IndexedDeviceIterator<Item = (usize, bool)> {
    Search::<_, _, PASSES_EQUALS> { base: T::keys_of(items), queries: T::keys_of(queries.into_device_iter()) }
}

#[derive(Clone)]
struct Search<I, J, const PASSES_EQUALS: bool> {
    base: I,
    queries: J,
}

flow!(
    Search<I, J, PASSES_EQUALS>,
    [K: SortKey, I: DeviceIterator<Item = K>, J: DeviceIterator<Item = K>, const PASSES_EQUALS: bool],
    Item = (usize, bool),
    |self, job| {
        let queries = dense(&self.queries, job)?;
        let items = repeatable(&self.base, job)?;
        let is_before = |item: K, query: K| if PASSES_EQUALS { !query.precedes(item) } else { item.precedes(query) };
        let answer = move |(query, count): (K, usize)| (count, items.get(count).is_some_and(|next| !query.precedes(next)));
        algorithms::search(job, items, queries, is_before)?.mapped(answer)
    },
    also queries
);
as_long_as!(queries: J, Search<I, J, PASSES_EQUALS>, [I, J, const PASSES_EQUALS: bool]);

#[derive(Clone)]
pub(super) struct Merge<I, J, L> {
    pub base: I,
    pub other: J,
    pub less: L,
}

flow!(Merge<I, J, L>, [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, L: Less<I::Item>], Item = I::Item, |self, job| {
    Merged { first: repeatable(&self.base, job)?, second: repeatable(&self.other, job)?, less: self.less }
});

impl<I: KnownLength, J: KnownLength<Item = I::Item>, L: Less<I::Item>> KnownLength for Merge<I, J, L> {}

#[derive(Clone)]
pub(super) struct SetOperation<I, J, F> {
    pub base: I,
    pub other: J,
    pub key: F,
    pub keeps: Keeps,
}

flow!(
    SetOperation<I, J, F>,
    [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, K: SortKey, F: Fn(I::Item) -> K + Item],
    Item = I::Item,
    |self, job| {
        let key = self.key;
        let less = move |a, b| key(a).precedes(key(b));
        primitives::SetOperation::new(repeatable(&self.base, job)?, repeatable(&self.other, job)?, less, self.keeps)?
    }
);
