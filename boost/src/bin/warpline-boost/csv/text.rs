//! A file's bytes as text with plain line ends.

use std::io::{self, BufRead, Read};

/// The longest line, in bytes.
pub const LINE_LIMIT: usize = 1 << 20;

/// Drops a byte-order mark, turns UTF-16 into UTF-8, ends every line with `\n` alone, and refuses overlong lines.
pub struct Text<R> {
    source: R,
    /// How to read a code unit, if the text is UTF-16.
    utf16: Option<fn([u8; 2]) -> u16>,
    ready: io::Cursor<Vec<u8>>,
    follows_return: bool,
    line: usize,
    line_len: usize,
}

impl<R: BufRead> Text<R> {
    pub fn new(mut source: R) -> io::Result<Self> {
        let (mark_len, utf16): (_, Option<fn(_) -> _>) = match source.fill_buf()? {
            [0xEF, 0xBB, 0xBF, ..] => (3, None),
            [0xFF, 0xFE, ..] => (2, Some(u16::from_le_bytes)),
            [0xFE, 0xFF, ..] => (2, Some(u16::from_be_bytes)),
            [b'P', b'K', 3, 4, ..] => return Err(io::Error::other("this is a zip or Excel file; save it as CSV")),
            [0x1F, 0x8B, ..] => return Err(io::Error::other("this is a gzip file; unpack it first")),
            _ => (0, None),
        };
        source.consume(mark_len);
        Ok(Self { source, utf16, ready: io::Cursor::default(), follows_return: false, line: 1, line_len: 0 })
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(1 << 16);
        self.source.by_ref().take(1 << 16).read_to_end(&mut block)?;
        let Some(unit) = self.utf16 else { return Ok(block) };
        if block.last_chunk().is_some_and(|&last| (0xD800..0xDC00).contains(&unit(last))) {
            // The other half of a surrogate pair.
            self.source.by_ref().take(2).read_to_end(&mut block)?;
        }
        let units: Vec<u16> = block.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Ok(String::from_utf16_lossy(&units).into_bytes())
    }

    /// Readies the next block. Returns false at the end of the file.
    fn refill(&mut self) -> io::Result<bool> {
        let mut block = self.next_block()?;
        if block.is_empty() {
            if self.line_len == 0 {
                return Ok(false);
            }
            block.push(b'\n');
        }
        if self.follows_return || block.contains(&b'\r') {
            block.retain_mut(|byte| {
                let ends_pair = std::mem::replace(&mut self.follows_return, *byte == b'\r') && *byte == b'\n';
                *byte = if *byte == b'\r' { b'\n' } else { *byte };
                !ends_pair
            });
        }
        // Only a line that began in an earlier block can be too long.
        let is_end = |byte: &u8| *byte == b'\n';
        self.line_len += block.iter().position(is_end).unwrap_or(block.len());
        if self.line_len > LINE_LIMIT {
            return Err(io::Error::other(format!("line {} is longer than the limit of {LINE_LIMIT} bytes", self.line)));
        }
        self.line_len = block.iter().rev().position(is_end).unwrap_or(self.line_len);
        self.line += block.iter().filter(|byte| is_end(byte)).count();
        self.ready = io::Cursor::new(block);
        Ok(true)
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() && self.refill()? {}
        self.ready.read(buffer)
    }
}
