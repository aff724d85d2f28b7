//! Numbers as people write them.

use super::Options;
use crate::log::quoted;

const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const SPACES_AND_APOSTROPHES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

/// What a cell holds, judged by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Missing,
    /// A number that can be read one way, with the decimal mark that it shows and whether it groups thousands.
    Number {
        value: f64,
        mark: Option<Mark>,
        is_grouped: bool,
    },
    /// Such as `1,234`, where the mark may be decimal or part thousands.
    Ambiguous {
        mark: Mark,
        if_decimal: f64,
        if_grouped: f64,
    },
    Text,
}

/// A cell without the spaces and quotes around it.
pub fn trimmed(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

impl Cell {
    /// `also_missing` are the user's words for a missing value.
    pub fn of(cell: &str, also_missing: &[String]) -> Self {
        let cell = trimmed(cell);
        if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) || also_missing.iter().any(|word| word == cell) {
            return Self::Missing;
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)) {
            return Self::Number { value: truth as f64, mark: None, is_grouped: false };
        }
        let cell = &without_signs(cell);
        let number = |(value, is_grouped), mark| Self::Number { value, mark, is_grouped };
        match (read(cell, '.', ','), read(cell, ',', '.')) {
            (Some(point), Some(comma)) if point.1 == comma.1 => number(point, None),
            (Some((if_decimal, false)), Some((if_grouped, _))) => {
                Self::Ambiguous { mark: Mark::Point, if_decimal, if_grouped }
            }
            (Some((if_grouped, _)), Some((if_decimal, _))) => {
                Self::Ambiguous { mark: Mark::Comma, if_decimal, if_grouped }
            }
            (Some(point), None) => number(point, Some(Mark::Point)),
            (None, Some(comma)) => number(comma, Some(Mark::Comma)),
            (None, None) => Self::Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number { .. } | Self::Ambiguous { .. })
    }
}

/// A cell without its sign, currency and percent sign.
struct Amount<'a> {
    is_negative: bool,
    digits: &'a str,
    exponent: &'static str,
}

fn without_signs(cell: &str) -> Amount<'_> {
    let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let cell = bracketed.unwrap_or(cell);
    let (cell, exponent) = cell.strip_suffix('%').map_or((cell, ""), |rest| (rest, "e-2"));
    let cell = cell.strip_prefix(CURRENCIES).or(cell.strip_suffix(CURRENCIES)).unwrap_or(cell).trim();
    let unsigned = cell.strip_prefix(['-', '−', '–', '+']).unwrap_or(cell);
    Amount {
        is_negative: bracketed.is_some() || cell.starts_with(['-', '−', '–']),
        digits: unsigned.strip_prefix(CURRENCIES).unwrap_or(unsigned),
        exponent,
    }
}

/// The value if `decimal` is the decimal mark, and whether thousands are grouped.
fn read(amount: &Amount, decimal: char, grouping: char) -> Option<(f64, bool)> {
    let (sign, digits) = (if amount.is_negative { "-" } else { "+" }, amount.digits);
    let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> =
        whole.split(|letter| letter == grouping || SPACES_AND_APOSTROPHES.contains(&letter)).collect();
    let is_grouped = groups.len() > 1;
    let are_thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
    if is_grouped && !are_thousands {
        return None;
    }
    let plain =
        [sign, &groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or(""), amount.exponent].concat();
    Some((plain.parse().ok()?, is_grouped))
}

/// How a file writes its numbers, as far as that is known.
#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    pub mark: Option<Mark>,
    /// Whether the other mark is known to part thousands.
    pub is_grouped: bool,
    pub also_missing: &'a [String],
}

impl<'a> Style<'a> {
    /// What the user said, or else what the first `cells` of a file show, or else the `usual` mark.
    pub fn new(options: &'a Options, cells: impl Iterator<Item = Cell>, usual: Option<Mark>) -> Self {
        let also_missing = &options.also_missing;
        if options.mark.is_some() {
            return Self { mark: options.mark, is_grouped: true, also_missing };
        }
        let (mut point, mut comma, mut any_grouped) = (false, false, false);
        for cell in cells {
            if let Cell::Number { mark: Some(mark), is_grouped, .. } = cell {
                *(if mark == Mark::Point { &mut point } else { &mut comma }) = true;
                any_grouped |= is_grouped;
            }
        }
        let mark = match (point, comma) {
            (true, false) => Some(Mark::Point),
            (false, true) => Some(Mark::Comma),
            (false, false) => usual,
            (true, true) => None,
        };
        Self { mark, is_grouped: any_grouped && mark.is_some(), also_missing }
    }

    pub fn cell(&self, text: &str) -> Cell {
        Cell::of(text, self.also_missing)
    }

    /// A cell's value, NaN if it is missing; or what it holds instead.
    #[inline]
    pub fn value(&self, cell: &[u8]) -> Result<f64, Cell> {
        match self.also_missing.is_empty().then(|| self.short_value(cell)).flatten() {
            Some(value) => Ok(value),
            None => self.any_value(cell),
        }
    }

    /// The quick way for most cells. Up to 15 digits and a power of ten are exact, so their quotient rounds right.
    #[inline]
    fn short_value(&self, cell: &[u8]) -> Option<f64> {
        let (sign, text) = cell.strip_prefix(b"-").map_or((1.0, cell), |text| (-1.0, text));
        if text.len() >= POWERS_OF_TEN.len() || !text.last()?.is_ascii_digit() {
            return None;
        }
        let (mut digits, mut decimals) = (0, 0);
        for (index, &byte) in text.iter().enumerate() {
            match (byte, self.mark) {
                (b'0'..=b'9', _) => digits = digits * 10 + i64::from(byte - b'0'),
                (b'.', Some(Mark::Point)) | (b',', Some(Mark::Comma)) if decimals == 0 => {
                    decimals = text.len() - 1 - index;
                }
                _ => return None,
            }
        }
        Some(sign * digits as f64 / POWERS_OF_TEN[decimals])
    }

    fn any_value(&self, cell: &[u8]) -> Result<f64, Cell> {
        let cell = cell.trim_ascii();
        if cell.is_empty() || self.also_missing.iter().any(|word| word.as_bytes() == cell) {
            return Ok(f64::NAN);
        }
        let Ok(cell) = str::from_utf8(cell) else { return Err(Cell::Text) };
        let plain = match self.mark {
            Some(Mark::Point) => cell.parse().ok(),
            _ if cell.contains('.') => None,
            Some(Mark::Comma) => cell.replacen(',', ".", 1).parse().ok(),
            None => cell.parse().ok(),
        };
        plain.map_or_else(|| self.settle(self.cell(cell)), Ok)
    }

    fn settle(&self, cell: Cell) -> Result<f64, Cell> {
        match cell {
            Cell::Missing => Ok(f64::NAN),
            Cell::Number { value, .. } => Ok(value),
            Cell::Ambiguous { mark, if_decimal, .. } if self.mark == Some(mark) => Ok(if_decimal),
            Cell::Ambiguous { if_grouped, .. } if self.is_grouped => Ok(if_grouped),
            Cell::Ambiguous { .. } | Cell::Text => Err(cell),
        }
    }
}

impl Cell {
    /// Why this cell, whose `text` is given, has no value.
    pub fn problem(self, text: &str) -> String {
        match self {
            Self::Ambiguous { if_decimal, if_grouped, .. } => format!(
                "{} may be {if_decimal} or {if_grouped}; name the decimal mark with --decimal point or --decimal comma",
                quoted(text)
            ),
            _ => format!("{} is not a number", quoted(text)),
        }
    }
}
