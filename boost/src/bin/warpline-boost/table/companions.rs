//! The files that LightGBM reads beside a table: `.weight`, `.init` and `.query`.

use super::number::{Cell, Mark, Style};
use super::{Options, lines};
use anyhow::{Context, Result, anyhow, ensure};
use std::path::{Path, PathBuf};

pub const ENDINGS: [&str; 3] = ["weight", "init", "query"];

/// The file beside `table` with that `ending`, if there is one.
pub fn find(table: &Path, ending: &str) -> Option<PathBuf> {
    let mut path = table.as_os_str().to_owned();
    path.push(format!(".{ending}"));
    Some(PathBuf::from(path)).filter(|path| path.exists())
}

/// A file of lines with equally many numbers.
struct Numbers {
    values: Vec<f64>,
    lines: usize,
}

impl Numbers {
    /// A line has `width` of them, and each is `valid` as `what` describes.
    fn read(path: &Path, options: &Options, width: usize, what: &str, is_valid: fn(f64) -> bool) -> Result<Self> {
        let text = lines::read_plain(path)?;
        let cells = |line| split(line, width);
        let first_cells = text.lines().take(1000).flat_map(cells).map(|cell| Cell::of(cell, &[]));
        let style = Style { also_missing: &[], ..Style::new(options, first_cells, Some(Mark::Point)) };
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
        // The number of lines shows whether this was a header.
        lines.next_if(|(_, line)| cells(line).all(|cell| style.cell(cell) == Cell::Text));
        let mut values = Vec::new();
        for (number, line) in lines {
            let start = values.len();
            for cell in cells(line) {
                let value =
                    style.value(cell.as_bytes()).map_err(|found| anyhow!("line {number}: {}", found.problem(cell)))?;
                ensure!(is_valid(value), "line {number}: {value} is not {what}");
                values.push(value);
            }
            ensure!(values.len() - start == width, "line {number} has {} numbers, not {width}", values.len() - start);
        }
        Ok(Self { lines: values.len() / width, values })
    }

    fn one_line_a_row(self, rows: usize) -> Result<Vec<f64>> {
        ensure!(self.lines == rows, "there are {} lines of numbers, but the table has {rows} rows", self.lines);
        Ok(self.values)
    }
}

/// The cells of a line that should have `width` of them. Commas part them only if nothing else does.
fn split(line: &str, width: usize) -> impl Iterator<Item = &str> {
    let by_commas = width > 1 && line.split(',').count() == width;
    line.split(move |letter| matches!(letter, ' ' | '\t' | ';') || (by_commas && letter == ','))
        .filter(|cell| !cell.is_empty())
}

pub fn weights(path: &Path, options: &Options, rows: usize) -> Result<Vec<f32>> {
    let is_weight = |weight: f64| weight >= 0.0 && (weight as f32).is_finite();
    let weights = Numbers::read(path, options, 1, "a weight, finite and not negative", is_weight);
    let weights =
        weights.and_then(|weights| weights.one_line_a_row(rows)).with_context(|| path.display().to_string())?;
    Ok(weights.into_iter().map(|weight| weight as f32).collect())
}

/// `[row][class]`.
pub fn initial_scores(path: &Path, options: &Options, rows: usize, classes: usize) -> Result<Vec<f64>> {
    let scores = Numbers::read(path, options, classes, "a finite score", f64::is_finite);
    scores.and_then(|scores| scores.one_line_a_row(rows)).with_context(|| path.display().to_string())
}

/// Those that are not 0.
pub fn group_sizes(path: &Path, options: &Options) -> Result<Vec<usize>> {
    let sizes = Numbers::read(path, options, 1, "a number of rows", |size| size >= 0.0 && size.fract() == 0.0);
    let sizes = sizes.with_context(|| path.display().to_string())?.values;
    Ok(sizes.into_iter().map(|size| size as usize).filter(|&size| size > 0).collect())
}
