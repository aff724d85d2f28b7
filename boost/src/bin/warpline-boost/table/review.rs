//! Settling each column once all rows are read, and gathering all that is wrong.

use super::body::Body;
use super::findings::{Fault, Findings};
use super::kinds::{Kind, Vocabulary};
use super::schema::{Purpose, Schema};
use super::{Reading, Source};
use crate::log::listed;
use anyhow::{Result, bail, ensure};
use warpline_boost::limits;

pub struct Review<'a> {
    source: &'a Source<'a>,
    reading: &'a Reading<'a>,
    problems: Vec<String>,
    has_bad_feature: bool,
}

impl<'a> Review<'a> {
    /// Turns the numbers of texts in `body` into values, and completes the `schema`.
    pub fn run(source: &'a Source, reading: &'a Reading, body: &mut Body, schema: &mut Schema) -> Result<()> {
        let mut review = Self { source, reading, problems: Vec::new(), has_bad_feature: false };
        review.refuse(&body.remarks.broken, "");
        for remark in [&body.remarks.blank, &body.remarks.swallowing] {
            remark.message("").inspect(|message| source.warn(message));
        }
        if let Some(slot) = body.slots.label {
            review.label(slot, body, &mut schema.layout.classes);
        }
        if let Some(slot) = body.slots.weight {
            review.target(slot, "weight", body, &body.weights);
        }
        if let Some(Findings::Texts(ids)) = body.slots.group.map(|slot| &body.findings[slot])
            && Some(ids.list().len()) < body.share.groups()
        {
            source.warn("the rows of some queries do not follow each other, so each run of them is a group of its own");
        }
        if body.slots.features > 0 {
            review.features(body, schema);
        }
        if review.has_bad_feature {
            let more = ", --categorical-feature a column as categories, and --ignore-column leaves one out";
            let more = if let Purpose::Training = source.purpose { more } else { "" };
            review.problems.push(format!("--missing reads a word as a missing value{more}"));
        }
        if !review.problems.is_empty() {
            bail!(review.problems.join("\n  "));
        }
        ensure!(body.share.rows() > 0, "there are no rows");
        ensure!(!body.store.kept.is_empty(), "no column is left as a feature");
        Ok(())
    }

    /// Returns whether there is a fault.
    fn refuse(&mut self, fault: &Fault, subject: &str) -> bool {
        let is_first = self.reading.may_be_header == Some(fault.line) && self.problems.is_empty();
        let hint = if is_first { "; if this is the header, give --header true" } else { "" };
        self.problems.extend(fault.message(subject).map(|message| message + hint));
        fault.count > 0
    }

    fn warn_of_twins(&self, vocabulary: &Vocabulary, title: &str) {
        if let Some([first, second]) = vocabulary.near_twins() {
            self.source.warn(format_args!("{title}: {first} and {second} count as different"));
        }
    }

    /// Refuses the cells of a label or weight that are no numbers, or else those that are missing.
    fn target(&mut self, slot: usize, what: &str, body: &Body, values: &[f32]) {
        let title = &self.reading.titles[slot];
        if let Findings::Numbers(fault) = &body.findings[slot]
            && self.refuse(fault, &format!("bad {what}: {title}: "))
        {
            return;
        }
        let mut missing = Fault::default();
        for row in (0..values.len()).filter(|&row| values[row].is_nan()) {
            missing.note(body.lines.of(row), 1, || format!("the {what} in {title} is missing"));
        }
        self.refuse(&missing, "");
    }

