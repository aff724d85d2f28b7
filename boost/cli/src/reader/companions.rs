//! The files that LightGBM reads beside a table: `.weight`, `.init` and `.query`.

use super::cell::Cell;
use super::style::{Ground, Style};
use crate::settings::Options;
use crate::table::Table;
use anyhow::{Context, Result, anyhow, ensure};
use std::path::{Path, PathBuf};

pub const ENDINGS: [&str; 3] = ["weight", "init", "query"];

/// The file beside `table` with that `ending`, if there is one. That of `a.csv.gz` may be named as that of `a.csv`.
pub fn find(table: &Path, ending: &str) -> Option<PathBuf> {
    let unpacked = crate::files::is_gzip(table).then(|| table.with_extension(""));
    let beside = |path: PathBuf| PathBuf::from([path.as_os_str(), ending.as_ref()].join(".".as_ref()));
    [table.into()].into_iter().chain(unpacked).map(beside).find(|path| path.exists())
}

/// What the numbers of a file must be: in words, and as a test.
type Rule = (&'static str, fn(f64) -> bool);

/// The numbers of a file that has `width` on each line.
fn numbers(path: &Path, mark: Option<char>, width: usize, (what, is_valid): Rule) -> Result<Vec<f64>> {
    let text = crate::files::read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let style =
        Style::new(mark.or(Some('.')), if mark.is_some() { Ground::Given } else { Ground::Assumed }, Vec::new());
    let style = style.following(text.lines().take(1000).flat_map(|line| split(line, width)).map(Cell::of));
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).peekable();
    // The number of lines shows whether this was a header.
    lines.next_if(|(_, line)| split(line, width).all(|cell| Cell::of(cell) == Cell::Word));
    let mut values = Vec::new();
    for (number, line) in lines {
        let start = values.len();
        for cell in split(line, width) {
            let (value, _) = style.value(cell.as_bytes()).map_err(|problem| anyhow!("line {number}: {problem}"))?;
            ensure!(is_valid(value), "line {number}: {value} is not {what}");
            values.push(value);
        }
        ensure!(values.len() - start == width, "line {number} has {} numbers, not {width}", values.len() - start);
    }
    Ok(values)
}

/// The cells of a line that should have `width` of them. Commas part them only if that gives so many.
fn split(line: &str, width: usize) -> impl Iterator<Item = &str> {
    let by_commas = width > 1 && line.split(',').count() == width;
    line.split(move |letter| matches!(letter, ' ' | '\t' | ';') || (by_commas && letter == ','))
        .filter(|cell| !cell.is_empty())
}

/// The `width` numbers of each row of the `table`. The file has a line for a skipped row too.
fn by_row(path: &Path, table: &Table, options: &Options, width: usize, rule: Rule) -> Result<Vec<f64>> {
    let name = || path.display().to_string();
    let values = numbers(path, options.decimal_mark, width, rule).with_context(name)?;
    let (lines, rows) = (values.len() / width, table.file_rows());
    ensure!(lines == rows, "{}: there are {lines} lines of numbers, but the table has {rows} rows", name());
    let kept = values.chunks(width).enumerate().filter(|(row, _)| table.skipped_rows.binary_search(row).is_err());
    Ok(kept.flat_map(|(_, values)| values).copied().collect())
}

pub fn weights(path: &Path, table: &Table, options: &Options) -> Result<Vec<f64>> {
    let is_weight = |weight| weight >= 0.0 && (weight as f32).is_finite();
    by_row(path, table, options, 1, ("a weight, finite and not negative", is_weight))
}

/// `[row][class]`.
pub fn initial_scores(path: &Path, table: &Table, options: &Options, classes: usize) -> Result<Vec<f64>> {
    by_row(path, table, options, classes, ("a finite score", f64::is_finite))
}

/// The row after each group.
pub fn group_ends(path: &Path) -> Result<Vec<usize>> {
    let sizes = numbers(path, None, 1, ("a number of rows", |size| size >= 0.0 && size.fract() == 0.0));
    let mut end = 0usize;
    let add = |size: f64| {
        end = end.saturating_add(size as usize);
        end
    };
    Ok(sizes.with_context(|| path.display().to_string())?.into_iter().map(add).collect())
}
