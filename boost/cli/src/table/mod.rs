//! The rows of a file as the host holds them.

mod dealing;
mod packed;
mod schema;

pub use dealing::{Dealer, HELD_OUT, MAIN, Part};
pub use packed::Values;
pub use schema::{Schema, numbered_names};

use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use warpline_boost::{Result, Rows};

/// A file's labels, weights and initial scores, and the features of one worker's rows.
#[derive(Default)]
pub struct Table {
    pub path: PathBuf,
    pub schema: Schema,
    /// The line of each row.
    pub lines: Vec<u64>,
    /// The rows of the file that had no label, and are not in the table.
    pub skipped_rows: Vec<usize>,
    /// These three are for all rows, or empty.
    pub labels: Vec<f64>,
    pub weights: Vec<f64>,
    pub initial_scores: Vec<f64>,
    pub has_groups: bool,
    pub dealer: Dealer,
    /// The features are in one of these two.
    pub features: Vec<Values>,
    pub sparse: Option<[Sparse; 2]>,
    /// The names of the carried columns, and then their cells, row by row.
    pub carried_cells: csv::ByteRecord,
    /// The columns that are no features, as a message names them: those with a role, and the others.
    pub roles: Vec<(&'static str, String)>,
    pub left_out: Vec<String>,
    /// The files beside it that were read.
    pub companions: Vec<PathBuf>,
}

/// Compressed sparse rows. Row `r` has the cells at `starts[r]..starts[r + 1]`.
pub struct Sparse {
    pub starts: Vec<usize>,
    pub features: Vec<u16>,
    pub values: Vec<f64>,
}

impl Table {
    pub fn part(&self, part: usize) -> &Part {
        &self.dealer.parts[part]
    }

    pub fn file_rows(&self) -> usize {
        self.lines.len() + self.skipped_rows.len()
    }

    /// How many different categories a categorical feature has, if it was read as texts.
    pub fn categories(&self, feature: usize) -> Option<usize> {
        let codes = self.features.get(feature)?.meanings.iter().filter(|&&code| code >= 0.0);
        Some(codes.map(|&code| code as usize).collect::<HashSet<_>>().len())
    }

    /// Calls `work` with the features of some of this worker's `rows` in a `part`.
    pub fn with_features<T>(&self, part: usize, rows: Range<usize>, work: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
        let width = self.schema.feature_names.len();
        if let Some(Sparse { starts, features, values }) = self.sparse.as_ref().map(|parts| &parts[part]) {
            return work(Rows::from_sparse(width, &starts[rows.start..=rows.end], features, values)?);
        }
        let fill = |wanted: Range<usize>, features: Range<usize>, out: &mut [f64]| {
            for (place, values) in self.features[features.clone()].iter().enumerate() {
                let cells = out[place..].iter_mut().step_by(features.len());
                cells.zip(values.of_part(part, rows.start + wanted.start)).for_each(|(cell, value)| *cell = value);
            }
        };
        work(Rows::from_fn(rows.len(), width, &fill))
    }
}
