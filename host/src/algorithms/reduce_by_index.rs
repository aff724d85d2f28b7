//! Folds of items that name their place by an index. `groups`, `scatter_reduce`, `histogram_weighted` and the frequent
//! keys of `by_key` all come to [`reduce_by_index`], which chooses the method.

use super::{Sorted, sort_with};
use crate::plan::{Plan, ReducedRuns};
use crate::primitives::{self, AtomicFold, Dense, LARGEST_GROUPED, StoredOffsets};
use crate::runtime::{Job, Scratch};
use crate::tuning::{self, Rival};
use crate::{Item, Result, SortKey};
use warpline_device::DevicePtr;
use warpline_device::fault::{Failure, fail};
use warpline_device::grid::Coordinate;
use warpline_device::sink::{Calling, Discard, Mapped, Present, Sink, Store};
use warpline_device::source::{Slice, Source};

/// What a sink must be told of a place that gets no items. Atomics alone cannot tell it from one whose fold is the identity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Empty {
    /// It gets `None`, and no other place does.
    Marked,
    /// It gets `None` or the identity, since each fold is joined to a start.
    Started,
    /// It gets `None` or nothing, and so may a place whose fold is the identity.
    Skipped,
}

/// The places that get the folds.
///
/// # Safety
/// The job has bound or owns the sink's memory, which has room for all places.
pub(super) unsafe trait Destination<T: Item>: Item {
    /// The failure for an index past the last place. Without one, such items are dropped.
    const STRAY_INDEX: Option<u64>;
    const EMPTY: Empty;
    /// Whether they may be 2^32 or more.
    const CAN_PASS_U32: bool = false;

    fn count(self) -> usize;

    /// Takes each place's fold, at most once.
    fn sink(self) -> impl Sink<Option<T>>;
}

/// Folds the items of each place by `op`: in order, or in any fixed order if that `COMMUTES`.
pub(super) fn reduce_by_index<const COMMUTES: bool, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<()> {
    let count = places.count();
    let pairs = pairs.map(failing_strays::<T, P>(count));
    if without_sorting::<COMMUTES, T, P>(job, pairs, op, places)? {
        Ok(())
    } else if const { P::CAN_PASS_U32 } && u32::try_from(count).is_err() {
        in_sorted_runs::<usize, T, P>(job, pairs, op, places)
    } else {
        in_sorted_runs::<u32, T, P>(job, pairs, op, places)
    }
}

/// [`reduce_by_index`] in one pass, which drops stray items. Tells whether the places and the operator allow that.
fn without_sorting<const COMMUTES: bool, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<bool> {
    if const { size_of::<T>() <= LARGEST_GROUPED } {
        in_one_pass::<COMMUTES, T, P>(job, pairs, op, places)
    } else {
        Ok(false)
    }
}

fn in_one_pass<const COMMUTES: bool, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<bool> {
    let count = places.count();
    let rival = if COMMUTES && primitives::are_groups_few::<T>(job, count) {
        Rival::Threads
    } else if count <= primitives::most_groups::<T>(job) {
        Rival::Warps
    } else {
        Rival::Sort
    };
    if by_atomics(job, pairs, op, places, rival)? {
        return Ok(true);
    } else if rival == Rival::Sort {
        return Ok(false);
    }
    let pairs = pairs.sparse(job)?.mapped(dropping_strays(count));
    // SAFETY: the indices are checked, and the sink has room for all places.
    unsafe {
        if const { COMMUTES } && rival == Rival::Threads {
            primitives::reduce_few_groups(job, pairs, count, op, places.sink()).map(|()| true)
        } else {
            primitives::reduce_groups(job, pairs, count, op, places.sink()).map(|()| true)
        }
    }
}

/// Tells whether the operator allows atomics, and they beat their `rival`. If so, they have made the folds.
fn by_atomics<T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
    rival: Rival,
) -> Result<bool> {
    if const { matches!(P::EMPTY, Empty::Marked) } {
        // One more field keeps the fold of a place that gets items from being the identity.
        let marked = pairs.map(marking());
        let op = move |(left, left_mark), (right, right_mark): (T, u32)| (op(left, right), left_mark | right_mark);
        let sink = Mapped { function: |fold: Option<(T, u32)>| fold.map(|(fold, _)| fold), inner: places.sink() };
        // SAFETY: the sink has room for all places.
        unsafe { fold_atomically(job, marked, op, (places.count(), sink), Empty::Skipped, rival) }
    } else {
        // SAFETY: as above.
        unsafe { fold_atomically(job, pairs, op, (places.count(), places.sink()), P::EMPTY, rival) }
    }
}

/// # Safety
/// The job has bound or owns the sink's memory, which has room for `count` folds.
unsafe fn fold_atomically<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    (count, sink): (usize, impl Sink<Option<T>>),
    empty: Empty,
    rival: Rival,
) -> Result<bool> {
    let values = pairs.count().bound();
    let is_better = |fold: &AtomicFold<T, _>| {
        tuning::are_atomics_better(job.limits(), fold.fields, fold.scratch_bytes(), values, rival)
    };
    let Some(fold) = AtomicFold::choose(job, op, count, values).filter(is_better) else { return Ok(false) };
    // As `None`, floats that cancel would get the sum of nothing, which is -0.
    let is_identity_kept = empty == Empty::Started && fold.fields.are_float_sums();
    // SAFETY: by the caller's contract.
    unsafe { fold.launch(job, pairs.bundles(job)?, is_identity_kept, sink) }.map(|()| true)
}

