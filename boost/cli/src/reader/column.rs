//! The cells of one column: read as numbers or as texts, and then given their meaning.

use super::Source;
use super::cell::{Cell, DATE, text_of, truth};
use super::records::Record;
use super::style::Style;
use super::vocabulary::{Kind, Text, Vocabulary};
use crate::log::{listed, quoted};
use crate::table::{Packed, Schema};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use warpline_boost::limits;

/// Something that is wrong with some rows: the line and the problem of the first, and how many there are.
#[derive(Default)]
pub struct Fault(Option<(u64, String, usize)>);

impl Fault {
    pub fn note(&mut self, line: u64, rows: usize, problem: impl FnOnce() -> String) {
        self.0.get_or_insert_with(|| (line, problem(), 0)).2 += rows;
    }

    /// `subject` goes before the problem.
    pub fn check(&self, subject: &str) -> Result<()> {
        match &self.0 {
            None => Ok(()),
            Some((line, problem, ..=1)) => bail!("line {line}: {subject}{problem}"),
            Some((line, problem, rows)) => bail!("line {line}: {subject}{problem} (the first of {rows} such rows)"),
        }
    }
}

#[derive(Default)]
pub struct Column {
    pub index: usize,
    /// As a message names it.
    pub title: String,
    pub is_named_categorical: bool,
    /// The currency or [`DATE`] of its numbers, or empty; none until a number or training has shown it.
    pub unit: Option<String>,
    /// The cells that are no numbers, though they should be.
    pub fault: Fault,
    /// If it is read as texts, the values are places among these until it is settled.
    texts: Option<Vocabulary>,
    pub values: [Packed; 2],
    pub category_count: usize,
}

impl Column {
    pub fn new(index: usize, title: String, as_texts: bool) -> Self {
        Self { index, title, texts: as_texts.then(Vocabulary::default), ..Self::default() }
    }

    /// A label is read as texts if it has classes, or may have, since its `first` texts are not plainly numbers.
    pub fn label(index: usize, title: String, first: impl Iterator<Item = String>, source: &Source) -> Self {
        let kinds = first.map(|text| if truth(&text).is_some() { Cell::Word } else { Cell::of(&text) }).collect_vec();
        let are_numbers = !kinds.contains(&Cell::Word) && kinds.iter().any(|cell| cell.is_number());
        Self::new(index, title, source.known.map_or(!are_numbers, |known| !known.layout.classes.is_empty()))
    }

    /// Every cell is checked, but it is kept only if it has a `part`.
    #[inline(always)]
    pub fn read(&mut self, record: &Record, part: Option<usize>, style: &Style) {
        let cell = &record.cells[self.index];
        let value = match &mut self.texts {
            None => self.number(cell, record.line, 1, style),
            Some(texts) => texts.count(cell, record.line, style) as f64,
        };
        part.inspect(|&part| self.values[part].push(value));
    }

    /// Among classes `None` is one more, as beside `mild` and `severe`.
    pub fn lacks_label(&self, record: &Record, style: &Style) -> bool {
        let cell = &record.cells[self.index];
        let is_class = |text: String| text.eq_ignore_ascii_case("none") && !style.is_named_missing(&text);
        let may_lack = |texts: &Vocabulary| !texts.places.contains_key(cell) && !is_class(text_of(cell));
        self.texts.as_ref().is_none_or(may_lack) && style.value(cell).is_ok_and(|(value, _)| value.is_nan())
    }

    /// Returns whether the column is kept, as that `feature` of the `schema`.
    pub fn settle_feature(
        &mut self,
        feature: usize,
        schema: &mut Schema,
        style: &Style,
        source: &Source,
    ) -> Result<bool> {
        let title = &self.title;
        let subject = format!("{title}: ");
        schema.categorical.extend(self.is_named_categorical.then_some(feature));
        let Some(mut texts) = self.texts.take() else { return self.fault.check(&subject).map(|()| true) };
        if source.known.is_none() {
            let kind = match self.is_named_categorical {
                true if texts.are_codes(style) => Kind::Numbers,
                true => Kind::Categories,
                false => texts.check_unordered(&subject).map(|()| texts.kind())?,
            };
            if texts.all.iter().all(|text| text.cell == Cell::Missing) {
                source.warn(format_args!("{title} has no values"));
            }
            let such = format!("its texts, such as {},", texts.example());
            if kind == Kind::Numbers {
                return self.settle_numbers(&texts, &subject, style).map(|()| true);
            } else if kind == Kind::Identifiers {
                let reason = "differ so much that it looks like an identifier; --categorical-feature keeps it";
                source.log.insist(format_args!("{title} is left out: {such} {reason}"));
                return Ok(false);
            } else if !self.is_named_categorical && texts.seems_ordered() {
                source.warn(format_args!("{title} is categorical, so {such} have no order"));
            }
            schema.categorical.push(feature);
            texts.keep_missing_words(style);
        }
        let known = schema.layout.categories.entry(feature).or_default();
        if source.trains {
            texts.add_to(known, title, style, source)?;
        }
        let most = limits::CATEGORY + 1;
        ensure!(texts.words().count().max(known.len()) <= most, "{subject}it has over {most} texts");
        let (codes, unknown) = texts.codes(known, "a category of training, and counts as missing", style)?;
        unknown.check(&subject).unwrap_or_else(|message| source.warn(message));
        self.replace_places(&codes);
        Ok(true)
    }

