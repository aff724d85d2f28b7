//! The greatest items of each segment.

use super::contenders::{contenders, goes_first};
use super::sort::sort_within;
use crate::primitives::{self, Dense, Segmentation, choose_short_top, most_top, top_segments};
use crate::runtime::Job;
use crate::{Error, Result, SortKey, tuning};
use num_traits::AsPrimitive;
use warpline_device::DevicePtr;
use warpline_device::grid::Divisor;
use warpline_device::kernels::Ordered;
use warpline_device::order::Segments;
use warpline_device::segments::Bounds;
use warpline_device::sink::Calling;
use warpline_device::source::{Slice, Source};

/// Stands for the index of an item that a short segment lacks.
const MISSING: usize = usize::MAX;
/// The tile that bounds are made for. Only a few searches use it.
const TILE: usize = 1 << 20;

/// For each segment and each rank below `k`, the segment's number, and its start with the index of the item that has it.
pub(crate) fn top_k_of_each<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    given: impl Segmentation,
    k: usize,
) -> Result<Dense<impl Source<Item = (usize, Option<[usize; 2]>)>>> {
    let len = given.segments().checked_mul(k).ok_or(Error::TooLong)?;
    let top = Top { found: job.temporary(len)?, k };
    // SAFETY: nothing more runs if the check of the bounds fails, and each way puts every rank of every segment.
    unsafe {
        given.verify(job, items.len)?;
        let bounds = given.for_tiles(job, items.len, TILE)?;
        if k == 0 {
        } else if const { K::KEY_BYTES <= 4 } && k <= most_top::<u32>() {
            top.by_warps::<u32, K>(job, items, bounds, given.chunk_size())?;
        } else if const { K::KEY_BYTES > 4 && K::KEY_BYTES <= 8 } && k <= most_top::<u64>() {
            top.by_warps::<u64, K>(job, items, bounds, given.chunk_size())?;
        } else if const { K::KEY_BYTES > 8 && K::KEY_BYTES <= 16 } && k <= most_top::<u128>() {
            top.by_warps::<u128, K>(job, items, bounds, given.chunk_size())?;
        } else {
            top.sort_contenders(job, items, given.offsets(job)?)?;
        }
        let (found, each) = (Dense { source: Slice(top.found), len }.enumerated(), Divisor::new(k));
        Ok(found.mapped(move |(number, index)| {
            let (segment, _) = each.divide(number);
            (segment, (index != MISSING).then(|| [bounds.offset(segment), index]))
        }))
    }
}

/// Room for the indices of `k` items of each segment.
#[derive(Clone, Copy)]
struct Top {
    found: DevicePtr<usize>,
    k: usize,
}

/// A long segment is cut into pieces of at least `least` items. Each piece has a slot: the `j`th has the `j`th from the
/// segment's start, counted in stretches of that length.
#[derive(Clone, Copy)]
struct Pieces<B> {
    bounds: B,
    least: usize,
}

/// One of the `count` pieces of a segment.
struct Piece {
    segment: usize,
    number: usize,
    count: usize,
}

impl<B: Bounds> Pieces<B> {
    #[inline(always)]
    unsafe fn ends(self, segment: usize) -> [usize; 2] {
        // SAFETY: the caller's segment exists.
        unsafe { [self.bounds.offset(segment), self.bounds.offset(segment + 1)] }
    }

    /// The piece in a slot, whose stretch is among the items.
    #[inline(always)]
    unsafe fn in_slot(self, slot: usize) -> Option<Piece> {
        // SAFETY: by this method's contract, and the segment is checked.
        unsafe {
            let next = self.bounds.first_past_item((slot + 1) * self.least - 1, TILE);
            let segment = next.checked_sub(1).filter(|_| next < self.bounds.count())?;
            let [start, end] = self.ends(segment);
            let (number, count) = (slot - start / self.least, (end - start) / self.least);
            (count > 1 && number < count).then_some(Piece { segment, number, count })
        }
    }
}

impl Top {
    #[inline(always)]
    unsafe fn put(self, segment: usize, rank: usize, index: Option<usize>) {
        // SAFETY: the caller's segment and rank exist.
        unsafe { self.found.write(segment * self.k + rank, index.unwrap_or(MISSING)) }
    }

