//! Folds by a group's index. Few groups take one pass. For more, a stable sort by the narrowest index brings each group's
//! items together.

use super::permute::Index;
use super::sort_with;
use crate::plan::{Growing, Plan, ReducedRuns};
use crate::primitives::{self, Dense, LARGEST_GROUPED};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey};
use warpline_device::fault::{Failure, fail};
use warpline_device::sink::{Calling, Discard, Present, Sink, Store};
use warpline_device::source::{Slice, Source};

/// Each group's fold, or `None` if it has no items. If `op` `COMMUTES`, it may get them in any fixed order.
pub(crate) fn reduce_groups<const COMMUTES: bool, T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    groups: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<Dense<Slice<Option<T>>>> {
    if u32::try_from(groups).is_err() {
        return Err(Error::invalid(format!("there must be fewer than 2^32 groups, not {groups}")));
    }
    let (folds, pairs) = (job.temporary(groups)?, checked(pairs, groups, Failure::GROUP_INDEX));
    // SAFETY: the job owns room for all groups, and the indices are checked.
    unsafe {
        if const { COMMUTES && size_of::<T>() <= LARGEST_GROUPED } && primitives::are_groups_few::<T>(job, groups) {
            primitives::reduce_few_groups(job, narrowed(job, pairs)?, groups, op, Store(folds))?;
        } else if !in_one_pass(job, pairs, groups, op, Store(folds))? {
            primitives::apply(job, Dense::indices(groups).mapped(|_| None), Store(folds))?;
            by_sorting::<u32, T>(job, pairs, op, move |group, fold| folds.write(group, Some(fold)))?;
        }
    }
    Ok(Dense { source: Slice(folds), len: groups })
}

/// Folds the items for each place into what `old` has there. The job has bound the sink, which has `room` places.
pub(crate) unsafe fn scatter_reduce<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    (old, sink): (impl Source<Item = T>, impl Sink<T>),
    room: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    job.checks_input();
    let pairs = checked(pairs, room, Failure::SCATTER_INDEX);
    // SAFETY: an index out of range cancels what follows, and each place is put once.
    unsafe {
        let merge = move |place, fold| sink.put(place, op(old.get(place), fold));
        if in_one_pass(job, pairs, room, op, Present(Calling(merge)))? {
            Ok(())
        } else if u32::try_from(room).is_ok() {
            by_sorting::<u32, T>(job, pairs, op, merge)
        } else {
            by_sorting::<usize, T>(job, pairs, op, merge)
        }
    }
}

fn checked<T: Item>(pairs: impl Plan<Item = (usize, T)>, groups: usize, fault: u64) -> impl Plan<Item = (usize, T)> {
    pairs.map(move |(group, item)| if group < groups { (group, item) } else { fail(fault, group, groups) })
}

fn narrowed<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
) -> Result<Dense<impl Source<Item = Option<(u32, T)>>>> {
    pairs.map(|(group, item)| (group as u32, item)).sparse(job)
}

/// Puts each group's fold if the groups are few, and tells whether it did.
unsafe fn in_one_pass<T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    groups: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<bool> {
    if const { size_of::<T>() <= LARGEST_GROUPED } && groups <= primitives::most_groups::<T>(job) {
        let pairs = narrowed(job, pairs)?;
        // SAFETY: the caller has checked the indices, and the sink has room for all groups.
        return unsafe { primitives::reduce_groups(job, pairs, groups, op, sink) }.map(|()| true);
    }
    Ok(false)
}

/// Calls `put` once for each group that has items. An `I` holds every index.
fn by_sorting<I: Index + SortKey + PartialEq, T: Item>(
    job: &Job,
    pairs: impl Plan<Item = (usize, T)>,
    op: impl Fn(T, T) -> T + Item,
    put: impl Fn(usize, T) + Item,
) -> Result<()> {
    let mut stored = (Growing::new(), Growing::new());
    let len = pairs.map(|(group, item)| (I::new(group), item)).fill(job, &mut stored)?;
    // SAFETY: the plan has put them, and both are the job's own.
    unsafe {
        let (groups, items) = (stored.0.finish(job, len)?, stored.1.finish(job, len)?);
        sort_with(job, groups.start(), items.start(), len)?;
        let (items, keys) = (Dense { source: Slice(items.start()), len }, Dense { source: Slice(groups.start()), len });
        ReducedRuns { items, keys, op }.map(move |(group, _, fold)| put(group.get(), fold)).drive(job, Discard, Discard)
    }
}
