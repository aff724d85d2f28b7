//! The cells of one column, read as numbers or as texts.

use super::cell::{Cell, DATE, text_of};
use super::records::Record;
use super::style::Style;
use super::vocabulary::{Text, Vocabulary};
use crate::log::quoted;
use crate::table::Values;
use anyhow::{Result, bail};
use std::collections::HashMap;
use warpline_boost::limits;

/// Something that is wrong with some rows: the line and the problem of the first, and how many there are.
#[derive(Default)]
pub struct Fault(Option<(u64, String, usize)>);

impl Fault {
    pub fn note(&mut self, line: u64, rows: usize, problem: impl FnOnce() -> String) {
        self.0.get_or_insert_with(|| (line, problem(), 0)).2 += rows;
    }

    /// `subject` goes before the problem.
    pub fn check(&self, subject: &str) -> Result<()> {
        match &self.0 {
            None => Ok(()),
            Some((line, problem, ..=1)) => bail!("line {line}: {subject}{problem}"),
            Some((line, problem, rows)) => bail!("line {line}: {subject}{problem} (the first of {rows} such rows)"),
        }
    }
}

#[derive(Default)]
pub struct Column {
    pub index: usize,
    /// As a message names it.
    pub title: String,
    pub is_named_categorical: bool,
    /// The currency or [`DATE`] of its numbers, or empty; none until a number or training has shown it.
    pub unit: Option<String>,
    /// The cells that are no numbers, though they should be.
    pub fault: Fault,
    /// If it is read as texts, the values are places among these.
    pub texts: Option<Vocabulary>,
    places: HashMap<Box<[u8]>, usize>,
    pub values: Values,
}

impl Column {
    pub fn new(index: usize, title: String, as_texts: bool) -> Self {
        Self { index, title, texts: as_texts.then(Vocabulary::default), ..Self::default() }
    }

    /// Every cell is checked, but it is kept only if it has a `part`.
    #[inline]
    pub fn read(&mut self, record: &Record, part: Option<usize>, style: &Style) {
        let cell = &record.cells[self.index];
        let value = match &mut self.texts {
            None => self.number(cell, record.line, 1, style),
            Some(Vocabulary(texts)) => {
                let place = self.places.get(cell).copied().unwrap_or_else(|| {
                    let text = text_of(cell);
                    let kind = style.cell(&text);
                    // A column with too many words to be categorical takes no more memory.
                    if texts.len() <= 2 * limits::CATEGORY || kind != Cell::Word {
                        self.places.insert(cell.into(), texts.len());
                        texts.push(Text { text, cell: kind, first_line: record.line, rows: 0 });
                    }
                    texts.len() - 1
                });
                texts[place].rows += 1;
                place as f64
            }
        };
        part.inspect(|&part| self.values.parts[part].push(value));
    }

    /// Among classes `None` is one more, as beside `mild` and `severe`.
    pub fn lacks_label(&self, record: &Record, style: &Style) -> bool {
        let cell = &record.cells[self.index];
        let is_class = |text: String| text.eq_ignore_ascii_case("none") && !style.is_named_missing(&text);
        !self.places.contains_key(cell)
            && style.value(cell).is_ok_and(|(value, _)| value.is_nan())
            && !(self.texts.is_some() && is_class(text_of(cell)))
    }

    /// Reads the `texts` as numbers after all. `subject` goes before a problem.
    pub fn settle_numbers(&mut self, texts: &Vocabulary, subject: &str, style: &Style) -> Result<()> {
        let number = |text: &Text| self.number(text.text.as_bytes(), text.first_line, text.rows, style);
        self.values.meanings = texts.0.iter().map(number).collect();
        self.fault.check(subject)
    }

    /// The value of a cell that so many `rows` have. A fault is noted if the cell is of another kind.
    #[inline]
    fn number(&mut self, cell: &[u8], line: u64, rows: usize, style: &Style) -> f64 {
        let (value, unit) = style.value(cell).unwrap_or_else(|problem| {
            self.fault.note(line, rows, || problem);
            (f64::NAN, "")
        });
        match self.unit.as_deref() {
            _ if value.is_nan() => {}
            // Plain numbers are tested first, since comparing two empty texts is slow in some C libraries.
            Some(own) if (unit.is_empty() && own != DATE) || own == unit => {}
            Some(own) if !own.is_empty() || unit == DATE => {
                let own = if own.is_empty() { "plain" } else { own };
                self.fault.note(line, rows, || format!("{} is unlike its {own} values", quoted(&text_of(cell))));
            }
            _ => self.unit = Some(unit.into()),
        }
        value
    }
}
