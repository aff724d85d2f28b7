use super::Labels;
use crate::algorithms::{Arranged, Arrangement, FoldStack, Order, zip_row_folds};
use crate::iter::DeviceIterator;
use crate::plan::{self, Plan};
use crate::primitives::{Dense, FinalStates, First, Scanned, WalkOutputs, Walks};
use crate::runtime::Job;
use crate::{Item, Result, SortKey};
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::walk::Walker;

/// A group's number or key.
pub(super) type Key<G, T> = <<G as Grouping<T>>::Labels as Labels>::Key;
/// A result of type `U` that an empty group lacks.
pub(super) type Fold<G, T, U> = <<G as Grouping<T>>::Labels as Labels>::UnlessEmpty<U>;

/// A way to put items of type `T` in groups. [`Grouped`](super::Grouped) lists them.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline::iter::{Grouped, Grouping, Numbered, Range};
///
/// type Numbers<G> = Grouped<Range<u32>, G>;
///
/// fn greatest_sum(groups: Numbers<impl Grouping<u32, Value = u32, Labels = Numbered>>) -> warpline::Result<Option<u32>> {
///     groups.sum().max()
/// }
///
/// assert_eq!(greatest_sum(device.range(0..4).chunks(2))?, Some(5));
/// assert_eq!(greatest_sum(device.range(0..4).segments(device.range(0..3)))?, Some(1));
/// # Ok::<(), warpline::Error>(())
/// ```
// A grouping needs `reduce` and `arrange`. The rest follow from those, and it replaces any for which it has a better engine.
pub trait Grouping<T: Item>: Clone {
    /// The part of an item that is folded.
    type Value: Item;
    /// The form of its results.
    type Labels: Labels;

    /// Each group's `term`s folded by `op`: in order, or in any fixed order if that `COMMUTES`.
    #[doc(hidden)]
    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        term: impl Fn(Self::Value) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Fold<Self, T, U>>>;

    /// As `reduce`, for folds that are then combined with a starting value. An empty group and one whose fold is the
    /// identity need not be told apart.
    #[doc(hidden)]
    fn fold<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        term: impl Fn(Self::Value) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Fold<Self, T, U>>> {
        self.reduce::<COMMUTES, U>(job, items, term, op)
    }

    /// The groups as adjacent segments.
    #[doc(hidden)]
    fn arrange(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
    ) -> Result<impl Arrangement<Value = Self::Value, Key = Key<Self, T>>>;

    /// Each group's first value with the least `key`, after its index within the group.
    #[doc(hidden)]
    fn first_least<K: SortKey>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        key: impl Fn(Self::Value) -> K + Item,
    ) -> Result<impl Plan<Item = Fold<Self, T, (usize, Self::Value)>>> {
        // Each fold also counts its values, which turns an index in the right operand into one in both.
        let op = move |(skipped, left): (usize, (usize, Self::Value)), (count, (index, value))| {
            let least = if key(value).precedes(key(left.1)) { (skipped.wrapping_add(index), value) } else { left };
            (skipped.wrapping_add(count), least)
        };
        let counted = self.reduce::<false, _>(job, items, |value| (1, (0, value)), op)?;
        Ok(counted.map(|fold| Self::Labels::map(fold, |(_, least): (usize, (usize, Self::Value))| least)))
    }

    /// The scan of each group.
    #[doc(hidden)]
    fn scan(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
        first: impl First<Self::Value>,
        op: impl Fn(Self::Value, Self::Value) -> Self::Value + Item,
    ) -> Result<impl Plan<Item = Self::Value>> {
        let Arranged { values, segments, order, .. } = self.arrange(job, items)?.parts();
        let input = values.mapped(|value| (false, value));
        order.restore(job, plan::scan(Scanned { input, segments, op, first }))
    }

    /// Each value with its group's `folds`. Nobody can tell if it makes an item again.
    #[doc(hidden)]
    fn zip_fold<F: FoldStack<Self::Value>>(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
        folds: F,
    ) -> Result<impl Plan<Item = F::Zipped>> {
        let Arranged { values, segments, order, .. } = self.arrange(job, items)?.parts();
        order.restore(job, zip_row_folds(job, values, segments, folds)?)
    }

    /// Each value's output in a walk along its group. `states` gives a sink with room for so many groups' final states.
    #[doc(hidden)]
    fn walk<S, W: Walker<Self::Value, State = S>, E: Sink<Option<S>>>(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
        walker: W,
        states: impl FnOnce(usize) -> Result<E>,
    ) -> Result<impl Plan<Item = W::Output>> {
        let Arranged { values, segments, order, .. } = self.arrange(job, items)?.parts();
        let walks = Walks { items: values, tracks: segments.covering(job, values.len)?.bounds, walker };
        order.restore(job, WalkOutputs(walks, states(segments.segments())?))
    }

    /// The state at the end of each group's walk.
    #[doc(hidden)]
    fn final_states<W: Walker<Self::Value>>(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
        walker: W,
    ) -> Result<impl Plan<Item = Fold<Self, T, W::State>>> {
        let Arranged { values, segments, keys, .. } = self.arrange(job, items)?.parts();
        let states = FinalStates(Walks { items: values, tracks: segments.verified(job, values.len)?, walker });
        // SAFETY: each segment has a key.
        Ok(unsafe { states.zip(keys) }.map(|(state, key)| Self::Labels::unless_empty(key, state)))
    }
}
