//! Leaving out most of the items that cannot be among the greatest of their segment.
//!
//! The items are cut into equal pieces. If `k` pieces of a segment each reach some key, no lesser item is wanted.

use super::{operators, sort_by};
use crate::plan::{Plan, ReducedSegments};
use crate::primitives::{Dense, UncheckedBounds, sift};
use crate::runtime::Job;
use crate::{Result, SortKey};
use std::convert::identity;
use warpline_device::order::{Segments, partition_point};
use warpline_device::segments::{Bounds, Chunks};
use warpline_device::source::{Counter, Slice, Source};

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
pub(super) unsafe fn contenders<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    offsets: Dense<Slice<usize>>,
    k: usize,
) -> Result<(Dense<Slice<(usize, K)>>, Dense<Slice<usize>>)> {
    let piece = items.len.checked_div(offsets.len - 1).unwrap_or(0) / k / PIECES_FOR_EACH;
    if piece < LEAST_PIECE || !job.is_pure() || job.needs_host().is_err() {
        return Ok((items.enumerated().stored(job)?, offsets));
    }
    // SAFETY: by this function's contract; only items within a segment ask for its bar.
    unsafe {
        let (bars, bounds) =
            (bars(job, items, offsets, [1 << piece.ilog2(), k])?, offsets.for_tiles(job, items.len, TILE)?);
        let is_kept = move |(index, key): (usize, K)| {
            let next = bounds.first_past_item(index, TILE);
            (1..bounds.count()).contains(&next) && bars.get(next - 1).is_none_or(|bar| !key.precedes(bar))
        };
        let kept = sift(job, items.enumerated().mapped(is_kept))?.stored(job, Counter.zip(items.source))?;
        let kept_before = move |offset| partition_point(0, kept.len, |place| kept.source.get(place).0 < offset);
        Ok((kept, offsets.mapped(kept_before).stored(job)?))
    }
}

/// For each segment that has enough pieces, a key that `k` of its items reach.
unsafe fn bars<K: SortKey>(
    job: &Job,
    input: Dense<impl Source<Item = K>>,
    offsets: Dense<Slice<usize>>,
    [piece, k]: [usize; 2],
) -> Result<Slice<Option<K>>> {
    let bounds = Chunks { size: piece, len: input.len, chunks: input.len.div_ceil(piece) };
    let peaks = ReducedSegments { input, bounds, op: operators::last_greatest(identity) };
    let firsts = offsets.mapped(move |offset| offset.div_ceil(piece)).stored(job)?;
    // SAFETY: each piece has items, and the job owns the peaks and the offsets among them.
    unsafe {
        let peaks = peaks.map(|(_, peak)| peak.unwrap_unchecked()).stored(job)?;
        sort_by(
            job,
            peaks.source.0,
            peaks.len,
            Segments { offsets: firsts.source.0, len: firsts.len },
            goes_first::<K>,
        )?;
        // A segment's last piece may reach into the next, so it takes one more.
        let bar = move |segment: usize| {
            let place = firsts.source.get(segment) + k;
            (place < firsts.source.get(segment + 1)).then(|| peaks.source.get(place))
        };
        Ok(Dense::indices(firsts.len - 1).mapped(bar).stored(job)?.source)
    }
}
