//! The methods that give one result for each group.

use super::grouping::Fold;
use super::{Grouped, Grouping, Labels, PerGroup};
use crate::algorithms::operators;
use crate::iter::operator::{Operator, Reading};
use crate::iter::{DeviceIterator, Using};
use crate::{Closure, Item, SortKey, Sortable, Table};
use std::cmp::Reverse;
use std::convert::identity;
use std::iter::Sum;

impl<T, N, I, G> Grouped<I, G>
where
    T: Item + 'static,
    N: Labels,
    I: DeviceIterator,
    G: Grouping<I::Item, Value = T, Labels = N>,
{
    /// Each group's values folded by `op`, first to last.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let visits = device.upload(&[(2, 'a'), (0, 'b'), (2, 'c')])?;
    /// let latest = visits.iter().groups(3).reduce(|_, later| later);
    /// assert_eq!(latest.collect()?.to_vec()?, [Some('b'), None, Some('c')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reduce(
        self,
        op: impl Fn(T, T) -> T + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        PerGroup::new(self.reduce_terms(identity, op))
    }

    /// For each group, `first` and then its values, folded by `op`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..6).chunks(2).fold(10, |a, b| a + b).collect()?.to_vec()?, [13, 17, 15]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold(
        self,
        first: T,
        op: impl Fn(T, T) -> T + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::Each<T>>> {
        self.fold_terms::<false, T>(identity, op, operators::starting_from(first, op))
    }

    /// As [`fold`](Self::fold), for an `op` that also commutes. It may get the values in another order, the same each time.
    ///
    /// After `groups`, with up to 64 of them whose results take up to about 900 bytes in all, that is two to four times as fast
    /// for an operator that [takes no atomics](Grouped#atomics).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let flags = device.upload(&[(1, 0b001), (0, 0b010), (1, 0b100)])?;
    /// let all = flags.iter().groups(2).fold_commutative(0, |a, b| a | b);
    /// assert_eq!(all.collect()?.to_vec()?, [0b010, 0b101]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn fold_commutative(
        self,
        first: T,
        op: impl Fn(T, T) -> T + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::Each<T>>> {
        self.fold_terms::<true, T>(identity, op, operators::starting_from(first, op))
    }

    /// Each group's sum. It takes addition to commute, as [`fold_commutative`](Self::fold_commutative) does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..6).into_grid([2, 3]).columns().sum().collect()?.to_vec()?, [3, 5, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sum(self) -> PerGroup<N, impl DeviceIterator<Item = N::Each<T>>>
    where
        T: Sum,
    {
        self.fold_terms::<true, T>(identity, operators::add, operators::or_zero)
    }

    /// The number of items in each group. Each is made, so a closure's panic is not missed.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let text = device.upload(b"aaab")?;
    /// assert_eq!(text.iter().runs(&text).count().collect()?.to_vec()?, [(b'a', 3), (b'b', 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn count(self) -> PerGroup<N, impl DeviceIterator<Item = N::Each<usize>>> {
        self.fold_terms::<true, usize>(|_| 1, usize::wrapping_add, operators::or_zero)
    }

    /// Each group's least value: the first of equals.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 2, 7])?.iter().chunks(2).min().collect()?.to_vec()?, [Some(2), Some(7)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn min(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>>
    where
        T: Sortable,
    {
        self.reduce(operators::first_least(T::sort_key))
    }

    /// Each group's greatest value: the last of equals.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[(0, 7), (0, 5)])?.iter().groups(2).max().collect()?.to_vec()?, [Some(7), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>>
    where
        T: Sortable,
    {
        self.reduce(operators::last_greatest(T::sort_key))
    }

    /// Each group's value with the least key: the first of equals. `key` is called once for each.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(-3..1).chunks(2).min_by_key(i32::abs).collect()?.to_vec()?, [Some(-2), Some(0)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn min_by_key<K: SortKey>(
        self,
        key: impl Fn(T) -> K + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        self.pick_by_key(key, operators::first_least(|(key, _)| key))
    }

    /// Each group's value with the greatest key: the last of equals. `key` is called once for each.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(-3..1).chunks(2).max_by_key(i32::abs).collect()?.to_vec()?, [Some(-3), Some(-1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn max_by_key<K: SortKey>(
        self,
        key: impl Fn(T) -> K + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        self.pick_by_key(key, operators::last_greatest(|(key, _)| key))
    }

    /// Each group's first least value, after its index within the group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (keys, x) = (device.upload(&['a', 'b', 'b'])?, device.upload(&[5, 9, 7])?);
    /// assert_eq!(x.iter().runs(&keys).argmin().collect()?.to_vec()?, [('a', (0, 5)), ('b', (1, 7))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmin(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<(usize, T)>>>
    where
        T: Sortable,
    {
        PerGroup::new(FirstLeast { base: self.base, grouping: self.grouping, key: T::sort_key })
    }

    /// Each group's first greatest value, after its index within the group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[2, 4, 4])?.iter().chunks(3).argmax().collect()?.to_vec()?, [Some((1, 4))]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argmax(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<(usize, T)>>>
    where
        T: Sortable,
    {
        PerGroup::new(FirstLeast {
            base: self.base,
            grouping: self.grouping,
            key: |value: T| Reverse(value.sort_key()),
        })
    }

    fn reduce_terms<U: Item>(
        self,
        term: impl Fn(T) -> U + Item,
        op: impl Operator<U>,
    ) -> impl DeviceIterator<Item = N::UnlessEmpty<U>> {
        Reduce { base: self.base, grouping: self.grouping, term, op }
    }

    fn fold_terms<const COMMUTES: bool, U: Item>(
        self,
        term: impl Fn(T) -> U + Item,
        op: impl Operator<U>,
        finish: impl Fn(Option<U>) -> U + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::Each<U>>> {
        let folds = AfterStart::<I, G, _, _, COMMUTES> { base: self.base, grouping: self.grouping, term, op };
        PerGroup::new(folds.map(move |fold| N::finish(fold, finish)))
    }

    fn pick_by_key<K: SortKey>(
        self,
        key: impl Fn(T) -> K + Item,
        pick: impl Fn((K, T), (K, T)) -> (K, T) + Item,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        let picked = self.reduce_terms(move |value| (key(value), value), pick);
        PerGroup::new(picked.map(|picked| N::map(picked, |(_, value): (K, T)| value)))
    }
}

