//! The items that a sort would put at some indices.

use super::DeviceIterator;
use crate::algorithms::{self, Wanted};
use crate::plan::Effects;
use crate::runtime::Job;
use crate::{Result, SortKey};

/// The wanted items, or `None` if one of their indices is past the end.
pub(super) fn to_host<K: SortKey, const N: usize>(
    keys: impl DeviceIterator<Item = K>,
    wanted: impl Wanted<N>,
) -> Result<Option<[K; N]>> {
    Job::run(keys.device(), |job| {
        let slot = job.slot()?;
        let plan = keys.effects().repeatable_plan(keys.plan(job)?, job)?;
        // SAFETY: the slot has room for the one result, which a selection always puts.
        unsafe { algorithms::select(job, plan, wanted, slot.sink()).and_then(|()| slot.wait()) }
    })
}