    /// Some lanes for each short chunk. Or else a warp for each piece of a long segment and for each other segment, and
    /// then one for the best of each long one.
    unsafe fn by_warps<W: Ordered + 'static, K: SortKey>(
        self,
        job: &Job,
        items: Dense<impl Source<Item = K>>,
        bounds: impl Bounds,
        chunk_size: Option<usize>,
    ) -> Result<()>
    where
        u128: AsPrimitive<W>,
    {
        let (k, keys) = (self.k, items.mapped(|key| key.ordered_bits().as_()));
        // SAFETY: each chunk has room for its ranks.
        let put = move |chunk, (rank, index)| unsafe { self.put(chunk, rank, index) };
        // SAFETY: the sink takes any chunk and rank.
        if let Some(short) = chunk_size.and_then(|size| unsafe { choose_short_top(job, keys, size, k, Calling(put)) }) {
            return short.launch();
        }
        let least = tuning::top_piece(job.limits(), items.len, k);
        let slots = if chunk_size.is_some_and(|size| size < 2 * least) { 0 } else { items.len / least };
        let (pieces, finalists) = (Pieces { bounds, least }, job.temporary::<(W, usize)>(slots * k)?);
        // SAFETY: pieces are in bounds and have more than `k` items, and each has room for its finalists.
        unsafe {
            let stretch = move |number: usize| {
                let Some(segment) = number.checked_sub(slots) else {
                    let Piece { segment, number, count } = pieces.in_slot(number)?;
                    let [start, end] = pieces.ends(segment);
                    let (each, more) = ((end - start) / count, (end - start) % count);
                    return Some((
                        start + number * each + number.min(more),
                        (each + usize::from(number < more)) as u32,
                    ));
                };
                let [start, end] = pieces.ends(segment);
                (end - start < 2 * least).then_some((start, (end - start) as u32))
            };
            let put =
                move |number: usize, (rank, index): (usize, Option<usize>)| match (number.checked_sub(slots), index) {
                    (Some(segment), _) => self.put(segment, rank, index),
                    (None, index) => {
                        _ = index.inspect(|&index| finalists.write(number * k + rank, (keys.source.get(index), index)))
                    }
                };
            top_segments(job, keys, Dense::indices(slots + bounds.count() - 1).mapped(stretch), k, Calling(put))?;

            let of_segment = move |slot| {
                pieces.in_slot(slot).filter(|piece| piece.number == 0).map(|piece| (slot * k, (piece.count * k) as u32))
            };
            let put = move |slot, (rank, place): (usize, Option<usize>)| {
                let index = place.map(|place| finalists.read(place).1);
                pieces.in_slot(slot).inspect(|piece| self.put(piece.segment, rank, index));
            };
            let keys = Dense { source: Slice(finalists), len: slots * k }.mapped(|(key, _)| key);
            top_segments(job, keys, Dense::indices(slots).mapped(of_segment), k, Calling(put))
        }
    }

    unsafe fn sort_contenders<K: SortKey>(
        self,
        job: &Job,
        items: Dense<impl Source<Item = K>>,
        offsets: Dense<Slice<usize>>,
    ) -> Result<()> {
        // SAFETY: the job owns the pairs and the checked offsets, and only ranks within a segment are read.
        unsafe {
            let (pairs, Dense { source: Slice(offsets), len }) = contenders(job, items, offsets, self.k)?;
            let by_key = |a: (usize, K), b: (usize, K)| goes_first(a.1, b.1);
            sort_within(job, pairs, Segments { offsets, len }, by_key)?;
            let pairs = pairs.items();
            let pick = move |number: usize| {
                let (segment, rank) = (number / self.k, number % self.k);
                let place = Some(offsets.read(segment) + rank).filter(|&place| place < offsets.read(segment + 1));
                self.put(segment, rank, place.map(|place| pairs.source.get(place).0));
            };
            primitives::for_each(job, Dense::indices((len - 1) * self.k), pick)
        }
    }
}
