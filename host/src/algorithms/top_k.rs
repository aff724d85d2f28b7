use super::{operators, sort};
use crate::plan::{Plan, ReducedSegments};
use crate::primitives::Dense;
use crate::runtime::{Access, Array, Job};
use crate::{Result, SortKey};
use std::cmp::Reverse;
use warpline_device::DevicePtr;
use warpline_device::segments::Chunks;
use warpline_device::source::{Slice, Source};

/// The `k` greatest items lie in the `k` chunks with the greatest maxima, ties going to the earlier chunk. So one read
/// of the items and two sorts of about √(len · k) find them.
pub(crate) fn top_k<K: SortKey>(job: &Job, items: Dense<impl Source<Item = K>>, k: usize) -> Result<Array<(usize, K)>> {
    let k = k.min(items.len);
    let chunk_bits = (items.len / k.max(1)).max(1).ilog2() / 2;
    // Every item is a candidate where chunks would be too short to save much.
    let (chunks, chosen) = if chunk_bits < 2 { (0, 0) } else { (items.len >> chunk_bits, k) };
    let best = best_chunks(job, Dense { len: chunks << chunk_bits, ..items }, chunk_bits, chosen)?;
    // The items after the last whole chunk are candidates too.
    let (from_chunks, tail) = (chosen << chunk_bits, chunks << chunk_bits);
    // SAFETY: the chosen chunks and the tail are in bounds, and the sort moves only the numbers of candidates.
    unsafe {
        let index = move |candidate: usize| match candidate.checked_sub(from_chunks) {
            None => best.read(candidate >> chunk_bits) << chunk_bits | candidate & ((1 << chunk_bits) - 1),
            Some(in_tail) => tail + in_tail,
        };
        let candidates = Dense::indices(from_chunks + (items.len - tail));
        let (keys, order) = descending(job, candidates.mapped(move |number| items.source.get(index(number))))?;
        let top = Dense { source: Slice(order).zip(Slice(keys)), len: k };
        top.mapped(move |(candidate, Reverse(item))| (index(candidate), item)).collect(job)
    }
}

/// The numbers, in rising order, of the `count` chunks with the greatest maxima.
fn best_chunks<K: SortKey>(
    job: &Job,
    input: Dense<impl Source<Item = K>>,
    chunk_bits: u32,
    count: usize,
) -> Result<DevicePtr<usize>> {
    let bounds = Chunks { size: 1 << chunk_bits, len: input.len, chunks: input.len >> chunk_bits };
    let maxima = ReducedSegments { input, bounds, op: operators::last_greatest(std::convert::identity) };
    let (_, order) = descending(job, maxima.map(|(_, greatest)| greatest.unwrap_or(K::FIRST_KEY)))?;
    // SAFETY: there are at least `count` chunks.
    unsafe { sort::sort(job, order, count) }?;
    Ok(order)
}

/// The items, greatest first, and where each came from. Both last as long as the job.
fn descending<K: SortKey>(job: &Job, items: impl Plan<Item = K>) -> Result<(DevicePtr<Reverse<K>>, DevicePtr<usize>)> {
    let keys = items.map(Reverse).collect(job)?;
    let order = sort::indices(job, keys.len())?.raw().bind(job, Access::Change)?;
    let start = keys.raw().bind(job, Access::Change)?;
    // SAFETY: both are new, and as long.
    unsafe { sort::sort_with(job, start, order, keys.len()) }?;
    Ok((start, order))
}
