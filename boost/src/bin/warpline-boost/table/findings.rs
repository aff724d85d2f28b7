//! What the cells of a column have shown, in one chunk or in all so far.

use super::number::{Cell, Style, trimmed};
use std::collections::HashMap;
use warpline_boost::limits;

/// Something that is wrong with some rows.
#[derive(Default)]
pub struct Fault {
    /// Of the first of them.
    pub line: u64,
    pub problem: String,
    pub count: usize,
}

impl Fault {
    pub fn note(&mut self, line: u64, count: usize, problem: impl FnOnce() -> String) {
        if self.count == 0 && count > 0 {
            (self.line, self.problem) = (line, problem());
        }
        self.count += count;
    }

    pub fn add(&mut self, later: Self) {
        self.note(later.line, later.count, || later.problem);
    }

    /// `subject` goes before the problem.
    pub fn message(&self, subject: &str) -> Option<String> {
        let others = if self.count > 1 { format!(" (the first of {} such rows)", self.count) } else { String::new() };
        (self.count > 0).then(|| format!("line {}: {subject}{}{others}", self.line, self.problem))
    }
}

/// One of the different texts of a column.
pub struct Text {
    /// With U+FFFD for what is not UTF-8.
    pub text: String,
    pub first_line: u64,
    pub rows: usize,
}

pub enum Findings {
    /// Of a column that is read as numbers: the cells that are none.
    Numbers(Fault),
    Texts(Texts),
}

/// Numbers texts in the order in which they first occur.
#[derive(Default)]
pub struct Texts {
    codes: HashMap<Box<[u8]>, u32>,
    /// The first line and the rows of each.
    uses: Vec<(u64, usize)>,
    /// Whether words beyond the most categories were passed over.
    pub is_cut: bool,
}

impl Texts {
    fn code(&mut self, text: &[u8], line: u64, rows: usize) -> u32 {
        let code = self.codes.get(text).copied().unwrap_or_else(|| {
            self.codes.insert(text.into(), self.uses.len() as u32);
            self.uses.push((line, 0));
            self.uses.len() as u32 - 1
        });
        self.uses[code as usize].1 += rows;
        code
    }

    fn in_order(&self) -> impl Iterator<Item = (&[u8], (u64, usize))> {
        let mut texts = vec![&[][..]; self.uses.len()];
        self.codes.iter().for_each(|(text, &code)| texts[code as usize] = text);
        texts.into_iter().zip(self.uses.iter().copied())
    }

    pub fn list(&self) -> Vec<Text> {
        let text = |bytes| trimmed(&String::from_utf8_lossy(bytes)).to_owned();
        self.in_order().map(|(bytes, (first_line, rows))| Text { text: text(bytes), first_line, rows }).collect()
    }
}

impl Findings {
    pub fn new(as_text: bool) -> Self {
        if as_text { Self::Texts(Texts::default()) } else { Self::Numbers(Fault::default()) }
    }

    /// The cell's value, or the number of its text.
    #[inline]
    pub fn read(&mut self, cell: &[u8], line: u64, style: &Style) -> f64 {
        match self {
            Self::Numbers(fault) => style.value(cell).unwrap_or_else(|found| {
                fault.note(line, 1, || found.problem(trimmed(&String::from_utf8_lossy(cell))));
                f64::NAN
            }),
            Self::Texts(texts) => texts.code(cell.trim_ascii(), line, 1).into(),
        }
    }

    /// Takes in those of the next chunk, and returns the numbers that its texts have here.
    ///
    /// With `may_cut`, a column of identifiers takes no more memory once it has too many to be categorical.
    pub fn add(&mut self, later: Self, may_cut: bool, style: &Style) -> Option<Vec<u32>> {
        match (self, later) {
            (Self::Numbers(fault), Self::Numbers(later)) => {
                fault.add(later);
                None
            }
            (Self::Texts(texts), Self::Texts(later)) => {
                let code = |(text, (line, rows))| {
                    let is_full = may_cut && texts.uses.len() > limits::CATEGORY;
                    texts.is_cut |= is_full && !texts.codes.contains_key(text) && style.value(text) == Err(Cell::Text);
                    if texts.is_cut { 0 } else { texts.code(text, line, rows) }
                };
                Some(later.in_order().map(code).collect())
            }
            _ => unreachable!("every chunk reads a column in the same way"),
        }
    }
}
