use super::top_segments::{Best, Ordered};
use crate::grid::Divisor;
use crate::loops::{rolled, unrolled};
use crate::registers::{Registers, items_in};
use crate::sink::Sink;
use crate::source::Source;
use crate::{ByGeneration, Cost, Kernel, Shape, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;

/// The rows that a warp of [`TopRows`] takes together.
pub const TOP_ROWS: usize = 4;

/// As [`TopSegments`](super::TopSegments), for the rows of a grid whose cells are made from their positions.
///
/// A warp takes a piece of several rows, and each lane makes the cells of a column together. So what they look up for the
/// column is loaded once, and what they look up for a row once in each batch. Some cells are made more than once.
#[derive(Clone, Copy)]
pub struct TopRows<S, K, H> {
    pub shape: H,
    /// It [has rows](Source::has_rows_of) of `width`.
    pub source: S,
    pub rows: usize,
    pub width: usize,
    /// The pieces of each row. Each has `piece` cells, under 2^31, and the last has all that are left, under twice as many.
    pub pieces: Divisor,
    pub piece: usize,
    /// Not 0.
    pub k: u32,
    /// Gets each rank below `k`, with the index of its cell if there is one, under the number of the piece among all.
    pub sink: K,
}

impl<W: Ordered, S: Source<Item = W>, K, H: Shape> TopRows<S, K, H> {
    /// The columns of a batch that a lane holds.
    const HELD: usize = items_in(H::BYTES / TOP_ROWS, size_of::<W>());

    /// Where a lane's column `i` lies in a batch.
    #[inline(always)]
    fn place(thread: Thread<'_>, i: u32) -> u32 {
        i * WARP as u32 + thread.lane() as u32
    }

    /// This lane's cells of each row, among `len` columns from `start` on. The others are 0.
    ///
    /// Past the last column or row it makes that again, so that no branch parts cells that share a look-up.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, first_row: usize, start: usize, len: u32) -> Registers<W> {
        let mut keys = Registers::empty();
        let mut make_column = |i: usize| {
            let place = Self::place(thread, i as u32);
            let column = start + place.min(len - 1) as usize;
            for turn in unrolled(TOP_ROWS) {
                let row = (first_row + turn).min(self.rows - 1);
                // SAFETY: the cell exists, and the keys fit.
                unsafe {
                    let key = self.source.get_cell(row * self.width + column, [row, column]);
                    keys.set(turn * Self::HELD + i, select(place < len, key, W::zero()));
                }
            }
        };
        // The cost includes finding a position and all look-ups, which these copies do not repeat.
        if Cost::of_source::<S>().can_unroll(TOP_ROWS * Self::HELD / 2) {
            unrolled(Self::HELD).for_each(&mut make_column);
        } else {
            rolled(Self::HELD).for_each(&mut make_column);
        }
        keys
    }
}

// SAFETY: cells are in bounds, each warp keeps to its own offers, and its lanes take the branches that it votes for.
unsafe impl<W: Ordered, S: Source<Item = W>, K: Sink<(usize, Option<usize>)>, H: Shape> Kernel for TopRows<S, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        TOP_ROWS * Best::<W>::shared_bytes(H::THREADS, self.k)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let mut best: [Best<W>; TOP_ROWS] = core::array::from_fn(|_| Best::new(thread, &mut shared, self.k));
        let (band, piece) = self.pieces.divide(thread.block() * thread.warps() + thread.warp());
        let first_row = band * TOP_ROWS;
        if first_row >= self.rows {
            return;
        }
        let start = piece * self.piece;
        let len = if piece + 1 < self.pieces.get() { self.piece } else { self.width - start } as u32;
        let place = |i| Self::place(thread, i);
        // SAFETY: as above.
        unsafe {
            let mut first = 0;
            while first < len {
                let columns = (len - first).min((WARP * Self::HELD) as u32);
                let keys = thread.guard(|| self.load(thread, first_row, start + first as usize, columns));
                if thread.has_warp_failed(keys.is_none()) {
                    return;
                }
                let keys = keys.unwrap_unchecked();
                let present = (1 << columns.saturating_sub(place(0)).div_ceil(WARP as u32)) - 1;
                for turn in unrolled(TOP_ROWS) {
                    let of_row = Registers::from_fn(Self::HELD, |i| keys.get(turn * Self::HELD + i));
                    best[turn].offer(thread, &of_row, Self::HELD, present, |i| first.wrapping_add(place(i)));
                }
                first += columns;
            }
            for turn in unrolled(TOP_ROWS) {
                let row = first_row + turn;
                if row < self.rows {
                    best[turn].finish(thread, row * self.width + start, self.sink, row * self.pieces.get() + piece);
                }
            }
        }
    }
}
