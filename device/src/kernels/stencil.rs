use crate::grid::{PatchShape, Patches, Positions};
use crate::loops::rolled;
use crate::registers::{items_in, larger, smaller};
use crate::sink::Sink;
use crate::{ByGeneration, Cost, Costs, Kernel, Shape, SharedMemory, Thread, WARP};

/// Hands each cell's window to the sink.
///
/// A thread reads a patch of windows into registers, and runs the closures on all of them with no branch between. So the
/// optimiser drops the cells that no closure uses and converts the others once, and the windows' instructions can be
/// interleaved to save registers. A block's patches form a box, so the nearest cache has most of what they share.
///
/// If it `IS_WIDE`, a patch's columns are one access. Otherwise each cell is.
#[derive(Clone, Copy)]
pub struct Stencil<W, K, H, const IS_WIDE: bool> {
    _shape: H,
    windows: W,
    sink: K,
    /// The lowest bits of a thread's number give its column, the next ones its row, and the rest its plane.
    column_bits: u32,
    row_bits: u32,
    blocks: Positions<3>,
}

impl<W: Patches, K: Sink<W::Item>, H: Shape, const IS_WIDE: bool> Stencil<W, K, H, IS_WIDE> {
    /// The most columns of a patch.
    pub const COLUMNS: usize = smaller(W::COLUMNS, items_in(64, K::WIDEST));
    /// The most windows of a patch. The compile step follows each cell of each, whether or not it is used.
    const WINDOWS: usize = 1 << larger(8192 / W::CELLS, 1).ilog2();

    /// The most planes of a patch that has so many `columns`.
    const fn planes(columns: usize) -> usize {
        let plane_bytes = larger(columns * larger(size_of::<W::Cell>(), 4), 8);
        smaller(items_in(H::BYTES, plane_bytes), W::PLANES)
    }

    /// The largest patch for whose windows the kernel can afford a copy each of the closures.
    #[inline(always)]
    fn patch_shape(closures: Cost) -> PatchShape {
        // Windows share about half of their instructions, so each counts as half a copy.
        let doubling = |windows: usize| u32::from(closures.can_unroll(windows / 2));
        let windows = Self::WINDOWS.min(1 << (doubling(2) + doubling(4) + doubling(8) + doubling(16)));
        // Without vectors, columns keep a warp's accesses apart. Only long closures gain more than that costs.
        let has_columns = IS_WIDE | !closures.can_unroll(32);
        let columns = if has_columns { Self::COLUMNS.min(windows) } else { 1 };
        let planes = if has_columns { const { Self::planes(Self::COLUMNS) } } else { const { Self::planes(1) } };
        PatchShape { planes: planes.min(windows / columns), columns, vector: if IS_WIDE { columns } else { 1 } }
    }

    /// Whether the rows of the grid and of the sink are made of aligned vectors.
    pub fn suits(windows: &W, sink: &K) -> bool {
        windows.has_vectors(Self::COLUMNS) && sink.is_aligned(0, Self::COLUMNS)
    }

    /// The kernel and its blocks, for a grid of 1 to `MOST_PATCHED` cells. If it `IS_WIDE`, the grid has vectors.
    pub fn new(shape: H, windows: W, sink: K, costs: Costs) -> (Self, usize) {
        let patch = Self::patch_shape(costs.rest);
        let [depth, height, width] = windows.sides();
        let patches = [depth.div_ceil(patch.planes), height, width.div_ceil(patch.columns)];

        // A block is a warp wide, or wider if the other axes have too few patches for its threads.
        let all_bits = H::THREADS.ilog2();
        let [most_plane_bits, most_row_bits, most_column_bits] =
            patches.map(|count| count.min(H::THREADS).next_power_of_two().ilog2());
        let spare_bits = all_bits.saturating_sub(most_plane_bits + most_row_bits);
        let column_bits = most_column_bits.min(spare_bits.max(WARP.ilog2()));
        let row_bits = most_row_bits.min(all_bits - column_bits);
        let bits = [all_bits - row_bits - column_bits, row_bits, column_bits];

        let blocks: [usize; 3] = core::array::from_fn(|axis| patches[axis].div_ceil(1 << bits[axis]));
        let kernel = Self { _shape: shape, windows, sink, column_bits, row_bits, blocks: Positions::new(blocks) };
        (kernel, blocks.iter().product())
    }

