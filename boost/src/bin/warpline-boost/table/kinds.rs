//! What the texts of a column stand for: numbers, categories, classes or nothing of use.

use super::findings::{Fault, Text};
use super::format::MANY_WORDS;
use super::number::{Cell, Style};
use crate::log::quoted;
use std::collections::{BTreeSet, HashMap};
use warpline_boost::limits;

/// The different texts of a column, each with what it is by itself.
pub struct Vocabulary<'a> {
    texts: Vec<(Text, Cell)>,
    style: &'a Style<'a>,
}

/// How many different texts there are of some sort, and in how many rows.
#[derive(Clone, Copy)]
struct Count {
    texts: usize,
    rows: usize,
}

pub enum Kind {
    /// With a fault, if any cell is no number.
    Numbers,
    Categories,
    /// Hardly any text occurs twice.
    Identifiers,
}

impl<'a> Vocabulary<'a> {
    pub fn of_feature(texts: Vec<Text>, style: &'a Style) -> Self {
        let cells: Vec<Cell> = texts.iter().map(|text| style.cell(&text.text)).collect();
        Self { texts: texts.into_iter().zip(cells).collect(), style }
    }

    /// Among classes `none` is one more, as beside `mild` and `severe`.
    pub fn of_label(texts: Vec<Text>, style: &'a Style) -> Self {
        let mut vocabulary = Self::of_feature(texts, style);
        let is_class = |text: &String| text.eq_ignore_ascii_case("none") && !style.also_missing.contains(text);
        vocabulary.texts.iter_mut().filter(|(text, _)| is_class(&text.text)).for_each(|(_, cell)| *cell = Cell::Text);
        vocabulary
    }

    fn those(&self, is_wanted: impl Fn(Cell) -> bool) -> impl Iterator<Item = &Text> {
        self.texts.iter().filter(move |(_, cell)| is_wanted(*cell)).map(|(text, _)| text)
    }

    fn count(&self, is_wanted: impl Fn(Cell) -> bool + Copy) -> Count {
        Count { texts: self.those(is_wanted).count(), rows: self.those(is_wanted).map(|text| text.rows).sum() }
    }

    pub fn kind(&self) -> Kind {
        let (words, numbers) = (self.count(|cell| cell == Cell::Text), self.count(Cell::is_number));
        let all = Count { texts: words.texts + numbers.texts, rows: words.rows + numbers.rows };
        let has_many_words = words.texts >= MANY_WORDS.max(all.texts / 10);
        if has_many_words && 2 * all.texts > all.rows {
            Kind::Identifiers
        } else if words.rows > numbers.rows && words.texts >= numbers.texts {
            Kind::Categories
        } else {
            Kind::Numbers
        }
    }

    /// The first word.
    pub fn example(&self) -> String {
        self.those(|cell| cell == Cell::Text).next().map_or(String::new(), |text| quoted(&text.text))
    }

    /// Whether it is many texts with digits, such as dates or amounts with a unit, whose order would count.
    pub fn seems_ordered(&self) -> bool {
        let has_digit = |text: &&Text| text.text.contains(|letter: char| letter.is_ascii_digit());
        let with_digits = self.those(|cell| cell == Cell::Text).filter(has_digit).count();
        with_digits >= 2 * MANY_WORDS && 2 * with_digits > self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.those(|cell| cell != Cell::Missing).next().is_none()
    }

    /// Two texts that differ only in case.
    pub fn near_twins(&self) -> Option<[String; 2]> {
        let mut seen = HashMap::new();
        self.those(|cell| cell == Cell::Text).find_map(|Text { text, .. }| {
            let first = *seen.entry(text.to_lowercase()).or_insert(text);
            (first != text).then(|| [quoted(first), quoted(text)])
        })
    }

    /// Whether all are codes of categories as LightGBM takes them: whole numbers, the negative ones being missing.
    pub fn are_codes(&self) -> bool {
        let is_code = |value: f64| value.is_nan() || (value.fract() == 0.0 && value <= limits::CATEGORY as f64);
        self.texts.iter().all(|(text, _)| self.style.value(text.text.as_bytes()).is_ok_and(is_code))
    }

    /// The value of each text, and the rows that have none.
    pub fn as_numbers(&self) -> (Vec<f64>, Fault) {
        let mut fault = Fault::default();
        let value = |(Text { text, first_line, rows }, _): &(Text, Cell)| {
            self.style.value(text.as_bytes()).unwrap_or_else(|cell| {
                fault.note(*first_line, *rows, || cell.problem(text));
                f64::NAN
            })
        };
        (self.texts.iter().map(value).collect(), fault)
    }

    /// The rows whose text was not UTF-8, so that it cannot be told from others.
    pub fn undecoded(&self) -> Fault {
        let mut fault = Fault::default();
        for text in self.those(|_| true).filter(|text| text.text.contains(char::REPLACEMENT_CHARACTER)) {
            fault.note(text.first_line, text.rows, || {
                format!("{} is not UTF-8; save the file as that", quoted(&text.text))
            });
        }
        fault
    }

    /// The texts that are not missing and not among the `known`, in sorted order.
    pub fn beyond(&self, known: &[String]) -> Vec<String> {
        let codes = Codes::new(known, self.style);
        let new = self.texts.iter().filter(|(text, cell)| *cell != Cell::Missing && codes.of(&text.text).is_none());
        new.map(|(text, _)| &text.text).collect::<BTreeSet<_>>().into_iter().cloned().collect()
    }

    /// The index of each text among the `known`, or NaN; and the rows with a text that is not there.
    pub fn as_codes(&self, known: &[String], what: &str) -> (Vec<f64>, Fault) {
        let (codes, mut unknown) = (Codes::new(known, self.style), Fault::default());
        let code = |(text, cell): &(Text, Cell)| {
            let code = codes.of(&text.text);
            if code.is_none() && *cell != Cell::Missing {
                unknown.note(text.first_line, text.rows, || format!("{} is not {what}", quoted(&text.text)));
            }
            code.map_or(f64::NAN, |code| code as f64)
        };
        (self.texts.iter().map(code).collect(), unknown)
    }
}

/// Finds a text among some; failing that, the same number in another spelling, as `2.0` for `2`.
struct Codes<'a> {
    by_text: HashMap<&'a str, usize>,
    by_value: HashMap<u64, usize>,
    style: &'a Style<'a>,
}

impl<'a> Codes<'a> {
    fn new(known: &'a [String], style: &'a Style) -> Self {
        let by_text = known.iter().map(String::as_str).zip(0..).collect();
        let by_value =
            known.iter().zip(0..).filter_map(|(text, code)| Some((Self::bits(text, style)?, code))).collect();
        Self { by_text, by_value, style }
    }

    /// Of a number that is short enough for a float to tell it from others.
    fn bits(text: &str, style: &Style) -> Option<u64> {
        style.value(text.as_bytes()).ok().filter(|value| value.abs() < 1e15).map(f64::to_bits)
    }

    fn of(&self, text: &str) -> Option<usize> {
        self.by_text.get(text).or_else(|| self.by_value.get(&Self::bits(text, self.style)?)).copied()
    }
}
