//! Settling, once all rows are read, what each column stands for, and reporting all that is wrong.

use super::body::Body;
use super::cell::{Cell, DATE, truth};
use super::column::Column;
use super::style::Style;
use super::vocabulary::Kind;
use super::{Purpose, Source, companions};
use crate::log::listed;
use crate::table::{MAIN, Table};
use anyhow::{Result, bail, ensure};
use warpline_boost::limits;

const MOST_CATEGORIES: usize = limits::CATEGORY + 1;

impl Body {
    /// Returns the table, and the columns that are kept as its features.
    pub fn settle(mut self, style: &Style, source: &Source) -> Result<(Table, Vec<usize>)> {
        if let Some(mut label) = self.label.take() {
            self.settle_label(&mut label, style, source).unwrap_or_else(|problem| self.problems.push(problem));
            self.table.labels = label.values.of_part(MAIN, 0).collect();
            self.table.roles.push(("label", label.title));
        }
        if let Some(Column { title, mut fault, values, .. }) = self.weight.take() {
            self.table.weights = values.of_part(MAIN, 0).collect();
            let missing = self.table.weights.iter().position(|weight| weight.is_nan());
            missing.inspect(|&row| fault.note(self.table.lines[row], 0, || "it is missing".into()));
            self.problems.extend(fault.check(&format!("bad weight: {title}: ")).err());
            self.table.roles.push(("weights", title));
        }
        let problems_of_targets = self.problems.len();
        let mut kept = Vec::new();
        let mut units = Vec::new();
        for mut column in std::mem::take(&mut self.features) {
            match self.settle_feature(&mut column, style, source) {
                Ok(false) => continue,
                outcome => self.problems.extend(outcome.err()),
            }
            kept.push(column.index);
            units.push(column.unit.unwrap_or_default());
            self.table.features.push(column.values);
        }
        let mut messages: Vec<String> = self.problems.iter().map(ToString::to_string).collect();
        if messages.len() > problems_of_targets {
            let more = ", --categorical-feature a column as categories, and --ignore-column leaves one out";
            let more = if let Purpose::Training = source.purpose { more } else { "" };
            messages.push(format!("--missing reads a word as a missing value{more}"));
        }
        ensure!(messages.is_empty(), messages.join("\n  "));
        let mut table = self.table;
        ensure!(!table.lines.is_empty(), "there are no rows");

        if let Some(path) = source.companion("weight", !table.weights.is_empty()) {
            table.weights = companions::weights(&path, &table, source.options)?;
            table.companions.push(path);
        } else if source.purpose.needs_label() && !source.note("weight").is_empty() && table.weights.is_empty() {
            source.warn("there is no column of weights, so each row weighs 1");
        }
        table.schema.set_note("units", units);
        source.remember(style, &mut table.schema);
        Ok((table, kept))
    }

    /// Returns whether the column is kept, as the next feature.
    fn settle_feature(&mut self, column: &mut Column, style: &Style, source: &Source) -> Result<bool> {
        let (schema, feature) = (&mut self.table.schema, self.table.features.len());
        let title = column.title.clone();
        let subject = format!("{title}: ");
        schema.categorical.extend(column.is_named_categorical.then_some(feature));
        let Some(mut texts) = column.texts.take() else { return column.fault.check(&subject).map(|()| true) };
        if let Purpose::Training = source.purpose {
            let kind = match column.is_named_categorical {
                true if texts.are_codes(style) => Kind::Numbers,
                true => Kind::Categories,
                false => texts.check_unordered(&subject).map(|()| texts.kind())?,
            };
            if texts.0.iter().all(|text| text.cell == Cell::Missing) {
                source.warn(format_args!("{title} has no values"));
            }
            let such = format!("its texts, such as {},", texts.example());
            match kind {
                Kind::Numbers => return column.settle_numbers(&texts, &subject, style).map(|()| true),
                Kind::Identifiers => {
                    let reason = "differ so much that it looks like an identifier; --categorical-feature keeps it";
                    source.insist(format_args!("{title} is left out: {such} {reason}"));
                    return Ok(false);
                }
                Kind::Categories if !column.is_named_categorical && texts.seems_ordered() => {
                    source.warn(format_args!("{title} is categorical, so {such} have no order"));
                }
                Kind::Categories => {}
            }
            schema.categorical.push(feature);
            texts.keep_missing_words(style);
        }
        let known = schema.layout.categories.entry(feature).or_default();
        if source.purpose.trains() {
            texts.add_to(known, &title, style, source)?;
        }
        ensure!(
            texts.words().count().max(known.len()) <= MOST_CATEGORIES,
            "{subject}it has over {MOST_CATEGORIES} texts"
        );
        let (codes, unknown) = texts.codes(known, "a category of training, and counts as missing", style)?;
        unknown.check(&subject).unwrap_or_else(|message| source.warn(message));
        column.values.meanings = codes;
        Ok(true)
    }

    /// In training its texts become the classes, unless they are numbers.
    fn settle_label(&mut self, column: &mut Column, style: &Style, source: &Source) -> Result<()> {
        let subject = format!("bad label: {}: ", column.title);
        let advice = "name the label with --label-column";
        let classes = &mut self.table.schema.layout.classes;
        let mut texts = column.texts.take().unwrap_or_default();
        // Rows whose label is missing were not read, so `None` is a class here.
        texts.0.iter_mut().filter(|text| text.cell == Cell::Missing).for_each(|text| text.cell = Cell::Word);
        if let Purpose::Training = source.purpose {
            let spelling = |value| texts.0.iter().map(|text| &text.text).find(|text| truth(text) == Some(value));
            let are_truths = texts.0.iter().all(|text| truth(&text.text).is_some());
            match (texts.kind(), spelling(false), spelling(true)) {
                (_, Some(no), Some(yes)) if are_truths => *classes = vec![no.clone(), yes.clone()],
                (Kind::Numbers, ..) => {}
                (Kind::Categories, ..) => texts.add_to(classes, &column.title, style, source)?,
                (Kind::Identifiers, ..) => {
                    bail!("{subject}most texts, such as {}, occur once; {advice}", texts.example())
                }
            }
        }
        if classes.is_empty() {
            column.settle_numbers(&texts, &subject, style)?;
            let is_chosen = source.options.label.is_some() || source.purpose.schema().is_some();
            ensure!(is_chosen || column.unit.as_deref() != Some(DATE), "{subject}it holds dates; {advice}");
            return Ok(());
        }
        ensure!(classes.len() <= limits::CLASSES, "{subject}its classes pass the limit of {}", limits::CLASSES);
        let (codes, unknown) = texts.codes(classes, &format!("one of the classes {}", listed(classes)), style)?;
        column.values.meanings = codes;
        unknown.check(&subject)
    }
}
