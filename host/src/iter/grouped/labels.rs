//! How a result is told from those of other groups: by its place, or by a key.

use crate::Item;
use crate::iter::{DeviceIterator, KnownLength};
use std::marker::PhantomData;

/// The form of a group's result: [`Numbered`] or [`Keyed`].
pub trait Labels: Item {
    /// A group's number or key.
    type Key: Item;
    /// A result that every group has.
    type Each<U: Item>: Item;
    /// A result that an empty group lacks.
    type UnlessEmpty<U: Item>: Item;

    #[doc(hidden)]
    fn label<U: Item>(key: Self::Key, result: U) -> Self::Each<U>;

    /// Labels a result that only an empty group lacks.
    #[doc(hidden)]
    fn unless_empty<U: Item>(key: Self::Key, result: Option<U>) -> Self::UnlessEmpty<U>;

    #[doc(hidden)]
    fn map<U: Item, V: Item>(result: Self::UnlessEmpty<U>, function: impl Fn(U) -> V) -> Self::UnlessEmpty<V>;

    /// Gives every group a result, from the one that it may have.
    #[doc(hidden)]
    fn finish<U: Item>(result: Self::UnlessEmpty<U>, function: impl Fn(Option<U>) -> U) -> Self::Each<U>;
}

/// Groups whose number is known beforehand. They may be empty, and a result's place tells its group.
#[derive(Clone, Copy, Debug)]
pub struct Numbered;

impl Labels for Numbered {
    type Key = usize;
    type Each<U: Item> = U;
    type UnlessEmpty<U: Item> = Option<U>;

    #[inline(always)]
    fn label<U: Item>(_: usize, result: U) -> U {
        result
    }

    #[inline(always)]
    fn unless_empty<U: Item>(_: usize, result: Option<U>) -> Option<U> {
        result
    }

    #[inline(always)]
    fn map<U: Item, V: Item>(result: Option<U>, function: impl Fn(U) -> V) -> Option<V> {
        result.map(function)
    }

    #[inline(always)]
    fn finish<U: Item>(result: Option<U>, function: impl Fn(Option<U>) -> U) -> U {
        function(result)
    }
}

/// Groups that the data decides. None is empty, and a result comes after its group's key.
#[derive(Clone, Copy, Debug)]
pub struct Keyed<K>(PhantomData<K>);

impl<K: Item> Labels for Keyed<K> {
    type Key = K;
    type Each<U: Item> = (K, U);
    type UnlessEmpty<U: Item> = (K, U);

    #[inline(always)]
    fn label<U: Item>(key: K, result: U) -> (K, U) {
        (key, result)
    }

    #[inline(always)]
    fn unless_empty<U: Item>(key: K, result: Option<U>) -> (K, U) {
        (key, result.expect("a group with a key is never empty"))
    }

    #[inline(always)]
    fn map<U: Item, V: Item>((key, result): (K, U), function: impl Fn(U) -> V) -> (K, V) {
        (key, function(result))
    }

    #[inline(always)]
    fn finish<U: Item>((key, result): (K, U), function: impl Fn(Option<U>) -> U) -> (K, U) {
        (key, function(Some(result)))
    }
}

lazy! {
    /// The results of groups. If those are [`Numbered`], it has a [`KnownLength`].
    PerGroup<N, I> { base: I, labels: PhantomData<N> }
}

impl<N, I> PerGroup<N, I> {
    pub(super) fn new(base: I) -> Self {
        Self { base, labels: PhantomData }
    }
}

flow!(PerGroup<N, I>, [N: Labels, I: DeviceIterator], Item = I::Item, |self, job| self.base.plan(job)?);

impl<I: DeviceIterator> KnownLength for PerGroup<Numbered, I> {}
