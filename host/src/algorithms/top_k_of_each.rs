//! The greatest items of each segment.

use super::contenders::{contenders, goes_first};
use super::sort::sort_within;
use crate::plan::Plan;
use crate::primitives::{Dense, Primitive, SegmentPiece, SegmentPieces, Segmentation, StoredOffsets};
use crate::primitives::{choose_short_top, choose_top_rows, for_each, most_top, top_segments};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey, tuning};
use num_traits::AsPrimitive;
use warpline_device::DevicePtr;
use warpline_device::grid::Positions;
use warpline_device::kernels::{Ordered, TOP_ROWS};
use warpline_device::segments::Bounds;
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::{Slice, Source};

/// For each segment and each rank below `k`, the segment's number, and its start with the index of the item that has it.
pub(crate) fn top_k_of_each<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    given: Segmentation<impl Bounds>,
    k: usize,
) -> Result<impl Plan<Item = (usize, Option<[usize; 2]>)>> {
    given.segments().checked_mul(k).ok_or(Error::TooLong)?;
    given.verified(job, items.len)?;
    Ok(TopOfEach { items, given, k })
}

/// The plan of [`top_k_of_each`]. The segments are checked.
#[derive(Clone, Copy)]
struct TopOfEach<S, B> {
    items: Dense<S>,
    given: Segmentation<B>,
    k: usize,
}

impl<K: SortKey, S: Source<Item = K>, B: Bounds> Primitive for TopOfEach<S, B> {
    type Item = (usize, Option<[usize; 2]>);

    fn len(&self) -> usize {
        self.given.segments() * self.k
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()> {
        let Self { items, given, k } = self;
        let bounds = given.bounds;
        // SAFETY: by this method's contract. Each way puts every rank of every segment, once.
        unsafe {
            let put = move |segment: usize, (rank, index): (usize, Option<usize>)| {
                sink.put(segment * k + rank, (segment, index.map(|index| [bounds.offset(segment), index])));
            };
            if k == 0 {
                Ok(())
            } else if const { K::KEY_BYTES <= 4 } && k <= most_top::<u32>() {
                by_warps::<u32, K>(job, items, bounds, k, put)
            } else if const { K::KEY_BYTES > 4 && K::KEY_BYTES <= 8 } && k <= most_top::<u64>() {
                by_warps::<u64, K>(job, items, bounds, k, put)
            } else if const { K::KEY_BYTES > 8 && K::KEY_BYTES <= 16 } && k <= most_top::<u128>() {
                by_warps::<u128, K>(job, items, bounds, k, put)
            } else {
                sort_contenders(job, items, given.stored(job)?, k, put)
            }
        }
    }
}

/// Calls `put` with each segment and each of its ranks, with the index of the item that has that. The bounds are checked.
///
/// Some lanes take each short chunk, and a warp several rows that are made from their positions. Or else a warp takes
/// each piece of a long segment and each other segment, and then [`best_of_pieces`] finishes the long ones.
fn by_warps<W: Ordered + 'static, K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    bounds: impl Bounds,
    k: usize,
    put: impl Fn(usize, (usize, Option<usize>)) + Item,
) -> Result<()>
where
    u128: AsPrimitive<W>,
{
    let segments = bounds.count() - 1;
    let keys = items.mapped(|key| key.ordered_bits().as_());
    let least = tuning::top_piece(job.limits(), items.len, k, keys.are_heavy(job));
    // SAFETY: each way puts every rank of every segment. Pieces are in bounds and have more than `k` items, and each has
    // room for its finalists.
    unsafe {
        if let Some(short) = bounds.chunk_size().and_then(|size| choose_short_top(job, keys, size, k, Calling(put))) {
            return short.launch();
        }
        if by_tiles(job, keys, bounds, k, Calling(put))? {
            return Ok(());
        }

        let pieces = SegmentPieces::new(job, bounds, items.len, least)?;
        let slots = pieces.slots;
        let finalists = job.temporary::<(W, usize)>(slots * k)?;
        let stretch = move |number: usize| {
            let Some(segment) = number.checked_sub(slots) else {
                let SegmentPiece { segment, number, count } = pieces.in_slot(number)?;
                let [start, end] = pieces.ends(segment);
                let (each, more) = ((end - start) / count, (end - start) % count);
                return Some((start + number * each + number.min(more), (each + usize::from(number < more)) as u32));
            };
            let [start, end] = pieces.ends(segment);
            pieces.uncut(segment).map(|_| (start, (end - start) as u32))
        };
        let put_first = move |number: usize, (rank, index)| match (number.checked_sub(slots), index) {
            (Some(segment), _) => put(segment, (rank, index)),
            (None, Some(index)) => finalists.write(number * k + rank, (keys.source.get(index), index)),
            (None, None) => {}
        };
        top_segments(job, keys, Dense::indices(slots + segments).mapped(stretch), k, Calling(put_first))?;
        let most_pieces = bounds.chunk_size().map_or(slots, |size| slots.min(size / least));
        best_of_pieces(job, pieces, most_pieces, finalists, k, put)
    }
}

