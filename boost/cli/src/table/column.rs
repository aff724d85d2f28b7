//! The cells of one column, read as numbers or as texts.

use super::cell::{Cell, DATE, text_of};
use super::packed::Packed;
use super::style::Style;
use crate::log::quoted;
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
            Some((line, problem, 1)) => bail!("line {line}: {subject}{problem}"),
            Some((line, problem, rows)) => bail!("line {line}: {subject}{problem} (the first of {rows} such rows)"),
        }
    }
}

/// One of the different texts of a column.
pub struct Text {
    pub text: String,
    pub cell: Cell,
    pub first_line: u64,
    pub rows: usize,
}

pub struct Column {
    pub index: usize,
    /// As a message names it.
    pub title: String,
    /// The currency or [`DATE`] of its numbers, or empty; none until a number or training has shown it.
    pub unit: Option<String>,
    /// The cells that are no numbers, though they should be.
    pub fault: Fault,
    /// If it is read as texts, they are here in the order in which they first occur, and the parts hold their places.
    pub texts: Option<Vec<Text>>,
    places: HashMap<Box<[u8]>, usize>,
    /// The value of each text, once that is settled.
    pub meanings: Vec<f64>,
    parts: [Packed; 2],
}

impl Column {
    pub fn new(index: usize, title: String, as_texts: bool) -> Self {
        let (unit, fault, places, meanings) = Default::default();
        let parts = [Packed::Bytes(Vec::new()), Packed::Bytes(Vec::new())];
        Self { index, title, unit, fault, texts: as_texts.then(Vec::new), places, meanings, parts }
    }

    /// Every cell is checked, but it is kept only if it has a `part`.
    #[inline]
    pub fn read(&mut self, cell: &[u8], line: u64, part: Option<usize>, style: &Style) {
        let value = match &mut self.texts {
            None => self.number(cell, line, 1, style),
            Some(texts) => {
                let place = self.places.get(cell).copied().unwrap_or_else(|| {
                    let text = text_of(cell);
                    let kind = style.cell(&text);
                    // A column with too many words to be categorical takes no more memory.
                    if texts.len() <= limits::CATEGORY + 1 || kind != Cell::Word {
                        self.places.insert(cell.into(), texts.len());
                        texts.push(Text { text, cell: kind, first_line: line, rows: 0 });
                    }
                    texts.len() - 1
                });
                texts[place].rows += 1;
                place as f64
            }
        };
        part.inspect(|&part| self.parts[part].push(value));
    }

    /// The value of a cell that so many `rows` have. It is NaN, and a fault is noted, if the cell is of another kind.
    #[inline]
    pub fn number(&mut self, cell: &[u8], line: u64, rows: usize, style: &Style) -> f64 {
        let (value, unit) = style.value(cell).unwrap_or_else(|problem| {
            self.fault.note(line, rows, || problem);
            (f64::NAN, "")
        });
        match self.unit.as_deref() {
            _ if value.is_nan() => {}
            Some(own) if own == unit || (unit.is_empty() && own != DATE) => {}
            Some(own) if !own.is_empty() || unit == DATE => {
                let own = match own {
                    DATE => "dates".into(),
                    "" => "plain numbers".into(),
                    sign => format!("amounts in {}", quoted(sign)),
                };
                self.fault.note(line, rows, || format!("{} is unlike this column's {own}", quoted(&text_of(cell))));
            }
            _ => self.unit = Some(unit.into()),
        }
        value
    }

    /// The values of a `part`, from its `first_row` on.
    #[inline]
    pub fn values(&self, part: usize, first_row: usize) -> impl Iterator<Item = f64> {
        let held = (first_row..).map_while(move |row| self.parts[part].get(row));
        held.map(|held| if self.meanings.is_empty() { held } else { self.meanings[held as usize] })
    }
}
