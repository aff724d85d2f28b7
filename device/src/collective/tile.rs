//! A block's tile of items. Each warp has a stretch of it, which it moves in rows of adjacent vectors.

use super::load::{Batch, LINE_BYTES};
use crate::loops::{rolled, rolled_by};
use crate::registers::{items_in, larger, smaller};
use crate::source::{Fit, Source};
use crate::{Cost, Shape, Thread, WARP, instruction};

/// The most rows that a warp loads at once.
pub(crate) const MOST_ROWS: usize = 8;

/// How a tile is shared out among a block's threads. All but `threads` are powers of two.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    /// Threads in the block.
    pub threads: usize,
    /// Items for each thread, at most 64.
    pub items: usize,
    /// Adjacent items that a lane loads at once.
    pub vector: usize,
    /// Rows of 32 vectors in a batch, which is loaded before any of it is used. A lane has at most 32 items of it.
    pub rows: usize,
}

impl Tiling {
    /// The tiling for `S`, where each thread of `H` keeps its bytes in shared memory, in items of `size`.
    ///
    /// A tile lives for microseconds, most of them spent waiting for earlier tiles, so speed follows the bytes that a
    /// multiprocessor has in its tiles. Shared memory holds twice what registers can spare.
    pub const fn new<S: Source, H: Shape>(size: usize) -> Self {
        // With padding and one more item for each thread, the tile must fit the 64 KB of the oldest GPUs.
        const MOST_SHARED_BYTES: usize = 56 << 10;
        let items = items_in(H::BYTES, size);
        let threads =
            larger(smaller(H::THREADS, MOST_SHARED_BYTES / larger((items + 1) * size, 1) / WARP * WARP), WARP);
        let vector = smaller(smaller(items_in(16, larger(S::WIDEST, size)), 4), items);
        let rows = smaller(items_in(128, vector * larger(S::BYTES, size)), smaller(MOST_ROWS, items / vector));
        Self { threads, items, vector, rows }
    }

    /// Whether a tile can go with half the items for each thread.
    pub const fn can_halve(self) -> bool {
        self.stretch() >= 2 * self.batch()
    }

    /// Items in a tile.
    pub const fn tile(self) -> usize {
        self.threads * self.items
    }

    /// Items in a warp's stretch.
    pub(crate) const fn stretch(self) -> usize {
        WARP * self.items
    }

    /// Items in a batch.
    pub(crate) const fn batch(self) -> usize {
        self.rows * WARP * self.vector
    }
}

/// One block's part of the input.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub thread: Thread<'a>,
    pub tiling: Tiling,
    pub number: usize,
    pub start: usize,
    /// Less than `tiling.tile()` only at the end of the input.
    pub len: usize,
}

impl<'a> Tile<'a> {
    /// This block's tile of `len` items.
    ///
    /// Tiles go by block number. A kernel that waits for earlier tiles thereby trusts the GPU to start blocks in order,
    /// as CUB's scan does. Tickets would cost every block a round trip before its first load.
    #[inline(always)]
    pub fn new(thread: Thread<'a>, tiling: Tiling, len: usize) -> Self {
        let number = thread.block();
        let start = number * tiling.tile();
        Self { thread, tiling, number, start, len: tiling.tile().min(len - start) }
    }

    #[inline(always)]
    pub fn is_last(self) -> bool {
        self.number + 1 == self.thread.blocks()
    }

    /// Calls `body` with the place of each batch of this warp's stretch that has items.
    #[inline(always)]
    pub fn for_batches(self, mut body: impl FnMut(usize)) {
        let mut first = self.thread.warp() * self.tiling.stretch();
        let end = self.len.min(first + self.tiling.stretch());
        while first < end {
            body(first);
            first += self.tiling.batch();
        }
    }

    /// Calls `body` with this lane's place in each row of 32 items of the warp's stretch. The last may be past the end.
    #[inline(always)]
    pub fn for_rows(self, mut body: impl FnMut(usize)) {
        let start = self.thread.warp() * self.tiling.stretch();
        let end = self.len.min(start + self.tiling.stretch());
        rolled_by(start..end, WARP).for_each(|first| body(first + self.thread.lane()));
    }

    /// The place in the tile of this lane's vector in `row` of the batch at `first`.
    #[inline(always)]
    pub fn place(self, first: usize, row: usize) -> usize {
        first + (row * WARP + self.thread.lane()) * self.tiling.vector
    }

