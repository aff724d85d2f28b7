//! Reading tables from CSV and LibSVM files as people save them.
//!
//! The [`head`] of a [`source`] shows its [`format`], and the user's [`options`] or a model's [`schema`] its [`columns`].
//! The [`body`] is then split into [`records`] and read into each [`column`], whose [`meanings`] are settled last.

mod body;
mod cell;
mod column;
mod columns;
pub mod companions;
mod dealing;
mod delimited;
mod format;
mod head;
mod header;
mod libsvm;
mod matching;
mod meanings;
mod names;
mod options;
mod packed;
mod records;
mod rows;
mod schema;
mod separator;
mod source;
mod style;
mod vocabulary;

pub use cell::{Cell, truth};
pub use dealing::{HELD_OUT, MAIN, Part};
pub use options::{Choice, Options};
pub use schema::{Purpose, Schema};
pub use source::Source;

use std::ops::Range;
use std::path::PathBuf;
use warpline_boost::Rows;

/// A file's labels, weights and initial scores, and the features of one worker's rows.
#[derive(Default)]
pub struct Table {
    pub path: PathBuf,
    pub schema: Schema,
    /// The line of each row.
    pub lines: Vec<u64>,
    /// These three are for all rows, or empty.
    pub labels: Vec<f64>,
    pub weights: Vec<f64>,
    pub initial_scores: Vec<f64>,
    pub has_groups: bool,
    /// The names of the carried columns, and then their cells, row by row.
    pub carried_cells: csv::ByteRecord,
    /// The columns that are no features, as a message names them: those with a role, and the others.
    pub roles: Vec<(&'static str, String)>,
    pub left_out: Vec<String>,
    /// The files beside it that were read.
    pub companions: Vec<PathBuf>,
    /// The features are in one of these two.
    columns: Vec<column::Column>,
    sparse: Option<[libsvm::Sparse; 2]>,
    dealer: dealing::Dealer,
    /// The rows of the file that had no label.
    skipped_rows: Vec<usize>,
    given_mark: Option<char>,
    problems: Vec<anyhow::Error>,
}

impl Table {
    fn new(source: &Source) -> Self {
        let held_out_share = source.options.held_out_share.filter(|_| source.purpose.trains()).unwrap_or(0.0);
        Self {
            path: source.path.into(),
            schema: source.purpose.schema().cloned().unwrap_or_default(),
            dealer: dealing::Dealer::new(
                source.workers.rank(),
                source.workers.count(),
                held_out_share,
                source.options.seed,
            ),
            given_mark: source.options.decimal_mark,
            ..Self::default()
        }
    }

    pub fn part(&self, part: usize) -> &Part {
        &self.dealer.parts[part]
    }

    /// How many different categories a categorical feature has, if it was read from a column.
    pub fn categories(&self, feature: usize) -> Option<usize> {
        let codes = self.columns.get(feature)?.meanings.iter().filter(|&&code| code >= 0.0);
        Some(codes.map(|&code| code as usize).collect::<std::collections::HashSet<_>>().len())
    }

    /// Calls `work` with the features of some of this worker's `rows` in a `part`.
    pub fn with_features<T>(
        &self,
        part: usize,
        rows: Range<usize>,
        work: impl FnOnce(Rows) -> warpline_boost::Result<T>,
    ) -> warpline_boost::Result<T> {
        let width = self.schema.feature_names.len();
        if let Some(libsvm::Sparse { starts, features, values }) = self.sparse.as_ref().map(|parts| &parts[part]) {
            return work(Rows::from_sparse(width, &starts[rows.start..=rows.end], features, values)?);
        }
        let fill = |wanted: Range<usize>, features: Range<usize>, out: &mut [f64]| {
            for (place, column) in self.columns[features.clone()].iter().enumerate() {
                let cells = out[place..].iter_mut().step_by(features.len());
                cells.zip(column.values(part, rows.start + wanted.start)).for_each(|(cell, value)| *cell = value);
            }
        };
        work(Rows::from_fn(rows.len(), width, &fill))
    }
}
