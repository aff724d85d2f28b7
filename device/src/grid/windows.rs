//! The source of a stencil: the window of each cell, by index or by patches.

use super::edge::Edge;
use super::{Axes, Coordinate, MOST_PATCHED, PatchShape, Patches, Positions, Window};
use crate::registers::{items_in, larger, opaque, place_of, smaller};
use crate::source::{Fit, Source};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

const MOST_PLANES: usize = 8;
const MOST_COLUMNS: usize = 4;

/// The [`Window`] of each cell of `base`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Windows<S, E, const N: usize, const R0: usize, const R1: usize, const R2: usize> {
    pub base: S,
    pub edge: E,
    pub positions: Positions<N>,
}

/// A value for each of `N` axes, as one for planes, rows and columns.
#[inline(always)]
const fn on_three_axes<C: Copy, const N: usize>(own: &[C], missing: C) -> [C; 3] {
    [if N > 1 { own[0] } else { missing }, if N > 2 { own[1] } else { missing }, own[N - 1]]
}

/// The place that stands for an index which may lie beyond an edge.
#[derive(Clone, Copy)]
struct Place<C> {
    index: C,
    /// Whether it is that index itself.
    is_inside: bool,
}

impl<S, E, const N: usize, const R0: usize, const R1: usize, const R2: usize> Windows<S, E, N, R0, R1, R2>
where
    [usize; N]: Axes,
    S: Source,
    E: Edge<S::Item>,
{
    /// The radius in planes, rows and columns.
    const REACH: [usize; 3] = on_three_axes::<_, N>(&[R0, R1, R2], 0);
    /// The rows of each plane, in a window or a patch.
    const ROWS: usize = 2 * Self::REACH[1] + 1;
    /// The cells in a row of a window.
    const WINDOW_PITCH: usize = 2 * Self::REACH[2] + 1;
    /// The distance between a patch's rows. If it depended on a captured count, the patch could not leave memory.
    const PATCH_PITCH: usize = 2 * Self::REACH[2] + MOST_COLUMNS;

    /// The place `steps` before `centre`, on an axis of `len`.
    #[inline(always)]
    fn before<C: Coordinate>(centre: C, steps: usize, len: C) -> Place<C> {
        Self::bring_inside(centre.wrapping_sub(&C::of(steps)), len, C::zero(), len, steps)
    }

    /// The place `steps` after `centre`, on an axis of `len`.
    #[inline(always)]
    fn after<C: Coordinate>(centre: C, steps: usize, len: C) -> Place<C> {
        let turn = C::zero().wrapping_sub(&len);
        Self::bring_inside(centre.wrapping_add(&C::of(steps)), len, len - C::one(), turn, steps)
    }

    /// Replaces an index that is up to `steps` beyond an edge by the `nearest`, or moves it by `turn`s.
    #[inline(always)]
    fn bring_inside<C: Coordinate>(index: C, len: C, nearest: C, turn: C, steps: usize) -> Place<C> {
        let is_inside = index < len;
        let index = if E::WRAPS {
            // A side may be shorter than the radius, so each step may need a turn.
            (0..steps).fold(index, |index, _| select(index < len, index, index.wrapping_add(&turn)))
        } else {
            select(is_inside, index, nearest)
        };
        Place { index, is_inside }
    }

    /// Place `number` of those within `reach` of the `count` centres from `first` on.
    #[inline(always)]
    fn around<C: Coordinate>(first: C, count: usize, reach: usize, number: usize, len: C) -> Place<C> {
        if number < reach {
            Self::before(first, reach - number, len)
        } else if number < reach + count {
            Place { index: first + C::of(number - reach), is_inside: true }
        } else {
            Self::after(first + C::of(count - 1), number + 1 - reach - count, len)
        }
    }

    /// Writes the cells of the windows of `shape` from `first` on to `cells`, in rows that are `pitch` apart.
    ///
    /// # Safety
    /// The centres are in the grid, whose cells a `C` counts. Vectors are as `fit` says, and `cells` has room.
    #[inline(always)]
    unsafe fn read<C: Coordinate>(
        &self,
        first: [C; 3],
        shape: PatchShape,
        fit: Fit,
        cells: *mut S::Item,
        pitch: usize,
    ) {
        let [depth, height, width] = self.sides().map(C::of);
        // Without this copy, the optimiser chooses between the addresses of a cell and of the filling.
        let edge = self.edge;
        for plane in 0..shape.planes + 2 * Self::REACH[0] {
            let z = Self::around(first[0], shape.planes, Self::REACH[0], plane, depth);
            for row in 0..Self::ROWS {
                let y = Self::around(first[1], 1, Self::REACH[1], row, height);
                // SAFETY: both places are in the grid, and the rest is by this function's contract.
                unsafe {
                    let keep = |column: usize, has_column: bool, cell| {
                        let place = place_of(cells, (plane * Self::ROWS + row) * pitch + column);
                        place.write(edge.choose(z.is_inside & y.is_inside & has_column, cell));
                    };
                    self.read_row(z.index * (height * width) + y.index * width, first[2], shape, fit, keep);
                }
            }
        }
    }

    /// Hands `keep` the cells within reach of the columns from `first` on, in the row whose first cell is `row_start`.
    /// Each comes with its place among them, and with whether its column is in the grid.
    #[inline(always)]
    unsafe fn read_row<C: Coordinate>(
        &self,
        row_start: C,
        first: C,
        PatchShape { columns, vector, .. }: PatchShape,
        fit: Fit,
        keep: impl Fn(usize, bool, S::Item),
    ) {
        let reach = Self::REACH[2];
        let load = |column: C, count: usize| {
            let start = (row_start + column).widened();
            // SAFETY: the cells are in the row.
            let loaded = (count > 1).then(|| unsafe { self.base.load(start, count, fit) });
            // SAFETY: as above.
            move |i| loaded.as_ref().map_or_else(|| unsafe { self.base.get(start) }, |cell| cell(i))
        };
        for part in 0..columns / vector {
            let cell = load(first + C::of(part * vector), vector);
            for i in 0..vector {
                keep(reach + part * vector + i, true, cell(i));
            }
        }

        // The cells on either side come in aligned pieces, each of which is wholly inside the row or wholly beyond it.
        let is_aligned = matches!(fit, Fit::Aligned);
        let piece = if is_aligned { vector.min(const { Self::REACH[2].next_power_of_two() }) } else { 1 };
        let bits = piece.trailing_zeros() as usize;
        let pieces_in_row = C::of(self.sides()[2]) >> bits;
        for step in 0..reach.div_ceil(piece) {
            let left = Self::before(first >> bits, step + 1, pieces_in_row);
            let right = Self::after((first + C::of(columns - 1)) >> bits, step + 1, pieces_in_row);
            let left_cell = load(left.index << bits, piece);
            let right_cell = load(right.index << bits, piece);
            for outwards in 0..piece {
                let distance = step * piece + outwards;
                if distance < reach {
                    let cell = Self::of_piece(&left_cell, left, piece - 1 - outwards, 0);
                    keep(reach - 1 - distance, left.is_inside, cell);
                    let cell = Self::of_piece(&right_cell, right, outwards, piece - 1);
                    keep(reach + columns + distance, right.is_inside, cell);
                }
            }
        }
    }

    /// Cell `i` of the piece at `place`. If that was clamped to the row, its `outermost` cell stands for all.
    #[inline(always)]
    fn of_piece<C>(cell: impl Fn(usize) -> S::Item, place: Place<C>, i: usize, outermost: usize) -> S::Item {
        if E::WRAPS || i == outermost { cell(i) } else { select(place.is_inside, cell(i), cell(outermost)) }
    }

    /// The window at `centre`, whose cells `fill` must all write.
    #[inline(always)]
    unsafe fn new_window<C: Coordinate>(
        &self,
        centre: [C; 3],
        fill: impl FnOnce(*mut S::Item),
    ) -> Window<S::Item, N, R0, R1, R2> {
        let is_near_edge = |axis: usize| {
            let reach = Self::REACH[axis];
            let inner_len = C::of(self.sides()[axis]).saturating_sub(C::of(2 * reach));
            (reach > 0) & (centre[axis].wrapping_sub(&C::of(reach)) >= inner_len)
        };
        let is_border = is_near_edge(0) | is_near_edge(1) | is_near_edge(2);
        let position = core::array::from_fn(|axis| centre[if axis + 1 == N { 2 } else { axis }].widened());
        let mut cells = MaybeUninit::uninit();
        fill((&raw mut cells).cast());
        // SAFETY: by this function's contract.
        Window { cells: unsafe { cells.assume_init() }, position, is_border }
    }

    /// The window at `position`, which is in the grid.
    #[inline(always)]
    unsafe fn at(&self, position: [usize; N]) -> Window<S::Item, N, R0, R1, R2> {
        let centre = on_three_axes::<_, N>(&position, 0);
        let one = PatchShape { planes: 1, columns: 1, vector: 1 };
        // SAFETY: `read` gives each cell of one window.
        unsafe { self.new_window(centre, |cells| self.read(centre, one, Fit::Anywhere, cells, Self::WINDOW_PITCH)) }
    }

    /// [`Patches::patch`], for vectors that are as `fit` says.
    #[inline(always)]
    unsafe fn read_patch(&self, first: [u32; 3], shape: PatchShape, fit: Fit) -> <Self as Patches>::Patch {
        let mut patch = MaybeUninit::uninit();
        // SAFETY: by this function's contract, under which the cells fit.
        unsafe { self.read(first, shape, fit, (&raw mut patch).cast(), Self::PATCH_PITCH) };
        patch
    }
}

