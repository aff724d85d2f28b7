//! Each value with one that lies some way before or after it in its group.

use super::{Grouped, Grouping};
use crate::algorithms::{Arranged, Arrangement, Order};
use crate::iter::neighbours::Reach;
use crate::iter::{DeviceIterator, KnownLength, repeatable};
use crate::primitives::locate;
use warpline_device::segments::Bounds;

impl<I: DeviceIterator, G: Grouping<I::Item>> Grouped<I, G> {
    /// Each value with the one `distance` places before it in its group, in the items' order.
    ///
    /// Items before the first offset of `segments` are one more group, and so are any after the last. After `groups` or
    /// `by_key` it takes a sort.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let visits = device.upload(&[('a', 10), ('b', 12), ('a', 17)])?;
    /// let pauses = visits.iter().by_key().lag(1).map(|(time, last)| Some(time - last?));
    /// assert_eq!(pauses.collect()?.to_vec()?, [None, None, Some(7)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn lag(self, distance: usize) -> GroupNeighbours<I, G> {
        GroupNeighbours { base: self.base, grouping: self.grouping, reach: Reach::Back(distance) }
    }

    /// Each value with the one `distance` places after it in its group. Otherwise as [`lag`](Self::lag).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..3).chunks(2).lead(1).collect()?.to_vec()?, [(0, Some(1)), (1, None), (2, None)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn lead(self, distance: usize) -> GroupNeighbours<I, G> {
        GroupNeighbours { base: self.base, grouping: self.grouping, reach: Reach::Ahead(distance) }
    }
}

lazy! {
    /// From [`Grouped::lag`] or [`Grouped::lead`].
    GroupNeighbours<I, G> { base: I, grouping: G, reach: Reach }
}

flow!(GroupNeighbours<I, G>, [I: DeviceIterator, G: Grouping<I::Item>], Item = (G::Value, Option<G::Value>), |self, job| {
    let Arranged { values, segments, order, .. } = self.grouping.arrange(job, repeatable(&self.base, job)?)?.parts();
    let (bounds, reach) = (segments.verified(job, values.len)?, self.reach);
    let neighbours = locate(job, bounds, values.len)?.enumerated().mapped(move |(index, (segment, rank))| {
        // The rank of an item before all offsets has wrapped.
        let (start, next) = index.checked_sub(rank).map_or((0, 0), |start| (start, segment + 1));
        // SAFETY: the offset exists.
        let end = if next < bounds.count() { unsafe { bounds.offset(next) } } else { values.len };
        values.get(reach.neighbour_of(index).filter(|other| (start..end).contains(other))?)
    });
    order.restore(job, values.zipped(neighbours)?)?
});

impl<I: KnownLength, G> KnownLength for GroupNeighbours<I, G> where Self: DeviceIterator {}
