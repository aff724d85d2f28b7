//! The different texts of a column: what kind they are of, and their codes.

use super::Source;
use super::cell::{Cell, is_other_date, text_of};
use super::column::Fault;
use super::header::name_key;
use super::style::Style;
use crate::log::quoted;
use crate::text::has_raw_bytes;
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;
use warpline_boost::limits;

/// So many different words are more than slips in a column of numbers.
pub const MANY_WORDS: usize = 10;

pub struct Text {
    pub text: String,
    pub cell: Cell,
    pub first_line: u64,
    pub rows: usize,
}

#[derive(Default)]
pub struct Vocabulary {
    /// In the order in which they first occur.
    pub all: Vec<Text>,
    pub places: HashMap<Box<[u8]>, usize>,
}

#[derive(PartialEq)]
pub enum Kind {
    /// With a fault, if any cell is no number.
    Numbers,
    Categories,
    /// Hardly any text occurs twice.
    Identifiers,
}

impl Vocabulary {
    /// Counts a cell, and returns the place of its text.
    pub fn count(&mut self, cell: &[u8], first_line: u64, style: &Style) -> usize {
        let place = self.places.get(cell).copied().unwrap_or_else(|| {
            let text = text_of(cell);
            let kind = style.cell(&text);
            // A column with too many words to be categorical takes no more memory.
            if self.all.len() <= 2 * limits::CATEGORY || kind != Cell::Word {
                self.places.insert(cell.into(), self.all.len());
                self.all.push(Text { text, cell: kind, first_line, rows: 0 });
            }
            self.all.len() - 1
        });
        self.all[place].rows += 1;
        place
    }

    pub fn words(&self) -> impl Iterator<Item = &Text> {
        self.all.iter().filter(|text| text.cell == Cell::Word)
    }

    pub fn example(&self) -> String {
        self.words().next().map_or(String::new(), |word| quoted(&word.text))
    }

    pub fn kind(&self) -> Kind {
        let count = |(texts, rows): (usize, usize), text: &Text| (texts + 1, rows + text.rows);
        let (words, word_rows) = self.words().fold((0, 0), count);
        let (numbers, number_rows) = self.all.iter().filter(|text| text.cell.is_number()).fold((0, 0), count);
        let is_varied = 2 * (words + numbers) > word_rows + number_rows || words > limits::CATEGORY + 1;
        if is_varied && words >= MANY_WORDS.max((words + numbers) / 10) {
            return Kind::Identifiers;
        }
        if word_rows > number_rows && words >= numbers { Kind::Categories } else { Kind::Numbers }
    }

    pub fn seems_ordered(&self) -> bool {
        self.words().filter(|word| word.text.as_bytes()[0].is_ascii_digit()).count() >= MANY_WORDS
    }

    /// Refuses dates in other forms than ISO's, and many amounts with one unit. As categories they would have no order.
    pub fn check_unordered(&self, subject: &str) -> Result<()> {
        let Some(first) = self.words().next() else { return Ok(()) };
        let unit = first.text.trim_start_matches(|letter| "0123456789.,- ".contains(letter));
        let is_amount = |word: &Text| word.text.strip_suffix(unit).is_some_and(|rest| Cell::of(rest).is_number());
        let problem = format!("line {}: {subject}{} is not a number", first.first_line, quoted(&first.text));
        ensure!(!self.words().all(|word| is_other_date(&word.text)), "{problem}; write dates as 2024-01-31");
        let are_amounts = self.seems_ordered() && !unit.starts_with(':') && self.words().all(is_amount);
        ensure!(!are_amounts, "{problem}; write numbers without their unit");
        Ok(())
    }

    /// Whether the texts can be their own codes, as in LightGBM, with no two becoming one. A negative code is missing.
    pub fn are_codes(&self, style: &Style) -> bool {
        let code = |Text { text, .. }: &Text| {
            let is_padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
            let (code, unit) = style.value(text.as_bytes()).ok()?;
            let is_whole = code.is_nan() || (code.fract() == 0.0 && code <= limits::CATEGORY as f64);
            (is_whole && unit.is_empty() && !is_padded).then_some(code)
        };
        let Some(codes) = self.all.iter().map(code).collect::<Option<Vec<f64>>>() else { return false };
        codes.into_iter().filter(|code| code.is_nan() || *code < 0.0).map(f64::to_bits).all_equal()
    }

    /// Makes a category of `None`, and of `NA` and its like unless that is the only way in which a value is missing.
    pub fn keep_missing_words(&mut self, style: &Style) {
        let mut missing: Vec<&mut Text> = self.all.iter_mut().filter(|text| text.cell == Cell::Missing).collect();
        let are_several = !missing.iter().map(|text| &text.text).all_equal();
        missing.retain(|text| !style.is_named_missing(&text.text));
        missing.retain(|text| are_several || text.text.eq_ignore_ascii_case("none"));
        missing.into_iter().for_each(|text| text.cell = Cell::Word);
    }

    /// Adds the texts that are not among the `known`, in sorted order, and warns of two that hardly differ.
    pub fn add_to(&self, known: &mut Vec<String>, title: &str, style: &Style, source: &Source) -> Result<()> {
        let (codes, _) = self.codes(known, "", style)?;
        let new = self.all.iter().zip(codes).filter(|(text, code)| text.cell != Cell::Missing && code.is_nan());
        known.extend(new.map(|(text, _)| text.text.clone()).sorted().dedup());
        let mut seen = HashMap::new();
        let twins = |text| Some((seen.insert(name_key(str::trim_end_matches(text, '.')), text)?, text));
        if let Some((first, second)) = known.iter().map(String::as_str).find_map(twins) {
            source.warn(format_args!("{title}: {} and {} count as different", quoted(first), quoted(second)));
        }
        Ok(())
    }

    /// The place of each text among the `known`, or NaN; and the rows whose text is not `what` those are.
    ///
    /// A text that is not there takes the place of the only one that is the same number, as `2` is for `2.0`.
    pub fn codes(&self, known: &[String], what: &str, style: &Style) -> Result<(Vec<f64>, Fault)> {
        // A float cannot tell longer numbers apart.
        let value = |text: &str| Some(style.value(text.as_bytes()).ok()?.0).filter(|value| value.abs() < 1e15);
        let bits = |text: &str| value(text).map(f64::to_bits);
        let by_text: HashMap<String, usize> = known.iter().map(|text| text.nfc().collect()).zip(0..).collect();
        let by_value = known.iter().zip(0..).filter_map(|(text, code)| Some((bits(text)?, code))).into_group_map();
        let has_raw_texts = known.iter().find(|text| !text.is_ascii()).map(|text| has_raw_bytes(text));
        let mut codes = Vec::new();
        let mut unknown = Fault::default();
        for Text { text, cell, first_line, rows } in &self.all {
            let code = by_text.get(text).or_else(|| by_value.get(&bits(text)?)?.iter().exactly_one().ok());
            codes.push(code.map_or(f64::NAN, |&code| code as f64));
            if code.is_none() && *cell != Cell::Missing {
                let differs = !text.is_ascii() && has_raw_texts.is_some_and(|raw| raw != has_raw_bytes(text));
                ensure!(!differs, "line {first_line}: {} is in another encoding than training's texts", quoted(text));
                unknown.note(*first_line, *rows, || format!("{} is not {what}", quoted(text)));
            }
        }
        Ok((codes, unknown))
    }
}
