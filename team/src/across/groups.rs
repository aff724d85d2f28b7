//! Histograms, and reductions by index. Each rank reduces its own items, and every rank gets the combined results.

use super::Across;
use super::folds::{add, first_least, last_greatest};
use crate::step::Call;
use crate::{Plain, Result};
use std::iter::Sum;
use warpline::iter::{Sample, SampleRange};
use warpline::prelude::*;
use warpline::{Closure, Sortable};

impl<'a, I: DeviceIterator> Across<'a, I> {
    /// How many items have each value in `0..bins`.
    pub fn histogram(self, bins: usize) -> Result<DeviceVec<usize>>
    where
        I: DeviceIterator<Item = usize>,
    {
        let call = Call::new::<usize, ()>(format_args!("histogram"));
        self.run(call, |items, step| step.all_reduce(items.histogram(bins)?, add))
    }

    /// How many items fall in each of `bins` equal parts of `range`.
    pub fn histogram_even(self, range: impl SampleRange<I::Item>, bins: usize) -> Result<DeviceVec<usize>>
    where
        I::Item: Sample,
    {
        self.run(Call::new::<I::Item, ()>(format_args!("histogram_even")), |items, step| {
            step.describe(format_args!(" in {range:?}"));
            step.all_reduce(items.histogram_even(range, bins)?, add)
        })
    }

    /// How many items fall between each two neighbouring `edges`, which must be the same on every rank.
    pub fn histogram_edges(self, edges: impl IntoDeviceIterator<Item = I::Item>) -> Result<DeviceVec<usize>>
    where
        I::Item: PartialOrd + 'static,
    {
        let call = Call::new::<I::Item, ()>(format_args!("histogram_edges"));
        self.run(call, |items, step| step.all_reduce(items.histogram_edges(edges)?, add))
    }

    /// Groups the values of `(index, value)` pairs by their index, which is below `count`.
    pub fn groups<T: Plain>(self, count: usize) -> AcrossGroups<'a, I>
    where
        I: DeviceIterator<Item = (usize, T)>,
    {
        AcrossGroups { pairs: self, count }
    }
}

/// All ranks' values grouped by index, from [`Across::groups`]. Every rank gets every group's result.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until one of its methods is called"]
pub struct AcrossGroups<'a, I> {
    pairs: Across<'a, I>,
    count: usize,
}

impl<T: Plain, I: DeviceIterator<Item = (usize, T)>> AcrossGroups<'_, I> {
    /// Each group's values combined in order by the associative `op`, or `None` for an empty group.
    pub fn reduce<F: Fn(T, T) -> T + Closure>(self, op: F) -> Result<DeviceVec<Option<T>>> {
        self.pairs.run(Call::new::<T, F>(format_args!("groups().reduce")), |pairs, step| {
            step.all_reduce(pairs.groups(self.count).reduce(op).collect()?, skipping_none(op))
        })
    }

    /// As [`reduce`](Self::reduce), with `first` in front of each group's values.
    pub fn fold<F: Fn(T, T) -> T + Closure>(self, first: T, op: F) -> Result<DeviceVec<T>> {
        self.pairs.run(Call::new::<T, F>(format_args!("groups().fold")), |pairs, step| {
            if step.is_alone() {
                return Ok(pairs.groups(self.count).fold(first, op).collect()?);
            }
            let reduced = step.all_reduce(pairs.groups(self.count).reduce(op).collect()?, skipping_none(op))?;
            Ok(reduced.iter().map(move |rest| rest.map_or(first, |rest| op(first, rest))).collect()?)
        })
    }

    /// The sum of each group's values.
    pub fn sum(self) -> Result<DeviceVec<T>>
    where
        T: Sum,
    {
        let call = Call::new::<T, ()>(format_args!("groups().sum"));
        self.pairs.run(call, |pairs, step| step.all_reduce(pairs.groups(self.count).sum().collect()?, add))
    }

    /// The number of values in each group.
    pub fn count(self) -> Result<DeviceVec<usize>> {
        let call = Call::new::<T, ()>(format_args!("groups().count"));
        self.pairs.run(call, |pairs, step| step.all_reduce(pairs.groups(self.count).count().collect()?, add))
    }

    /// The first of each group's least values.
    pub fn min(self) -> Result<DeviceVec<Option<T>>>
    where
        T: Sortable,
    {
        self.reduce(first_least(T::sort_key))
    }

    /// The last of each group's greatest values.
    pub fn max(self) -> Result<DeviceVec<Option<T>>>
    where
        T: Sortable,
    {
        self.reduce(last_greatest(T::sort_key))
    }
}

fn skipping_none<T: Plain>(op: impl Fn(T, T) -> T + Closure) -> impl Fn(Option<T>, Option<T>) -> Option<T> + Closure {
    move |left, right| match (left, right) {
        (Some(left), Some(right)) => Some(op(left, right)),
        _ => left.or(right),
    }
}