    /// In training its texts become the `classes`, unless they are numbers.
    pub fn settle_label(&mut self, classes: &mut Vec<String>, style: &Style, source: &Source) -> Result<()> {
        let subject = format!("bad label: {}: ", self.title);
        let advice = "name the label with --label-column";
        let mut texts = self.texts.take().unwrap_or_default();
        // Rows whose label is missing were not read, so `None` is a class here.
        texts.all.iter_mut().filter(|text| text.cell == Cell::Missing).for_each(|text| text.cell = Cell::Word);
        let spelling = |value| texts.all.iter().map(|text| &text.text).find(|text| truth(text) == Some(value));
        let are_truths = texts.all.iter().all(|text| truth(&text.text).is_some());
        match (texts.kind(), spelling(false), spelling(true)) {
            _ if source.known.is_some() => {}
            (_, Some(no), Some(yes)) if are_truths => *classes = vec![no.clone(), yes.clone()],
            (Kind::Numbers, ..) => {}
            (Kind::Categories, ..) => texts.add_to(classes, &self.title, style, source)?,
            (Kind::Identifiers, ..) => bail!("{subject}most texts, such as {}, occur once; {advice}", texts.example()),
        }
        if classes.is_empty() {
            self.settle_numbers(&texts, &subject, style)?;
            let is_chosen = source.options.label.is_some() || source.known.is_some();
            ensure!(is_chosen || self.unit.as_deref() != Some(DATE), "{subject}it holds dates; {advice}");
            return Ok(());
        }
        ensure!(classes.len() <= limits::CLASSES, "{subject}its classes pass the limit of {}", limits::CLASSES);
        let (codes, unknown) = texts.codes(classes, &format!("one of the classes {}", listed(classes)), style)?;
        self.replace_places(&codes);
        unknown.check(&subject)
    }

    /// Reads the `texts` as numbers after all. `subject` goes before a problem.
    fn settle_numbers(&mut self, texts: &Vocabulary, subject: &str, style: &Style) -> Result<()> {
        let number = |text: &Text| self.number(text.text.as_bytes(), text.first_line, text.rows, style);
        let numbers = texts.all.iter().map(number).collect_vec();
        self.replace_places(&numbers);
        self.fault.check(subject)
    }

    /// Gives each cell what its text stands for.
    fn replace_places(&mut self, meanings: &[f64]) {
        for part in self.values.iter_mut().filter(|_| !meanings.is_empty()) {
            std::mem::take(part).values_from(0).for_each(|place| part.push(meanings[place as usize]));
        }
        self.category_count = meanings.iter().filter(|&&code| code >= 0.0).unique_by(|&&code| code as usize).count();
    }

    /// The value of a cell that so many `rows` have. A fault is noted if the cell is of another kind.
    #[inline(always)]
    fn number(&mut self, cell: &[u8], line: u64, rows: usize, style: &Style) -> f64 {
        let (value, unit) = style.value(cell).unwrap_or_else(|problem| {
            self.fault.note(line, rows, || problem.to_string());
            (f64::NAN, "")
        });
        match self.unit.as_deref() {
            _ if value.is_nan() => {}
            // Plain numbers are tested first, since comparing two empty texts is slow in some C libraries.
            Some(own) if (unit.is_empty() && own != DATE) || own == unit => {}
            Some(own) if !own.is_empty() || unit == DATE => {
                let own = if own.is_empty() { "plain" } else { own };
                self.fault.note(line, rows, || format!("{} is unlike its {own} values", quoted(&text_of(cell))));
            }
            _ => self.unit = Some(unit.into()),
        }
        value
    }
}
