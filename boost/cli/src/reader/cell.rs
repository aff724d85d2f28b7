//! What a cell holds, judged by itself.

use unicode_normalization::UnicodeNormalization;

const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"];
/// The letters from U+EF80 on are bytes of Windows-1252, as [`crate::text`] holds them.
const CURRENCIES: [&str; 8] = ["$", "€", "£", "¥", "₹", "\u{ef80}", "\u{efa3}", "\u{efa5}"];
const GROUPING: [char; 7] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '\u{efa0}'];
/// The unit of a date, whose value is its days since 1970.
pub const DATE: &str = "date";

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Missing,
    /// Its value if the decimal mark is a point, and if it is a comma. The unit is a currency, [`DATE`] or empty.
    Number {
        by_point: Option<f64>,
        by_comma: Option<f64>,
        unit: &'static str,
    },
    Word,
}

/// A cell without the spaces and quotes around it, and with its accents composed.
pub fn text_of(cell: &[u8]) -> String {
    let text = crate::text::from_bytes(cell);
    let quoted = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let text = quoted.unwrap_or(&text).trim();
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

pub fn is_missing_word(text: &[u8]) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn truth(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

impl Cell {
    pub fn of(text: &str) -> Self {
        let certain = |value, unit| Self::Number { by_point: Some(value), by_comma: Some(value), unit };
        if is_missing_word(text.as_bytes()) {
            return Self::Missing;
        } else if let Some(truth) = truth(text) {
            return certain(truth.into(), "");
        } else if let Some(days) = days(text) {
            return certain(days, DATE);
        }
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let text = bracketed.unwrap_or(text);
        let unit = CURRENCIES.into_iter().find(|sign| text.contains(sign)).unwrap_or("");
        let bare = text.replacen(unit, "", 1).replace('%', "e-2").replace(" e-2", "e-2");
        let bare = bare.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{efa0}');
        let is_negative = bracketed.is_some() || bare.starts_with(['-', '−', '–']);
        let digits = bare.strip_prefix(['-', '−', '–', '+']).unwrap_or(bare);
        let signed = |value: f64| if is_negative { -value } else { value };
        match (unsigned(digits, '.', ',').map(signed), unsigned(digits, ',', '.').map(signed)) {
            (None, None) => Self::Word,
            (by_point, by_comma) => Self::Number { by_point, by_comma, unit },
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number { .. })
    }
}

/// The value of `digits` if `decimal` is the decimal mark, and `grouping` or a space may part thousands.
fn unsigned(digits: &str, decimal: char, grouping: char) -> Option<f64> {
    let (whole, rest) = digits.split_at(digits.find([decimal, 'e']).unwrap_or(digits.len()));
    let groups: Vec<&str> = whole.split(|letter| letter == grouping || GROUPING.contains(&letter)).collect();
    let are_thousands = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    let plain = format!("+{}{}", groups.concat(), rest.replacen(decimal, ".", 1));
    plain.parse().ok().filter(|_| groups.len() == 1 || are_thousands)
}

/// The days since 1970 of an ISO 8601 month, date, or date and time. A time with no offset is taken as UTC.
fn days(text: &str) -> Option<f64> {
    let date = match text.as_bytes() {
        [b'1' | b'2', _, _, _, b'-', _, _] => &format!("{text}-01"),
        [_, _, _, _, b'-', _, _, b'-', ..] => text,
        _ => return None,
    };
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(date.parse().ok()?).ok();
    let instant = date.parse::<jiff::Timestamp>().ok().or_else(in_utc)?;
    Some(instant.as_duration().as_secs_f64() / 86_400.0)
}

/// Whether it looks like a date in another form than ISO's, such as `31/01/24` or `31 Jan 2024`.
pub fn is_other_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let shape = |part: &str| match (part.parse::<u16>(), part.len()) {
        (Ok(0..100), 1 | 2) => 'd',
        (Ok(1800..2200), 4) => 'y',
        _ if MONTHS.iter().any(|month| part.to_ascii_lowercase().starts_with(month)) => 'm',
        _ => '?',
    };
    let parts = text.split(['/', '.', '-', ',', ' ']).filter(|part| !part.is_empty());
    let shapes: String = parts.take(3).map(shape).collect();
    ["ddy", "ydd", "dmy", "mdy", "dmd"].contains(&shapes.as_str()) || (shapes == "ddd" && text.contains('/'))
}
