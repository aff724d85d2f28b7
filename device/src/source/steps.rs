use super::{Counter, Skip, Source, Zip};
use crate::Item;
use crate::sink::{Mapped, Sink, Zipped};

/// Maps and zips that wait for their items. They can follow a source, or lead into a sink.
#[derive(Clone, Copy, Debug)]
pub struct Steps<O, F> {
    /// Everything that is zipped in.
    other: O,
    /// The result of an item, and of what `other` has at its index.
    function: F,
}

/// No steps yet.
pub fn no_steps<T: Item>() -> Steps<Counter, impl Fn(T, usize) -> T + Item> {
    Steps { other: Counter, function: |item, _| item }
}

impl<O: Source, F: Item> Steps<O, F> {
    /// These steps and then `next`.
    pub fn map<T, U, V>(self, next: impl Fn(U) -> V + Item) -> Steps<O, impl Fn(T, O::Item) -> V + Item>
    where
        F: Fn(T, O::Item) -> U,
    {
        let Self { other, function } = self;
        Steps { other, function: move |item, beside| next(function(item, beside)) }
    }

    /// These steps, with each result paired with the item of `next`.
    #[allow(clippy::type_complexity, reason = "a closure's type has no shorter name")]
    pub fn zip<T, U, S: Source>(
        self,
        next: S,
    ) -> Steps<Zip<O, S>, impl Fn(T, (O::Item, S::Item)) -> (U, S::Item) + Item>
    where
        F: Fn(T, O::Item) -> U,
    {
        let Self { other, function } = self;
        Steps { other: other.zip(next), function: move |item, (beside, new)| (function(item, beside), new) }
    }

    /// The same steps, for the items from `start` on.
    pub fn skip(self, start: usize) -> Steps<Skip<O>, F> {
        Steps { other: Skip { base: self.other, origin: start }, function: self.function }
    }

    /// The result for `item` at `index`.
    ///
    /// # Safety
    /// What is zipped in has that index.
    #[inline(always)]
    pub unsafe fn apply<T, U>(&self, index: usize, item: T) -> U
    where
        F: Fn(T, O::Item) -> U,
    {
        (self.function)(item, self.other.get(index))
    }

    /// The results for the items of `source`.
    #[inline(always)]
    pub fn after<S: Source, U: Item>(self, source: S) -> impl Source<Item = U>
    where
        F: Fn(S::Item, O::Item) -> U,
    {
        let Self { other, function } = self;
        source.zip(other).map(on_pairs(function))
    }

    /// A sink that hands each item's result to `sink`.
    pub fn before<T, U>(self, sink: impl Sink<U>) -> impl Sink<T>
    where
        F: Fn(T, O::Item) -> U,
    {
        let Self { other, function } = self;
        Zipped { other, inner: Mapped { function: on_pairs(function), inner: sink } }
    }
}

/// Calls `function` on a pair. A closure written in the caller would have the source's or sink's type in its type's name.
#[inline(always)]
fn on_pairs<T, B, U>(function: impl Fn(T, B) -> U + Item) -> impl Fn((T, B)) -> U + Item {
    move |(item, beside)| function(item, beside)
}
