//! Each cell of a grid with its neighbours.

use super::edge::Edge;
use super::{Coordinate, Positions};
use crate::Item;
use crate::registers::{hidden, items_in, larger, opaque, smaller};
use crate::source::{Fit, Source};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;
use core::ops::Index;
use core::{fmt, slice};

mod sealed {
    /// Room for `LEN + 2 * R` items, a length that stable Rust cannot give an array.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Padded<T, const R: usize, const LEN: usize>([T; R], [T; LEN], [T; R]);

    pub trait Sealed {}

    impl<const N: usize> Sealed for [usize; N] {}
}
use sealed::Padded;

/// The shapes of grids that have stencils: those of one, two or three axes.
pub trait Axes: sealed::Sealed {
    /// Room for `DEPTH` cells along the first axis by `WIDTH` along the last, and all within `R` of them.
    #[doc(hidden)]
    type Room<T: Item, const R: usize, const DEPTH: usize, const WIDTH: usize>: Item;
}

impl Axes for [usize; 1] {
    type Room<T: Item, const R: usize, const DEPTH: usize, const WIDTH: usize> = Padded<T, R, WIDTH>;
}

impl Axes for [usize; 2] {
    type Room<T: Item, const R: usize, const DEPTH: usize, const WIDTH: usize> = Padded<Padded<T, R, WIDTH>, R, DEPTH>;
}

impl Axes for [usize; 3] {
    type Room<T: Item, const R: usize, const DEPTH: usize, const WIDTH: usize> =
        Padded<Padded<Padded<T, R, WIDTH>, R, 1>, R, DEPTH>;
}

/// A cell of a grid of `N` axes, with all cells within `R` of it on each. It comes from `stencil`.
///
/// Index it by offsets from the centre. One beyond `R` panics. Where the offsets are constants, or come from loops of
/// constant length, only the cells that are used are read.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let windows = device.range(0..12).into_grid([3, 4]).stencil::<1>(warpline::edge::Clamp);
/// let window = windows.get(5)?;
/// assert_eq!((window.position(), window.is_border()), ([1, 1], false));
/// assert_eq!((window[[0, 0]], window[[-1, 0]], window[[0, 1]]), (5, 1, 6));
/// assert!(window.iter().eq([0, 1, 2, 4, 5, 6, 8, 9, 10]));
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Window<T: Item, const N: usize, const R: usize>
where
    [usize; N]: Axes,
{
    cells: <[usize; N] as Axes>::Room<T, R, 1, 1>,
    position: [usize; N],
    is_border: bool,
}

impl<T: Item, const N: usize, const R: usize> Window<T, N, R>
where
    [usize; N]: Axes,
{
    /// Where the centre is in the grid.
    #[inline(always)]
    pub fn position(&self) -> [usize; N] {
        self.position
    }

    /// Whether it reaches beyond an edge of the grid.
    #[inline(always)]
    pub fn is_border(&self) -> bool {
        self.is_border
    }

    /// All its cells, in row-major order.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator + Clone {
        self.as_slice().iter().copied()
    }

    #[inline(always)]
    fn as_slice(&self) -> &[T] {
        // SAFETY: the room is that many items, with nothing between them.
        unsafe { slice::from_raw_parts((&raw const self.cells).cast(), const { (2 * R + 1).pow(N as u32) }) }
    }
}

impl<T: Item, const N: usize, const R: usize> Index<[isize; N]> for Window<T, N, R>
where
    [usize; N]: Axes,
{
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, offsets: [isize; N]) -> &T {
        let (mut number, mut axis) = (0, 0);
        while axis < N {
            let (offset, index) = (offsets[axis], R.wrapping_add_signed(offsets[axis]));
            assert!(index <= 2 * R, "offset {offset} is beyond the stencil's radius of {R}");
            (number, axis) = (number * (2 * R + 1) + index, axis + 1);
        }
        &self.as_slice()[number]
    }
}

impl<T: Item + fmt::Debug, const N: usize, const R: usize> fmt::Debug for Window<T, N, R>
where
    [usize; N]: Axes,
{
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Window").field("position", &self.position).field("cells", &self.as_slice()).finish()
    }
}

/// The window of each cell of `base`.
///
/// It works on three axes, called planes, rows and columns. A grid of two has planes of one row, and a grid of one has
/// one such plane.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Windows<S, E, const N: usize, const R: usize> {
    pub base: S,
    pub edge: E,
    pub positions: Positions<N>,
}

/// The most cells of a grid that is read by patches, which count in 32 bits. Threads past its end need some room too.
pub const MOST_PATCHED: usize = 0xffff_0000;
const MOST_PLANES: usize = 8;
const MOST_COLUMNS: usize = 4;

