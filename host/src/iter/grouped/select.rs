//! The values that a sort of each group would put at some indices.

use super::{Grouped, Grouping, Labels, PerGroup};
use crate::algorithms::{self, Arranged, Arrangement, Wanted};
use crate::iter::{DeviceIterator, repeatable};
use crate::{Result, SortKey};
use warpline_device::source::Source;

impl<T: SortKey, N: Labels, I: DeviceIterator, G: Grouping<I::Item, Value = T, Labels = N>> Grouped<I, G> {
    /// The value that a sort of each group would put at index `n`, or `None` if the group is too short. Otherwise as
    /// [`quantiles`](Self::quantiles).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let second_least = device.upload(&[9, 3, 4, 7])?.iter().chunks(3).select_nth(1).collect()?;
    /// assert_eq!(second_least.to_vec()?, [Some(4), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn select_nth(self, n: usize) -> PerGroup<N, impl DeviceIterator<Item = N::Each<Option<T>>>> {
        let selected = self.select(Ok(algorithms::nth(n)));
        PerGroup::new(selected.map(|(key, found)| N::label(key, found.map(|[value]| value))))
    }

    /// The middle value of each group, or the greater of the two. Otherwise as [`quantiles`](Self::quantiles).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (shops, sales) = (device.upload(&['a', 'a', 'a', 'b'])?, device.upload(&[9, 3, 4, 7])?);
    /// assert_eq!(sales.iter().runs(&shops).median().collect()?.to_vec()?, [('a', 4), ('b', 7)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn median(self) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<T>>> {
        PerGroup::new(self.quantiles([0.5]).map(|found| N::map(found, |[median]: [T; 1]| median)))
    }

    /// The [`quantiles`](DeviceIterator::quantiles) of each group.
    ///
    /// Groups of over a thousand values on average take a radix selection, which makes each value several times.
    /// Shorter ones are sorted in a copy. After `groups` or `by_key`, a sort by group comes first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let quartiles = device.range(0..10).rev().chunks(5).quantiles([0.25, 0.75]).collect()?;
    /// assert_eq!(quartiles.to_vec()?, [Some([6, 8]), Some([1, 3])]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn quantiles<const COUNT: usize>(
        self,
        fractions: [f64; COUNT],
    ) -> PerGroup<N, impl DeviceIterator<Item = N::UnlessEmpty<[T; COUNT]>>> {
        PerGroup::new(self.select(algorithms::quantiles(fractions)).map(|(key, found)| N::unless_empty(key, found)))
    }

    fn select<W: Wanted<COUNT>, const COUNT: usize>(self, wanted: Result<W>) -> Selected<I, G, W, COUNT> {
        Selected { base: self.base, grouping: self.grouping, wanted }
    }
}

/// Each group's key, with its wanted values.
#[derive(Clone)]
struct Selected<I, G, W, const COUNT: usize> {
    base: I,
    grouping: G,
    /// A bad argument waits here for the step that runs the chain.
    wanted: Result<W>,
}

flow!(
    Selected<I, G, W, COUNT>,
    [I: DeviceIterator, G: Grouping<I::Item, Value: SortKey>, W: Wanted<COUNT>, const COUNT: usize],
    Item = (<G::Labels as Labels>::Key, Option<[G::Value; COUNT]>),
    |self, job| {
        let wanted = self.wanted.clone()?;
        let Arranged { values, segments, keys, .. } = self.grouping.arrange(job, repeatable(&self.base, job)?)?.parts();
        let found = algorithms::select_of_each(job, values, segments, wanted)?;
        // SAFETY: each segment has a key.
        found.enumerated().mapped(move |(segment, found)| (unsafe { keys.get(segment) }, found))
    }
);
