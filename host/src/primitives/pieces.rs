//! Cutting long segments into pieces, without the host knowing which are long.

use super::for_tiles;
use crate::Result;
use crate::runtime::Job;
use warpline_device::segments::Bounds;

/// The tile that bounds are made for. Only a few searches use it.
const TILE: usize = 1 << 20;

/// A long segment is cut into pieces of at least `least` items. Each piece has a slot: the `j`th has the `j`th from the
/// segment's start, counted in stretches of that length.
#[derive(Clone, Copy)]
pub(crate) struct SegmentPieces<B> {
    bounds: B,
    len: usize,
    least: usize,
    pub slots: usize,
}

/// One of the `count` pieces of a segment.
pub(crate) struct SegmentPiece {
    pub segment: usize,
    pub number: usize,
    pub count: usize,
}

impl<B: Bounds> SegmentPieces<B> {
    /// The pieces of checked `bounds` among `len` items.
    pub fn new(job: &Job, bounds: B, len: usize, least: usize) -> Result<Self> {
        let are_all_short = bounds.chunk_size().unwrap_or(len).min(len) < 2 * least;
        let slots = if are_all_short { 0 } else { len / least };
        Ok(Self { bounds: for_tiles(job, bounds, len, TILE)?, len, least, slots })
    }

    /// # Safety
    /// The segment exists.
    #[inline(always)]
    pub unsafe fn ends(self, segment: usize) -> [usize; 2] {
        if B::IS_WHOLE {
            return [0, self.len];
        }
        // SAFETY: by this method's contract.
        unsafe { [self.bounds.offset(segment), self.bounds.offset(segment + 1)] }
    }

    /// The piece in a slot.
    ///
    /// # Safety
    /// The slot exists.
    #[inline(always)]
    pub unsafe fn in_slot(self, slot: usize) -> Option<SegmentPiece> {
        // SAFETY: a slot's stretch is among the items, and the segment is checked.
        unsafe {
            let next = self.bounds.first_past_item((slot + 1) * self.least - 1, TILE);
            let segment = next.checked_sub(1).filter(|_| next < self.bounds.count())?;
            let [start, end] = self.ends(segment);
            let (number, count) = (slot - start / self.least, (end - start) / self.least);
            (count > 1 && number < count).then_some(SegmentPiece { segment, number, count })
        }
    }

    /// The segment as its only piece, if it is too short to cut.
    ///
    /// # Safety
    /// The segment exists.
    #[inline(always)]
    pub unsafe fn uncut(self, segment: usize) -> Option<SegmentPiece> {
        // SAFETY: by this method's contract.
        let [start, end] = unsafe { self.ends(segment) };
        (end - start < 2 * self.least).then_some(SegmentPiece { segment, number: 0, count: 1 })
    }
}
