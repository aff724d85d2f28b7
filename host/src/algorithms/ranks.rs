//! Each key's place in a stable sort.

use super::{argsort, argsort_u32};
use crate::plan::Plan;
use crate::primitives::{ByteRanks, Dense, are_bytes_few, for_each};
use crate::runtime::{Access, Array, Job};
use crate::{Result, SortKey};
use warpline_device::grid::Coordinate;
use warpline_device::source::Source;

pub(crate) fn ranks<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Array<usize>> {
    ranks_by(job, keys, || argsort(job, keys))
}

/// As [`ranks`], for at most 2^32 keys.
pub(crate) fn ranks_u32<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Array<u32>> {
    ranks_by(job, keys, || argsort_u32(job, keys))
}

/// Unless the keys are a few bytes, it inverts their `order`.
fn ranks_by<K: SortKey, I: Coordinate>(
    job: &Job,
    keys: Dense<impl Source<Item = K>>,
    order: impl FnOnce() -> Result<Array<I>>,
) -> Result<Array<I>> {
    if const { K::KEY_BYTES == 1 } && are_bytes_few(job, keys.len) {
        return ByteRanks(keys.stored(job)?).map(|rank| I::of(rank as usize)).collect(job);
    }
    let mut order = order()?;
    // SAFETY: the order holds each index once, so each place gets one rank.
    unsafe {
        let ranks = Array::uninit(job.device(), keys.len)?;
        let start = ranks.raw().bind(job, Access::Overwrite)?;
        for_each(job, order.scratch().items().enumerated(), move |(rank, index)| {
            start.write(index.widened(), I::of(rank));
        })?;
        Ok(ranks)
    }
}
