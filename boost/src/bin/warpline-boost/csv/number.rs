//! Numbers as people write them.

const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"];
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
    pub fn of(cell: &str) -> Self {
        let cell = trimmed(cell);
        if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
            return Self::Missing;
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)) {
            return Self::Number { value: truth as f64, mark: None, is_grouped: false };
        }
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

/// The value if `decimal` is the decimal mark, and whether thousands are grouped.
fn read(cell: &str, decimal: char, grouping: char) -> Option<(f64, bool)> {
    let (sign, digits) = cell.strip_prefix(['-', '−']).map_or(("", cell), |digits| ("-", digits));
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
    let plain = [sign, &groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or("")].concat();
    Some((plain.parse().ok()?, is_grouped))
}

/// How a file writes its numbers, as far as that is known.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub mark: Option<Mark>,
    /// Whether the other mark is known to part thousands.
    pub is_grouped: bool,
}

impl Style {
    /// What the first `cells` of a file show. `usual` is the mark to take if they show none.
    pub fn shown_by(cells: impl Iterator<Item = Cell>, usual: Option<Mark>) -> Self {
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
        Self { mark, is_grouped: any_grouped && mark.is_some() }
    }

    /// A cell's value, NaN if it is missing; or what is wrong with it.
    pub fn value(self, cell: &[u8]) -> Result<f64, String> {
        let cell = String::from_utf8_lossy(cell);
        if let Some(value) = self.plain_value(cell.trim_ascii()) {
            return Ok(value);
        }
        match Cell::of(&cell) {
            Cell::Missing => Ok(f64::NAN),
            Cell::Number { value, .. } => Ok(value),
            Cell::Ambiguous { mark, if_decimal, .. } if self.mark == Some(mark) => Ok(if_decimal),
            Cell::Ambiguous { if_grouped, .. } if self.is_grouped => Ok(if_grouped),
            Cell::Ambiguous { if_decimal, if_grouped, .. } => Err(format!(
                "`{cell}` may be {if_decimal} or {if_grouped}; name the decimal mark with --decimal point or --decimal comma"
            )),
            Cell::Text => Err(format!("`{:.40}` is not a number", cell.escape_debug().to_string())),
        }
    }

    /// The quick way for nearly all cells.
    fn plain_value(self, cell: &str) -> Option<f64> {
        match self.mark {
            Some(Mark::Point) => cell.parse().ok(),
            _ if cell.contains('.') => None,
            Some(Mark::Comma) => cell.replacen(',', ".", 1).parse().ok(),
            None => cell.parse().ok(),
        }
    }
}
