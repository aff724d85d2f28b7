//! Steps on chunks and segments that give several items for each.

use super::{Cut, DeviceIterator, KnownLength, Segments, repeatable};
use crate::algorithms::{self, FoldStack, ZipFolds};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Closure, Device, Item, Result, Sortable};
use warpline_device::kernels::Then;
use warpline_device::source::Source;

impl<T: Item + 'static, I: KnownLength<Item = T>, C: Cut> Segments<I, C> {
    /// Each item with its group's `term`s, folded by `op`. Segments must cover all items.
    ///
    /// It is how a row is normalized. On a GPU, a row of up to some million items is read once and held while it is
    /// folded. Longer, very uneven or empty ones cost a pass for each fold, as do all on the CPU. Items and terms may be
    /// made more than once.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let weights = device.upload(&[1.0, 3.0, 2.0, 2.0])?;
    /// let shares = weights.iter().chunks(2).zip_fold(|x| x, |a, b| a + b).map(|(x, total)| x / total);
    /// assert_eq!(shares.collect()?.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn zip_fold<A: Item, L, F>(self, term: L, op: F) -> ZipFold<I, C, Then<(), L, F>>
    where
        L: Fn(T) -> A + Closure,
        F: Fn(A, A) -> A + Closure,
    {
        ZipFold { base: self.base, cut: self.cut, folds: Then { before: (), term, op, finish: () } }
    }

    /// `k` results for each group: its greatest items, each after its index within the group, and then `None` if it has
    /// fewer. The greatest comes first, and equal ones by index.
    ///
    /// Up to a `k` of 224 it reads the items once, and makes the chosen ones again. For more it reads them
    /// twice, waits, and sorts those that are near the top.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let scores = device.upload(&[3, 9, 4, 7])?;
    /// let best = scores.iter().chunks(3).top_k(2).collect()?;
    /// assert_eq!(best.to_vec()?, [Some((1, 9)), Some((2, 4)), Some((0, 7)), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn top_k(self, k: usize) -> impl KnownLength<Item = Option<(usize, T)>>
    where
        T: Sortable,
    {
        TopK { base: self.base, cut: self.cut, k }
    }
}

lazy! {
    /// From [`Segments::zip_fold`] or [`Columns::zip_fold`](super::Columns::zip_fold).
    ZipFold<I, C, G> { base: I, cut: C, folds: G }
}

impl<I: KnownLength, C, G: FoldStack<I::Item>> ZipFold<I, C, G> {
    /// One more fold of the same groups, whose terms see the results so far. It shares their one read.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let logits = device.upload(&[1000.0f32, 1000.0, 0.0, f32::NEG_INFINITY])?;
    /// let peaked = logits.iter().chunks(2).zip_fold(|x| x, f32::max);
    /// let summed = peaked.zip_fold(|(x, peak)| (x - peak).exp(), |a, b| a + b);
    /// let softmax = summed.map(|((x, peak), total)| (x - peak).exp() / total);
    /// assert_eq!(softmax.collect()?.to_vec()?, [0.5, 0.5, 1.0, 0.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn zip_fold<A: Item, L, F>(self, term: L, op: F) -> ZipFold<I, C, Then<G, L, F>>
    where
        L: Fn(G::Zipped) -> A + Closure,
        F: Fn(A, A) -> A + Closure,
    {
        ZipFold { base: self.base, cut: self.cut, folds: Then { before: self.folds, term, op, finish: () } }
    }
}

impl<I: KnownLength, C, B: FoldStack<I::Item>, A: Item, L: Fn(B::Zipped) -> A, F> ZipFold<I, C, Then<B, L, F>> {
    /// Replaces the last fold by `function` of it. Unlike a `map` that follows, that does not run for every item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let vectors = device.upload(&[3.0, 4.0, 0.0, 2.0])?;
    /// let measured = vectors.iter().chunks(2).zip_fold(|x| x * x, |a, b| a + b).map_fold(f64::sqrt);
    /// assert_eq!(measured.map(|(x, norm)| x / norm).collect()?.to_vec()?, [0.6, 0.8, 0.0, 1.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn map_fold<U: Item, M: Fn(A) -> U + Closure>(self, function: M) -> ZipFold<I, C, Then<B, L, F, (M,)>> {
        let Then { before, term, op, .. } = self.folds;
        ZipFold { base: self.base, cut: self.cut, folds: Then { before, term, op, finish: (function,) } }
    }
}

flow!(ZipFold<I, C, G>, [I: KnownLength, C: Cut, G: FoldStack<I::Item>], Item = G::Zipped, |self, job| {
    let items = repeatable(&self.base, job)?;
    ZipFolds::new(job, items, self.cut.bounds(job, items.len)?, self.folds)?
});

impl<I: KnownLength, C: Cut, G: FoldStack<I::Item>> KnownLength for ZipFold<I, C, G> {}

#[derive(Clone)]
struct TopK<I, C> {
    base: I,
    cut: C,
    k: usize,
}

flow!(TopK<I, C>, [I: KnownLength<Item: Sortable>, C: Cut], Item = Option<(usize, I::Item)>, |self, job| {
    let items = repeatable(&self.base, job)?;
    let found = algorithms::top_k_of_each(job, items.mapped(Sortable::sort_key), self.cut.bounds(job, items.len)?, self.k)?;
    // SAFETY: each index is an item's.
    found.mapped(move |found| found.map(|[start, index]| (index - start, unsafe { items.source.get(index) })))
});

impl<I: KnownLength<Item: Sortable>, C: Cut> KnownLength for TopK<I, C> {}
