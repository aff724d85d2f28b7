//! The stable order of items by their groups, and its inverse.

use super::reduce_by_index::{checked, segments_of, sorted_by_index};
use crate::plan::Plan;
use crate::primitives::{Dense, apply, are_bytes_few, for_each, rank_bytes};
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result};
use num_traits::AsPrimitive;
use warpline_device::fault::{Failure, fail};
use warpline_device::order::RADIX;
use warpline_device::sink::{Calling, Clipped, Mapped, Sink, Store};
use warpline_device::source::Source;

/// The item at each place, the place of each item, and the offsets of `count` groups. `G` is a primitive integer.
pub(crate) fn group_order<G: AsPrimitive<usize> + Item>(
    job: &Job,
    groups: Dense<impl Source<Item = G>>,
    count: usize,
) -> Result<(Array<u32>, Array<u32>, Array<usize>)> {
    let len = groups.len;
    if u32::try_from(len.max(count)).is_err() {
        return Err(Error::invalid(format!("a u32 cannot count {len} items in {count} groups: use `argsort`")));
    }
    // SAFETY: either way writes all three, or fails and so poisons them. Each place is the rank of one item.
    unsafe {
        let order = Array::uninit(job.device(), len)?;
        let ranks = Array::uninit(job.device(), len)?;
        let offsets = Array::uninit(job.device(), count + 1)?;
        let by_rank = order.raw().bind(job, Access::Overwrite)?;
        let by_index = ranks.raw().bind(job, Access::Overwrite)?;
        let place = move |index: u32, rank: u32| {
            by_rank.write(rank as usize, index);
            by_index.write(index as usize, rank);
        };
        let starts = Store(offsets.raw().bind(job, Access::Overwrite)?);
        if count <= RADIX && are_bytes_few(job, len) {
            in_one_launch(job, groups.stored(job)?.mapped(G::as_), count, place, starts)?;
        } else {
            by_sorting(job, groups.mapped(G::as_), count, place, starts)?;
        }
        Ok((order, ranks, offsets))
    }
}

/// Calls `place` with each item's index and rank. The groups fit in a byte, and making one runs no closure of a caller's.
///
/// # Safety
/// The job has bound `offsets`, which has room for one more than the groups.
unsafe fn in_one_launch(
    job: &Job,
    groups: Dense<impl Source<Item = usize>>,
    count: usize,
    place: impl Fn(u32, u32) + Item,
    offsets: impl Sink<usize>,
) -> Result<()> {
    let check_and_place = move |index, rank| match groups.get(index) {
        Some(group) if group >= count => fail(Failure::GROUP_INDEX, group, count),
        _ => place(index as u32, rank),
    };
    let offsets = Mapped { function: |rank: u32| rank as usize, inner: Clipped { len: count + 1, inner: offsets } };
    // SAFETY: by this function's contract.
    unsafe { rank_bytes(job, groups.mapped(|group| group as u8), Calling(check_and_place), offsets) }
}

/// The same for any groups.
///
/// # Safety
/// As for [`in_one_launch`].
unsafe fn by_sorting(
    job: &Job,
    groups: Dense<impl Source<Item = usize>>,
    count: usize,
    place: impl Fn(u32, u32) + Item,
    offsets: impl Sink<usize>,
) -> Result<()> {
    let pairs = groups.enumerated().mapped(|(index, group)| (group, index as u32));
    let (sorted, order) = sorted_by_index(job, checked(pairs, count, Failure::GROUP_INDEX))?;
    for_each(job, order.items().enumerated(), move |(rank, index)| place(index, rank as u32))?;
    // SAFETY: by this function's contract.
    unsafe { apply(job, segments_of(job, sorted, count)?.offsets(), offsets) }
}