    #[inline(always)]
    fn sides(&self) -> [u32; 3] {
        self.windows.sides().map(|side| side as u32)
    }

    /// The first centre of this thread's patch, which may lie beyond the grid.
    #[inline(always)]
    fn corner(&self, thread: Thread<'_>, patch: PatchShape) -> [u32; 3] {
        let Self { column_bits, row_bits, .. } = *self;
        let plane_bits = H::THREADS.ilog2() - row_bits - column_bits;
        let [z, y, x] = self.blocks.of(thread.block() as u32);
        let index = thread.index() as u32;
        let along = |block: u32, bits: u32, index: u32| block << bits | index & ((1 << bits) - 1);
        [
            along(z, plane_bits, index >> column_bits >> row_bits) * patch.planes as u32,
            along(y, row_bits, index >> column_bits),
            along(x, column_bits, index) * patch.columns as u32,
        ]
    }

    /// Puts the windows of the patch from `first` on, whose centres are all in the grid.
    #[inline(always)]
    unsafe fn put_patch(&self, first @ [z, y, x]: [u32; 3], shape: PatchShape) {
        let [_, height, width] = self.sides();
        // SAFETY: by this function's contract, and a wide kernel has its vectors.
        unsafe {
            let patch = self.windows.patch(first, shape);
            for plane in 0..shape.planes {
                let start = (z + plane as u32) * (height * width) + (y * width + x);
                let window = |column| self.windows.window(&patch, first, plane, column);
                if IS_WIDE {
                    self.sink.put_wide(start as usize, shape.columns, window);
                } else {
                    for column in 0..shape.columns {
                        self.sink.put(start as usize + column, window(column));
                    }
                }
            }
        }
    }

    /// Puts what the grid has of a patch that reaches past its far edges, one vector at a time.
    #[inline(always)]
    unsafe fn put_cut_patch(&self, [z, y, x]: [u32; 3], planes: u32, columns: u32, vector: usize) {
        let one_vector = PatchShape { planes: 1, columns: vector, vector };
        let vectors = if IS_WIDE { 1 } else { columns };
        // Few patches are cut, so the loop stays rolled to keep the code short.
        for number in rolled(planes * vectors) {
            // SAFETY: the caller counted only planes and columns of the grid.
            unsafe { self.put_patch([z + number / vectors, y, x + number % vectors], one_vector) };
        }
    }
}

// SAFETY: each cell belongs to one thread, and there are no collectives.
unsafe impl<W: Patches, K: Sink<W::Item>, H: Shape, const IS_WIDE: bool> Kernel for Stencil<W, K, H, IS_WIDE> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let shape = Self::patch_shape(Cost::of_sink::<W::Item, K>());
        let [depth, height, width] = self.sides();
        let first @ [z, y, x] = self.corner(thread, shape);
        if (z >= depth) | (y >= height) | (x >= width) {
            return;
        }
        let planes = (depth - z).min(shape.planes as u32);
        let columns = if IS_WIDE { shape.columns as u32 } else { (width - x).min(shape.columns as u32) };
        // SAFETY: the grid has so many planes and columns from `first` on. If it is wide, its rows are whole vectors.
        thread.guard(|| unsafe {
            if (planes == shape.planes as u32) & (columns == shape.columns as u32) {
                self.put_patch(first, shape);
            } else {
                self.put_cut_patch(first, planes, columns, shape.vector);
            }
        });
    }
}
