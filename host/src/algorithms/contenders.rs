//! Leaving out most of the items that cannot be among the greatest of their segment.
//!
//! The items are cut into equal pieces. If `k` pieces of a segment each reach some key, no lesser item is wanted.

use super::operators;
use super::sort::sort_within;
use crate::plan::{Plan, ReducedSegments};
use crate::primitives::{Dense, index_offsets, sift};
use crate::runtime::{Job, Scratch};
use crate::{Result, SortKey};
use std::convert::identity;
use warpline_device::order::{Segments, partition_point};
use warpline_device::segments::{Bounds, Chunks};
use warpline_device::source::{Slice, Source};

/// With so many pieces for each wanted item, about a seventh more than those are left of items in no order.
const PIECES_FOR_EACH: usize = 4;
/// Shorter pieces would leave too many to sort.
const LEAST_PIECE: usize = 4;
const TILE: usize = 1 << 12;

#[inline(always)]
pub(super) fn goes_first<K: SortKey>(a: K, b: K) -> bool {
    b.precedes(a)
}

/// At least the `k` greatest items of each segment, in order and each after its index, and the offsets of those. It waits
/// for their number, unless it keeps all.
///
/// # Safety
/// The offsets are checked, and `k` is not 0.
#[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
pub(super) unsafe fn contenders<'a, K: SortKey>(
    job: &'a Job,
    items: Dense<impl Source<Item = K>>,
    offsets: Dense<Slice<usize>>,
    k: usize,
) -> Result<(Scratch<'a, (usize, K)>, Dense<Slice<usize>>)> {
    let piece = items.len.checked_div(offsets.len - 1).unwrap_or(0) / k / PIECES_FOR_EACH;
    if piece < LEAST_PIECE || !job.is_pure() || job.needs_host().is_err() {
        return Ok((items.enumerated().copied(job)?, offsets));
    }
    let bars = bars(job, items, offsets, 1 << piece.ilog2(), k)?;
    let bounds = index_offsets(job, offsets, items.len, TILE)?;
    // SAFETY: by this function's contract; only items within a segment ask for its bar.
    let is_kept = move |(index, key): (usize, K)| unsafe {
        let next = bounds.first_past_item(index, TILE);
        (1..bounds.count()).contains(&next) && bars.get(next - 1).is_none_or(|bar| !key.precedes(bar))
    };
    let kept = sift(job, items.enumerated().mapped(is_kept))?.copied(job, items.enumerated())?;
    let Dense { source, len } = kept.items();
    // SAFETY: a search keeps within the kept items.
    let kept_before = move |offset| partition_point(0, len, |place| unsafe { source.get(place) }.0 < offset);
    Ok((kept, offsets.mapped(kept_before).stored(job)?))
}

/// For each segment that has enough pieces, a key that `k` of its items reach. The offsets are checked.
fn bars<K: SortKey>(
    job: &Job,
    input: Dense<impl Source<Item = K>>,
    offsets: Dense<Slice<usize>>,
    piece: usize,
    k: usize,
) -> Result<Slice<Option<K>>> {
    let peaks =
        ReducedSegments { input, segments: Chunks::new(piece, input.len), op: operators::last_greatest(identity) };
    let firsts = offsets.mapped(move |offset| offset.div_ceil(piece)).stored(job)?;
    // SAFETY: each piece has items.
    let peaks = peaks.map(|(_, peak)| unsafe { peak.unwrap_unchecked() }).collect(job)?.into_scratch(job)?;
    sort_within(job, peaks, Segments { offsets: firsts.source.0, len: firsts.len }, goes_first::<K>)?;
    let (peaks, starts) = (peaks.items().source, firsts.source);
    // SAFETY: each segment has two offsets among the peaks.
    let bar = move |segment: usize| unsafe {
        // A segment's last piece may reach into the next, so it takes one more.
        let place = starts.get(segment) + k;
        (place < starts.get(segment + 1)).then(|| peaks.get(place))
    };
    Ok(Dense::indices(firsts.len - 1).mapped(bar).stored(job)?.source)
}
