use super::{Grouped, Grouping, Labels, PerGroup};
use crate::Sortable;
use crate::algorithms::{self, Arranged, Arrangement};
use crate::iter::{DeviceIterator, repeatable};
use crate::plan::Plan;
use warpline_device::source::Source;

impl<T: Sortable, N: Labels, I: DeviceIterator, G: Grouping<I::Item, Value = T, Labels = N>> Grouped<I, G> {
    /// `k` results for each group: its greatest values, each after its index within the group, and then `None` if it has
    /// fewer. The greatest comes first, and equal ones by index.
    ///
    /// Up to a `k` of 224 it reads the items once, and makes the chosen ones again. For more it reads them twice, waits,
    /// and sorts those that are near the top. After `groups` or `by_key`, a sort comes first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let best = device.upload(&[3, 9, 4, 7])?.iter().chunks(3).top_k(2).collect()?;
    /// assert_eq!(best.to_vec()?, [Some((1, 9)), Some((2, 4)), Some((0, 7)), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn top_k(self, k: usize) -> PerGroup<N, impl DeviceIterator<Item = N::Each<Option<(usize, T)>>>> {
        PerGroup::new(TopK { base: self.base, grouping: self.grouping, k })
    }
}

#[derive(Clone)]
struct TopK<I, G> {
    base: I,
    grouping: G,
    k: usize,
}

flow!(
    TopK<I, G>,
    [I: DeviceIterator, G: Grouping<I::Item, Value: Sortable>],
    Item = <G::Labels as Labels>::Each<Option<(usize, G::Value)>>,
    |self, job| {
        let Arranged { values, segments, keys, .. } = self.grouping.arrange(job, repeatable(&self.base, job)?)?.parts();
        let found = algorithms::top_k_of_each(job, values.mapped(Sortable::sort_key), segments, self.k)?;
        // SAFETY: each segment has a key, and each index is a value's.
        found.map(move |(segment, found)| unsafe {
            G::Labels::label(keys.get(segment), found.map(|[start, index]| (index - start, values.source.get(index))))
        })
    }
);
