//! Reductions to one value, which every rank gets. The host combines the ranks' results from the first to the last.

use super::Across;
use crate::step::Call;
use crate::{Plain, Result};
use std::iter::{self, Product, Sum};
use std::vec;
use warpline::{Closure, DeviceIterator, SortKey, Sortable};

impl<I: DeviceIterator> Across<'_, I> {
    /// Reduces each rank's chain with `own`, and those results with `all`.
    fn combine<P: Plain, R>(
        self,
        call: Call,
        own: impl FnOnce(I) -> warpline::Result<P>,
        all: impl FnOnce(vec::IntoIter<P>) -> R,
    ) -> Result<R> {
        self.run(call, |items, step| Ok(all(step.all_gather(own(items)?)?.into_iter())))
    }

    /// The number of items.
    pub fn count(self) -> Result<usize> {
        self.combine(Call::new::<(), ()>(format_args!("count")), I::count, Iterator::sum)
    }

    /// Whether `predicate` accepts any item.
    pub fn any<F: Fn(I::Item) -> bool + Closure>(self, predicate: F) -> Result<bool> {
        let call = Call::new::<bool, F>(format_args!("any"));
        self.combine(call, |items| items.any(predicate), |mut answers| answers.any(|answer| answer))
    }

    /// Whether `predicate` accepts every item.
    pub fn all<F: Fn(I::Item) -> bool + Closure>(self, predicate: F) -> Result<bool> {
        let call = Call::new::<bool, F>(format_args!("all"));
        self.combine(call, |items| items.all(predicate), |mut answers| answers.all(|answer| answer))
    }
}

impl<T: Plain, I: DeviceIterator<Item = T>> Across<'_, I> {
    /// The items combined in order by the associative `op`, or `None` if no rank has any.
    pub fn reduce<F: Fn(T, T) -> T + Closure>(self, op: F) -> Result<Option<T>> {
        let call = Call::new::<T, F>(format_args!("reduce"));
        self.combine(call, |items| items.reduce(op), |parts| parts.flatten().reduce(op))
    }

    /// As [`reduce`](Self::reduce), with `first` in front of the first rank's items.
    pub fn fold<F: Fn(T, T) -> T + Closure>(self, first: T, op: F) -> Result<T> {
        let call = Call::new::<T, F>(format_args!("fold"));
        self.combine(call, |items| items.reduce(op), |parts| parts.flatten().fold(first, op))
    }

    /// The sum of the items.
    pub fn sum(self) -> Result<T>
    where
        T: Sum,
    {
        self.combine(Call::new::<T, ()>(format_args!("sum")), I::sum, Iterator::sum)
    }

    /// The product of the items.
    pub fn product(self) -> Result<T>
    where
        T: Product,
    {
        self.combine(Call::new::<T, ()>(format_args!("product")), I::product, Iterator::product)
    }

    /// The first of the least items.
    pub fn min(self) -> Result<Option<T>>
    where
        T: Sortable,
    {
        let call = Call::new::<T, ()>(format_args!("min"));
        self.combine(call, I::min, |parts| parts.flatten().reduce(first_least(T::sort_key)))
    }

    /// The last of the greatest items.
    pub fn max(self) -> Result<Option<T>>
    where
        T: Sortable,
    {
        let call = Call::new::<T, ()>(format_args!("max"));
        self.combine(call, I::max, |parts| parts.flatten().reduce(last_greatest(T::sort_key)))
    }

    /// The first of the items with the least `key`.
    pub fn min_by_key<K: SortKey, F: Fn(T) -> K + Closure>(self, key: F) -> Result<Option<T>> {
        let call = Call::new::<T, F>(format_args!("min_by_key"));
        self.combine(call, |items| items.min_by_key(key), |parts| parts.flatten().reduce(first_least(key)))
    }

    /// The last of the items with the greatest `key`.
    pub fn max_by_key<K: SortKey, F: Fn(T) -> K + Closure>(self, key: F) -> Result<Option<T>> {
        let call = Call::new::<T, F>(format_args!("max_by_key"));
        self.combine(call, |items| items.max_by_key(key), |parts| parts.flatten().reduce(last_greatest(key)))
    }
}

pub(super) fn first_least<T: Plain, K: SortKey>(key: impl Fn(T) -> K + Closure) -> impl Fn(T, T) -> T + Closure {
    move |left, right| if key(right).precedes(key(left)) { right } else { left }
}

pub(super) fn last_greatest<T: Plain, K: SortKey>(key: impl Fn(T) -> K + Closure) -> impl Fn(T, T) -> T + Closure {
    move |left, right| if key(right).precedes(key(left)) { left } else { right }
}

/// The operator behind `sum`.
pub(super) fn add<T: Sum>(left: T, right: T) -> T {
    iter::once(left).chain(iter::once(right)).sum()
}
