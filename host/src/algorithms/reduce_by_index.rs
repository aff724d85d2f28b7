//! Folds of items that name their place by an index. `groups`, `scatter_reduce` and `histogram_weighted` all come to
//! [`reduce_by_index`], which chooses the method.

use super::{Sorted, sort_with};
use crate::plan::{Plan, ReducedRuns};
use crate::primitives::{self, Dense, LARGEST_GROUPED, ReducedSegments, StoredOffsets};
use crate::runtime::{Job, Scratch};
use crate::{Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::fault::{Failure, fail};
use warpline_device::grid::Coordinate;
use warpline_device::sink::{Calling, Discard, Present, Sink, Store};
use warpline_device::source::{Slice, Source};

/// The places that get the folds.
///
/// # Safety
/// The job has bound or owns the sink's memory, which has room for all places.
pub(super) unsafe trait Destination<T: Item>: Item {
    /// The failure for an index past the last place. Without one, such items are dropped.
    const STRAY_INDEX: Option<u64>;
    /// Whether the sink must be told of places that get no items.
    const NEEDS_EMPTY: bool = true;
    /// Whether they may be 2^32 or more.
    const CAN_PASS_U32: bool = false;
    /// Whether the fold is a sum that [`add_atomically`](Self::add_atomically) can make.
    const HAS_ATOMICS: bool = false;

    fn count(self) -> usize;

    /// Takes each place's fold, at most once.
    fn sink(self) -> impl Sink<Option<T>>;

    fn add_atomically(self, _: &Job, _: impl Plan<Item = (usize, T)>) -> Result<()> {
        unreachable!("these places have no atomics")
    }
}

/// Folds the items of each place by `op`: in order, or in any fixed order if that `COMMUTES`.
pub(super) fn reduce_by_index<const COMMUTES: bool, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<()> {
    let count = places.count();
    let checked = checked(pairs, count, P::STRAY_INDEX.unwrap_or_default());
    let narrowed = || checked.map(|(place, item)| (place as u32, item)).sparse(job);
    if const { P::HAS_ATOMICS } {
        places.add_atomically(job, pairs)
    } else if const { P::STRAY_INDEX.is_none() } {
        in_sorted_segments(job, pairs, op, places)
    } else if const { COMMUTES && size_of::<T>() <= LARGEST_GROUPED } && primitives::are_groups_few::<T>(job, count) {
        // SAFETY: the indices are checked, and the sink has room for all places.
        unsafe { primitives::reduce_few_groups(job, narrowed()?, count, op, places.sink()) }
    } else if const { size_of::<T>() <= LARGEST_GROUPED } && count <= primitives::most_groups::<T>(job) {
        // SAFETY: as above.
        unsafe { primitives::reduce_groups(job, narrowed()?, count, op, places.sink()) }
    } else if const { P::CAN_PASS_U32 } && u32::try_from(count).is_err() {
        in_sorted_runs::<usize, T, P>(job, checked, op, places)
    } else {
        in_sorted_runs::<u32, T, P>(job, checked, op, places)
    }
}

/// Fails at an index of `count` or more.
pub(super) fn checked<T: Item>(
    pairs: impl Plan<Item = (usize, T)>,
    count: usize,
    failure: u64,
) -> impl Plan<Item = (usize, T)> {
    pairs.map(move |(index, item)| if index < count { (index, item) } else { fail(failure, index, count) })
}

/// The indices and the items, after a stable sort by index. An `I` holds every index.
pub(super) fn sorted_by_index<'a, I: Coordinate + SortKey, T: Item>(
    job: &'a Job,
    pairs: impl Plan<Item = (usize, T)>,
) -> Result<(Scratch<'a, I>, Scratch<'a, T>)> {
    let (indices, items) = pairs.map(|(index, item)| (I::of(index), item)).unzipped(job)?;
    sort_with(job, indices, items).map(|()| (indices, items))
}

