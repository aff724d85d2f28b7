//! Rows of which only the cells that are not 0 are held.

use crate::error::expect_len;
use crate::rows::Value;
use crate::{Error, Result};
use std::ops::Range;

/// Compressed sparse rows. Row `r` has the cells at `starts[r]..starts[r + 1]` of `features` and `values`.
#[derive(Clone, Copy)]
pub(crate) struct Sparse<'a, V> {
    pub width: usize,
    pub starts: &'a [usize],
    pub features: &'a [u16],
    pub values: &'a [V],
}

impl<V: Value> Sparse<'_, V> {
    pub fn check(self) -> Result<()> {
        expect_len("values", self.values.len(), self.features.len())?;
        if !self.starts.is_sorted() || self.starts.last().is_none_or(|&end| end > self.values.len()) {
            return Err(Error::input("the starts of sparse rows must not fall, and must end within the values"));
        }
        for row in 0..self.rows() {
            let features = &self.features[self.places(row)];
            let are_rising = features.is_sorted_by(|left, right| left < right);
            if !are_rising || features.last().is_some_and(|&last| usize::from(last) >= self.width) {
                return Err(Error::Row {
                    row,
                    problem: format!("its features must rise, and be below {}", self.width),
                });
            }
        }
        Ok(())
    }

    pub fn rows(self) -> usize {
        self.starts.len() - 1
    }

    fn places(self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// The row, the feature and the value of each cell that is held.
    pub fn cells(self) -> impl Iterator<Item = (u32, u16, V)> {
        let of_row =
            move |row| self.places(row).map(move |place| (row as u32, self.features[place], self.values[place]));
        (0..self.rows()).flat_map(of_row)
    }

    /// Writes every cell of some `rows` and `features`, `[row][feature]`.
    pub fn fill(self, rows: Range<usize>, features: Range<usize>, out: &mut [V]) {
        out.fill(V::zero());
        for (row, out) in rows.zip(out.chunks_mut(features.len())) {
            for place in self.places(row) {
                let feature = usize::from(self.features[place]);
                if features.contains(&feature) {
                    out[feature - features.start] = self.values[place];
                }
            }
        }
    }

    /// For each feature, the values that are held in the given `rows`.
    pub fn columns(self, rows: &[u32]) -> Vec<Vec<V>> {
        let mut columns = vec![Vec::new(); self.width];
        for place in rows.iter().flat_map(|&row| self.places(row as usize)) {
            columns[usize::from(self.features[place])].push(self.values[place]);
        }
        columns
    }
}
