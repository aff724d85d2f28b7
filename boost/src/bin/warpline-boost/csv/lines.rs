//! Lines of a limited length, with plain ends.

use std::io::{self, BufRead, Read};

/// The longest line, in bytes.
pub const LINE_LIMIT: usize = 1 << 20;

/// Ends every line of a text with `\n` alone, and refuses overlong lines.
pub struct Lines<R> {
    source: R,
    ready: io::Cursor<Vec<u8>>,
    follows_return: bool,
    line: usize,
    line_len: usize,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, ready: io::Cursor::default(), follows_return: false, line: 1, line_len: 0 }
    }

    /// Readies the next block. Returns false at the end of the file.
    fn refill(&mut self) -> io::Result<bool> {
        let mut block = Vec::with_capacity(1 << 16);
        self.source.by_ref().take(1 << 16).read_to_end(&mut block)?;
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

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() && self.refill()? {}
        self.ready.read(buffer)
    }
}
