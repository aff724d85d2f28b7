//! The files that LightGBM reads beside a table: `.weight`, `.init` and `.query`.

use super::Source;
use super::cell::Cell;
use super::style::Style;
use crate::table::Table;
use anyhow::{Result, anyhow, ensure};
use std::path::{Path, PathBuf};

pub const ENDINGS: [&str; 3] = ["weight", "init", "query"];

/// What the numbers of a file must be: in words, and as a test.
type Rule = (&'static str, fn(f64) -> bool);
pub const WEIGHT: Rule = ("a weight, finite and not negative", |weight| weight >= 0.0 && (weight as f32).is_finite());
pub const SCORE: Rule = ("a finite score", f64::is_finite);
const GROUP_SIZE: Rule = ("a number of rows", |size| size >= 0.0 && size.fract() == 0.0);

/// The file beside `table` with that `ending`, if there is one. That of `a.csv.gz` may be named as that of `a.csv`.
pub fn find(table: &Path, ending: &str) -> Option<PathBuf> {
    let unpacked = crate::files::is_gzip(table).then(|| table.with_extension(""));
    let beside = |path: PathBuf| PathBuf::from([path.as_os_str(), ending.as_ref()].join(".".as_ref()));
    [table.into()].into_iter().chain(unpacked).map(beside).find(|path| path.exists())
}

/// Notes and returns the file with that `ending`, unless the `table` has a column for the same.
pub fn take(table: &mut Table, ending: &str, has_column: bool, source: &Source) -> Option<PathBuf> {
    let path = find(source.path, ending).filter(|_| source.needs_label)?;
    if has_column {
        source.warn(format_args!("{} is passed over for the table's own column", path.display()));
        return None;
    }
    table.companions.push(path.clone());
    Some(path)
}

/// The numbers of a file that has `width` on each line. Commas part them only if that gives so many.
fn numbers(path: &Path, mark: Option<char>, width: usize, (what, is_valid): Rule) -> Result<Vec<f64>> {
    let text = crate::files::read_text(path).map_err(|error| anyhow!("{}: {error}", path.display()))?;
    let lines = text.lines().map(|line| {
        let signs = if width > 1 && line.split(',').count() == width { ", \t;" } else { " \t;" };
        line.split(|letter| signs.contains(letter)).filter(|cell| !cell.is_empty()).collect::<Vec<&str>>()
    });
    let style = Style::plain(mark).following(lines.clone().take(1000).flatten().map(Cell::of));
    let mut lines = (1..).zip(lines).filter(|(_, cells)| !cells.is_empty()).peekable();
    // The number of lines shows whether this was a header.
    lines.next_if(|(_, cells)| cells.iter().all(|cell| Cell::of(cell) == Cell::Word));
    let mut values = Vec::new();
    for (number, cells) in lines {
        let place = || format!("{}: line {number}", path.display());
        ensure!(cells.len() == width, "{} has {} numbers, not {width}", place(), cells.len());
        for cell in cells {
            let (value, _) = style.value(cell.as_bytes()).map_err(|problem| anyhow!("{}: {problem}", place()))?;
            ensure!(is_valid(value), "{}: {value} is not {what}", place());
            values.push(value);
        }
    }
    Ok(values)
}

/// The `width` numbers of each row of the `table`. The file has a line for a skipped row too.
pub fn by_row(path: &Path, table: &Table, mark: Option<char>, width: usize, rule: Rule) -> Result<Vec<f64>> {
    let values = numbers(path, mark, width, rule)?;
    let (lines, rows) = (values.len() / width, table.file_rows());
    ensure!(lines == rows, "{}: there are {lines} lines of numbers, but the table has {rows} rows", path.display());
    let kept = values.chunks(width).enumerate().filter(|(row, _)| table.skipped_rows.binary_search(row).is_err());
    Ok(kept.flat_map(|(_, values)| values).copied().collect())
}

/// The row after each group.
pub fn group_ends(path: &Path) -> Result<Vec<f64>> {
    let mut ends = numbers(path, None, 1, GROUP_SIZE)?;
    (1..ends.len()).for_each(|group| ends[group] += ends[group - 1]);
    Ok(ends)
}
