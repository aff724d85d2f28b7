//! Where segments of items begin and end.
#![allow(missing_docs, reason = "a type's comment names its fields")]

use crate::collective::Staged;
use crate::collective::tile::Tile;
use crate::grid::Divisor;
use crate::order::partition_point;
use crate::{DevicePtr, Item};
use core::ops::Range;

/// Where segments end: [`Whole`], [`Chunks`] or [`Offsets`].
///
/// They are offsets that do not decrease. Segment `s` has the items from offset `s` to offset `s + 1`.
pub trait Bounds: Item + 'static {
    /// Whether one segment has all items.
    const IS_WHOLE: bool = false;
    /// Whether all segments but the last are as long.
    const ARE_CHUNKS: bool = false;
    /// Whether the offsets are in memory.
    const ARE_STORED: bool = !Self::IS_WHOLE && !Self::ARE_CHUNKS;

    /// The number of offsets, at least 1.
    fn count(&self) -> usize;

    /// # Safety
    /// `index` is below the count.
    unsafe fn offset(&self, index: usize) -> usize;

    /// [`first_past`](Self::first_past) the start of tile `tile`, which is at `position`.
    ///
    /// # Safety
    /// The bounds were made for this size of tile, and `tile` is at most one past the last.
    unsafe fn first_past_tile(&self, tile: usize, position: usize) -> usize;

    /// The items in each segment but the last, if they are chunks.
    fn chunk_size(&self) -> Option<usize> {
        None
    }

    /// Where the offsets are, if they are in memory.
    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<usize>> {
        None
    }

    /// The same bounds, made for a size of tile. Stored ones read [`first_past_tile`](Self::first_past_tile) there.
    fn with_index(self, _by_tile: DevicePtr<usize>) -> Self {
        self
    }

    /// The first index whose offset is past item `item`, or the count.
    ///
    /// # Safety
    /// The item exists, and the bounds were made for tiles of `tile` items.
    #[inline(always)]
    unsafe fn first_past_item(&self, item: usize, tile: usize) -> usize {
        // SAFETY: the item's tile and the next have an entry.
        unsafe {
            let [first, end] = [item / tile, item / tile + 1].map(|number| self.first_past_tile(number, number * tile));
            self.first_past(first..end, item)
        }
    }

    /// The first of `indices` whose offset is past `position`, or their end.
    ///
    /// # Safety
    /// `indices` ends by the count.
    #[inline(always)]
    unsafe fn first_past(&self, indices: Range<usize>, position: usize) -> usize {
        // SAFETY: the search keeps among `indices`.
        partition_point(indices.start, indices.end, |index| unsafe { self.offset(index) } <= position)
    }

    /// The items of the segment that holds `item`. One that lies outside them all is alone.
    ///
    /// # Safety
    /// Only the device that has the bounds calls it.
    #[inline(always)]
    unsafe fn around(&self, item: usize) -> Range<usize> {
        // SAFETY: each index is below the count.
        unsafe {
            let next = if Self::IS_WHOLE { 1 } else { self.first_past(0..self.count(), item) };
            if next == 0 || next == self.count() { item..item + 1 } else { self.offset(next - 1)..self.offset(next) }
        }
    }
}

/// One segment, which ends past any item.
#[derive(Clone, Copy, Debug)]
pub struct Whole;

impl Bounds for Whole {
    const IS_WHOLE: bool = true;

    #[inline(always)]
    fn count(&self) -> usize {
        2
    }

    #[inline(always)]
    unsafe fn offset(&self, index: usize) -> usize {
        if index == 0 { 0 } else { usize::MAX }
    }

    #[inline(always)]
    unsafe fn first_past_tile(&self, _: usize, _: usize) -> usize {
        1
    }
}

/// Segments of `size` items, which is not 0, with a shorter one at the end if need be.
#[derive(Clone, Copy, Debug)]
pub struct Chunks {
    pub size: usize,
    pub len: usize,
    /// The number of chunks.
    pub chunks: usize,
}

impl Chunks {
    /// The chunks of `len` items.
    pub fn new(size: usize, len: usize) -> Self {
        Self { size, len, chunks: len.div_ceil(size) }
    }
}

impl Bounds for Chunks {
    const ARE_CHUNKS: bool = true;

    #[inline(always)]
    fn count(&self) -> usize {
        self.chunks + 1
    }

    fn chunk_size(&self) -> Option<usize> {
        Some(self.size)
    }

    #[inline(always)]
    unsafe fn offset(&self, index: usize) -> usize {
        if index < self.chunks { index.wrapping_mul(self.size) } else { self.len }
    }

