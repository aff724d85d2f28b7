//! What the texts of a column stand for: numbers, categories, classes or nothing of use.

use super::cell::{self, Cell, DATE};
use super::column::{Column, Text};
use super::format::MANY_WORDS;
use super::schema::{Purpose, Schema};
use super::style::Style;
use super::{Source, vocabulary};
use crate::log::{listed, quoted};
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;
use warpline_boost::limits;

enum Kind {
    /// With a fault, if any cell is no number.
    Numbers,
    Categories,
    /// Hardly any text occurs twice.
    Identifiers,
}

fn words(texts: &[Text]) -> impl Iterator<Item = &Text> + Clone {
    texts.iter().filter(|text| text.cell == Cell::Word)
}

fn kind(texts: &[Text]) -> Kind {
    let count = |sum: (usize, usize), text: &Text| (sum.0 + 1, sum.1 + text.rows);
    let (words, word_rows) = words(texts).fold((0, 0), count);
    let (numbers, number_rows) = texts.iter().filter(|text| text.cell.is_number()).fold((0, 0), count);
    let is_varied = 2 * (words + numbers) > word_rows + number_rows || words > limits::CATEGORY + 1;
    if is_varied && words >= MANY_WORDS.max((words + numbers) / 10) {
        Kind::Identifiers
    } else if word_rows > number_rows && words >= numbers {
        Kind::Categories
    } else {
        Kind::Numbers
    }
}

/// Refuses dates in other forms than ISO's, and many amounts with one unit. As categories they would lose their order.
fn check_unordered(texts: &[Text], title: &str) -> Result<()> {
    let Some(Text { text, first_line, .. }) = words(texts).next() else { return Ok(()) };
    let unit = |text: &Text| text.text.trim_start_matches(|letter: char| "0123456789.,- ".contains(letter)).to_owned();
    let units: HashSet<String> = words(texts).take(1000).map(unit).collect();
    let advice = if words(texts).all(|text| cell::is_other_date(&text.text)) {
        "write dates as 2024-01-31"
    } else if units.len() == 1 && !units.contains("") && words(texts).count() >= MANY_WORDS {
        "write numbers without their unit"
    } else {
        return Ok(());
    };
    bail!("line {first_line}: {title}: {} is not a number; {advice}", quoted(text))
}