impl<S, E, const N: usize, const R0: usize, const R1: usize, const R2: usize> Patches for Windows<S, E, N, R0, R1, R2>
where
    [usize; N]: Axes,
    S: Source,
    E: Edge<S::Item>,
{
    type Cell = S::Item;
    type Patch = MaybeUninit<<[usize; N] as Axes>::Room<S::Item, R0, R1, R2, MOST_PLANES, MOST_COLUMNS>>;

    const CELLS: usize = Window::<S::Item, N, R0, R1, R2>::CELLS;
    const PLANES: usize = if N > 1 { MOST_PLANES } else { 1 };
    const COLUMNS: usize = smaller(MOST_COLUMNS, items_in(16, larger(S::WIDEST, size_of::<S::Item>())));

    #[inline(always)]
    fn sides(&self) -> [usize; 3] {
        on_three_axes::<_, N>(&self.positions.shape(), 1)
    }

    fn has_vectors(&self, vector: usize) -> bool {
        self.sides()[2].is_multiple_of(vector) && self.base.is_aligned(0, vector)
    }

    #[inline(always)]
    unsafe fn patch(&self, first: [u32; 3], shape: PatchShape) -> Self::Patch {
        // SAFETY: by this method's contract.
        unsafe { self.read_patch(first, shape, Fit::Aligned) }
    }

    #[inline(always)]
    unsafe fn window(&self, patch: &Self::Patch, first: [u32; 3], plane: usize, column: usize) -> Self::Item {
        let centre = [first[0] + plane as u32, first[1], first[2] + column as u32];
        // SAFETY: the patch has these cells, and the loops write each of the window's.
        unsafe {
            let from = place_of(patch.as_ptr().cast::<S::Item>(), plane * Self::ROWS * Self::PATCH_PITCH + column);
            self.new_window(centre, |cells| {
                for z in 0..2 * Self::REACH[0] + 1 {
                    for y in 0..Self::ROWS {
                        let row = z * Self::ROWS + y;
                        let to = cells.add(row * Self::WINDOW_PITCH);
                        to.copy_from_nonoverlapping(from.add(row * Self::PATCH_PITCH), Self::WINDOW_PITCH);
                    }
                }
            })
        }
    }
}

