//! The rows of a file as the host holds them, and its schema.

mod packed;

pub use packed::Packed;

use std::ops::Range;
use std::path::PathBuf;
use warpline_boost::{Layout, Result, Rows};

pub const MAIN: usize = 0;
pub const HELD_OUT: usize = 1;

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
    pub parts: [Part; 2],
    /// Each feature in both parts, unless those hold sparse rows.
    pub features: Vec<[Packed; 2]>,
    /// For each of these that is categorical, how many different categories it has.
    pub category_counts: Vec<usize>,
    /// The names of the carried columns, and then their cells, row by row.
    pub carried_cells: csv::ByteRecord,
    /// The columns that are no features, as a message names them: those with a role, and the others.
    pub roles: Vec<(&'static str, String)>,
    pub left_out: Vec<String>,
    /// The files beside it that were read.
    pub companions: Vec<PathBuf>,
}

/// The rows to train on, or those that are held out.
#[derive(Default)]
pub struct Part {
    /// Over all workers: the rows, and the groups or lone rows that they were dealt in.
    pub rows: usize,
    pub turns: usize,
    /// This worker's rows, by their index in the table, and how many it got in each of its groups.
    pub own_rows: Vec<usize>,
    pub own_group_sizes: Vec<usize>,
    /// Those rows as [`Rows::from_sparse`] takes them, if the file is LibSVM.
    pub starts: Vec<usize>,
    pub indices: Vec<u16>,
    pub values: Vec<f64>,
}

impl Table {
    pub fn file_rows(&self) -> usize {
        self.lines.len() + self.skipped_rows.len()
    }

    /// Calls `work` with the features of some of this worker's `rows` in a `part`.
    pub fn with_features<T>(&self, part: usize, rows: Range<usize>, work: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
        let width = self.schema.feature_names.len();
        if self.features.is_empty() {
            let Part { starts, indices, values, .. } = &self.parts[part];
            return work(Rows::from_sparse(width, &starts[rows.start..=rows.end], indices, values)?);
        }
        let fill = |wanted: Range<usize>, features: Range<usize>, out: &mut [f64]| {
            for (place, values) in self.features[features.clone()].iter().enumerate() {
                let values = values[part].values_from(rows.start + wanted.start).take(wanted.len());
                values.enumerate().for_each(|(row, value)| out[row * features.len() + place] = value);
            }
        };
        work(Rows::from_fn(rows.len(), width, &fill))
    }
}

/// What training has learnt of its file, by which other files are read.
#[derive(Clone, Default)]
pub struct Schema {
    pub feature_names: Vec<String>,
    /// The features that are categorical, whether by their texts or by codes.
    pub categorical: Vec<usize>,
    /// Its notes are `separator`, `header`, `quotes`, `decimal` (the mark, and `given` if the user named it), `missing`,
    /// `units` (one for each feature), and `weight` and `group` (the column's index, and its name).
    pub layout: Layout,
}

impl Schema {
    pub fn note(&self, name: &str) -> &[String] {
        self.layout.notes.get(name).map_or(&[], Vec::as_slice)
    }

    /// An earlier note stays if there are no `texts`.
    pub fn set_note(&mut self, name: &str, texts: impl IntoIterator<Item: ToString>) {
        let texts: Vec<String> = texts.into_iter().map(|text| text.to_string()).collect();
        if texts.iter().any(|text| !text.is_empty()) {
            self.layout.notes.insert(name.into(), texts);
        }
    }

    /// Cells in a row of the training file.
    pub fn width(&self) -> usize {
        self.feature_names.len() + 1 + self.layout.other_columns.len()
    }
}

/// The names of features that have none.
pub fn numbered_names(features: usize) -> Vec<String> {
    (0..features).map(|feature| format!("Column_{feature}")).collect()
}
