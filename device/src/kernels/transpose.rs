use crate::grid::Positions;
use crate::loops::rolled;
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Kernel, Shape, Shared, SharedMemory, Thread, WARP};

/// Hands the cells of matrices to the sink, numbered column by column.
///
/// A block reads a tile along its rows into shared memory, and writes it along its columns. Tiles are square unless the
/// matrix is too narrow or too low for that. If it `IS_WIDE`, items of under four bytes move a word at a time.
#[derive(Clone, Copy)]
pub struct Transpose<S, K, H, const IS_WIDE: bool> {
    _shape: H,
    source: S,
    sink: K,
    /// The rows and the columns of a matrix.
    sides: [usize; 2],
    /// Those of a tile, as powers of two.
    bits: [u32; 2],
    /// The distance between a tile's rows in shared memory, which spreads a column over the banks.
    pitch: u32,
    tiles: Positions<3>,
}

/// A tile's lines, in the direction in which they are read or written.
#[derive(Clone, Copy)]
struct Lines {
    /// The number of the tile's first item.
    start: usize,
    /// The distance between lines.
    stride: usize,
    /// The length of a whole line, as a power of two.
    bits: u32,
    /// The lines that the matrix has here, and their length.
    real: [u32; 2],
    /// The distances in shared memory between lines, and between their items.
    steps: [u32; 2],
}

/// How far an item is from a tile's first.
#[derive(Clone, Copy)]
struct Offset {
    line: u32,
    along: u32,
    /// In shared memory.
    in_tile: u32,
}

impl Lines {
    #[inline(always)]
    fn offset_of(self, item: u32) -> Offset {
        let line = item >> self.bits;
        let along = item & ((1 << self.bits) - 1);
        Offset { line, along, in_tile: line * self.steps[0] + along * self.steps[1] }
    }
}

impl<S: Source, K: Sink<S::Item>, H: Shape, const IS_WIDE: bool> Transpose<S, K, H, IS_WIDE> {
    pub const VECTOR: usize = match IS_WIDE {
        true => smaller(items_in(4, larger(size_of::<S::Item>(), 1)), items_in(64, larger(S::WIDEST, K::WIDEST))),
        false => 1,
    };
    /// Vectors for each thread.
    const TURNS: usize = items_in(H::BYTES, larger(size_of::<S::Item>(), 4));
    /// Those that it has in flight.
    const BATCH: usize = smaller(Self::TURNS, 16 / Self::VECTOR.div_ceil(2));
    const TILE: usize = H::THREADS * Self::TURNS * Self::VECTOR;
    const SQUARE: [u32; 2] = [Self::TILE.ilog2().div_ceil(2), Self::TILE.ilog2() / 2];

    #[inline(always)]
    fn pitch([row_bits, column_bits]: [u32; 2]) -> u32 {
        if column_bits == 0 { 1 } else { (1 << column_bits) + (WARP as u32 >> row_bits).max(1) }
    }

    /// Whether all rows and columns are whole, aligned vectors.
    pub fn suits(source: &S, sink: &K, [_, rows, columns]: [usize; 3]) -> bool {
        let is_aligned = source.is_aligned(0, Self::VECTOR) && sink.is_aligned(0, Self::VECTOR);
        is_aligned && (rows | columns).is_multiple_of(Self::VECTOR)
    }

    /// The kernel and its blocks, for matrices that have cells. If it is wide, it [`suits`](Self::suits) them.
    pub fn new(shape: H, source: S, sink: K, [matrices, rows, columns]: [usize; 3]) -> (Self, usize) {
        let [high, wide] = [rows, columns].map(|side| side.min(Self::TILE).next_power_of_two().ilog2());
        let all = Self::TILE.ilog2();
        let column_bits = wide.min(Self::SQUARE[1].max(all - high));
        let bits = [all - column_bits, column_bits];
        let pitch = Self::pitch(bits);
        let tiles = [matrices, columns.div_ceil(1 << bits[1]), rows.div_ceil(1 << bits[0])];
        let kernel =
            Self { _shape: shape, source, sink, sides: [rows, columns], bits, pitch, tiles: Positions::new(tiles) };
        (kernel, tiles.iter().product())
    }

    fn shared_items(&self) -> usize {
        (self.pitch as usize) << self.bits[0]
    }

    /// The number and the place in shared memory of this thread's vector of a turn, if the matrix has it.
    #[inline(always)]
    fn vector(thread: u32, turn: usize, lines: Lines) -> Option<(usize, u32)> {
        // The thread's bits and the turn's do not overlap, so their shares add up. The second is the same for a block.
        let own = lines.offset_of(thread * Self::VECTOR as u32);
        let common = lines.offset_of((turn * H::THREADS * Self::VECTOR) as u32);
        let in_matrix = |offset: Offset| (offset.line as usize).wrapping_mul(lines.stride) + offset.along as usize;
        let is_real = (own.line + common.line < lines.real[0]) & (own.along + common.along < lines.real[1]);
        is_real.then(|| (lines.start + in_matrix(own) + in_matrix(common), own.in_tile + common.in_tile))
    }

