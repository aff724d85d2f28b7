//! Checking that each row of a delimited file is a row of its table.

use super::cell::{Cell, text_of};
use super::column::Fault;
use super::format::Format;
use super::records::{Record, is_blank};

pub struct RowCheck<'a> {
    pub format: &'a Format,
    /// The cells that a row must have.
    pub width: usize,
    /// Whether a row of nothing but separators is one of missing values, and is not passed over.
    pub keeps_blank: bool,
    pub broken: Fault,
    pub blank: Fault,
    /// The rows that start with a word such as `Total`, by line.
    pub totals: Vec<u64>,
}

impl RowCheck<'_> {
    /// Whether it is a row to read. A blank one is filled up to the width.
    pub fn admits(&mut self, Record { line, cells }: &mut Record) -> bool {
        let (len, width) = (cells.len(), self.width);
        if *line <= self.format.top_line || (len < width.min(2) && cells.iter().all(is_blank)) {
            return false;
        } else if cells.iter().all(is_blank) {
            self.blank.note(*line, 1, || "a row of empty cells".into());
            (len..width).for_each(|_| cells.push_field(b""));
            return self.keeps_blank;
        }
        let spans_lines = cells.as_slice().contains(&b'\n');
        let lies_under_header = self.format.has_header() && len <= self.format.full_width;
        if len < width || !(lies_under_header || cells.iter().skip(width).all(is_blank)) {
            let hint = if spans_lines { "; if a quote in it is text, give --quotes false" } else { "" };
            self.broken.note(*line, 1, || format!("the row has {len} cells, but the table has {width} columns{hint}"));
            return false;
        }
        if spans_lines && self.format.has_quotes.is_none() && self.holds_rows(cells) {
            let problem = "a quoted cell holds lines that look like rows; give --quotes false if they are, and else --quotes true";
            self.broken.note(*line, 1, || problem.into());
        }
        let is_total = |word: &str| cells[0].trim_ascii().eq_ignore_ascii_case(word.as_bytes());
        if self.totals.len() < 2 && ["total", "totals", "grand total", "sum"].into_iter().any(is_total) {
            self.totals.push(*line);
        }
        true
    }

    /// Whether its first two lines would be rows, if a stray quote had not joined them.
    fn holds_rows(&self, cells: &csv::ByteRecord) -> bool {
        let text = cells.iter().collect::<Vec<_>>().join(&self.format.separator);
        let is_row = |line: &[u8]| {
            let own: Vec<&[u8]> = line.split(|&byte| byte == self.format.separator).collect();
            let fits = |(column, cell): (usize, &&[u8])| {
                Cell::of(&text_of(cell)) != Cell::Word || !self.format.starts_with_numbers(column)
            };
            own.len() == cells.len() && own.iter().enumerate().all(fits)
        };
        text.split(|&byte| byte == b'\n').filter(|line| !is_blank(line)).take(2).filter(|line| is_row(line)).count()
            == 2
    }
}
