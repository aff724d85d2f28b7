//! The different texts of a column, and their codes.

use super::cell::Cell;
use super::column::{Fault, Text};
use super::style::Style;
use super::{Source, names};
use crate::log::quoted;
use crate::text::has_raw_bytes;
use anyhow::{Result, bail};
use std::collections::{BTreeSet, HashMap};
use unicode_normalization::UnicodeNormalization;

/// Gives each of the `texts` its place among the `known` as its code, and notes the rows whose text has no place.
///
/// If `may_add`, such texts are first added in sorted order. `what` is what the known texts are.
pub fn codes(
    texts: &[Text],
    known: &mut Vec<String>,
    may_add: bool,
    what: &str,
    style: &Style,
) -> Result<(Vec<f64>, Fault)> {
    let mut codes = Codes::new(known, style);
    let unknown: Vec<&Text> =
        texts.iter().filter(|text| text.cell != Cell::Missing && codes.of(&text.text).is_none()).collect();
    if let Some(trained) = known.iter().find(|known| !known.is_ascii())
        && let Some(text) =
            unknown.iter().find(|text| !text.text.is_ascii() && has_raw_bytes(&text.text) != has_raw_bytes(trained))
    {
        let (line, text, trained) = (text.first_line, quoted(&text.text), quoted(trained));
        bail!("line {line}: {text} is in another encoding than training's {trained}; save both files as UTF-8");
    }
    if may_add {
        known.extend(unknown.iter().map(|text| text.text.clone()).collect::<BTreeSet<_>>());
        codes = Codes::new(known, style);
    }
    let mut fault = Fault::default();
    let code = |Text { text, cell, first_line, rows }: &Text| {
        let code = codes.of(text);
        if code.is_none() && *cell != Cell::Missing && Cell::of(text) != Cell::Missing {
            fault.note(*first_line, *rows, || format!("{} is not {what}", quoted(text)));
        }
        code.map_or(f64::NAN, |code| code as f64)
    };
    Ok((texts.iter().map(code).collect(), fault))
}

/// Finds a text among some; failing that, the only one that is the same number, as `2` is for `2.0`.
struct Codes<'a> {
    by_text: HashMap<String, usize>,
    by_value: HashMap<u64, Option<usize>>,
    style: &'a Style,
}

impl<'a> Codes<'a> {
    fn new(known: &[String], style: &'a Style) -> Self {
        let by_text = known.iter().map(|text| text.nfc().collect()).zip(0..).collect();
        let mut codes = Self { by_text, by_value: HashMap::new(), style };
        for (code, text) in known.iter().enumerate() {
            if let Some(bits) = codes.bits(text) {
                codes.by_value.entry(bits).and_modify(|only| *only = None).or_insert(Some(code));
            }
        }
        codes
    }

    /// Of a number that is short enough for a float to tell it from others.
    fn bits(&self, text: &str) -> Option<u64> {
        let (value, _) = self.style.value(text.as_bytes()).ok()?;
        (value.abs() < 1e15).then_some(value.to_bits())
    }

    fn of(&self, text: &str) -> Option<usize> {
        self.by_text.get(text).copied().or_else(|| *self.by_value.get(&self.bits(text)?)?)
    }
}

/// Warns of two texts that differ only in case, in the form of their letters or by a full stop.
pub fn warn_of_twins(known: &[String], title: &str, source: &Source) {
    let mut seen = HashMap::new();
    let twin = |text| Some((seen.insert(names::key(str::trim_end_matches(text, '.')), text)?, text));
    if let Some((first, second)) = known.iter().map(String::as_str).find_map(twin) {
        source.warn(format_args!("{title}: {} and {} count as different", quoted(first), quoted(second)));
    }
}
