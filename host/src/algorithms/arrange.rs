//! Any groups as adjacent segments, so that what works on segments works on all.

use super::reduce_by_index::{checked, segments_of, sorted_by_index};
use crate::plan::Plan;
use crate::primitives::{Dense, Kept, Segmentation, StoredOffsets, sift};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::fault::Failure;
use warpline_device::grid::ColumnSizes;
use warpline_device::segments::Bounds;
use warpline_device::sink::{Calling, Discard};
use warpline_device::source::{Counter, Source};

/// Values in segments, of which each is a group in its own order.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Arranged<S, B, Q, O> {
    pub(crate) values: Dense<S>,
    pub(crate) segments: Segmentation<B>,
    /// The key or the number of each segment.
    pub(crate) keys: Q,
    /// Where the values came from.
    pub(crate) order: O,
}

/// An [`Arranged`]. The trait spares signatures those parameters.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Arrangement: Copy {
    type Value: Item;
    type Key: Item;

    fn parts(self)
    -> Arranged<impl Source<Item = Self::Value>, impl Bounds, impl Source<Item = Self::Key>, impl Order>;
}

impl<S: Source, B: Bounds, Q: Source, O: Order> Arrangement for Arranged<S, B, Q, O> {
    type Value = S::Item;
    type Key = Q::Item;

    fn parts(self) -> Arranged<impl Source<Item = S::Item>, impl Bounds, impl Source<Item = Q::Item>, impl Order> {
        self
    }
}

/// How values have moved.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Order: Copy {
    /// A result for each value, back in the order of the items.
    fn restore<P: Plan>(self, job: &Job, results: P) -> Result<impl Plan<Item = P::Item>>;
}

/// The values are where the items were.
#[derive(Clone, Copy)]
pub(crate) struct Unmoved;

impl Order for Unmoved {
    fn restore<P: Plan>(self, _: &Job, results: P) -> Result<impl Plan<Item = P::Item>> {
        Ok(results)
    }
}

/// The index of each value's item. Each index comes once.
#[derive(Clone, Copy)]
pub(super) struct Origins<S>(pub Dense<S>);

impl<S: Source<Item = usize>> Order for Origins<S> {
    fn restore<P: Plan>(self, job: &Job, results: P) -> Result<impl Plan<Item = P::Item>> {
        let Dense { source: origins, len } = self.0;
        assert_eq!(results.count().bound(), len);
        // SAFETY: each result has a place of its own, and so all are written.
        unsafe {
            let restored = job.uninit(len)?;
            let start = restored.start();
            results.drive(job, Calling(move |index, result| start.write(origins.get(index), result)), Discard)?;
            Ok(restored.items())
        }
    }
}

/// The runs of equal `keys`, which are as many as the `values`. It waits for their number.
pub(crate) fn arrange_runs<T: Item, K: Item + PartialEq>(
    job: &Job,
    values: Dense<impl Source<Item = T>>,
    keys: Dense<impl Source<Item = K>>,
) -> Result<impl Arrangement<Value = T, Key = K>> {
    let segments = run_starts(job, keys)?.offsets(job)?;
    // SAFETY: each run starts at a key.
    let keys = segments.source.map(move |start| unsafe { keys.source.get(start) });
    Ok(Arranged { values, segments: StoredOffsets::made(segments), keys, order: Unmoved })
}

/// Which keys differ from the one before.
pub(super) fn run_starts(job: &Job, keys: Dense<impl Source<Item: PartialEq>>) -> Result<Kept> {
    sift(job, keys.adjacent().mapped(|(before, key)| before != Some(key)))
}

/// The values of each index below `count`, by a sort.
pub(crate) fn arrange_by_index<V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (usize, V)>>,
    count: u32,
) -> Result<impl Arrangement<Value = V, Key = usize>> {
    let pairs = pairs.enumerated().mapped(|(origin, (group, value))| (group, (origin, value)));
    let (groups, sorted) = sorted_by_index(job, checked(pairs, count as usize, Failure::GROUP_INDEX))?;
    Ok(Arranged {
        values: sorted.items().mapped(|(_, value)| value),
        segments: segments_of(job, groups, count as usize)?,
        keys: Counter,
        order: Origins(sorted.items().mapped(|(origin, _)| origin)),
    })
}

/// The columns of a grid, whose cells are read by index.
pub(crate) fn arrange_columns<T: Item>(
    job: &Job,
    cells: Dense<impl Source<Item = T>>,
    sizes: ColumnSizes,
) -> Result<impl Arrangement<Value = T, Key = usize>> {
    let sides = [sizes.outer, sizes.len, sizes.inner];
    let offsets = Dense::indices(sizes.columns().saturating_add(1)).mapped(move |column| column * sizes.len);
    Ok(Arranged {
        values: cells.transposed(sides),
        segments: StoredOffsets::made(offsets.stored(job)?),
        keys: Counter,
        order: Origins(Dense::indices(cells.len).transposed(sides)),
    })
}
