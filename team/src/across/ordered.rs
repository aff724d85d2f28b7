//! The steps that depend on an item's place among all ranks' items.

use super::Across;
use crate::step::{Call, Outcome, Step};
use crate::{Plain, Result};
use warpline::prelude::*;
use warpline::{Closure, Sortable};

impl<T: Plain, I: DeviceIterator<Item = T>> Across<'_, I> {
    /// For each of this rank's items, all items up to it combined in order by the associative `op`.
    pub fn inclusive_scan<F: Fn(T, T) -> T + Closure>(self, op: F) -> Result<DeviceVec<T>> {
        self.run(Call::new::<T, F>(format_args!("inclusive_scan")), |items, step| {
            let mut scanned = items.inclusive_scan(op).collect()?;
            if let Some(carry) = totals_before(step, &scanned)?.into_iter().reduce(op) {
                scanned.update(move |item| op(carry, item))?;
            }
            Ok(scanned)
        })
    }

    /// For each of this rank's items, `first` and all items before it combined in order by the associative `op`.
    pub fn exclusive_scan<F: Fn(T, T) -> T + Closure>(self, first: T, op: F) -> Result<DeviceVec<T>> {
        self.run(Call::new::<T, F>(format_args!("exclusive_scan")), |items, step| {
            if step.is_alone() {
                return Ok(items.exclusive_scan(first, op).collect()?);
            }
            let scanned = items.inclusive_scan(op).collect()?;
            let carry = totals_before(step, &scanned)?.into_iter().fold(first, op);
            Ok(scanned
                .iter()
                .lag(1)
                .map(move |(_, before)| before.map_or(carry, |before| op(carry, before)))
                .collect()?)
        })
    }
}

/// The last item of each earlier rank's own scan. An empty rank has none.
fn totals_before<T: Plain>(step: &Step, scanned: &DeviceVec<T>) -> Outcome<Vec<T>> {
    if step.is_alone() {
        return Ok(Vec::new());
    }
    let total = scanned.len().checked_sub(1).map(|last| scanned.get(last)).transpose()?;
    Ok(step.all_gather(total)?.into_iter().take(step.team.rank()).flatten().collect())
}

impl<I: IndexedDeviceIterator> Across<'_, I> {
    /// A lazy chain of this rank's items, each after its index among all ranks' items.
    pub fn enumerate(self) -> Result<impl IndexedDeviceIterator<Item = (usize, I::Item)> + use<I>> {
        self.run(Call::new::<(), ()>(format_args!("enumerate")), |items, step| {
            let indices = step.extents(items.len())?.swap_remove(step.team.rank());
            Ok(items.device().range(indices).zip(items))
        })
    }

    /// The `k` greatest items, each after its index among all ranks' items: greatest first, and equal ones by index.
    /// Every rank gets them.
    pub fn top_k(self, k: usize) -> Result<DeviceVec<(usize, I::Item)>>
    where
        I::Item: Plain + Sortable,
    {
        self.run(Call::new::<I::Item, ()>(format_args!("top_k({k})")), |items, step| {
            let len = items.len();
            let mut own = items.top_k(k)?;
            if step.is_alone() {
                return Ok(own);
            }
            let first = step.extents(len)?[step.team.rank()].start;
            own.update(move |(index, item)| (first + index, item))?;
            // Equal candidates arrive in the order of their indices, and a stable sort keeps them so.
            let mut candidates = step.gather(own.slice(..), |_| true)?;
            candidates.sort_by_key(|(_, item)| std::cmp::Reverse(item.sort_key()))?;
            candidates.truncate(k);
            Ok(candidates)
        })
    }
}
