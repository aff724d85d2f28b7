//! A cell of a grid with its neighbours.

use crate::Item;
use core::ops::Index;
use core::{fmt, slice};

mod sealed {
    /// Room for `LEN + 2 * R` items, a length that stable Rust cannot give an array.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Padded<T, const R: usize, const LEN: usize>([T; R], [T; LEN], [T; R]);

    #[diagnostic::on_unimplemented(
        message = "`Axes` is sealed, so `{Self}` cannot implement it",
        note = "a stencil takes a shape of `[usize; 1]`, `[usize; 2]` or `[usize; 3]`"
    )]
    pub trait Sealed {}

    impl<const N: usize> Sealed for [usize; N] {}
}
use sealed::Padded;

/// The shapes of grids that have stencils: those of one, two or three axes.
pub trait Axes: sealed::Sealed {
    /// Room for `DEPTH` cells along the first axis by `WIDTH` along the last, and all within each axis's radius of them.
    #[doc(hidden)]
    type Room<T: Item, const R0: usize, const R1: usize, const R2: usize, const DEPTH: usize, const WIDTH: usize>: Item;
}

impl Axes for [usize; 1] {
    type Room<T: Item, const R0: usize, const R1: usize, const R2: usize, const DEPTH: usize, const WIDTH: usize> =
        Padded<T, R0, WIDTH>;
}

impl Axes for [usize; 2] {
    type Room<T: Item, const R0: usize, const R1: usize, const R2: usize, const DEPTH: usize, const WIDTH: usize> =
        Padded<Padded<T, R1, WIDTH>, R0, DEPTH>;
}

impl Axes for [usize; 3] {
    type Room<T: Item, const R0: usize, const R1: usize, const R2: usize, const DEPTH: usize, const WIDTH: usize> =
        Padded<Padded<Padded<T, R2, WIDTH>, R1, 1>, R0, DEPTH>;
}

/// A cell of a grid of `N` axes, with all cells within `R0` of it on the first axis, `R1` on the second and `R2` on the
/// third. It comes from `stencil` or `stencil_by_axis`. A radius that is left out is the same as the one before it.
///
/// Index it by offsets from the centre. One beyond its axis's radius panics. Where the offsets are constants, or come
/// from loops of constant length, only the cells that are used are read.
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
pub struct Window<T: Item, const N: usize, const R0: usize, const R1: usize = R0, const R2: usize = R1>
where
    [usize; N]: Axes,
{
    pub(super) cells: <[usize; N] as Axes>::Room<T, R0, R1, R2, 1, 1>,
    pub(super) position: [usize; N],
    pub(super) is_border: bool,
}

impl<T: Item, const N: usize, const R0: usize, const R1: usize, const R2: usize> Window<T, N, R0, R1, R2>
where
    [usize; N]: Axes,
{
    /// The radius of each axis, and 0 for those that the grid lacks.
    pub(super) const RADII: [usize; 3] = [R0, if N > 1 { R1 } else { 0 }, if N > 2 { R2 } else { 0 }];
    pub(super) const CELLS: usize = (2 * R0 + 1) * (2 * Self::RADII[1] + 1) * (2 * Self::RADII[2] + 1);

    /// Where the centre is in the grid.
    #[inline(always)]
    pub fn position(&self) -> [usize; N] {
        self.position
    }

    /// The same cells, with `origin` added to their [`position`](Self::position). It suits a grid that is a part of a
    /// larger one, and starts at `origin` there.
    #[inline(always)]
    #[must_use]
    pub fn with_origin(self, origin: [usize; N]) -> Self {
        Self { position: core::array::from_fn(|axis| self.position[axis].wrapping_add(origin[axis])), ..self }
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
        unsafe { slice::from_raw_parts((&raw const self.cells).cast(), Self::CELLS) }
    }
}

impl<T: Item, const N: usize, const R0: usize, const R1: usize, const R2: usize> Index<[isize; N]>
    for Window<T, N, R0, R1, R2>
where
    [usize; N]: Axes,
{
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, offsets: [isize; N]) -> &T {
        let mut number = 0;
        let mut axis = 0;
        while axis < N {
            let offset = offsets[axis];
            let radius = Self::RADII[axis];
            let place = radius.wrapping_add_signed(offset);
            assert!(place <= 2 * radius, "offset {offset} is beyond the stencil's radius of {radius}");
            number = number * (2 * radius + 1) + place;
            axis += 1;
        }
        &self.as_slice()[number]
    }
}

impl<T: Item + fmt::Debug, const N: usize, const R0: usize, const R1: usize, const R2: usize> fmt::Debug
    for Window<T, N, R0, R1, R2>
where
    [usize; N]: Axes,
{
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Window").field("position", &self.position).field("cells", &self.as_slice()).finish()
    }
}
