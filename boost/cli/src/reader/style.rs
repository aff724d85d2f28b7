//! How a file writes its numbers and its missing values.

use super::cell::{Cell, is_missing_word, text_of};
use crate::log::quoted;

/// Why a decimal mark is believed.
#[derive(Clone, Copy, PartialEq)]
pub enum Ground {
    /// Nothing speaks against it. That is not enough to read the other mark as parting thousands.
    Assumed,
    /// Some number can only be read with it.
    Shown,
    /// The user named it.
    Given,
}

pub struct Style {
    /// `.` or `,`, unless a file has both or may have either.
    pub mark: Option<char>,
    pub ground: Ground,
    /// The user's words for a missing value, and the values of those that are numbers.
    pub missing_words: Vec<String>,
    missing_values: Vec<f64>,
}

impl Style {
    pub fn new(mark: Option<char>, ground: Ground, missing_words: Vec<String>) -> Self {
        let missing_values = missing_words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { mark, ground, missing_words, missing_values }
    }

    /// Takes the mark that the first `cells` of a file show, if they show one.
    pub fn following(self, cells: impl Iterator<Item = Cell>) -> Self {
        let mut has_point = false;
        let mut has_comma = false;
        for cell in cells {
            has_point |= matches!(cell, Cell::Number { by_comma: None, .. });
            has_comma |= matches!(cell, Cell::Number { by_point: None, .. });
        }
        let mark = (has_point != has_comma).then_some(if has_point { '.' } else { ',' });
        let is_confirmed = self.ground == Ground::Given && (mark.is_none() || mark == self.mark);
        if is_confirmed || !(has_point || has_comma) { self } else { Self { mark, ground: Ground::Shown, ..self } }
    }

    /// Whether it is empty, or what the user has named as missing.
    pub fn is_named_missing(&self, text: &str) -> bool {
        text.is_empty()
            || self.missing_words.iter().any(|word| word == text)
            || self.plain(text.as_bytes()).is_some_and(|value| self.missing_values.contains(&value))
    }

    pub fn cell(&self, text: &str) -> Cell {
        if self.is_named_missing(text) { Cell::Missing } else { Cell::of(text) }
    }

    /// A cell's value, which is NaN if it is missing, and its unit; or why it has none.
    #[inline]
    pub fn value(&self, cell: &[u8]) -> Result<(f64, &'static str), String> {
        let (value, unit) = match self.plain(cell) {
            Some(value) => (value, ""),
            None if is_missing_word(cell) => (f64::NAN, ""),
            None => self.dressed(&text_of(cell))?,
        };
        Ok((if self.missing_values.contains(&value) { f64::NAN } else { value }, unit))
    }

    /// The quick way for most numbers.
    #[inline]
    fn plain(&self, cell: &[u8]) -> Option<f64> {
        let text = str::from_utf8(cell.trim_ascii()).ok()?;
        match self.mark {
            Some('.') => text.parse().ok(),
            _ if text.contains('.') => None,
            Some(_) => text.replacen(',', ".", 1).parse().ok(),
            None => text.parse().ok(),
        }
    }

    fn dressed(&self, text: &str) -> Result<(f64, &'static str), String> {
        let (by_point, by_comma, unit) = match self.cell(text) {
            Cell::Missing => return Ok((f64::NAN, "")),
            Cell::Word => return Err(format!("{} is not a number", quoted(text))),
            Cell::Number { by_point, by_comma, unit } => (by_point, by_comma, unit),
        };
        let (own, other) = if self.mark == Some(',') { (by_comma, by_point) } else { (by_point, by_comma) };
        let is_settled = self.mark.is_some_and(|mark| self.ground != Ground::Assumed || text.contains(mark));
        let doubt = match (own, other) {
            (Some(own), Some(other)) if own != other && !is_settled => {
                format!("may be {} or {}", own.min(other), own.max(other))
            }
            (None, _) if self.mark.is_some() && self.ground != Ground::Given => {
                "is written unlike the first rows".into()
            }
            _ => return Ok((own.or(other).unwrap_or(f64::NAN), unit)),
        };
        Err(format!("{} {doubt}; name the decimal mark with --decimal point or --decimal comma", quoted(text)))
    }
}