/// The segment of each index below `count`, among sorted `indices`.
#[inline(always)]
pub(super) fn segments_of(job: &Job, indices: Scratch<u32>, count: usize) -> Result<StoredOffsets> {
    let sorted = Sorted::new(job, indices.items(), count)?;
    let starts = Dense::indices(count + 1).mapped(move |place| sorted.count_before(|index| (index as usize) < place));
    starts.stored(job).map(StoredOffsets::made)
}

/// The indices are checked, and an `I` holds each.
fn in_sorted_runs<I: Coordinate + SortKey + PartialEq, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<()> {
    let sink = places.sink();
    if const { P::NEEDS_EMPTY } {
        // SAFETY: the sink has room for all places.
        unsafe { primitives::apply(job, Dense::indices(places.count()).mapped(|_| None), sink) }?;
    }
    let (keys, items) = sorted_by_index::<I, T>(job, pairs)?;
    // SAFETY: an index out of range has cancelled this, and each place has one run.
    unsafe {
        let put = move |(place, _, fold): (I, usize, T)| sink.put(place.widened(), Some(fold));
        ReducedRuns { items: items.items(), keys: keys.items(), op }.map(put).drive(job, Discard, Discard)
    }
}

/// Items past the last place sort behind all segments.
fn in_sorted_segments<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: impl Destination<T>,
) -> Result<()> {
    let count = places.count();
    let (indices, items) = sorted_by_index(job, pairs.map(move |(index, item)| (index.min(count), item)))?;
    let folds = ReducedSegments { input: items.items(), segments: segments_of(job, indices, count)?, op };
    // SAFETY: each segment has a place.
    unsafe { folds.map(|(_, fold)| fold).drive(job, places.sink(), Discard) }
}

/// Each group's fold, or `None` if it has no items.
pub(crate) fn reduce_groups<const COMMUTES: bool, T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    count: u32,
    op: impl Fn(T, T) -> T + Item,
) -> Result<Dense<Slice<Option<T>>>> {
    let folds = GroupFolds { start: job.temporary(count as usize)?, count: count as usize };
    reduce_by_index::<COMMUTES, T, _>(job, pairs, op, folds)?;
    Ok(Dense { source: Slice(folds.start), len: folds.count })
}

/// A temporary with a fold for each group.
#[derive(Clone, Copy)]
struct GroupFolds<T> {
    start: DevicePtr<Option<T>>,
    count: usize,
}

// SAFETY: the job owns the temporary.
unsafe impl<T: Item> Destination<T> for GroupFolds<T> {
    const STRAY_INDEX: Option<u64> = Some(Failure::GROUP_INDEX);

    fn count(self) -> usize {
        self.count
    }

    fn sink(self) -> impl Sink<Option<T>> {
        Store(self.start)
    }
}

/// Folds the items for each place into what `old` has there.
///
/// # Safety
/// The job has bound the sink, which has as many places as `old`.
pub(crate) unsafe fn scatter_reduce<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    old: Dense<impl Source<Item = T>>,
    sink: impl Sink<T>,
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    job.checks_input();
    let source = old.source;
    // SAFETY: by this function's contract.
    let merge = move |place, fold| unsafe { sink.put(place, op(source.get(place), fold)) };
    reduce_by_index::<false, T, _>(job, pairs, op, Merging { merge, count: old.len })
}

/// A function that merges a fold into its place in a target.
#[derive(Clone, Copy)]
struct Merging<F> {
    merge: F,
    count: usize,
}

// SAFETY: by the contract of `scatter_reduce`.
unsafe impl<T: Item, F: Fn(usize, T) + Item> Destination<T> for Merging<F> {
    const STRAY_INDEX: Option<u64> = Some(Failure::SCATTER_INDEX);
    const NEEDS_EMPTY: bool = false;
    const CAN_PASS_U32: bool = true;

    fn count(self) -> usize {
        self.count
    }

    fn sink(self) -> impl Sink<Option<T>> {
        Present(Calling(self.merge))
    }
}
