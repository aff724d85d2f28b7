//! Walks along each group with a state.

use super::grouping::Fold;
use super::side_output::SideOutput;
use super::{Grouped, Grouping, Labels, Numbered, PerGroup};
use crate::iter::{DeviceIterator, KnownLength, dense};
use crate::{Closure, Error, Item, Target};
use warpline_device::sink::{Discard, Present};
use warpline_device::walk::{Stepping, Walker};

impl<T: Item, I: DeviceIterator, G: Grouping<I::Item, Value = T>> Grouped<I, G> {
    /// Goes through each group from first to last with a state, as [`Iterator::scan`] does, and yields what `step` returns
    /// for each value. `start` makes the state from the value at which the walk begins, before `step` gets that too.
    ///
    /// The steps need not be associative, and no state is stored. In return a group has one thread, so a GPU needs some ten
    /// thousand of them. For few long groups, use a [scan](Self::inclusive_scan).
    ///
    /// Segments must cover all items, and it waits for their check. After `runs` it waits, and after `groups` or `by_key`
    /// it also takes a sort.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let prices = device.upload(&[5, 1, 3, 4, 4, 2])?; // three days of two shares
    /// let falls = prices.iter().into_grid([3, 2]).along(0).walk(
    ///     |first| first,
    ///     |peak, price| {
    ///         *peak = price.max(*peak);
    ///         *peak - price
    ///     },
    /// );
    /// assert_eq!(falls.collect()?.to_vec()?, [0, 0, 2, 0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn walk<S: Item, U: Item, A, F>(self, start: A, step: F) -> Walk<I, G, Stepping<A, F, false>>
    where
        A: Fn(T) -> S + Closure,
        F: Fn(&mut S, T) -> U + Closure,
    {
        Walk { base: self.base, grouping: self.grouping, walker: Stepping { start, step } }
    }

    /// As [`walk`](Self::walk), from each group's last value to its first. The outputs still come in the items' order.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let rewards = device.upload(&[0.0, 0.0, 8.0, 1.0, 2.0, 4.0])?; // two episodes
    /// let returns = rewards.iter().chunks(3).walk_back(
    ///     |_| 0.0,
    ///     |later, reward| {
    ///         *later = reward + 0.5 * *later;
    ///         *later
    ///     },
    /// );
    /// assert_eq!(returns.collect()?.to_vec()?, [2.0, 4.0, 8.0, 3.0, 4.0, 4.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn walk_back<S: Item, U: Item, A, F>(self, start: A, step: F) -> Walk<I, G, Stepping<A, F, true>>
    where
        A: Fn(T) -> S + Closure,
        F: Fn(&mut S, T) -> U + Closure,
    {
        Walk { base: self.base, grouping: self.grouping, walker: Stepping { start, step } }
    }
}

lazy! {
    /// From [`Grouped::walk`] or [`Grouped::walk_back`].
    Walk<I, G, W> { base: I, grouping: G, walker: W }
}

flow!(Walk<I, G, W>, [I: DeviceIterator, G: Grouping<I::Item>, W: Walker<G::Value>], Item = W::Output, |self, job| {
    self.grouping.walk(job, dense(&self.base, job)?, self.walker, |_| Ok(Discard))?
});

impl<I: KnownLength, G, W> KnownLength for Walk<I, G, W> where Self: DeviceIterator {}

impl<N: Labels, I: DeviceIterator, G: Grouping<I::Item, Labels = N>, W: Walker<G::Value>> Walk<I, G, W> {
    /// The state of each group after its last step, in place of the outputs. That is a fold whose operator need not be
    /// associative. Segments need not cover all items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (digits, offsets) = (device.upload(b"42107")?, device.upload(&[0, 2, 2, 5])?);
    /// let parsed = digits.iter().segments(&offsets).walk(|_| 0, |n, digit| *n = 10 * *n + u32::from(digit - b'0'));
    /// assert_eq!(parsed.final_states().collect()?.to_vec()?, [Some(42), None, Some(107)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn final_states(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<W::State>>> {
        PerGroup::new(FinalStates { base: self.base, grouping: self.grouping, walker: self.walker })
    }
}

impl<I: DeviceIterator, G: Grouping<I::Item, Labels = Numbered>, W: Walker<G::Value>> Walk<I, G, W> {
    /// The same outputs. When they are made, each group's final state is also written to `target`, at the group's number.
    /// An empty group's place stays as it is.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut totals = device.upload(&[0; 2])?;
    /// let before = device.range(1..5).chunks(2).walk(|_| 0, |total, x| std::mem::replace(total, *total + x));
    /// assert_eq!(before.keep_final_states(&mut totals).collect()?.to_vec()?, [0, 1, 0, 3]);
    /// assert_eq!(totals.to_vec()?, [3, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn keep_final_states<K: Target<W::State>>(self, target: K) -> KeepFinalStates<Self, SideOutput<K>> {
        KeepFinalStates { base: self, target: SideOutput::new(target) }
    }
}

#[derive(Clone)]
struct FinalStates<I, G, W> {
    base: I,
    grouping: G,
    walker: W,
}

flow!(
    FinalStates<I, G, W>,
    [I: DeviceIterator, G: Grouping<I::Item>, W: Walker<G::Value>],
    Item = Fold<G, I::Item, W::State>,
    |self, job| self.grouping.final_states(job, dense(&self.base, job)?, self.walker)?
);

lazy! {
    /// From [`Walk::keep_final_states`].
    KeepFinalStates<W, K> { base: W, target: K }
}

flow!(
    KeepFinalStates<Walk<I, G, W>, SideOutput<K>>,
    [I: DeviceIterator, G: Grouping<I::Item>, W: Walker<G::Value>, K: Target<W::State>],
    Item = W::Output,
    |self, job| {
        let target = self.target.target();
        let states = |groups| Error::unless_room(groups, target.room()).and_then(|()| target.sink(job, 0)).map(Present);
        let Walk { base, grouping, walker } = &self.base;
        grouping.walk(job, dense(base, job)?, *walker, states)?
    }
);

impl<W: KnownLength, K> KnownLength for KeepFinalStates<W, K> where Self: DeviceIterator {}
