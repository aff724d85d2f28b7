use crate::plan::Plan;
use crate::primitives::{self, Dense, Inclusive, StoredOffsets};
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::sink::{Discard, Store};
use warpline_device::source::{Slice, Source};

/// For each count, that many pairs of its index and a rank. It waits for their number.
pub(crate) fn expand(
    job: &Job,
    counts: Dense<impl Source<Item = usize>>,
) -> Result<Dense<impl Source<Item = (usize, usize)>>> {
    let count = counts.len.checked_add(1).ok_or(Error::TooLong)?;
    let start = job.temporary(count)?;
    let total = job.slot()?;
    // SAFETY: there is room for a zero and each running total, and the last of those goes to the slot.
    let len = unsafe {
        job.zero(start.cast(), size_of::<usize>())?;
        counts.scanned(Inclusive, usize::saturating_add).drive(job, Store(start.offset(1)), Discard)?;
        primitives::copy(job, Dense { source: Slice(start.offset(counts.len)), len: 1 }, total.sink().0)?;
        total.wait()?
    };
    if len == usize::MAX {
        return Err(Error::TooLong);
    }
    primitives::locate(job, StoredOffsets::made(Dense { source: Slice(start), len: count }).bounds, len)
}

/// For each item, `function` of it and each rank below its `count`. It waits for their number.
pub(crate) fn flat_map<T: Item, U: Item>(
    job: &Job,
    items: Dense<impl Source<Item = T>>,
    count: impl Fn(T) -> usize + Item,
    function: impl Fn(T, usize) -> U + Item,
) -> Result<Dense<impl Source<Item = U>>> {
    let pairs = expand(job, items.mapped(count))?;
    let source = items.source;
    // SAFETY: each count is made once and stored as an offset, so whatever they are, each index is an item's.
    Ok(pairs.mapped(move |(index, rank)| function(unsafe { source.get(index) }, rank)))
}
