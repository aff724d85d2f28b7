//! Splitting a text into rows of cells.

use anyhow::{Result, bail};
use csv::{ByteRecord, Terminator};
use std::io::{self, Read};

/// The separator that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';
/// The separator of a file of one column.
pub const NO_SEPARATOR: u8 = 0;
/// The longest row, in bytes.
pub const ROW_LIMIT: usize = 1 << 20;

pub struct Record {
    pub line: u64,
    pub cells: ByteRecord,
}

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The rows of `source` that are not empty lines.
pub fn read(source: impl Read, separator: u8, has_quotes: bool) -> impl Iterator<Item = Result<Record>> {
    let text = Text { source: source.chain(&b"\n"[..]), separator, allowance: 0, follows_return: false, is_cut: false };
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).terminator(Terminator::Any(b'\n'));
    let mut reader = builder.quoting(has_quotes).buffer_capacity(1 << 16).from_reader(text);
    let mut last_size = (0, 0);
    let mut next = move || {
        reader.get_mut().allowance = ROW_LIMIT;
        let mut cells = ByteRecord::with_capacity(last_size.0 + 64, last_size.1 + 1);
        if !reader.read_byte_record(&mut cells)? {
            return Ok(None);
        }
        last_size = (cells.as_slice().len(), cells.len());
        let inner_lines = memchr::memchr_iter(b'\n', cells.as_slice()).count() as u64;
        let last_line = reader.position().line() - inner_lines;
        match (reader.get_ref().is_cut, inner_lines) {
            (true, 0) => bail!("line {last_line} is longer than the limit of {ROW_LIMIT} bytes"),
            (true, _) => bail!("line {last_line}: a quote is not closed; if it is text, give --quotes false"),
            _ => Ok(Some(Record { line: last_line - 1, cells: without_padding(cells, separator, has_quotes) })),
        }
    };
    std::iter::from_fn(move || next().transpose())
}

/// Drops the empty cells between [`SPACES`], and joins a quoted cell that was split since spaces stood before its quote.
fn without_padding(cells: ByteRecord, separator: u8, has_quotes: bool) -> ByteRecord {
    if separator == SPACES && cells.iter().any(<[u8]>::is_empty) {
        return cells.iter().filter(|cell| !cell.is_empty()).collect();
    } else if !has_quotes || !cells.as_slice().contains(&b'"') {
        return cells;
    }
    let mut joined: Vec<Vec<u8>> = Vec::new();
    let is_open = |cell: &[u8]| cell.starts_with(b" \"") && memchr::memchr_iter(b'"', cell).count() % 2 == 1;
    for cell in &cells {
        match joined.last_mut().filter(|last| is_open(last)) {
            Some(last) => last.extend([separator].iter().chain(cell)),
            None => joined.push(cell.to_vec()),
        }
    }
    joined.into()
}

/// Ends every line with `\n` alone, and stops after an allowance of bytes.
struct Text<R> {
    source: R,
    separator: u8,
    allowance: usize,
    follows_return: bool,
    /// Whether the reader has asked for more than there is, or than is allowed.
    is_cut: bool,
}

impl<R: Read> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = if self.allowance == 0 { 0 } else { self.source.read(buffer)? };
        self.allowance = self.allowance.saturating_sub(len);
        self.is_cut = len == 0;
        if self.separator != SPACES && !self.follows_return && !buffer[..len].contains(&b'\r') {
            return Ok(len);
        }
        let mut kept = 0;
        for place in 0..len {
            let byte = buffer[place];
            buffer[kept] = match byte {
                b'\r' => b'\n',
                b'\t' if self.separator == SPACES => SPACES,
                _ => byte,
            };
            kept += usize::from(!(self.follows_return && byte == b'\n'));
            self.follows_return = byte == b'\r';
        }
        if kept == 0 && len > 0 { self.read(buffer) } else { Ok(kept) }
    }
}
