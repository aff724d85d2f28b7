//! The first rows of a file, by which its format is judged.

use super::cell::{Cell, text_of};
use super::records::{self, ROW_LIMIT, Record, is_blank};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::io::Read;

const BYTES: usize = 2 * ROW_LIMIT;
const OTHER_FORMATS: [&[u8]; 3] = [b"PK\x03\x04", b"\xD0\xCF\x11\xE0", b"PAR1\x15"];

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
        let is_other_format = OTHER_FORMATS.iter().any(|start| bytes.starts_with(start));
        ensure!(!is_other_format, "this is a zip, Excel or Parquet file; save it as CSV");
        ensure!(!bytes.contains(&0), "this is not a text file, or is UTF-16 with no byte-order mark");
        Ok(Self(bytes))
    }

    /// The whole rows that are not blank, up to the first that cannot be read.
    pub fn rows(&self, separator: u8, has_quotes: bool) -> impl Iterator<Item = Row> {
        let last_end = memchr::memrchr2(b'\n', b'\r', &self.0).unwrap_or(0);
        let whole = if self.0.len() < BYTES { &self.0[..] } else { &self.0[..last_end] };
        let records = records::read(whole, separator, has_quotes).map_while(Result::ok);
        records.filter(|record| !record.cells.iter().all(is_blank)).map(|Record { line, cells }| {
            let texts: Vec<String> = cells.iter().map(text_of).collect();
            Row { line, cells: texts.iter().map(|text| Cell::of(text)).collect(), texts }
        })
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
    let mut counts = BTreeMap::new();
    for row in rows.iter().filter(|row| row.cells.len() > 1) {
        *counts.entry(row.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width)
}
