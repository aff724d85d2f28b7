//! What the first lines of a file show: its separator, its header, and where its rows start.

use super::number::{Cell, Mark, Style, trimmed};
use super::{Options, Records};
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, HashSet};
use warpline_boost::limits;

/// The most columns: the features, and room for a label, a weight and some to ignore.
const COLUMN_LIMIT: usize = limits::FEATURES + 16;

pub struct Layout {
    pub separator: u8,
    pub style: Style,
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// Whether a file with no header has one more column that is empty so far: a stray separator, or missing values.
    pub has_empty_end: bool,
    /// Lines before this one are the title and the header.
    pub first_line: u64,
}

struct Row {
    line: u64,
    texts: Vec<String>,
    cells: Vec<Cell>,
}

impl Row {
    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| cell.is_number()).count()
    }

    fn words(&self) -> usize {
        self.cells.iter().filter(|&&cell| cell == Cell::Text).count()
    }

    /// The cells up to the last that is not empty.
    fn filled(&self) -> &[String] {
        &self.texts[..self.texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1)]
    }

    /// Whether its numbers are 0, 1, 2 and so on, as when pandas names columns, and too many for chance.
    fn counts_up(&self) -> bool {
        let numbers = self.texts.iter().zip(&self.cells).filter(|(_, cell)| cell.is_number());
        self.numbers() >= 5 && numbers.enumerate().all(|(index, (text, _))| *text == index.to_string())
    }
}

/// The rows of `head` that are not blank.
fn rows(head: &[u8], separator: u8, most: usize) -> Result<Vec<Row>> {
    let (mut records, mut record, mut rows) = (Records::new(head, separator), csv::ByteRecord::new(), Vec::new());
    while rows.len() < most
        && let Some(line) = records.next(&mut record)?
    {
        ensure!(record.len() <= COLUMN_LIMIT, "line {line} has {} columns; the limit is {COLUMN_LIMIT}", record.len());
        let texts: Vec<String> = record.iter().map(|cell| trimmed(&String::from_utf8_lossy(cell)).to_owned()).collect();
        rows.push(Row { line, cells: texts.iter().map(|text| Cell::of(text)).collect(), texts });
    }
    Ok(rows)
}

/// The separator that makes the most rows of numbers. The comma loses ties, since it may be a decimal mark.
fn separator(head: &[u8]) -> Result<u8> {
    let mut best = ((0, 0), b',');
    for separator in *b"\t;|," {
        let rows = rows(head, separator, 50)?;
        let parted = || rows.iter().filter(|row| row.cells.len() > 1 && row.numbers() > 0);
        let score = (parted().filter(|row| row.numbers() >= row.words()).count(), parted().count());
        if score > best.0 {
            best = (score, separator);
        }
    }
    Ok(best.1)
}

/// The commonest number of cells in a row of numbers; of equally common ones, the greatest.
fn usual_width(rows: &[Row]) -> usize {
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| row.numbers() > 0) {
        *counts.entry(row.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

/// The index of the header among `rows`, whose usual `width` is given. It may hold the model's `features`.
fn header(rows: &[Row], width: usize, options: &Options, features: &[String]) -> Result<Option<usize>> {
    let is_wide = |row: &Row| 2 * row.filled().len() > width;
    match options.has_header {
        Some(false) => return Ok(None),
        Some(true) => return Ok(rows.iter().position(is_wide)),
        None => {}
    }
    let first_data = (rows.iter().position(|row| row.cells.len() == width && row.numbers() > row.words()))
        .or_else(|| rows.iter().position(|row| row.cells.len() == width && row.numbers() > 0))
        .unwrap_or(rows.len());
    let holds_features = |row: &Row| !features.is_empty() && features.iter().all(|name| row.texts.contains(name));
    if rows.get(first_data).is_some_and(|row| row.words() > 0 && holds_features(row)) {
        // Names such as years look like a row.
        return Ok(Some(first_data));
    }
    // Titles, groups of columns and units have fewer different words than the names have.
    let variety = |row: &Row| row.texts.iter().filter(|text| !text.is_empty()).collect::<HashSet<_>>().len();
    let worded = (0..first_data).filter(|&index| is_wide(&rows[index]) && rows[index].numbers() < rows[index].words());
    let header = worded.max_by_key(|&index| (rows[index].filled().len() == width, variety(&rows[index])));
    match rows.get(first_data) {
        Some(row) if header.is_none() && row.counts_up() => {
            bail!("line {} may be the header or a row; say which with --header true or --header false", row.line)
        }
        _ => Ok(header),
    }
}

impl Layout {
    /// `head` is the file's first lines, and `features` the names to expect, if any are known.
    pub fn of(head: &[u8], options: &Options, features: &[String]) -> Result<Self> {
        ensure!(!head.starts_with(b"PK\x03\x04"), "this is a zip or Excel file; save it as CSV");
        ensure!(!head.starts_with(b"\x1F\x8B"), "this is a gzip file; unpack it first");
        ensure!(!head.contains(&0), "this is not a text file, or is UTF-16 with no byte-order mark");
        let separator = separator(head)?;
        let rows = rows(head, separator, usize::MAX)?;
        ensure!(!rows.is_empty(), "the file is empty");
        let width = usual_width(&rows);
        let header = header(&rows, width, options, features)?;

        let is_title = |row: &&Row| row.numbers() == 0 && row.words() == 1 && row.filled().len() < width;
        let body = &rows[header.map_or_else(|| rows.iter().take_while(is_title).count(), |header| header + 1)..];
        let names = header.map(|header| rows[header].filled().to_vec());
        let has_empty_end = names.is_none() && width > 1 && body.iter().all(|row| row.filled().len() < width);
        let style = match options.mark {
            Some(mark) => Style { mark: Some(mark), is_grouped: true },
            None => {
                let cells = body.iter().flat_map(|row| row.cells.iter().copied());
                Style::shown_by(cells, (separator != b';').then_some(Mark::Point))
            }
        };
        Ok(Self {
            separator,
            style,
            width: names.as_ref().map_or(width - usize::from(has_empty_end), Vec::len),
            names,
            has_empty_end,
            first_line: header
                .map_or_else(|| body.first().map_or(u64::MAX, |row| row.line), |header| rows[header].line + 1),
        })
    }

    /// A column as a message names it.
    pub fn describe(&self, column: usize) -> String {
        match self.names.as_ref().map(|names| &names[column]) {
            Some(name) if !name.is_empty() => format!("column `{name}`"),
            _ => format!("cell {}", column + 1),
        }
    }
}