impl<T, N, I, G, L: Table> Using<Grouped<I, G>, L>
where
    T: Item + 'static,
    N: Labels,
    I: DeviceIterator,
    G: Grouping<I::Item, Value = T, Labels = N>,
{
    /// As [`Grouped::reduce`]. [`Grouped::using`] has an example.
    pub fn reduce(
        self,
        op: impl Fn(T, T, L::View) -> T + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        PerGroup::new(self.base.reduce_terms(identity, Reading { table: self.table, op }))
    }

    /// As [`Grouped::fold`].
    pub fn fold(
        self,
        first: T,
        op: impl Fn(T, T, L::View) -> T + Closure,
    ) -> PerGroup<N, impl DeviceIterator<Item = N::Each<T>>> {
        let table = self.table;
        let finish = move |(fold, view)| N::finish(fold, operators::starting_from(first, move |a, b| op(a, b, view)));
        PerGroup::new(self.reduce(op).with(table).map(finish))
    }
}

#[derive(Clone)]
struct Reduce<I, G, M, F> {
    base: I,
    grouping: G,
    term: M,
    op: F,
}

flow!(
    Reduce<I, G, M, F>,
    [U: Item, I: DeviceIterator, G: Grouping<I::Item>, M: Fn(G::Value) -> U + Item, F: Operator<U>],
    Item = Fold<G, I::Item, U>,
    |self, job| self.grouping.reduce::<false, U>(job, &self.base, self.term, self.op.bind(job)?)?
);

/// What each group adds to the start of a fold.
#[derive(Clone)]
struct AfterStart<I, G, M, F, const COMMUTES: bool> {
    base: I,
    grouping: G,
    term: M,
    op: F,
}

flow!(
    AfterStart<I, G, M, F, COMMUTES>,
    [U: Item, I: DeviceIterator, G: Grouping<I::Item>, M: Fn(G::Value) -> U + Item, F: Operator<U>, const COMMUTES: bool],
    Item = Fold<G, I::Item, U>,
    |self, job| self.grouping.fold::<COMMUTES, U>(job, &self.base, self.term, self.op.bind(job)?)?
);

#[derive(Clone)]
struct FirstLeast<I, G, M> {
    base: I,
    grouping: G,
    key: M,
}

flow!(
    FirstLeast<I, G, M>,
    [K: SortKey, I: DeviceIterator, G: Grouping<I::Item>, M: Fn(G::Value) -> K + Item],
    Item = Fold<G, I::Item, (usize, G::Value)>,
    |self, job| self.grouping.first_least(job, &self.base, self.key)?
);