    /// Visits this lane's items of the batch at `first`, numbered `row * vector + i`. It may run a caller's closure, so
    /// it belongs in a guard. A kernel that `has_registers` to spare gets a further copy of the code, for unaligned items.
    ///
    /// # Safety
    /// The tile is in bounds of `source`, for which the tiling was made.
    #[inline(always)]
    pub unsafe fn for_batch<S: Source>(
        self,
        source: &S,
        first: usize,
        has_registers: bool,
        mut visit: impl FnMut(usize, S::Item),
    ) {
        let Tiling { vector, rows, .. } = self.tiling;
        let cost = Cost::of_source::<S>();
        // SAFETY: by this method's contract; only items of the tile are made.
        unsafe {
            let is_whole = first + self.tiling.batch() <= self.len;
            if cost.can_unroll(rows * vector) && is_whole && source.is_aligned(0, vector) {
                self.for_whole_batch(source, first, Fit::Aligned, visit);
            } else if const { S::WIDEST > 0 && S::WIDEST <= 4 && !S::HOLDS_NEIGHBOUR }
                && has_registers
                && cost.can_unroll(8 * rows * vector)
                && is_whole
            {
                self.for_whole_batch(source, first, Fit::Anywhere, visit);
            } else if !cost.can_unroll(2 * rows * vector) {
                // What `visit` keeps by number then lives in local memory, which costs little beside so long a closure.
                for number in rolled(rows * vector) {
                    let place = self.place(first, number / vector) + number % vector;
                    if place < self.len {
                        visit(number, source.get(self.start + place));
                    }
                }
            } else {
                for row in 0..rows {
                    for i in 0..vector {
                        if self.place(first, row) + i < self.len {
                            visit(row * vector + i, source.get(self.start + self.place(first, row) + i));
                        }
                    }
                }
            }
        }
    }

    /// [`for_batch`](Self::for_batch) where no item is missing, so that all are loaded before any is made.
    #[inline(always)]
    unsafe fn for_whole_batch<S: Source>(self, source: &S, first: usize, fit: Fit, visit: impl FnMut(usize, S::Item)) {
        let batch = Batch::<MOST_ROWS> { rows: self.tiling.rows, vector: self.tiling.vector, fit };
        // SAFETY: the caller found the batch in bounds, and as `fit` says.
        unsafe { batch.for_each(source, |row| self.start + self.place(first, row), visit) }
    }

    /// Asks the L2 cache for the tile `ahead` tiles on, of a source with `len` items.
    ///
    /// A block that waits for earlier tiles has no loads in flight. Fetching ahead keeps the memory bus busy all the
    /// same, and makes every load equally quick, so that no tile holds up the ones behind it.
    #[inline(always)]
    pub fn prefetch(self, source: &impl Source, len: usize, ahead: usize) {
        let count = self.tiling.tile();
        let start = self.start + ahead * count;
        if ahead > 0 && start + count <= len {
            source.spans(start, count, &mut |address, bytes| self.prefetch_bytes(address, bytes));
        }
    }

    /// Asks the L2 cache for this warp's batch after the one at `first`. It suits a source that loads more than the tile
    /// keeps, whose whole tiles the cache could not hold.
    #[inline(always)]
    pub fn prefetch_next_batch(self, source: &impl Source, first: usize) {
        let batch = self.tiling.batch();
        let offset = self.thread.lane() * LINE_BYTES;
        if !(first + batch).is_multiple_of(self.tiling.stretch()) && first + 2 * batch <= self.len {
            source.spans(self.start + first + batch, batch, &mut |address, bytes| {
                if offset < bytes {
                    // SAFETY: a prefetch takes any address.
                    unsafe { instruction::prefetch(address.wrapping_add(offset)) };
                }
            });
        }
    }

    /// Asks the L2 cache for `bytes` at `address`. The whole block calls it.
    #[inline(always)]
    pub fn prefetch_bytes(self, address: *const u8, bytes: usize) {
        let mut offset = self.thread.index() * LINE_BYTES;
        while offset < bytes {
            // SAFETY: a prefetch takes any address.
            unsafe { instruction::prefetch(address.wrapping_add(offset)) };
            offset += self.tiling.threads * LINE_BYTES;
        }
    }
}
