//! Steps that make any number of items from each.

use super::{DeviceIterator, KnownLength, dense, repeatable, sparse};
use crate::plan::{Flattened, Recordable, expanded};
use crate::{Closure, Item, algorithms};

lazy! {
    /// From [`DeviceIterator::expand`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let places: warpline::iter::Expand<_> = device.range(1..3usize).expand();
    /// assert_eq!(places.collect()?.to_vec()?, [(0, 0), (1, 0), (1, 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Expand<I> { base: I }
}

flow!(Expand<I>, [I: DeviceIterator<Item = usize>], Item = (usize, usize), |self, job| {
    let counts = dense(&self.base, job)?;
    match job.needs_host() {
        Ok(()) => Recordable::Waited(algorithms::expand(job, counts)?),
        Err(_) => {
            let counts = counts.enumerated().mapped(Some);
            Recordable::Recorded(expanded(counts, |(_, count)| count, |(index, _), rank| (index, rank)))
        }
    }
});

lazy! {
    /// From [`DeviceIterator::flat_map`].
    FlatMap<I, C, F> { base: I, count: C, function: F }
}

flow!(
    FlatMap<I, C, F>,
    [I: DeviceIterator, U: Item, C: Fn(I::Item) -> usize + Closure, F: Fn(I::Item, usize) -> U + Closure],
    Item = U,
    |self, job| match job.needs_host() {
        Ok(()) => Recordable::Waited(algorithms::flat_map(job, repeatable(&self.base, job)?, self.count, self.function)?),
        Err(_) => Recordable::Recorded(expanded(sparse(&self.base, job)?, self.count, self.function)),
    }
);

lazy! {
    /// From [`DeviceIterator::flatten`].
    Flatten<I> { base: I }
}

flow!(Flatten<I>, [T: Item, const N: usize, I: DeviceIterator<Item = [T; N]>], Item = T, |self, job| {
    Flattened::new(dense(&self.base, job)?)?
});

impl<I: KnownLength> KnownLength for Flatten<I> where Self: DeviceIterator {}
