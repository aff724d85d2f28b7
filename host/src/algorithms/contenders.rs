//! Leaving out most of the items that cannot be among the greatest of their segment.
//!
//! The items are cut into equal pieces. If `k` pieces of a segment each reach some key, no lesser item is wanted.

use super::operators;
use super::sort::sort_within;
use crate::plan::Plan;
use crate::primitives::{Dense, ReducedSegments, StoredOffsets, locate, sift};
use crate::runtime::{Job, Scratch};
use crate::{Result, SortKey};
use std::convert::identity;
use warpline_device::order::partition_point;
use warpline_device::source::{Slice, Source};

/// With so many pieces for each wanted item, about a seventh more than those are left of items in no order.
const PIECES_FOR_EACH: usize = 4;
/// Shorter pieces would leave too many to sort.
const LEAST_PIECE: usize = 4;

#[inline(always)]
pub(super) fn goes_first<K: SortKey>(a: K, b: K) -> bool {
    b.precedes(a)
}

/// At least the `k` greatest items of each segment, in order and each after its index, and the segments of those. It
/// waits for their number, unless it keeps all. The offsets are checked, and `k` is not 0.
pub(super) fn contenders<'a, K: SortKey>(
    job: &'a Job,
    items: Dense<impl Source<Item = K>>,
    given: StoredOffsets,
    k: usize,
) -> Result<(Scratch<'a, (usize, K)>, StoredOffsets)> {
    let piece = items.len.checked_div(given.segments()).unwrap_or(0) / k / PIECES_FOR_EACH;
    if piece < LEAST_PIECE || !job.is_pure() || job.needs_host().is_err() {
        return Ok((items.enumerated().copied(job)?, given));
    }
    let bars = bars(job, items, given, 1 << piece.ilog2(), k)?;
    let is_kept = move |((index, key), (segment, rank)): ((usize, K), (usize, usize))| {
        rank <= index && bars.get(segment).is_some_and(|bar| bar.is_none_or(|bar| !key.precedes(bar)))
    };
    let located = items.enumerated().zipped(locate(job, given.bounds, items.len)?)?;
    let kept = sift(job, located.mapped(is_kept))?.copied(job, items.enumerated())?;
    let pairs = kept.items();
    let kept_before =
        move |offset| partition_point(0, pairs.len, |place| pairs.get(place).is_some_and(|(index, _)| index < offset));
    Ok((kept, StoredOffsets::made(given.offsets().mapped(kept_before).stored(job)?)))
}

/// For each segment that has enough pieces, a key that `k` of its items reach.
fn bars<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    given: StoredOffsets,
    piece: usize,
    k: usize,
) -> Result<Dense<Slice<Option<K>>>> {
    let firsts = given.offsets().mapped(move |offset| offset.div_ceil(piece)).stored(job)?;
    let peaks = maxima(items, piece).collect(job)?.into_scratch(job)?;
    sort_within(job, peaks, StoredOffsets::made(firsts).bounds, goes_first::<K>)?;
    let peaks = peaks.items();
    // A segment's last piece may reach into the next, so it takes one more.
    let bar = move |(start, end): (Option<usize>, usize)| peaks.get(Some(start? + k).filter(|&place| place < end)?);
    firsts.adjacent().window(1, usize::MAX).mapped(bar).stored(job)
}

/// The greatest key of each chunk of `size`.
pub(super) fn maxima<K: SortKey>(keys: Dense<impl Source<Item = K>>, size: usize) -> impl Plan<Item = K> {
    let folds = ReducedSegments::of_chunks(keys, size, operators::last_greatest(identity));
    folds.map(|(_, greatest)| greatest.unwrap_or(K::FIRST_KEY))
}
