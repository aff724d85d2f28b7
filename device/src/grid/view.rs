//! How a closure reads a grid by position.

use crate::Item;
use crate::fault::{Failure, fail};
use crate::view::View;
use core::ops::Index;

/// A grid that a closure can read. It comes from `with(&grid)`.
///
/// An index past its side is `Error::GridOutOfRange`, from the next call that waits.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let cells = device.upload(&[1, 2, 3, 4, 5, 6])?;
/// let grid = cells.iter().into_grid([2, 3]);
/// let mirrored = device.grid_indices([2, 3]).with(&grid).map(|([y, x], grid)| grid[[y, grid.shape()[1] - 1 - x]]);
/// assert_eq!(mirrored.collect()?.to_vec()?, [3, 2, 1, 6, 5, 4]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct GridView<'a, T, const N: usize> {
    cells: View<'a, T>,
    shape: [usize; N],
}

/// `cells` as a grid.
///
/// # Safety
/// They are as many as the product of `shape`.
#[inline(always)]
pub unsafe fn grid_view<T, const N: usize>(cells: View<'_, T>, shape: [usize; N]) -> GridView<'_, T, N> {
    GridView { cells, shape }
}

impl<T: Item, const N: usize> GridView<'_, T, N> {
    /// The length of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The cell at `position`, or `None` outside the grid.
    #[inline(always)]
    pub fn get(&self, position: [usize; N]) -> Option<T> {
        (0..N).all(|axis| position[axis] < self.shape[axis]).then(|| self[position])
    }
}

impl<T: Item, const N: usize> Index<[usize; N]> for GridView<'_, T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, position: [usize; N]) -> &T {
        let number = (0..N).fold(0usize, |number, axis| {
            let (index, len) = (position[axis], self.shape[axis]);
            if index >= len {
                fail(Failure::GRID_INDEX + axis as u64, index, len);
            }
            number.wrapping_mul(len).wrapping_add(index)
        });
        // SAFETY: each index is below its side, so the number is below their product.
        unsafe { self.cells.items().get_unchecked(number) }
    }
}
