//! The first rows of a file, by which its format is judged.

use super::lines;
use super::number::{Cell, trimmed};
use super::records::{Records, SPACES, is_blank};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::io::BufRead;

const LINES: usize = 1000;
const BYTES: usize = 1 << 20;
/// The rows by which the separator is judged.
const FIRST_ROWS: usize = 50;

pub fn read(text: &mut impl BufRead) -> Result<Vec<u8>> {
    let start = text.fill_buf()?;
    for (magic, advice) in [
        (&b"PK\x03\x04"[..], "a zip or Excel file; save it as CSV"),
        (b"\xD0\xCF\x11\xE0", "an Excel file; save it as CSV"),
        (b"PAR1\x15", "a Parquet file; save it as CSV"),
        (b"\x1F\x8B", "a gzip file; unpack it first"),
    ] {
        ensure!(!start.starts_with(magic), "this is {advice}");
    }
    let (mut head, mut lines) = (Vec::new(), 0);
    while lines < LINES && (head.len() < BYTES || lines < 8) && text.read_until(b'\n', &mut head)? > 0 {
        lines += usize::from(!head.ends_with(b"\n\n"));
    }
    ensure!(!head.contains(&0), "this is not a text file, or is UTF-16 with no byte-order mark");
    Ok(head)
}

pub struct Row {
    pub line: u64,
    pub next_line: u64,
    pub texts: Vec<String>,
    pub cells: Vec<Cell>,
}

impl Row {
    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| cell.is_number()).count()
    }

    pub fn words(&self) -> usize {
        self.cells.iter().filter(|&&cell| cell == Cell::Text).count()
    }

    /// The cells up to the last that is not empty.
    pub fn filled(&self) -> &[String] {
        &self.texts[..self.texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1)]
    }
}

/// The rows of `head` that are not blank.
pub fn rows(head: &[u8], separator: u8, also_missing: &[String]) -> impl Iterator<Item = Row> {
    let (mut records, mut record) = (Records::new(head, separator), csv::ByteRecord::new());
    std::iter::from_fn(move || {
        let mut line = 1 + records.read(&mut record)?;
        while record.iter().all(is_blank) {
            line = 1 + records.read(&mut record)?;
        }
        let texts: Vec<String> = record.iter().map(|cell| trimmed(&String::from_utf8_lossy(cell)).to_owned()).collect();
        let cells = texts.iter().map(|text| Cell::of(text, also_missing)).collect();
        Some(Row { line, next_line: line + 1 + lines::count(record.as_slice()), texts, cells })
    })
}

/// The commonest number of cells in a row; of equally common ones, the greatest. Titles seldom hold a number.
pub fn usual_width(rows: &[Row]) -> usize {
    let has_numbers = 4 * rows.iter().filter(|row| row.numbers() > 0).count() >= rows.len();
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| !has_numbers || row.numbers() > 0) {
        *counts.entry(row.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

/// The separator that makes the most rows of one width, and the fewest words.
///
/// The comma loses ties, since it may be a decimal mark. Texts hold spaces, so those must make numbers, or clearly
/// more such rows.
pub fn separator(head: &[u8]) -> u8 {
    let (mut best, mut rival_rows) = ((0.0, b','), 0);
    for separator in [b'\t', b';', b'|', b',', SPACES] {
        let rows: Vec<Row> = rows(head, separator, &[]).take(FIRST_ROWS).collect();
        let width = usual_width(&rows);
        let usual: Vec<&Row> = rows.iter().filter(|row| width > 1 && row.cells.len() == width).collect();
        let is_most = |count: usize| 2 * count >= rows.len();
        let is_fit = separator != SPACES
            || is_most(usual.iter().filter(|row| row.words() == 0).count())
            || (is_most(usual.len()) && 10 * rival_rows < 9 * usual.len());
        let score: f64 = usual.iter().map(|row| 2.0 - row.words() as f64 / width as f64).sum();
        if is_fit && score > best.0 {
            best = (score, separator);
        }
        rival_rows = rival_rows.max(usual.len());
    }
    best.1
}