    #[inline(always)]
    unsafe fn first_past_tile(&self, _: usize, position: usize) -> usize {
        if position < self.len { position / self.size.max(1) + 1 } else { self.count() }
    }

    #[inline(always)]
    unsafe fn first_past_item(&self, item: usize, _: usize) -> usize {
        item / self.size.max(1) + 1
    }
}

/// `len` items in chunks, each of which is cut into pieces from its own start. Only a chunk's last piece is short.
#[derive(Clone, Copy, Debug)]
pub struct ChunkPieces {
    pub len: usize,
    /// The items of a whole chunk.
    pub size: usize,
    /// The items of a whole piece.
    pub piece: usize,
    /// The pieces of a whole chunk.
    pub each: Divisor,
    /// The pieces of all chunks.
    pub count: usize,
}

/// Piece `number` of a `chunk`.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub chunk: usize,
    pub number: usize,
    pub start: usize,
    pub len: usize,
}

impl ChunkPieces {
    /// Neither size is 0.
    pub fn new(len: usize, size: usize, piece: usize) -> Self {
        let each = size.div_ceil(piece);
        Self { len, size, piece, each: Divisor::new(each), count: len / size * each + (len % size).div_ceil(piece) }
    }

    /// The piece that has this `index`, which is below the count.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Piece {
        let (chunk, number) = if self.each.get() == 1 { (index, 0) } else { self.each.divide(index) };
        let start = chunk * self.size + number * self.piece;
        Piece { chunk, number, start, len: self.piece.min(self.size - number * self.piece).min(self.len - start) }
    }
}

/// Stored offsets.
#[derive(Clone, Copy, Debug)]
pub struct Offsets {
    pub offsets: DevicePtr<usize>,
    pub count: usize,
    /// The answers of `first_past_tile`, once the bounds are made for a size of tile.
    pub by_tile: DevicePtr<usize>,
}

impl Bounds for Offsets {
    #[inline(always)]
    fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    unsafe fn offset(&self, index: usize) -> usize {
        // SAFETY: by this method's contract.
        unsafe { self.offsets.read(index) }
    }

    #[inline(always)]
    unsafe fn first_past_tile(&self, tile: usize, _: usize) -> usize {
        // SAFETY: by this method's contract.
        unsafe { self.by_tile.read(tile) }
    }

    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<usize>> {
        Some(self.offsets)
    }

    fn with_index(self, by_tile: DevicePtr<usize>) -> Self {
        Self { by_tile, ..self }
    }
}

/// The offsets that fall in a tile: after its first item's index, and up to its end.
#[derive(Clone, Copy)]
pub(crate) struct Ends<'a, B> {
    tile: Tile<'a>,
    bounds: B,
    pub first: usize,
    pub end: usize,
}

impl<'a, B: Bounds> Ends<'a, B> {
    #[inline(always)]
    pub unsafe fn new(tile: Tile<'a>, bounds: B) -> Self {
        // SAFETY: the caller's bounds were made for this size of tile.
        let [first, end] = unsafe {
            [0, 1].map(|later| bounds.first_past_tile(tile.number + later, tile.start + later * tile.tiling.tile()))
        };
        if let Some(offsets) = bounds.stored() {
            tile.prefetch_bytes(
                offsets.as_ptr().wrapping_add(first).cast(),
                tile.len.min(end - first) * size_of::<usize>(),
            );
        }
        Self { tile, bounds, first, end }
    }

    /// Shares out among the threads each index and offset here, though of equal offsets perhaps only the first.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        let Self { tile, bounds, first, end } = *self;
        // Searching from each item bounds the work, however many empty segments there are.
        let is_crowded = end - first > tile.len;
        let mut turn = tile.thread.index();
        while turn < tile.len.min(end - first) {
            // SAFETY: only indices in `first..end` are read.
            unsafe {
                let index =
                    if is_crowded { bounds.first_past(first..end - 1, tile.start + turn) } else { first + turn };
                let offset = bounds.offset(index);
                if !is_crowded || offset == tile.start + turn + 1 {
                    visit(index, offset);
                }
            }
            turn += tile.tiling.threads;
        }
    }

    /// Marks the items that are at an offset. The whole block calls it, while it loads the tile.
    #[inline(always)]
    pub unsafe fn mark<T: Item>(&self, staged: Staged<'_, T>) {
        let Tile { thread, tiling, start, .. } = self.tile;
        // SAFETY: by this method's contract; each mark is inside the tile.
        unsafe {
            self.for_each(|_, offset| {
                staged.mark((offset - start) % tiling.tile(), (offset - start < tiling.tile()).into())
            });
            if thread.index() == 0 && self.first > 0 {
                staged.mark(0, (self.bounds.offset(self.first - 1) == start).into());
            }
        }
    }
}
