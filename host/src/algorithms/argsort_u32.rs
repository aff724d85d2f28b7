use super::permute::Index;
use super::sort_with;
use crate::plan::Plan;
use crate::primitives::Dense;
use crate::runtime::{Array, Job};
use crate::{Error, Result, SortKey};
use warpline_device::source::Source;

/// The indices of the keys, in the order that a sort gives them.
pub(crate) fn argsort_u32<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Array<u32>> {
    let len = keys.len;
    if u32::try_from(len.saturating_sub(1)).is_err() {
        return Err(Error::invalid(format!("a u32 cannot index {len} items: use `argsort`")));
    }
    let (keys, order) = (keys.collect(job)?, u32::all(job, len)?);
    // SAFETY: both are the job's own, and as long.
    unsafe { sort_with(job, keys.start(), order.start(), len) }.map(|()| order)
}