/// The cells of several neighbouring windows, each read once.
type Patch<T, const N: usize, const R: usize> =
    MaybeUninit<<[usize; N] as Axes>::Room<T, R, MOST_PLANES, MOST_COLUMNS>>;

impl<S: Source, E: Edge<S::Item>, const N: usize, const R: usize> Windows<S, E, N, R>
where
    [usize; N]: Axes,
{
    /// The radius on each of the three axes.
    pub(crate) const REACH: [usize; 3] = [if N > 1 { R } else { 0 }, if N > 2 { R } else { 0 }, R];
    /// Those of a window.
    pub(crate) const CELLS: usize = (2 * R + 1).pow(N as u32);
    /// The most planes of a [`patch`](Self::patch).
    pub(crate) const PLANES: usize = if N > 1 { MOST_PLANES } else { 1 };
    /// The most columns of one. Large windows would not stay in registers together.
    pub(crate) const COLUMNS: usize = match Self::CELLS {
        ..=125 => smaller(MOST_COLUMNS, items_in(16, larger(S::WIDEST, size_of::<S::Item>()))),
        _ => 1,
    };
    /// The distance between a patch's rows. If it depended on a captured count, the patch could not leave memory.
    const PITCH: usize = MOST_COLUMNS + 2 * R;

    #[inline(always)]
    fn on_three_axes<C: Copy>(own: [C; N], missing: C) -> [C; 3] {
        [if N > 1 { own[0] } else { missing }, if N > 2 { own[N / 2] } else { missing }, own[N - 1]]
    }

    /// The planes, rows and columns of the grid.
    #[inline(always)]
    pub fn sides(&self) -> [usize; 3] {
        Self::on_three_axes(self.positions.shape(), 1)
    }

    /// The index that stands for `centre + step - reach` on an axis of `len`, and whether it is that index itself.
    #[inline(always)]
    fn beside<C: Coordinate>(centre: C, step: usize, reach: usize, len: C) -> (C, bool) {
        if step == reach {
            return (centre, true);
        }
        let (index, last) = (centre.wrapping_add(&C::of(step.wrapping_sub(reach))), len - C::one());
        if !E::WRAPS {
            return (select(index < len, index, if step < reach { C::zero() } else { last }), index < len);
        }
        // A side may be shorter than the radius. Planes past the last window's may need more turns, but are not used.
        let turn = if step < reach { len } else { C::zero().wrapping_sub(&len) };
        let wrapped = (0..reach).fold(index, |index, _| select(index < len, index, index.wrapping_add(&turn)));
        (wrapped.min(last), index < len)
    }

    /// Hands `keep` the cells of the windows of `planes` by `columns` centres from `first` on. Their rows are
    /// numbered `pitch` apart.
    ///
    /// # Safety
    /// The centres of the first plane are in the grid, whose cells a `C` counts. Every row is as `fit` says.
    #[inline(always)]
    unsafe fn read<C: Coordinate>(
        &self,
        first: [C; 3],
        [planes, columns, pitch]: [usize; 3],
        fit: Fit,
        mut keep: impl FnMut(usize, S::Item),
    ) {
        let ([depth, height, width], [far, high, _]) = (self.sides().map(C::of), Self::REACH);
        // Without this copy, the optimiser chooses between the addresses of a cell and of the filling.
        let edge = self.edge;
        for plane in 0..planes + 2 * far {
            let (z, has_plane) = Self::beside(first[0], plane, far, depth);
            for row in 0..1 + 2 * high {
                let (y, has_row) = Self::beside(first[1], row, high, height);
                let cell = |x: C| (z * (height * width) + (y * width + x)).widened();
                let kept = (plane * (1 + 2 * high) + row) * pitch;
                let mut keep = |column: usize, has_column: bool, item| {
                    keep(kept + column, edge.choose(has_plane & has_row & has_column, item));
                };
                // SAFETY: `beside` gives indices in the grid, and the rest is by this function's contract.
                unsafe {
                    if columns == 1 {
                        keep(R, true, self.base.get(cell(first[2])));
                    } else {
                        let item = self.base.load(cell(first[2]), columns, fit);
                        for column in 0..columns {
                            keep(R + column, true, item(column));
                        }
                    }
                    for step in 0..R {
                        let (left, has_left) = Self::beside(first[2], step, R, width);
                        keep(step, has_left, self.base.get(cell(left)));
                        let (right, has_right) = Self::beside(first[2] + C::of(columns - 1), R + 1 + step, R, width);
                        keep(R + columns + step, has_right, self.base.get(cell(right)));
                    }
                }
            }
        }
    }

    /// The window at `centre`, whose cells `fill` must all write.
    #[inline(always)]
    unsafe fn window<C: Coordinate>(&self, centre: [C; 3], fill: impl FnOnce(*mut S::Item)) -> Window<S::Item, N, R> {
        let position: [C; N] = core::array::from_fn(|axis| centre[if axis + 1 == N { 2 } else { axis }]);
        let (shape, mut cells) = (self.positions.shape(), MaybeUninit::uninit());
        let is_near_edge =
            |axis: usize| position[axis].wrapping_sub(&C::of(R)) >= C::of(shape[axis]).saturating_sub(C::of(2 * R));
        let is_border = (0..N).fold(false, |is_border, axis| is_border | is_near_edge(axis));
        fill((&raw mut cells).cast());
        // SAFETY: by this function's contract.
        Window { cells: unsafe { cells.assume_init() }, position: position.map(C::widened), is_border }
    }

    /// The window at `centre`, which is in the grid.
    #[inline(always)]
    pub(crate) unsafe fn at<C: Coordinate>(&self, centre: [C; 3]) -> Window<S::Item, N, R> {
        // SAFETY: `read` gives each cell of one window.
        unsafe {
            self.window(centre, |cells| {
                self.read(centre, [1, 1, 1 + 2 * R], Fit::Anywhere, |number, item| cells.add(number).write(item))
            })
        }
    }

    /// Reads what `planes` by `columns` windows from `first` on need, for [`in_patch`](Self::in_patch).
    ///
    /// # Safety
    /// As for [`read`](Self::read), and they are at most `PLANES` by `COLUMNS`.
    #[inline(always)]
    pub(crate) unsafe fn patch(
        &self,
        first: [u32; 3],
        [planes, columns]: [usize; 2],
        fit: Fit,
    ) -> Patch<S::Item, N, R> {
        let mut patch = MaybeUninit::uninit();
        let cells = (&raw mut patch).cast::<S::Item>();
        // SAFETY: by this function's contract, under which the cells fit.
        unsafe {
            self.read(first, [planes, columns, Self::PITCH], fit, |number, item| cells.add(hidden(number)).write(item))
        };
        patch
    }

    /// The window at `plane` and `column` of a patch, which was read from `first` on.
    #[inline(always)]
    pub(crate) unsafe fn in_patch(
        &self,
        patch: &Patch<S::Item, N, R>,
        first: [u32; 3],
        [plane, column]: [usize; 2],
    ) -> Window<S::Item, N, R> {
        let ([far, high, _], from) = (Self::REACH, patch.as_ptr().cast::<S::Item>());
        // SAFETY: the patch has these cells, and the loops write each of the window's.
        unsafe {
            self.window([first[0] + plane as u32, first[1], first[2] + column as u32], |cells| {
                let corner = from.add(hidden(plane * (1 + 2 * high) * Self::PITCH + column));
                for z in 0..1 + 2 * far {
                    for y in 0..1 + 2 * high {
                        let row = z * (1 + 2 * high) + y;
                        for x in 0..1 + 2 * R {
                            cells.add(row * (1 + 2 * R) + x).write(corner.add(hidden(row * Self::PITCH + x)).read());
                        }
                    }
                }
            })
        }
    }
}

