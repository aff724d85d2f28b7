//! Each value with the folds of its group.

use super::side_output::SideOutput;
use super::{Grouped, Grouping, Numbered};
use crate::algorithms::FoldStack;
use crate::iter::{DeviceIterator, KnownLength, repeatable};
use crate::{Closure, Item, Target};
use warpline_device::kernels::{Finish, Keeping, Then};
use warpline_device::sink::Mapped;

impl<I: DeviceIterator, G: Grouping<I::Item>> Grouped<I, G> {
    /// Each value with its group's `term`s, folded by `op`. Segments must cover all items.
    ///
    /// It is how a row is normalized. A GPU reads a row or a column once, if it can hold it while it is folded. That is
    /// so for a row of up to some million items, and for a column of up to 2,048 four-byte items (4,096 on Hopper).
    /// Longer, very uneven or empty groups cost a pass for each fold. So do all groups on the CPU, and in a chain with
    /// an atomic view, whose effects must happen once. After `runs` this step synchronizes, and after `groups` or
    /// `by_key` it also takes a sort.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let weights = device.upload(&[1.0, 3.0, 2.0, 2.0])?;
    /// let shares = weights.iter().chunks(2).zip_fold(|x| x, |a, b| a + b).map(|(x, total)| x / total);
    /// assert_eq!(shares.collect()?.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn zip_fold<A: Item, L, F>(self, term: L, op: F) -> ZipFold<I, G, Then<(), L, F>>
    where
        L: Fn(G::Value) -> A + Closure,
        F: Fn(A, A) -> A + Closure,
    {
        ZipFold { base: self.base, grouping: self.grouping, folds: Then { before: (), term, op, finish: () } }
    }
}

lazy! {
    /// From [`Grouped::zip_fold`].
    ZipFold<I, G, B> { base: I, grouping: G, folds: B }
}

impl<I: DeviceIterator, G: Grouping<I::Item>, B: FoldStack<G::Value>> ZipFold<I, G, B> {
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
    pub fn zip_fold<A: Item, L, F>(self, term: L, op: F) -> ZipFold<I, G, Then<B, L, F>>
    where
        L: Fn(B::Zipped) -> A + Closure,
        F: Fn(A, A) -> A + Closure,
    {
        ZipFold { base: self.base, grouping: self.grouping, folds: Then { before: self.folds, term, op, finish: () } }
    }
}

impl<I: DeviceIterator, G: Grouping<I::Item>, B: FoldStack<G::Value>, A: Item, L: Fn(B::Zipped) -> A, F>
    ZipFold<I, G, Then<B, L, F>>
{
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
    pub fn map_fold<U: Item, M: Fn(A) -> U + Closure>(self, function: M) -> ZipFold<I, G, Then<B, L, F, (M,)>> {
        let Then { before, term, op, .. } = self.folds;
        ZipFold { base: self.base, grouping: self.grouping, folds: Then { before, term, op, finish: (function,) } }
    }
}

flow!(ZipFold<I, G, B>, [I: DeviceIterator, G: Grouping<I::Item>, B: FoldStack<G::Value>], Item = B::Zipped, |self, job| {
    self.grouping.zip_fold(job, repeatable(&self.base, job)?, self.folds)?
});

impl<I: KnownLength, G, B> KnownLength for ZipFold<I, G, B> where Self: DeviceIterator {}

impl<I: DeviceIterator, G: Grouping<I::Item, Labels = Numbered>, B: FoldStack<G::Value>, A, L, F, M: Finish<A>>
    ZipFold<I, G, Then<B, L, F, M>>
where
    L: Fn(B::Zipped) -> A,
{
    /// The same items. When they are made, `function` of each group's last fold is also written to `target`, at the group's
    /// number and by the same kernel. An empty group's place stays as it is.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (weights, mut scales) = (device.upload(&[1.0, 4.0, 8.0, 2.0])?, device.upload(&[0.0; 2])?);
    /// let peaked = weights.iter().chunks(2).zip_fold(|x| x, f32::max).keep_folds(|peak| peak / 100.0, &mut scales);
    /// assert_eq!(peaked.map(|(x, peak)| (100.0 * x / peak) as u8).collect()?.to_vec()?, [25, 100, 100, 25]);
    /// assert_eq!(scales.to_vec()?, [0.04, 0.08]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn keep_folds<U, P, K>(self, function: P, target: K) -> KeepFolds<Self, P, SideOutput<K>>
    where
        P: Fn(M::Output) -> U + Closure,
        K: Target<U>,
    {
        KeepFolds { base: self, function, target: SideOutput::new(target) }
    }
}

lazy! {
    /// From [`ZipFold::keep_folds`].
    KeepFolds<Z, P, K> { base: Z, function: P, target: K }
}

flow!(
    KeepFolds<ZipFold<I, G, Then<B, L, F, M>>, P, SideOutput<K>>,
    [
        I: DeviceIterator, G: Grouping<I::Item>, B: FoldStack<G::Value>, A: Item, L: Fn(B::Zipped) -> A + Item,
        F: Fn(A, A) -> A + Item, M: Finish<A>, U, P: Fn(M::Output) -> U + Item, K: Target<U>
    ],
    Item = (B::Zipped, M::Output),
    |self, job| {
        let ZipFold { base, grouping, folds } = &self.base;
        let items = repeatable(base, job)?;
        let target = self.target.target();
        let sink = Mapped { function: self.function, inner: target.sink(job, 0)? };
        let Then { before, term, op, finish } = *folds;
        let finish = Keeping { finish, sink, room: target.room() };
        grouping.zip_fold(job, items, Then { before, term, op, finish })?
    }
);

impl<Z: KnownLength, P, K> KnownLength for KeepFolds<Z, P, K> where Self: DeviceIterator {}
