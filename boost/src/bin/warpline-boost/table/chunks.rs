//! Cutting a text into pieces of whole rows, which can be parsed at the same time.

use super::lines::{self, LINE_LIMIT};
use anyhow::{Result, ensure};
use std::io::{BufRead, Read};

pub struct Chunk {
    pub text: Vec<u8>,
    pub first_line: u64,
}

pub struct Chunks<R> {
    pub text: R,
    pub next_line: u64,
    /// The bytes after which a chunk ends as soon as it can.
    pub len: usize,
    /// What parts the cells, if they can be quoted.
    pub separator: Option<u8>,
}

impl<R: BufRead> Chunks<R> {
    pub fn read(&mut self) -> Result<Option<Chunk>> {
        let mut text = Vec::with_capacity(self.len + (1 << 12));
        self.text.by_ref().take(self.len as u64).read_to_end(&mut text)?;
        self.text.read_until(b'\n', &mut text)?;
        let mut quotes = Quotes::default();
        while let Some(opening) = self.separator.and_then(|separator| quotes.left_open(&text, separator)) {
            ensure!(
                text.len() - opening <= LINE_LIMIT && self.text.read_until(b'\n', &mut text)? > 0,
                "line {}: a quote is not closed",
                self.next_line + lines::count(&text[..opening])
            );
        }
        let first_line = self.next_line;
        self.next_line += lines::count(&text);
        Ok((!text.is_empty()).then_some(Chunk { text, first_line }))
    }
}

/// Follows the quotes of a growing text as the CSV reader will.
#[derive(Default)]
struct Quotes {
    seen: usize,
    opening: usize,
    is_open: bool,
    after_closing: usize,
}

impl Quotes {
    /// Where the quoted cell starts that `text` ends in.
    fn left_open(&mut self, text: &[u8], separator: u8) -> Option<usize> {
        let start = std::mem::replace(&mut self.seen, text.len());
        for place in memchr::memchr_iter(b'"', &text[start..]).map(|offset| start + offset) {
            if self.is_open {
                (self.is_open, self.after_closing) = (false, place + 1);
            } else if place == 0 || super::records::ends_cell(text[place - 1], separator) {
                (self.is_open, self.opening) = (true, place);
            } else {
                // A doubled quote stands for one, and any other within a cell for itself.
                self.is_open = place == self.after_closing;
            }
        }
        self.is_open.then_some(self.opening)
    }
}