impl<S, E, const N: usize, const R0: usize, const R1: usize, const R2: usize> Source for Windows<S, E, N, R0, R1, R2>
where
    [usize; N]: Axes,
    S: Source,
    E: Edge<S::Item>,
{
    type Item = Window<S::Item, N, R0, R1, R2>;
    /// A guess, since most stencils use only some of their rows. It keeps a fold to one patch at a time.
    const BYTES: usize = size_of::<S::Item>() * [2, 8, 16][N - 1];
    const WIDEST: usize = size_of::<S::Item>();

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> Self::Item {
        // SAFETY: the index is in bounds.
        unsafe { self.at(self.positions.of(index)) }
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, _: Fit) -> impl Fn(usize) -> Self::Item {
        // Other kernels load before they run closures, and could not keep larger windows in registers meanwhile.
        const MOST_CELLS_HELD: usize = 125;
        // In a loop over starts, the optimiser would keep every product of one in a register of its own.
        let start = opaque(start);
        let [depth, height, width] = self.sides();
        let position = self.positions.counting_from(start);
        let first = on_three_axes::<_, N>(&self.positions.of(start as u32), 0);
        let most_columns = if Self::CELLS <= MOST_CELLS_HELD { Self::COLUMNS } else { 1 };
        // Only stored cells can be read here, where no closure may run.
        let can_patch = self.base.stored().is_some() && (1..=most_columns).contains(&count);
        let is_in_one_row = count as u32 <= (width as u32).wrapping_sub(first[2]);
        let is_patch = can_patch && (depth * height * width <= MOST_PATCHED) & is_in_one_row;
        let shape = PatchShape { planes: 1, columns: count, vector: count };
        // SAFETY: the items are in bounds, and those of a patch are in one row.
        unsafe {
            let patch = if is_patch { self.read_patch(first, shape, Fit::Anywhere) } else { MaybeUninit::uninit() };
            move |i| match (is_patch, can_patch) {
                (true, _) => self.window(&patch, first, 0, i),
                // Sharing this rare case's arithmetic with the patch's would take registers from the patch.
                (false, true) => self.get(opaque(start + i)),
                (false, false) => self.at(position(i)),
            }
        }
    }
}
