//! The first rows of a file, and what parts their cells.

use super::cell::{Cell, text_of};
use super::records::{self, NO_SEPARATOR, ROW_LIMIT, Record, SPACES, is_blank};
use anyhow::{Result, bail, ensure};
use itertools::{Itertools, chain};
use std::io::Read;

/// The rows that show a file's format, and those of them that show its separator.
pub const FIRST_ROWS: usize = 1000;
const GRID_ROWS: usize = 50;
const BYTES: usize = 2 * ROW_LIMIT as usize;
const SIGNS: [u8; 4] = *b"\t;|,";

pub struct Head(pub Vec<u8>);

pub struct Row {
    pub line: u64,
    pub texts: Vec<String>,
    pub cells: Vec<Cell>,
}

impl Head {
    pub fn read(source: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        source.take(BYTES as u64).read_to_end(&mut bytes)?;
        let kinds = "an Excel, zip or Parquet file, or UTF-16 with no byte-order mark";
        ensure!(!bytes.contains(&0), "this is not text, but perhaps {kinds}; save it as CSV");
        ensure!(!bytes.trim_ascii().is_empty(), "the file is empty");
        Ok(Self(bytes))
    }

    /// The whole rows that are not blank, up to the first that cannot be read.
    pub fn rows(&self, separator: u8, has_quotes: bool) -> impl Iterator<Item = Row> {
        let last_end = memchr::memrchr(b'\n', &self.0).unwrap_or(0);
        let whole = if self.0.len() < BYTES { &self.0[..] } else { &self.0[..last_end] };
        let records = records::read(whole, separator, has_quotes).map_while(Result::ok);
        records.filter(|record| !record.cells.iter().all(is_blank)).map(|Record { line, cells }| {
            let texts: Vec<String> = cells.iter().map(text_of).collect();
            Row { line, cells: texts.iter().map(|text| Cell::of(text)).collect(), texts }
        })
    }

    /// Of the separators that make a table, the one whose table starts first, so a header is never overruled by what
    /// its rows hold. `trained` notes the separator of the training file, which settles a doubt.
    pub fn separator(&self, has_quotes: bool, trained: &[String]) -> Result<u8> {
        let grids = chain(SIGNS, [SPACES]).filter_map(|sign| Grid::new(self, sign, has_quotes)).collect_vec();
        let stands = |own: &&Grid| !grids.iter().any(|other| other.separator != own.separator && own.yields_to(other));
        let standing: Vec<char> = grids.iter().filter(stands).map(|grid| grid.separator.into()).collect();
        let parted = |&sign: &u8| self.rows(sign, has_quotes).take(GRID_ROWS).filter(|row| row.cells.len() > 1).count();
        match (&standing[..], trained.concat().chars().next()) {
            (&[separator], _) => Ok(separator as u8),
            (_, Some(trained)) if standing.contains(&trained) => Ok(trained as u8),
            ([first, second, ..], _) => bail!("both `{first}` and `{second}` part the rows; choose with --separator"),
            // The rows are ragged, and will be reported, or have one cell each.
            _ => Ok(SIGNS.into_iter().max_by_key(parted).filter(|sign| parted(sign) > 0).unwrap_or(NO_SEPARATOR)),
        }
    }
}

impl Row {
    /// How many cells there are up to the last that is not empty.
    pub fn filled(&self) -> usize {
        self.texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The commonest number of cells in the rows that have several; of equally common ones, the greatest.
pub fn usual_width(rows: &[Row]) -> usize {
    let counts = rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1).counts();
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(1, |(width, _)| width)
}

/// The rows that a separator makes, from the first on which they are of one width.
struct Grid {
    separator: u8,
    first_line: u64,
    rows: Vec<Row>,
}

impl Grid {
    /// Titles may stand above it, and a quarter of its rows may be ragged, which is reported later.
    fn new(head: &Head, separator: u8, has_quotes: bool) -> Option<Self> {
        let mut rows: Vec<Row> = head.rows(separator, has_quotes).take(GRID_ROWS).collect();
        let width = usual_width(&rows);
        let is_usual = |row: &Row| width > 1 && row.cells.len() == width;
        let start = (0..rows.len()).find(|&index| rows[index..].iter().take(2).all(is_usual))?;
        rows.drain(..start);
        let is_even = 4 * rows.iter().filter(|row| is_usual(row)).count() >= 3 * rows.len();
        is_even.then_some(Self { separator, first_line: rows[0].line, rows })
    }

    /// Whether every comma from that `line` on lies within a number.
    fn has_decimal_commas(&self, line: u64) -> bool {
        let rows = self.rows.iter().filter(|row| row.line >= line);
        let mut cells = rows.flat_map(|row| row.texts.iter().zip(&row.cells)).filter(|(text, _)| text.contains(','));
        self.first_line <= line && cells.all(|(text, cell)| cell.is_number() && !text.ends_with(','))
    }

    /// Whether its separator is more likely a part of the `other`'s cells.
    fn yields_to(&self, other: &Self) -> bool {
        match (self.separator, other.separator) {
            (b',', b'\t' | b';' | SPACES) if other.has_decimal_commas(self.first_line) => true,
            (SPACES, b',') if self.has_decimal_commas(other.first_line) => false,
            // A title's words may happen to be as many as those of each row.
            (SPACES, _) => {
                other.first_line <= self.first_line || other.rows[0].cells.iter().all(|&cell| cell == Cell::Word)
            }
            (_, SPACES) => !other.yields_to(self),
            (_, b'\t') => other.first_line <= self.first_line,
            _ => other.first_line < self.first_line,
        }
    }
}