/// The indices and the items, after a stable sort by index. An `I` holds every index.
pub(super) fn sorted_by_index<'a, I: Coordinate + SortKey, T: Item>(
    job: &'a Job,
    pairs: impl Plan<Item = (usize, T)>,
) -> Result<(Scratch<'a, I>, Scratch<'a, T>)> {
    let (indices, items) = pairs.map(narrowing::<I, T>()).unzipped(job)?;
    sort_with(job, indices, items).map(|()| (indices, items))
}

/// Fails at an index of `count` or more.
pub(super) fn checked<T: Item>(
    pairs: impl Plan<Item = (usize, T)>,
    count: usize,
    failure: u64,
) -> impl Plan<Item = (usize, T)> {
    pairs.map(move |(index, item)| if index < count { (index, item) } else { fail(failure, index, count) })
}

/// The segment of each index below `count`, among sorted `indices`.
#[inline(always)]
pub(super) fn segments_of(job: &Job, indices: Scratch<u32>, count: usize) -> Result<StoredOffsets> {
    let sorted = Sorted::new(job, indices.items(), count)?;
    let starts = Dense::indices(count + 1).mapped(move |place| sorted.count_before(|index| (index as usize) < place));
    starts.stored(job).map(StoredOffsets::made)
}

/// An `I` holds the number of places. Stray items form one more run, which is dropped.
fn in_sorted_runs<I: Coordinate + SortKey + PartialEq, T: Item, P: Destination<T>>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    places: P,
) -> Result<()> {
    let (count, sink) = (places.count(), places.sink());
    if const { !matches!(P::EMPTY, Empty::Skipped) } {
        // SAFETY: the sink has room for all places.
        unsafe { primitives::apply(job, Dense::indices(count).mapped(|_| None), sink) }?;
    }
    let (keys, items) = sorted_by_index::<I, T>(job, pairs.map(gathering_strays(count)))?;
    // SAFETY: each place has one run.
    unsafe {
        let put = move |(place, _, fold): (I, usize, T)| {
            if place.widened() < count {
                sink.put(place.widened(), Some(fold));
            }
        };
        ReducedRuns { items: items.items(), keys: keys.items(), op }.map(put).drive(job, Discard, Discard)
    }
}

/// Each group's fold, or `None` if it has no items. With `START`, the caller combines each fold with a starting value, so
/// an empty group and one whose fold is the identity may each get either result.
pub(crate) fn reduce_groups<const COMMUTES: bool, const START: bool, T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    count: u32,
    op: impl Fn(T, T) -> T + Item,
) -> Result<Dense<Slice<Option<T>>>> {
    let folds = GroupFolds::<T, START> { start: job.temporary(count as usize)?, count: count as usize };
    reduce_by_index::<COMMUTES, T, _>(job, pairs, op, folds)?;
    Ok(Dense { source: Slice(folds.start), len: folds.count })
}

/// As [`reduce_groups`] with a start, if that takes no sort.
pub(super) fn reduce_groups_at_once<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    count: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<Option<DevicePtr<Option<T>>>> {
    let folds = GroupFolds::<T, true> { start: job.temporary(count)?, count };
    Ok(without_sorting::<false, T, _>(job, pairs, op, folds)?.then_some(folds.start))
}

/// A temporary with a fold for each group.
#[derive(Clone, Copy)]
struct GroupFolds<T, const START: bool> {
    start: DevicePtr<Option<T>>,
    count: usize,
}

// SAFETY: the job owns the temporary.
unsafe impl<T: Item, const START: bool> Destination<T> for GroupFolds<T, START> {
    const STRAY_INDEX: Option<u64> = Some(Failure::GROUP_INDEX);
    const EMPTY: Empty = if START { Empty::Started } else { Empty::Marked };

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
    const EMPTY: Empty = Empty::Skipped;
    const CAN_PASS_U32: bool = true;

    fn count(self) -> usize {
        self.count
    }

    fn sink(self) -> impl Sink<Option<T>> {
        Present(Calling(self.merge))
    }
}

// A closure's type names every type parameter of its function. These functions keep the chain's long type out of theirs.

fn failing_strays<T: Item, P: Destination<T>>(count: usize) -> impl Fn((usize, T)) -> (usize, T) + Item {
    move |(index, item)| match P::STRAY_INDEX {
        Some(failure) if index >= count => fail(failure, index, count),
        _ => (index, item),
    }
}

fn dropping_strays<T>(count: usize) -> impl Fn(Option<(usize, T)>) -> Option<(u32, T)> + Item {
    move |pair| pair.and_then(|(index, item)| (index < count).then_some((index as u32, item)))
}

/// Gives every stray item the index `count`.
fn gathering_strays<T>(count: usize) -> impl Fn((usize, T)) -> (usize, T) + Item {
    move |(index, item)| (index.min(count), item)
}

fn marking<T>() -> impl Fn((usize, T)) -> (usize, (T, u32)) + Item {
    |(index, item)| (index, (item, 1))
}

fn narrowing<I: Coordinate, T>() -> impl Fn((usize, T)) -> (I, T) + Item {
    |(index, item)| (I::of(index), item)
}
