//! Lines of a limited length, with plain ends.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

/// The longest line, in bytes.
pub const LINE_LIMIT: usize = 1 << 20;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
fn decode(path: &Path) -> io::Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}

/// With its line ends as they are, and lines of any length.
pub fn read_whole(path: &Path) -> io::Result<String> {
    to_text(decode(path)?)
}

pub fn read_plain(path: &Path) -> io::Result<String> {
    to_text(open(path)?)
}

fn to_text(mut source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    Ok(Lines { source: decode(path)?, ready: io::Cursor::default(), follows_return: false, line: 1, line_len: 0 })
}

pub fn count(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// Ends every line of a text with `\n` alone, and refuses overlong lines.
struct Lines<R> {
    source: R,
    ready: io::Cursor<Vec<u8>>,
    follows_return: bool,
    line: u64,
    line_len: usize,
}

impl<R: Read> Lines<R> {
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
        self.line += count(&block);
        self.ready = io::Cursor::new(block);
        Ok(true)
    }
}

impl<R: Read> BufRead for Lines<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.ready.fill_buf()?.is_empty() && self.refill()? {}
        self.ready.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.ready.consume(len);
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.ready.read(buffer)
    }
}