    /// Copies this thread's vectors of `count` turns from `first` on into the tile.
    #[inline(always)]
    unsafe fn read(&self, thread: u32, first: usize, count: usize, rows: Lines, tile: Shared<S::Item>) {
        let fit = if IS_WIDE { Fit::Aligned } else { Fit::Anywhere };
        let mut items = Registers::empty();
        // SAFETY: both loops take the same vectors, which are in the matrix and have places of their own in the tile.
        unsafe {
            for turn in 0..count {
                if let Some((number, _)) = Self::vector(thread, first + turn, rows) {
                    let item = self.source.load(number, Self::VECTOR, fit);
                    for i in 0..Self::VECTOR {
                        items.set(turn * Self::VECTOR + i, item(i));
                    }
                }
            }
            for turn in 0..count {
                if let Some((_, place)) = Self::vector(thread, first + turn, rows) {
                    for i in 0..Self::VECTOR {
                        tile.write(place as usize + i, items.get(turn * Self::VECTOR + i));
                    }
                }
            }
        }
    }

    /// Hands this thread's vectors of `count` turns from `first` on to the sink.
    #[inline(always)]
    unsafe fn write(&self, thread: u32, first: usize, count: usize, columns: Lines, tile: Shared<S::Item>) {
        for turn in 0..count {
            if let Some((number, place)) = Self::vector(thread, first + turn, columns) {
                // SAFETY: the tile holds the cells that the matrix has, and each is put once.
                unsafe {
                    let item = |i: usize| tile.read((place + i as u32 * self.pitch) as usize);
                    if IS_WIDE {
                        self.sink.put_wide(number, Self::VECTOR, item)
                    } else {
                        self.sink.put(number, item(0))
                    }
                }
            }
        }
    }

    /// Reads or writes all turns. Cheap closures go in batches, and get a copy of the code for `square` tiles.
    #[inline(always)]
    unsafe fn move_all(
        &self,
        cost: Cost,
        is_reading: bool,
        thread: u32,
        lines: Lines,
        square: Lines,
        tile: Shared<S::Item>,
    ) {
        macro_rules! take {
            ($first:expr, $count:expr, $lines:expr) => {
                // SAFETY: the caller's lines are the tile's.
                unsafe {
                    if is_reading {
                        self.read(thread, $first, $count, $lines, tile)
                    } else {
                        self.write(thread, $first, $count, $lines, tile)
                    }
                }
            };
        }
        if !cost.can_unroll(2 * Self::BATCH * Self::VECTOR) {
            for turn in rolled(Self::TURNS) {
                take!(turn, 1, lines);
            }
        } else if (lines.real[0] == square.real[0]) & (lines.real[1] == square.real[1]) {
            for batch in 0..Self::TURNS / Self::BATCH {
                take!(batch * Self::BATCH, Self::BATCH, square);
            }
        } else {
            for batch in 0..Self::TURNS / Self::BATCH {
                take!(batch * Self::BATCH, Self::BATCH, lines);
            }
        }
    }
}

// SAFETY: each cell belongs to one tile, and every thread reaches the barrier between its reading and its writing.
unsafe impl<S: Source, K: Sink<S::Item>, H: Shape, const IS_WIDE: bool> Kernel for Transpose<S, K, H, IS_WIDE> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<S::Item>(self.shared_items())
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_sink::<S::Item, K>() };
        let tile = shared.take(self.shared_items());
        let index = thread.index() as u32;
        let [height, width] = self.sides;
        let [row_bits, column_bits] = self.bits;
        let [matrix, across, down] = self.tiles.of(thread.block());
        let top = down << row_bits;
        let left = across << column_bits;
        let high = (height - top).min(1 << row_bits) as u32;
        let wide = (width - left).min(1 << column_bits) as u32;

        // Read along the rows.
        let start = (matrix * height + top) * width + left;
        let rows = Lines { start, stride: width, bits: column_bits, real: [high, wide], steps: [self.pitch, 1] };
        let [down, across] = Self::SQUARE;
        let pitch = Self::pitch(Self::SQUARE);
        let square = Lines { bits: across, real: [1 << down, 1 << across], steps: [pitch, 1], ..rows };
        // SAFETY: the lines are the tile's. Only a square one has as many of both as `square`.
        let read = thread.guard(|| unsafe { self.move_all(costs.source, true, index, rows, square, tile) });
        if thread.barrier_any(read.is_none()) {
            return;
        }

        // Write along the columns.
        let start = (matrix * width + left) * height + top;
        let columns = Lines { start, stride: height, bits: row_bits, real: [wide, high], steps: [1, self.pitch] };
        let square = Lines { bits: down, real: [1 << across, 1 << down], steps: [1, pitch], ..columns };
        // SAFETY: as above, and every thread has read its cells.
        thread.guard(|| unsafe { self.move_all(costs.rest, false, index, columns, square, tile) });
    }
}
