//! How a file writes its numbers and its missing values.

use super::Source;
use super::cell::{Cell, is_missing_word, text_of};
use super::records::NO_SEPARATOR;
use crate::log::quoted;
use crate::table::Schema;
use anyhow::{Result, bail, ensure};
use itertools::{Itertools, chain};

/// Why a decimal mark is believed.
#[derive(Clone, Copy, Default, PartialEq)]
enum Ground {
    /// Nothing speaks against it. That is not enough to read the other mark as parting thousands.
    #[default]
    Assumed,
    /// Some number can only be read with it.
    Shown,
    /// The user named it.
    Given,
}

#[derive(Clone, Default)]
pub struct Style {
    /// `.` or `,`, unless a file has both or may have either.
    mark: Option<char>,
    ground: Ground,
    /// The user's words for a missing value, and the values of those that are numbers.
    missing_words: Vec<String>,
    missing_values: Vec<f64>,
}

impl Style {
    /// With the `given` mark, or else a point.
    pub fn plain(given: Option<char>) -> Self {
        let ground = if given.is_some() { Ground::Given } else { Ground::Assumed };
        Self { mark: given.or(Some('.')), ground, ..Self::default() }
    }

    /// The decimal mark is the user's, or else what the first `cells` show, or else training's, or else the usual one.
    pub fn of(source: &Source, separator: u8, cells: impl Iterator<Item = Cell> + Clone) -> Self {
        let plain = Self::plain(source.options.decimal_mark).with_missing_words(source);
        let is_alike = separator == NO_SEPARATOR || source.note("separator") == [char::from(separator).to_string()];
        let (mark, ground) = match source.note("decimal") {
            _ if plain.ground == Ground::Given => return plain,
            [mark, _given] => (mark.chars().next(), Ground::Given),
            [mark] => (mark.chars().next(), if is_alike { Ground::Shown } else { Ground::Assumed }),
            _ => ((separator != b';').then_some('.'), Ground::Assumed),
        };
        Self { mark, ground, ..plain }.following(cells)
    }

    /// Takes those of training, and the user's.
    pub fn with_missing_words(self, source: &Source) -> Self {
        let missing_words = [source.note("missing"), &source.options.missing_words].concat();
        let missing_values = missing_words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { missing_words, missing_values, ..self }
    }

    pub fn note_in(&self, schema: &mut Schema) {
        let mark = self.mark.filter(|_| self.ground != Ground::Assumed).map(String::from);
        schema.set_note("decimal", chain(mark, (self.ground == Ground::Given).then(|| "given".into())));
        schema.set_note("missing", self.missing_words.iter().unique());
    }

    /// Takes the mark that the first `cells` of a file show, if they show one.
    pub fn following(self, cells: impl Iterator<Item = Cell> + Clone) -> Self {
        let has_point = cells.clone().any(|cell| matches!(cell, Cell::Number { by_comma: None, .. }));
        let has_comma = cells.clone().any(|cell| matches!(cell, Cell::Number { by_point: None, .. }));
        let mark = (has_point != has_comma).then_some(if has_point { '.' } else { ',' });
        let is_confirmed = self.ground == Ground::Given && (mark.is_none() || mark == self.mark);
        if is_confirmed || !(has_point || has_comma) { self } else { Self { mark, ground: Ground::Shown, ..self } }
    }

    /// Whether it is empty, or what the user has named as missing.
    pub fn is_named_missing(&self, text: &str) -> bool {
        text.is_empty()
            || self.missing_words.iter().any(|word| word == text)
            || self.bare(text.as_bytes()).is_some_and(|value| self.missing_values.contains(&value))
    }

    pub fn cell(&self, text: &str) -> Cell {
        if self.is_named_missing(text) { Cell::Missing } else { Cell::of(text) }
    }

    /// A cell's value, which is NaN if it is missing, and its unit; or why it has none.
    #[inline(always)]
    pub fn value(&self, cell: &[u8]) -> Result<(f64, &'static str)> {
        let (value, unit) = match self.bare(cell) {
            Some(value) => (value, ""),
            None if is_missing_word(cell) => (f64::NAN, ""),
            None => self.dressed(&text_of(cell))?,
        };
        Ok((if self.missing_values.contains(&value) { f64::NAN } else { value }, unit))
    }

    /// The quick way for most numbers.
    #[inline(always)]
    fn bare(&self, cell: &[u8]) -> Option<f64> {
        let digits = cell.trim_ascii();
        match self.mark {
            Some(',') | None if digits.contains(&b'.') => None,
            Some(',') => str::from_utf8(digits).ok()?.replacen(',', ".", 1).parse().ok(),
            _ => fast_float2::parse(digits).ok(),
        }
    }

    fn dressed(&self, text: &str) -> Result<(f64, &'static str)> {
        let (by_point, by_comma, unit) = match self.cell(text) {
            Cell::Missing => return Ok((f64::NAN, "")),
            Cell::Word => bail!("{} is not a number", quoted(text)),
            Cell::Number { by_point, by_comma, unit } => (by_point, by_comma, unit),
        };
        let (own, other) = if self.mark == Some(',') { (by_comma, by_point) } else { (by_point, by_comma) };
        let is_settled = self.mark.is_some_and(|mark| self.ground != Ground::Assumed || text.contains(mark));
        let advice = "name the decimal mark with --decimal point or --decimal comma";
        if let Some((own, other)) = own.zip(other).filter(|(own, other)| own != other && !is_settled) {
            bail!("{} may be {} or {}; {advice}", quoted(text), own.min(other), own.max(other));
        }
        let is_unlike = own.is_none() && self.mark.is_some() && self.ground != Ground::Given;
        ensure!(!is_unlike, "{} is written unlike the first rows; {advice}", quoted(text));
        Ok((own.or(other).unwrap_or(f64::NAN), unit))
    }
}