impl<S: Source, E: Edge<S::Item>, const N: usize, const R: usize> Source for Windows<S, E, N, R>
where
    [usize; N]: Axes,
{
    type Item = Window<S::Item, N, R>;
    /// A guess, since most stencils use only some of their rows. It keeps a fold to one patch at a time.
    const BYTES: usize = size_of::<S::Item>() * [2, 8, 16][N - 1];
    const WIDEST: usize = size_of::<S::Item>();

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> Self::Item {
        // SAFETY: the index is in bounds.
        unsafe { self.at(Self::on_three_axes(self.positions.of(index), 0)) }
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, _: Fit) -> impl Fn(usize) -> Self::Item {
        // In a loop over starts, the optimiser would keep every product of one in a register of its own.
        let start = opaque(start);
        let ([depth, height, width], position) = (self.sides(), self.positions.counting_from(start));
        let first = Self::on_three_axes(self.positions.of(start as u32), 0);
        // Only stored cells can be read here, where no closure may run.
        let can_patch = self.base.stored().is_some() && (1..=Self::COLUMNS).contains(&count);
        let is_patch = can_patch
            && (depth * height * width <= MOST_PATCHED) & (count as u32 <= (width as u32).wrapping_sub(first[2]));
        // SAFETY: the items are in bounds, and those of a patch are in one row.
        unsafe {
            let patch = if is_patch { self.patch(first, [1, count], Fit::Anywhere) } else { MaybeUninit::uninit() };
            move |i| match (is_patch, can_patch) {
                (true, _) => self.in_patch(&patch, first, [0, i]),
                (false, true) => self.get(opaque(start + i)),
                (false, false) => self.at(Self::on_three_axes(position(i), 0)),
            }
        }
    }
}
