//! The operators behind `sum`, `min` and the like.

use crate::{Item, SortKey};
use std::iter::{self, Product, Sum};

/// What `fold(first, op)` makes of the items' own fold.
pub(crate) fn starting_from<T: Item>(first: T, op: impl Fn(T, T) -> T + Item) -> impl Fn(Option<T>) -> T + Item {
    move |rest| rest.map_or(first, |rest| op(first, rest))
}

#[inline(always)]
pub(crate) fn add<T: Sum>(left: T, right: T) -> T {
    iter::once(left).chain(iter::once(right)).sum()
}

#[inline(always)]
pub(crate) fn or_zero<T: Sum>(sum: Option<T>) -> T {
    sum.unwrap_or_else(|| iter::empty().sum())
}

#[inline(always)]
pub(crate) fn multiply<T: Product>(left: T, right: T) -> T {
    iter::once(left).chain(iter::once(right)).product()
}

#[inline(always)]
pub(crate) fn or_one<T: Product>(product: Option<T>) -> T {
    product.unwrap_or_else(|| iter::empty().product())
}

/// The operator that keeps the first item with the least key.
pub(crate) fn first_least<T: Item, K: SortKey>(key: impl Fn(T) -> K + Item) -> impl Fn(T, T) -> T + Item {
    move |left, right| if key(right).precedes(key(left)) { right } else { left }
}

/// [`first_least`], for items that come after their indices.
pub(crate) fn first_least_indexed<T: Item, K: SortKey>(
    key: impl Fn(T) -> K + Item,
) -> impl Fn((usize, T), (usize, T)) -> (usize, T) + Item {
    first_least(move |(_, item)| key(item))
}

/// The operator that keeps the last item with the greatest key.
pub(crate) fn last_greatest<T: Item, K: SortKey>(key: impl Fn(T) -> K + Item) -> impl Fn(T, T) -> T + Item {
    move |left, right| if key(right).precedes(key(left)) { left } else { right }
}
