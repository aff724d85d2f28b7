//! Splitting lines into cells.

use csv::ByteRecord;
use std::borrow::Cow;
use std::io::Cursor;

/// The separator that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

pub fn ends_cell(byte: u8, separator: u8) -> bool {
    byte == separator || byte == b'\n' || (separator == SPACES && byte == b'\t')
}

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

pub struct Records<'a> {
    reader: csv::Reader<Cursor<Cow<'a, [u8]>>>,
    /// The cells with the empty ones between [`SPACES`].
    spaced: Option<ByteRecord>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        let text = match separator {
            SPACES => text.iter().map(|&byte| if byte == b'\t' { SPACES } else { byte }).collect(),
            _ => Cow::Borrowed(text),
        };
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.has_headers(false).flexible(true).delimiter(separator).from_reader(Cursor::new(text));
        Self { reader, spaced: (separator == SPACES).then(ByteRecord::new) }
    }

    /// Reads the next row that is not an empty line into `record`, and returns how many lines lie above it.
    pub fn read(&mut self, record: &mut ByteRecord) -> Option<u64> {
        let start = self.reader.position().clone();
        let target = self.spaced.as_mut().unwrap_or(record);
        if !self.reader.read_byte_record(target).expect("bytes in memory can be read, and any width is allowed") {
            return None;
        }
        if let Some(spaced) = &self.spaced {
            record.clear();
            record.extend(spaced.iter().filter(|cell| !cell.is_empty()));
        }
        let rest = &self.reader.get_ref().get_ref()[start.byte() as usize..];
        Some(start.line() - 1 + rest.iter().take_while(|&&byte| byte == b'\n').count() as u64)
    }
}
