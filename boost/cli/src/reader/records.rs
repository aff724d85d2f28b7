//! Splitting a text into rows of cells.

use anyhow::{Result, ensure};
use csv::ByteRecord;
use itertools::Itertools;
use std::io::Read;

/// The separator that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';
/// The separator of a file of one column.
pub const NO_SEPARATOR: u8 = 0;
/// The longest row, in bytes.
pub const ROW_LIMIT: u64 = 1 << 20;

pub struct Record {
    pub line: u64,
    pub cells: ByteRecord,
}

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The rows of `text` that are not empty lines. Its lines end in `\n`.
pub fn read(text: impl Read, separator: u8, has_quotes: bool) -> impl Iterator<Item = Result<Record>> {
    // The first line end closes the last row, so only a quote that is not closed reads on into the second.
    let text = text.chain(&b"\n"[..]).chain(&b"\n"[..]).take(ROW_LIMIT);
    let mut rules = csv::ReaderBuilder::new();
    let mut reader = rules.has_headers(false).flexible(true).delimiter(separator).quoting(has_quotes).from_reader(text);
    let mut cells = ByteRecord::new();
    let mut next = move || {
        reader.get_mut().set_limit(ROW_LIMIT);
        let has_row = reader.read_byte_record(&mut cells)?;
        let is_too_long = reader.get_ref().limit() == 0;
        let is_at_end = reader.get_ref().get_ref().get_ref().1.is_empty();
        let inner_lines = memchr::memchr_iter(b'\n', cells.as_slice()).count() as u64;
        let line = reader.position().line() - inner_lines;
        let is_open = inner_lines > 0 && (is_too_long || is_at_end);
        ensure!(!is_open, "line {line}: a quote is not closed; if it is text, give --quotes false");
        ensure!(!is_too_long, "line {line} is longer than the limit of {ROW_LIMIT} bytes");
        Ok(has_row.then(|| Record { line: line - 1, cells: without_padding(&cells, separator, has_quotes) }))
    };
    std::iter::from_fn(move || next().transpose())
}

/// Drops the blanks between [`SPACES`], and joins a quoted cell that was split since spaces stood before its quote.
fn without_padding(cells: &ByteRecord, separator: u8, has_quotes: bool) -> ByteRecord {
    if separator == SPACES && (cells.iter().any(<[u8]>::is_empty) || cells.as_slice().contains(&b'\t')) {
        let words = cells.iter().flat_map(|cell| cell.split(|&byte| byte == b'\t'));
        return words.filter(|word| !word.is_empty()).collect();
    } else if !has_quotes || !cells.as_slice().contains(&b'"') {
        return cells.clone();
    }
    let is_open = |cell: &[u8]| cell.starts_with(b" \"") && memchr::memchr_iter(b'"', cell).count() % 2 == 1;
    let join = |last: Vec<u8>, cell| if is_open(&last) { Ok([last, cell].join(&separator)) } else { Err((last, cell)) };
    cells.iter().map(<[u8]>::to_vec).coalesce(join).collect()
}
