//! A stable sort that leaves every rank an even share.
//!
//! Each rank sorts its own items. The ranks then find exactly where those must be cut, send each piece straight to its
//! final rank, and merge what arrives. So an item moves at most once, and only if its final rank is another.

mod cuts;

use crate::step::{Call, Outcome};
use crate::{Plain, Result, Team};
use std::mem;
use warpline::prelude::*;
use warpline::{Closure, SortKey, Sortable};

impl Team {
    /// Sorts all ranks' items, and leaves each rank its even [`share`](Self::share) of the result. The sort is stable:
    /// equal items stay in rank order. If it fails for another reason than a panic, each rank still has its own items.
    pub fn sort<T: Plain + Sortable>(&self, items: &mut DeviceVec<T>) -> Result<()> {
        self.sort_by_parts(Call::new::<T, ()>(format_args!("sort")), items, DeviceVec::sort, T::sort_key)
    }

    /// As [`sort`](Self::sort), by each item's `key`.
    pub fn sort_by_key<T: Plain, K: SortKey, F: Fn(T) -> K + Closure>(
        &self,
        items: &mut DeviceVec<T>,
        key: F,
    ) -> Result<()> {
        self.sort_by_parts(Call::new::<T, F>(format_args!("sort_by_key")), items, |items| items.sort_by_key(key), key)
    }

    fn sort_by_parts<T: Plain, K: SortKey>(
        &self,
        call: Call,
        items: &mut DeviceVec<T>,
        sort_own: impl FnOnce(&mut DeviceVec<T>) -> warpline::Result<()>,
        key: impl Fn(T) -> K + Closure,
    ) -> Result<()> {
        let share = self.step(call, Some(&items.device().clone()), |step| {
            sort_own(items)?;
            if step.is_alone() {
                return Ok(None);
            }
            let keys_at = |indices: &[usize]| {
                let indices = items.device().upload(indices)?;
                indices.iter().with(&*items).map(move |(index, items)| key(items[index])).collect()?.to_vec()
            };
            let cuts = cuts::find(step, items.len(), &keys_at)?;
            let (runs, lens) = step.deal(items.slice(..), &cuts)?;
            merge_runs(runs, &lens, key).map(Some)
        })?;
        // The rank's own items go only now that every rank has its share.
        if let Some(share) = share {
            *items = share;
        }
        Ok(())
    }
}

/// Merges the sorted runs of these lengths in pairs, until one is left.
fn merge_runs<T: Plain, K: SortKey>(
    mut runs: DeviceVec<T>,
    lens: &[usize],
    key: impl Fn(T) -> K + Closure,
) -> Outcome<DeviceVec<T>> {
    let mut lens: Vec<usize> = lens.iter().copied().filter(|&len| len > 0).collect();
    if lens.len() < 2 {
        return Ok(runs);
    }
    // SAFETY: each pass writes all of it before anything reads it.
    let mut merged = unsafe { DeviceVec::uninit(runs.device(), runs.len()) }?;
    while lens.len() > 1 {
        let mut start = 0;
        for pair in lens.chunks(2) {
            let (middle, end) = (start + pair[0], start + pair.iter().sum::<usize>());
            let (first, second) = (runs.slice(start..middle), runs.slice(middle..end));
            first.iter().merge_by_key(second, key).write_to(merged.slice_mut(start..end))?;
            start = end;
        }
        lens = lens.chunks(2).map(|pair| pair.iter().sum()).collect();
        mem::swap(&mut runs, &mut merged);
    }
    Ok(runs)
}