    fn label(&mut self, slot: usize, body: &mut Body, classes: &mut Vec<String>) {
        if let Findings::Texts(texts) = &body.findings[slot] {
            let vocabulary = Vocabulary::of_label(texts.list(), self.reading.style);
            let subject = format!("bad label: {}: ", self.reading.titles[slot]);
            if let Purpose::Training = self.source.purpose {
                match vocabulary.kind() {
                    Kind::Numbers => {}
                    Kind::Categories => {
                        self.warn_of_twins(&vocabulary, &self.reading.titles[slot]);
                        *classes = vocabulary.beyond(&[]);
                    }
                    Kind::Identifiers => {
                        let problem = format!("most texts, such as {}, occur once", vocabulary.example());
                        return self.problems.push(format!("{subject}{problem}; name the label with --label-column"));
                    }
                }
            }
            if classes.len() > limits::CLASSES {
                return self.problems.push(format!(
                    "{subject}{} classes pass the limit of {}",
                    classes.len(),
                    limits::CLASSES
                ));
            }
            let (values, fault) = match classes.is_empty() {
                true => vocabulary.as_numbers(),
                false => vocabulary.as_codes(classes, &format!("one of the classes {}", listed(classes))),
            };
            if self.refuse(&vocabulary.undecoded(), &subject) || self.refuse(&fault, &subject) {
                return;
            }
            body.labels.iter_mut().for_each(|label| *label = values[*label as usize] as f32);
        }
        self.target(slot, "label", body, &body.labels);
    }

    fn features(&mut self, body: &mut Body, schema: &mut Schema) {
        let store = &mut body.store;
        for (slot, findings) in body.findings[..body.slots.features].iter().enumerate() {
            match findings {
                Findings::Numbers(fault) => {
                    self.has_bad_feature |= self.refuse(fault, &format!("{}: ", self.reading.titles[slot]));
                }
                Findings::Texts(texts) => {
                    let vocabulary = Vocabulary::of_feature(texts.list(), self.reading.style);
                    let Some(values) = self.meanings(slot, &vocabulary, texts.is_cut, schema) else { continue };
                    store.meanings.push((store.kept.len(), values));
                }
            }
            store.kept.push(slot);
        }
        if store.kept.len() < body.slots.features {
            schema.keep_only(&store.kept);
        }
    }

    /// The value of each text of a feature, or none if the feature is left out.
    fn meanings(
        &mut self,
        slot: usize,
        vocabulary: &Vocabulary,
        is_cut: bool,
        schema: &mut Schema,
    ) -> Option<Vec<f64>> {
        let (title, is_named) = (&self.reading.titles[slot], schema.categorical.contains(&slot));
        let subject = format!("{title}: ");
        if let Purpose::Training = self.source.purpose {
            let kind = match is_named {
                true if vocabulary.are_codes() => Kind::Numbers,
                true => Kind::Categories,
                false if is_cut => Kind::Identifiers,
                false => vocabulary.kind(),
            };
            let example = vocabulary.example();
            match kind {
                Kind::Numbers => {
                    if vocabulary.is_empty() {
                        self.source.warn(format_args!("{title} has no values"));
                    }
                    let (values, fault) = vocabulary.as_numbers();
                    self.has_bad_feature |= self.refuse(&fault, &subject);
                    return Some(values);
                }
                Kind::Identifiers => {
                    self.source.warn(format_args!(
                        "{title} is left out: its texts, such as {example}, differ so much \
                        that it looks like an identifier; --categorical-feature keeps it"
                    ));
                    return None;
                }
                Kind::Categories if !is_named && vocabulary.seems_ordered() => self.source.warn(format_args!(
                    "{title} is categorical, so its texts, such as {example}, have no order; \
                    write them as numbers if they should"
                )),
                Kind::Categories => {}
            }
            self.warn_of_twins(vocabulary, title);
            schema.categorical.push(slot);
        }
        let known = schema.layout.categories.entry(slot).or_default();
        if self.source.purpose.trains() {
            known.extend(vocabulary.beyond(known));
        }
        if is_cut || known.len() > limits::CATEGORY + 1 {
            self.problems.push(format!("{subject}its texts pass the limit of {}", limits::CATEGORY + 1));
        }
        self.refuse(&vocabulary.undecoded(), &subject);
        let (values, unknown) = vocabulary.as_codes(known, "a category of training, and counts as missing");
        unknown.message(&subject).inspect(|message| self.source.warn(message));
        Some(values)
    }
}