/// Calls `put` with each rank of each segment that is cut, into at most `most_pieces`.
///
/// In each round a warp makes one list of the best in several, until a segment has one list. Its lists lie in order in
/// its first slots, so equal keys stay in order of index.
///
/// # Safety
/// Each piece's slot has a list of `k` finalists, which are keys with their indices.
unsafe fn best_of_pieces<W: Ordered + 'static>(
    job: &Job,
    pieces: SegmentPieces<impl Bounds>,
    most_pieces: usize,
    mut finalists: DevicePtr<(W, usize)>,
    k: usize,
    put: impl Fn(usize, (usize, Option<usize>)) + Item,
) -> Result<()> {
    let len = pieces.slots * k;
    let joined = tuning::top_lists_joined(job.limits(), k);
    let mut winners = job.temporary::<(W, usize)>(if most_pieces > joined { len } else { 0 })?;
    let mut pieces_in_list = 1;
    while pieces_in_list < most_pieces {
        // SAFETY: a segment's lists are in its own slots, and the last round wrote all of them. The winners have room
        // if any segment needs another round.
        unsafe {
            let stretch = move |slot: usize| {
                let SegmentPiece { number, count, .. } = pieces.in_slot(slot)?;
                let lists = count.div_ceil(pieces_in_list);
                let first = number * joined;
                (lists > 1 && first < lists)
                    .then(|| ((slot - number + first) * k, (joined.min(lists - first) * k) as u32))
            };
            let put_best = move |slot: usize, (rank, place): (usize, Option<usize>)| {
                let (Some(piece), Some(place)) = (pieces.in_slot(slot), place) else { return };
                let (key, index) = finalists.read(place);
                if piece.count <= pieces_in_list * joined {
                    put(piece.segment, (rank, Some(index)));
                } else {
                    winners.write(slot * k + rank, (key, index));
                }
            };
            let keys = Dense { source: Slice(finalists), len }.mapped(|(key, _)| key);
            top_segments(job, keys, Dense::indices(pieces.slots).mapped(stretch), k, Calling(put_best))?;
        }
        (finalists, winners) = (winners, finalists);
        pieces_in_list *= joined;
    }
    Ok(())
}

/// Tells whether the segments are rows that share their look-ups. If so, it has put each rank of each.
///
/// # Safety
/// The sink has room for all segments.
unsafe fn by_tiles<W: Ordered + 'static, S: Source<Item = W>, B: Bounds>(
    job: &Job,
    keys: Dense<S>,
    bounds: B,
    k: usize,
    sink: impl Sink<(usize, Option<usize>)>,
) -> Result<bool> {
    if const { S::HAS_POSITIONS && S::WIDEST == 0 && B::ARE_CHUNKS }
        && let Some(width) = bounds.chunk_size()
        && keys.len > 0
    {
        let rows = bounds.count() - 1;
        let pieces = tuning::top_row_pieces(job.limits(), rows.div_ceil(TOP_ROWS), width, k);
        let cut_rows = if pieces > 1 { rows } else { 0 };
        let each = pieces * k;
        let finalists = job.temporary::<(W, usize)>(cut_rows * each)?;
        // SAFETY: each of several pieces has more than `k` cells, and room for its finalists.
        unsafe {
            let put_first = move |number: usize, (rank, index): (usize, Option<usize>)| match index {
                Some(index) if pieces > 1 => finalists.write(number * k + rank, (keys.source.get(index), index)),
                _ => sink.put(number, (rank, index)),
            };
            let Some(first) = choose_top_rows(job, keys, width, pieces, k, Calling(put_first)) else {
                return Ok(false);
            };
            first.launch()?;
            let put_best = move |row, (rank, place): (usize, Option<usize>)| {
                sink.put(row, (rank, place.map(|place| finalists.read(place).1)));
            };
            let of_rows = Dense::indices(cut_rows).mapped(move |row| Some((row * each, each as u32)));
            let keys = Dense { source: Slice(finalists), len: cut_rows * each }.mapped(|(key, _)| key);
            return top_segments(job, keys, of_rows, k, Calling(put_best)).map(|()| true);
        }
    }
    Ok(false)
}

/// As [`by_warps`], by a sort. The offsets are checked.
fn sort_contenders<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    given: StoredOffsets,
    k: usize,
    put: impl Fn(usize, (usize, Option<usize>)) + Item,
) -> Result<()> {
    let (pairs, kept) = contenders(job, items, given, k)?;
    sort_within(job, pairs, kept.bounds, |a: (usize, K), b: (usize, K)| goes_first(a.1, b.1))?;
    let (pairs, offsets) = (pairs.items(), kept.offsets());
    let pick = move |segment: usize, rank: usize| {
        let place = offsets.get(segment)? + rank;
        pairs.get(place).filter(|_| Some(place) < offsets.get(segment + 1)).map(|(index, _)| index)
    };
    let ranks = Dense { source: Positions::new([kept.segments(), k]), len: kept.segments() * k };
    for_each(job, ranks, move |[segment, rank]| put(segment, (rank, pick(segment, rank))))
}
