//! Neighbouring windows that a thread reads together, so that they share their cells.
//!
//! Patches have three axes, called planes, rows and columns. A grid of two axes has planes of one row, and a grid of one
//! has one such plane.

use crate::Item;
use crate::source::Source;

/// The most cells of a grid that is read by patches, which count in 32 bits. Threads past its end need some room too.
pub const MOST_PATCHED: usize = 0xffff_0000;

/// The centres of a patch, which lie in one row of each of its planes. All three numbers are powers of two.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct PatchShape {
    pub planes: usize,
    pub columns: usize,
    /// The adjacent cells of one access, at most `columns`.
    pub vector: usize,
}

/// A source of windows that can be read by patches.
pub trait Patches: Source {
    /// What the grid holds.
    type Cell: Item;
    /// The cells of a patch.
    type Patch;

    /// The cells of a window.
    const CELLS: usize;
    /// The most planes of a patch.
    const PLANES: usize;
    /// The most columns of a patch.
    const COLUMNS: usize;

    /// The planes, rows and columns of the grid.
    fn sides(&self) -> [usize; 3];

    /// Whether the grid's rows are made of aligned vectors of so many cells.
    fn has_vectors(&self, vector: usize) -> bool;

    /// Reads the cells of the patch whose first centre is at `first`.
    ///
    /// # Safety
    /// The grid has at most [`MOST_PATCHED`] cells, and the shape's vectors. The patch starts with a vector, has at most
    /// `PLANES` by `COLUMNS` centres, and has them all in the grid.
    unsafe fn patch(&self, first: [u32; 3], shape: PatchShape) -> Self::Patch;

    /// The window at `plane` and `column` of a patch.
    ///
    /// # Safety
    /// The patch was read from `first` on, and has that centre.
    unsafe fn window(&self, patch: &Self::Patch, first: [u32; 3], plane: usize, column: usize) -> Self::Item;
}
