//! The stable order of items by their groups, from both sides.

use super::reduce_by_index::{checked, segments_of};
use super::sort_with;
use crate::plan::Plan;
use crate::primitives::{Dense, are_bytes_few, for_each, rank_bytes};
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result};
use num_traits::AsPrimitive;
use warpline_device::fault::{Failure, fail};
use warpline_device::order::RADIX;
use warpline_device::sink::{Calling, Clipped, Discard, Mapped, Store};
use warpline_device::source::Source;

/// The item at each place, the place of each item, and the offsets of `count` groups.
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
        let mut arrays = (
            Array::uninit(job.device(), len)?,
            Array::uninit(job.device(), len)?,
            Array::uninit(job.device(), count + 1)?,
        );
        let order = arrays.0.raw().bind(job, Access::Overwrite)?;
        let ranks = arrays.1.raw().bind(job, Access::Overwrite)?;
        let offsets = Store(arrays.2.raw().bind(job, Access::Overwrite)?);
        if count <= RADIX && are_bytes_few(job, len) {
            let groups = groups.stored(job)?.mapped(G::as_);
            let place = move |index, rank: u32| {
                let group = groups.source.get(index);
                if group >= count {
                    fail(Failure::GROUP_INDEX, group, count);
                }
                order.write(rank as usize, index as u32);
                ranks.write(index, rank);
            };
            let offsets =
                Mapped { function: |rank: u32| rank as usize, inner: Clipped { len: count + 1, inner: offsets } };
            rank_bytes(job, groups.mapped(|group| group as u8), Calling(place), offsets)?;
            return Ok(arrays);
        }

        let numbered =
            checked(groups.enumerated().mapped(|(index, group)| (group.as_(), index)), count, Failure::GROUP_INDEX);
        let sorted = job.uninit(len)?;
        let narrowed = numbered.map(|(group, index)| (group as u32, index as u32));
        narrowed.drive(job, (Store(sorted.start()), Store(order)), Discard)?;
        sort_with(job, sorted, arrays.0.scratch())?;
        segments_of(job, sorted, count)?.offsets().drive(job, offsets, Discard)?;
        for_each(job, arrays.0.scratch().items().enumerated(), move |(rank, index)| {
            ranks.write(index as usize, rank as u32)
        })?;
        Ok(arrays)
    }
}
