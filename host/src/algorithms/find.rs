//! Searches that stop early.

use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result, SortKey};
use warpline_device::source::Source;

/// The first item that is `Some`. Windows that grow eightfold bound both the waits and the work past that item.
pub(crate) fn find_first<T: Item>(job: &Job, items: Dense<impl Source<Item = Option<T>>>) -> Result<Option<T>> {
    let (mut start, mut len) = (0usize, if job.is_on_cpu() { 1 << 14 } else { 1 << 24 });
    loop {
        let found = primitives::reduce_to_host(job, items.window(start, len), |first, _| first, |found| found)?;
        (start, len) = (start.saturating_add(len), len.saturating_mul(8));
        if found.is_some() || start >= items.len {
            return Ok(found);
        }
    }
}

pub(crate) fn is_sorted<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<bool> {
    let falls = |(before, key): (Option<K>, K)| before.filter(|&before| key.precedes(before)).map(drop);
    Ok(find_first(job, keys.adjacent().mapped(falls))?.is_none())
}
