//! Reading tables of numbers from CSV files as people save them.

mod columns;
mod layout;
mod lines;
mod number;

pub use columns::Purpose;
pub use number::Mark;

use anyhow::{Context, Result, anyhow, bail, ensure};
use columns::Columns;
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use layout::Layout;
use lines::Lines;
use rayon::prelude::*;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use warpline_boost::{Dataset, Error, Workers};

/// The layout is judged by this many lines, or by as many as hold this many bytes.
const HEAD: (usize, usize) = (1000, 1 << 20);
/// Cells that are split before their numbers are parsed in parallel.
const BATCH_CELLS: usize = 1 << 18;

/// What the user said about a file.
#[derive(Default)]
pub struct Options {
    pub has_header: Option<bool>,
    pub mark: Option<Mark>,
    pub label: Option<String>,
    pub weight: Option<String>,
    pub ignored: Vec<String>,
}

/// One worker's rows of a file.
#[derive(Default)]
pub struct Table {
    path: PathBuf,
    pub feature_names: Vec<String>,
    /// `[row][feature]`.
    pub features: Vec<f64>,
    pub labels: Vec<f32>,
    weights: Vec<f32>,
    lines: Vec<u64>,
}

impl Table {
    /// Reads the rows that are dealt to this one of the `workers`.
    pub fn read(path: &Path, options: &Options, purpose: Purpose, workers: &dyn Workers) -> Result<Self> {
        let mut table = Self { path: path.into(), ..Self::default() };
        table.fill(options, purpose, workers).with_context(|| path.display().to_string())?;
        Ok(table)
    }

    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let data = Dataset::new(&self.features, &self.labels);
        let data =
            data.and_then(|data| if self.weights.is_empty() { Ok(data) } else { data.with_weights(&self.weights) });
        data.map_err(|error| self.locate(error))
    }

    /// Gives an error about one of these rows its file and line.
    pub fn locate(&self, error: Error) -> anyhow::Error {
        match error {
            Error::Row { row, problem, .. } if row < self.lines.len() => {
                anyhow!("{}: line {}: {problem}", self.path.display(), self.lines[row])
            }
            error => error.into(),
        }
    }

    fn fill(&mut self, options: &Options, purpose: Purpose, workers: &dyn Workers) -> Result<()> {
        let file = std::fs::File::open(&self.path)?;
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut text = BufReader::new(Lines::new(decoded));
        let (mut head, mut lines) = (Vec::new(), 0);
        while lines < HEAD.0 && (head.len() < HEAD.1 || lines < 8) && text.read_until(b'\n', &mut head)? > 0 {
            lines += usize::from(!head.ends_with(b"\n\n"));
        }
        let known = match purpose {
            Purpose::Training => &[],
            Purpose::Validation(features) | Purpose::Prediction(features) => features,
        };
        let layout = Layout::of(&head, options, known)?;
        let columns = Columns::choose(&layout, options, purpose)?;
        ensure!(
            !columns.features.is_empty(),
            "no feature columns were found; cells must be parted by commas, semicolons, tabs or bars"
        );
        self.feature_names = match columns::words(&layout) {
            Some(words) => columns.features.iter().map(|&column| words[column].clone()).collect(),
            None => (0..columns.features.len()).map(|feature| format!("Column_{feature}")).collect(),
        };

        let mut records = Records::new(head.as_slice().chain(text), layout.separator);
        let mut batch = vec![(0, ByteRecord::new()); BATCH_CELLS.div_ceil(columns.width)];
        let (mut rows, mut held) = (0, 0);
        while let Some(line) = records.next(&mut batch[held].1)? {
            if line < layout.first_line {
                continue;
            }
            batch[held].0 = line;
            held += usize::from(rows % workers.count() == workers.rank());
            rows += 1;
            if held == batch.len() {
                self.append(&batch, &layout, &columns)?;
                held = 0;
            }
        }
        ensure!(rows > 0, "there are no rows of numbers");
        self.append(&batch[..held], &layout, &columns)
    }

    fn append(&mut self, batch: &[(u64, ByteRecord)], layout: &Layout, columns: &Columns) -> Result<()> {
        let (start, width) = (self.features.len(), columns.features.len());
        self.features.resize(start + batch.len() * width, 0.0);
        let rows = self.features[start..].par_chunks_mut(width).zip(batch);
        let parsed: Vec<_> = rows.map(|(features, (_, record))| parse_row(record, layout, columns, features)).collect();
        for (outcome, &(line, _)) in parsed.into_iter().zip(batch) {
            let [label, weight] = outcome.map_err(|error| {
                let may_be_header = layout.names.is_none() && line == layout.first_line;
                anyhow!(
                    "line {line}: {error:#}{}",
                    if may_be_header { "; if this is the header, give --header true" } else { "" }
                )
            })?;
            self.labels.extend(label);
            self.weights.extend(weight);
            self.lines.push(line);
        }
        Ok(())
    }
}

/// Fills in a row's `features`, and returns its label and weight.
fn parse_row(
    record: &ByteRecord,
    layout: &Layout,
    columns: &Columns,
    features: &mut [f64],
) -> Result<[Option<f32>; 2]> {
    if record.len() < columns.width || !record.iter().skip(columns.width).all(is_blank) {
        let hint = if record.as_slice().contains(&b'\n') { "; a quote may not be closed" } else { "" };
        bail!("the row has {} cells, but the table has {} columns{hint}", record.len(), columns.width);
    }
    let value = |column: usize| {
        layout.style.value(&record[column]).map_err(|problem| anyhow!("{}: {problem}", layout.describe(column)))
    };
    let required = |column: Option<usize>, what: &str| -> Result<Option<f32>> {
        let Some(column) = column else { return Ok(None) };
        let value = value(column).with_context(|| format!("bad {what}"))?;
        ensure!(!value.is_nan(), "the {what} in {} is missing", layout.describe(column));
        Ok(Some(value as f32))
    };
    let target = [required(columns.label, "label")?, required(columns.weight, "weight")?];
    for (feature, &column) in features.iter_mut().zip(&columns.features) {
        *feature = value(column).map_err(|error| anyhow!("{error} (--ignore-column leaves a column out)"))?;
    }
    Ok(target)
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The records of [`Lines`] that are not blank.
struct Records<R>(csv::Reader<R>);

impl<R: Read> Records<R> {
    fn new(text: R, separator: u8) -> Self {
        Self(csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text))
    }

    /// Reads one into `record`, and returns the line on which it starts.
    fn next(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        while self.0.read_byte_record(record)? {
            if !record.iter().all(is_blank) {
                // The reader's own start of a record is before the empty lines above it. An open quote holds the last line end.
                let text = record.as_slice();
                let inner_ends = text.iter().filter(|&&byte| byte == b'\n').count() as u64;
                let own_end = u64::from(!(self.0.is_done() && text.ends_with(b"\n")));
                let earliest = record.position().map_or(1, |start| start.line());
                return Ok(Some(self.0.position().line().saturating_sub(inner_ends + own_end).max(earliest)));
            }
        }
        Ok(None)
    }
}
