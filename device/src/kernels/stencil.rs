use crate::grid::edge::Edge;
use crate::grid::{Axes, Positions, Window, Windows};
use crate::registers::{hidden, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Kernel, Shape, SharedMemory, Thread, WARP};

/// Hands each cell's window to the sink.
///
/// A thread reads a patch of windows, several planes deep, and keeps it in registers. A block's patches form a box, so
/// the nearest cache has most of what they share. If it `IS_WIDE`, a patch also has several columns.
#[derive(Clone, Copy)]
pub struct Stencil<S, E, K, H, const N: usize, const R: usize, const IS_WIDE: bool> {
    _shape: H,
    windows: Windows<S, E, N, R>,
    sink: K,
    /// The bits of a thread's number that give its row and its column. The rest give its plane.
    bits: [u32; 2],
    blocks: Positions<3>,
}

impl<S, E, K, H, const N: usize, const R: usize, const IS_WIDE: bool> Stencil<S, E, K, H, N, R, IS_WIDE>
where
    [usize; N]: Axes,
    S: Source,
    E: Edge<S::Item>,
    K: Sink<Window<S::Item, N, R>>,
    H: Shape,
{
    pub const COLUMNS: usize =
        if IS_WIDE { smaller(Windows::<S, E, N, R>::COLUMNS, items_in(64, K::WIDEST)) } else { 1 };
    const PLANES: usize = {
        let planes = items_in(H::BYTES, larger(Self::COLUMNS * larger(size_of::<S::Item>(), 4), 8));
        let planes = smaller(planes, Windows::<S, E, N, R>::PLANES);
        match Windows::<S, E, N, R>::CELLS {
            ..=27 => planes,
            28..=81 => planes.div_ceil(2),
            _ => 1,
        }
    };

    /// Whether the closures are short enough for a copy at each window of a patch.
    #[inline(always)]
    fn has_patches(Costs { rest, .. }: Costs) -> bool {
        rest.can_unroll(Self::PLANES * Self::COLUMNS)
    }

    /// Whether every row's patches are whole and aligned.
    pub fn suits(windows: &Windows<S, E, N, R>, sink: &K) -> bool {
        let is_aligned = windows.base.is_aligned(0, Self::COLUMNS) && sink.is_aligned(0, Self::COLUMNS);
        is_aligned && windows.sides()[2].is_multiple_of(Self::COLUMNS)
    }

    /// The kernel and its blocks, for a grid of 1 to `MOST_PATCHED` cells. If it is wide, it [`suits`](Self::suits) them.
    pub fn new(shape: H, windows: Windows<S, E, N, R>, sink: K, costs: Costs) -> (Self, usize) {
        let [planes, columns] = if Self::has_patches(costs) { [Self::PLANES, Self::COLUMNS] } else { [1, 1] };
        let [depth, height, width] = windows.sides();
        let patches = [depth.div_ceil(planes), height, width / columns];
        let (bits, all) = (patches.map(|count| count.min(H::THREADS).next_power_of_two().ilog2()), H::THREADS.ilog2());
        let column_bits = bits[2].min(WARP.ilog2().max(all.saturating_sub(bits[0] + bits[1])));
        let row_bits = bits[1].min(all - column_bits);
        let taken = [all - row_bits - column_bits, row_bits, column_bits];
        let blocks: [usize; 3] = core::array::from_fn(|axis| patches[axis].div_ceil(1 << taken[axis]));
        let kernel =
            Self { _shape: shape, windows, sink, bits: [row_bits, column_bits], blocks: Positions::new(blocks) };
        (kernel, blocks.iter().product())
    }

    /// The first cell of this thread's patch and its number, if that is in the grid.
    #[inline(always)]
    fn corner(&self, thread: Thread<'_>, [planes, columns]: [usize; 2]) -> Option<([u32; 3], u32)> {
        let ([row_bits, column_bits], index) = (self.bits, thread.index() as u32);
        let ([z, y, x], [depth, height, width]) = (self.blocks.of(thread.block() as u32), self.sides());
        let along = |block: u32, bits: u32, index: u32| block << bits | index & ((1 << bits) - 1);
        let z = along(z, H::THREADS.ilog2() - row_bits - column_bits, index >> column_bits >> row_bits) * planes as u32;
        let (y, x) = (along(y, row_bits, index >> column_bits), along(x, column_bits, index) * columns as u32);
        ((z < depth) & (y < height) & (x < width)).then(|| ([z, y, x], z * (height * width) + (y * width + x)))
    }

    #[inline(always)]
    fn sides(&self) -> [u32; 3] {
        self.windows.sides().map(|side| side as u32)
    }

    #[inline(always)]
    unsafe fn put_patch(&self, first: [u32; 3], start: u32) {
        let [depth, height, width] = self.sides();
        // SAFETY: the patch starts in the grid, its rows are whole and aligned, and planes past the end are left out.
        unsafe {
            let patch = self.windows.patch(first, [Self::PLANES, Self::COLUMNS], Fit::Aligned);
            for plane in 0..hidden(Self::PLANES) {
                if plane == 0 || (plane as u32) < depth - first[0] {
                    let start = (start + plane as u32 * (height * width)) as usize;
                    let window = |column| self.windows.in_patch(&patch, first, [plane, column]);
                    if const { Self::COLUMNS > 1 } {
                        self.sink.put_wide(start, Self::COLUMNS, window);
                    } else {
                        self.sink.put(start, window(0));
                    }
                }
            }
        }
    }
}

// SAFETY: each cell belongs to one thread, and there are no collectives.
unsafe impl<S, E, K, H, const N: usize, const R: usize, const IS_WIDE: bool> Kernel
    for Stencil<S, E, K, H, N, R, IS_WIDE>
where
    [usize; N]: Axes,
    S: Source,
    E: Edge<S::Item>,
    K: Sink<Window<S::Item, N, R>>,
    H: Shape,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let costs = Costs { source: Cost::default(), rest: Cost::of_sink::<Window<S::Item, N, R>, K>() };
        // SAFETY: a corner is in the grid.
        thread.guard(|| unsafe {
            if Self::has_patches(costs) {
                if let Some((first, start)) = self.corner(thread, [Self::PLANES, Self::COLUMNS]) {
                    self.put_patch(first, start);
                }
            } else if let Some((centre, number)) = self.corner(thread, [1, 1]) {
                self.sink.put(number as usize, self.windows.at(centre));
            }
        });
    }
}