/// Whether the texts can be their own codes, as in LightGBM, with no two of them becoming one.
fn are_codes(texts: &[Text], style: &Style) -> bool {
    let is_code = |text: &Text| {
        let is_padded = matches!(text.text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let is_whole = |value: f64| value.is_nan() || (value.fract() == 0.0 && value <= limits::CATEGORY as f64);
        !is_padded && style.value(text.text.as_bytes()).is_ok_and(|(value, unit)| unit.is_empty() && is_whole(value))
    };
    // A negative code counts as missing.
    let negative =
        texts.iter().filter(|text| text.cell.is_number() && text.text.starts_with(['-', '−', '–', '('])).count();
    let has_missing = texts.iter().any(|text| text.cell == Cell::Missing);
    texts.iter().all(is_code) && negative + usize::from(has_missing) <= 1
}

/// Makes words of the texts that are missing among numbers, if that would merge them or they may be meant: `None`
/// always, and `NA` and its like if `are_all_meant`.
fn keep_missing_words(texts: &mut [Text], are_all_meant: bool, style: &Style) {
    for text in texts.iter_mut().filter(|text| text.cell == Cell::Missing && !style.is_named_missing(&text.text)) {
        if are_all_meant || text.text.eq_ignore_ascii_case("none") {
            text.cell = Cell::Word;
        }
    }
}

impl Column {
    fn settle_numbers(&mut self, texts: &[Text], subject: &str, style: &Style) -> Result<()> {
        self.meanings =
            texts.iter().map(|text| self.number(text.text.as_bytes(), text.first_line, text.rows, style)).collect();
        self.fault.check(subject)
    }

    /// Settles it as the `feature` of that index in the `schema`, and returns whether it is kept. `is_named` is whether
    /// the user has called it categorical.
    pub fn settle_feature(
        &mut self,
        feature: usize,
        is_named: bool,
        schema: &mut Schema,
        style: &Style,
        source: &Source,
    ) -> Result<bool> {
        let title = self.title.clone();
        let subject = format!("{title}: ");
        let Some(mut texts) = self.texts.take() else { return self.fault.check(&subject).map(|()| true) };
        if let Purpose::Training = source.purpose {
            let kind = match is_named {
                true if are_codes(&texts, style) => Kind::Numbers,
                true => Kind::Categories,
                false => check_unordered(&texts, &title).map(|()| kind(&texts))?,
            };
            let example = words(&texts).next().map_or(String::new(), |text| quoted(&text.text));
            let with_digits =
                words(&texts).filter(|text| text.text.starts_with(|letter: char| letter.is_ascii_digit())).count();
            match kind {
                Kind::Numbers => {
                    if texts.iter().all(|text| text.cell == Cell::Missing) {
                        source.warn(format_args!("{title} has no values"));
                    }
                    schema.categorical.extend(is_named.then_some(feature));
                    self.settle_numbers(&texts, &subject, style)?;
                    self.texts = Some(texts);
                    return Ok(true);
                }
                Kind::Identifiers => {
                    source.insist(format_args!("{title} is left out: its texts, such as {example}, differ so much that it looks like an identifier; --categorical-feature keeps it"));
                    return Ok(false);
                }
                Kind::Categories if !is_named && with_digits >= MANY_WORDS => {
                    source.warn(format_args!("{title} is categorical, so its texts, such as {example}, have no order"));
                }
                Kind::Categories => {}
            }
            schema.categorical.push(feature);
            let spellings: HashSet<&String> =
                texts.iter().filter(|text| text.cell == Cell::Missing).map(|text| &text.text).collect();
            let has_several = spellings.len() > 1;
            keep_missing_words(&mut texts, has_several, style);
        }
        let known = schema.layout.categories.entry(feature).or_default();
        let what = "a category of training, and counts as missing";
        let (codes, unknown) = vocabulary::codes(&texts, known, source.purpose.trains(), what, style)?;
        ensure!(
            words(&texts).count().max(known.len()) <= limits::CATEGORY + 1,
            "{subject}its texts pass the limit of {}",
            limits::CATEGORY + 1
        );
        unknown.check(&subject).unwrap_or_else(|message| source.warn(message));
        if source.purpose.trains() {
            vocabulary::warn_of_twins(known, &title, source);
        }
        self.meanings = codes;
        self.texts = Some(texts);
        Ok(true)
    }

    /// Settles it as the label. In training its texts become the `classes`, unless they are numbers.
    pub fn settle_label(&mut self, classes: &mut Vec<String>, style: &Style, source: &Source) -> Result<()> {
        let subject = format!("bad label: {}: ", self.title);
        let mut texts = self.texts.take().unwrap_or_default();
        keep_missing_words(&mut texts, false, style);
        let mut has_new_classes = false;
        if let Purpose::Training = source.purpose {
            let spelling =
                |truth| texts.iter().find(|text| cell::truth(&text.text) == Some(truth)).map(|text| text.text.clone());
            match (kind(&texts), spelling(false).zip(spelling(true))) {
                (Kind::Numbers, Some(truths)) if texts.iter().all(|text| cell::truth(&text.text).is_some()) => {
                    *classes = <[_; 2]>::from(truths).into()
                }
                (Kind::Numbers, _) => {}
                (Kind::Categories, _) => has_new_classes = true,
                (Kind::Identifiers, _) => bail!(
                    "{subject}most texts, such as {}, occur once; name the label with --label-column",
                    quoted(&texts[0].text)
                ),
            }
        }
        if classes.is_empty() && !has_new_classes {
            self.settle_numbers(&texts, &subject, style)?;
            let is_meant = self.unit.as_deref() != Some(DATE)
                || source.options.label.is_some()
                || source.purpose.schema().is_some();
            ensure!(is_meant, "{subject}it holds dates; name the label with --label-column");
            return Ok(());
        }
        let what = format!("one of the classes {}", listed(classes));
        let (codes, unknown) = vocabulary::codes(&texts, classes, has_new_classes, &what, style)?;
        ensure!(
            classes.len() <= limits::CLASSES,
            "{subject}{} classes pass the limit of {}",
            classes.len(),
            limits::CLASSES
        );
        vocabulary::warn_of_twins(classes, &self.title, source);
        self.meanings = codes;
        unknown.check(&subject)
    }
}
