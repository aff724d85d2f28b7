//! Reading tables from CSV and LibSVM files as people save them.
//!
//! The [`head`] of a file shows its [`format`], and the user's [`options`] or a model's [`schema`] its [`columns`].
//! The [`body`] is then parsed in [`chunks`] into a [`store`], and a [`review`] settles what each column's texts mean.

mod body;
mod chunks;
mod columns;
pub mod companions;
mod delimited;
mod findings;
mod format;
mod head;
mod header;
mod kinds;
mod libsvm;
pub mod lines;
mod matching;
mod names;
mod number;
mod options;
mod records;
mod review;
mod schema;
mod share;
mod store;

pub use number::Mark;
pub use options::{Choice, Options};
pub use schema::{Purpose, Schema};

use crate::log::Log;
use anyhow::{Context, Result, anyhow, ensure};
use body::{Body, LineNumbers};
use number::Style;
use review::Review;
use share::Share;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use store::Store;
use warpline_boost::{Dataset, Error, Rows, Workers};

/// The text that one thread parses at a time.
const CHUNK_BYTES: usize = 1 << 17;

/// A file, and all that is known before it is read.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a Path,
    pub options: &'a Options,
    pub purpose: Purpose<'a>,
    pub workers: &'a dyn Workers,
    pub log: &'a Log,
}

impl Source<'_> {
    pub fn read(&self) -> Result<Table> {
        let read = || {
            let mut text = lines::open(self.path)?;
            let head = head::read(&mut text)?;
            if libsvm::is_libsvm(&head) { libsvm::read(self, &head, text) } else { delimited::read(self, &head, text) }
        };
        read().with_context(|| self.path.display().to_string())
    }

    fn warn(&self, message: impl Display) {
        self.log.warn(format_args!("{}: {message}", self.path.display()));
    }

    /// The file with that `ending`, unless the table has a column for the same.
    fn companion(&self, ending: &str, has_column: bool) -> Option<PathBuf> {
        let path = companions::find(self.path, ending).filter(|_| self.purpose.needs_label())?;
        if has_column {
            self.warn(format_args!("{} is passed over for the table's own column", path.display()));
        }
        (!has_column).then_some(path)
    }

    fn share(&self, has_group_column: bool) -> Result<Share> {
        let sizes = self.companion("query", has_group_column).map(|path| companions::group_sizes(&path, self.options));
        Ok(Share::new(self.workers, sizes.transpose()?))
    }
}

/// How the values of a row were read.
struct Reading<'a> {
    style: &'a Style<'a>,
    /// For each slot, its column as a message names it.
    titles: &'a [String],
    /// The first line of a file that was found to have no header.
    may_be_header: Option<u64>,
}

/// The columns of a file that are no features, as a message names them.
#[derive(Default)]
pub struct Titles {
    pub label: String,
    pub weight: Option<String>,
    pub group: Option<String>,
    pub left_out: Vec<String>,
}

/// A file's labels, weights and initial scores, and the features of one worker's rows.
pub struct Table {
    pub path: PathBuf,
    pub schema: Schema,
    pub titles: Titles,
    pub labels: Vec<f32>,
    weights: Vec<f32>,
    initial_scores: Vec<f64>,
    /// The files beside it that were read.
    pub companions: Vec<PathBuf>,
    store: Store,
    share: Share,
    lines: LineNumbers,
}

impl Table {
    fn new(source: &Source, mut body: Body, mut schema: Schema, reading: &Reading) -> Result<Self> {
        Review::run(source, reading, &mut body, &mut schema)?;
        schema.categorical.sort_unstable();
        schema.categorical.dedup();
        let Body { slots, share, lines, store, labels, mut weights, .. } = body;
        let (rows, mut companions) = (share.rows(), Vec::new());
        if let Some(path) = source.companion("weight", slots.weight.is_some()) {
            weights = companions::weights(&path, source.options, rows)?;
            companions.push(path);
        }
        if matches!(source.purpose, Purpose::Validation(_)) && schema.weight.is_some() && weights.is_empty() {
            source.warn("there is no column of weights, so each row weighs 1");
        }
        if let (None, Some(grouped)) = (slots.group, share.grouped_rows()) {
            let path = companions::find(source.path, "query").context("the .query file is gone")?;
            ensure!(grouped == rows, "the groups of {} have {grouped} rows, but the table has {rows}", path.display());
            companions.push(path);
        }
        let (path, initial_scores) = (source.path.into(), Vec::new());
        let title = |slot: Option<usize>| Some(reading.titles[slot?].clone());
        let (label, weight, group) = (title(slots.label).unwrap_or_default(), title(slots.weight), title(slots.group));
        let titles = Titles { label, weight, group, left_out: Vec::new() };
        Ok(Self { path, schema, titles, labels, weights, initial_scores, companions, store, share, lines })
    }

    /// Reads the `.init` file, if there is one, which has a score for each of the `classes`.
    pub fn read_initial_scores(&mut self, options: &Options, classes: usize) -> Result<()> {
        if let Some(path) = companions::find(&self.path, "init") {
            self.initial_scores = companions::initial_scores(&path, options, self.rows(), classes)?;
            self.companions.push(path);
        }
        Ok(())
    }

    pub fn has_initial_scores(&self) -> bool {
        !self.initial_scores.is_empty()
    }

    /// Of the whole file, as are the groups.
    pub fn rows(&self) -> usize {
        self.share.rows()
    }

    pub fn groups(&self) -> Option<usize> {
        self.share.groups()
    }

    /// Calls `work` with the features of some of this worker's `rows`.
    pub fn with_features<T>(&self, rows: Range<usize>, work: impl FnOnce(Rows) -> T) -> T {
        let fill = |part: Range<usize>, features: Range<usize>, out: &mut [f64]| {
            self.store.fill(rows.start + part.start..rows.start + part.end, features, out);
        };
        work(Rows::from_fn(rows.len(), self.store.kept.len(), &fill))
    }

    /// Calls `work` with this worker's rows.
    pub fn with_dataset<T>(&self, work: impl FnOnce(&Dataset) -> Result<T, Error>) -> Result<T> {
        let outcome = self.with_features(0..self.store.rows(), |features| {
            let mut data = Dataset::from_rows(features, &self.share.own(&self.labels))?;
            data = data.with_categorical_features(&self.schema.categorical)?;
            if !self.weights.is_empty() {
                data = data.with_weights(&self.share.own(&self.weights))?;
            }
            if !self.initial_scores.is_empty() {
                data = data.with_initial_scores(&self.share.own(&self.initial_scores))?;
            }
            if let Some(sizes) = self.share.own_group_sizes() {
                data = data.with_groups(&sizes)?;
            }
            work(&data)
        });
        outcome.map_err(|error| self.locate(error))
    }

    /// Gives an error about these rows its file and line.
    pub fn locate(&self, error: Error) -> anyhow::Error {
        let path = self.path.display();
        match &error {
            Error::Row { row, problem, .. } => match self.share.row_of(*row) {
                Some(row) => anyhow!("{path}: line {}: {problem}", self.lines.of(row)),
                None => error.into(),
            },
            Error::Input { problem, .. } => anyhow!("{path}: {problem}"),
            _ => error.into(),
        }
    }
}
