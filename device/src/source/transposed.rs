use super::Source;
use crate::grid::Positions;

/// The cells of matrices, column by column.
#[derive(Clone, Copy, Debug)]
pub struct Transposed<S> {
    base: S,
    /// Of the result.
    positions: Positions<3>,
}

impl<S> Transposed<S> {
    /// For a base of so many matrices, rows and columns.
    pub fn new(base: S, [matrices, rows, columns]: [usize; 3]) -> Self {
        Self { base, positions: Positions::new([matrices, columns, rows]) }
    }
}

impl<S: Source> Source for Transposed<S> {
    type Item = S::Item;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        let [matrix, column, row] = self.positions.of(index);
        let [_, columns, rows] = self.positions.shape();
        self.base.get((matrix * rows + row) * columns + column)
    }
}
