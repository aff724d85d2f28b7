//! Reading the rows below the header. Every worker checks all of them, and keeps the features of its own.

use super::cell::{is_missing_word, text_of};
use super::column::{Column, Fault};
use super::dealing::MAIN;
use super::records::Record;
use super::schema::Purpose;
use super::style::Style;
use super::{Source, Table, companions};
use crate::log::quoted;
use anyhow::{Error, Result, anyhow, ensure};
use rayon::prelude::*;
use std::collections::HashSet;

/// The cells of a batch, whose columns are read at the same time while the next batch is split.
const BATCH_CELLS: usize = 1 << 16;

/// The columns that are no features.
#[derive(Default)]
pub struct Targets {
    pub label: Option<Column>,
    pub weight: Option<Column>,
    pub group: Option<usize>,
}

impl Table {
    /// Reads the `records` into the features and the `targets`. `visit` sees each, with its part if it is this worker's.
    pub(super) fn read_rows(
        &mut self,
        mut records: impl Iterator<Item = Result<Record>> + Send,
        targets: &mut Targets,
        (style, source): (&Style, &Source),
        mut visit: impl FnMut(&Record, Option<usize>) + Send,
    ) -> Result<()> {
        let query_file = source.companion("query", targets.group.is_some());
        let group_ends = query_file.as_deref().map(companions::group_ends).transpose()?;
        let batch_rows = (BATCH_CELLS / (self.columns.len() + 4)).max(64);
        let mut next_batch = || records.by_ref().take(batch_rows).collect::<Result<Vec<Record>>>();
        let mut unlabelled = Fault::default();
        let mut last_group = None;
        let mut earlier_groups = HashSet::new();
        let mut read_batch = |batch: Vec<Record>| {
            let mut dealt = Vec::with_capacity(batch.len());
            for record in &batch {
                let file_row = self.lines.len() + self.skipped_rows.len();
                if let Some(label) =
                    targets.label.as_ref().filter(|label| is_missing(label, &record.cells[label.index], style))
                {
                    unlabelled.note(record.line, 1, || format!("the label in {} is missing", label.title));
                    self.skipped_rows.push(file_row);
                    continue;
                }
                let from_file =
                    group_ends.as_ref().map(|ends| ends.partition_point(|&end| end <= file_row).to_string());
                let group = targets.group.map(|column| text_of(&record.cells[column])).or(from_file);
                let starts_group = group.is_some().then(|| group != last_group);
                if let (Some(true), Some(group)) = (starts_group, &group) {
                    let line = record.line;
                    ensure!(
                        earlier_groups.insert(group.clone()),
                        "line {line}: the query {} has rows further up; sort the rows by query",
                        quoted(group)
                    );
                }
                last_group = group;
                let part = self.dealer.deal(starts_group);
                self.lines.push(record.line);
                visit(record, part);
                dealt.push((record, part));
            }
            let features = self.columns.par_iter_mut().map(|column| (column, None));
            let of_all_rows =
                targets.label.par_iter_mut().chain(&mut targets.weight).map(|column| (column, Some(MAIN)));
            features.chain(of_all_rows).for_each(|(column, fixed_part)| {
                for &(record, part) in &dealt {
                    column.read(&record.cells[column.index], record.line, fixed_part.or(part), style);
                }
            });
            Ok(())
        };
        let mut batch = next_batch()?;
        while !batch.is_empty() {
            let (outcome, next) = rayon::join(|| read_batch(batch), &mut next_batch);
            batch = outcome.and(next)?;
        }

        match unlabelled.check("") {
            Err(rows) if source.options.skips_unlabelled => source.warn(format_args!("{rows}; such rows are skipped")),
            Err(rows) => self.problems.push(anyhow!("{rows}; --skip-unlabelled passes over such rows")),
            Ok(()) => {}
        }
        if let Some((path, ends)) = query_file.zip(group_ends) {
            let grouped = ends.last().copied().unwrap_or(0);
            let rows = self.lines.len() + self.skipped_rows.len();
            self.problems
                .extend((grouped != rows).then(|| {
                    anyhow!("the groups of {} have {grouped} rows, but the table has {rows}", path.display())
                }));
            self.companions.push(path);
        }
        self.has_groups = last_group.is_some();
        Ok(())
    }

    /// Settles what each column's texts mean, and reports all that is wrong. The user has called the `named` features categorical.
    pub(super) fn settle(&mut self, targets: Targets, named: &[usize], style: &Style, source: &Source) -> Result<()> {
        if let Some(mut label) = targets.label {
            match label.settle_label(&mut self.schema.layout.classes, style, source) {
                Ok(()) => self.labels = label.values(MAIN, 0).collect(),
                Err(problem) => self.problems.push(problem),
            }
            self.roles.push(("label", label.title));
        }
        if let Some(mut weight) = targets.weight {
            self.weights = weight.values(MAIN, 0).collect();
            if let (Ok(()), Some(row)) =
                (weight.fault.check(""), self.weights.iter().position(|weight| weight.is_nan()))
            {
                weight.fault.note(self.lines[row], 1, || "it is missing".into());
            }
            self.problems.extend(weight.fault.check(&format!("bad weight: {}: ", weight.title)).err());
            self.roles.push(("weights", weight.title));
        }
        let problems_of_targets = self.problems.len();
        for mut column in std::mem::take(&mut self.columns) {
            match column.settle_feature(
                self.columns.len(),
                named.contains(&column.index),
                &mut self.schema,
                style,
                source,
            ) {
                Ok(false) => continue,
                outcome => self.problems.extend(outcome.err()),
            }
            self.columns.push(column);
        }
        let mut messages: Vec<String> = self.problems.iter().map(Error::to_string).collect();
        if messages.len() > problems_of_targets {
            let more = ", --categorical-feature a column as categories, and --ignore-column leaves one out";
            let more = if let Purpose::Training = source.purpose { more } else { "" };
            messages.push(format!("--missing reads a word as a missing value{more}"));
        }
        ensure!(messages.is_empty(), messages.join("\n  "));
        ensure!(!self.lines.is_empty(), "there are no rows");

        if let Some(path) = source.companion("weight", !self.weights.is_empty()) {
            self.weights = companions::weights(&path, self)?;
            self.companions.push(path);
        } else if source.purpose.needs_label() && source.note("weight").is_some() && self.weights.is_empty() {
            source.warn("there is no column of weights, so each row weighs 1");
        }
        if source.purpose.trains() {
            source.remember(style, &mut self.schema);
        }
        Ok(())
    }
}

/// Among classes `none` is one more, as beside `mild` and `severe`.
fn is_missing(label: &Column, cell: &[u8], style: &Style) -> bool {
    if label.texts.is_none() {
        return style.value(cell).is_ok_and(|(value, _)| value.is_nan());
    }
    let text = text_of(cell);
    style.is_named_missing(&text) || (is_missing_word(text.as_bytes()) && !text.eq_ignore_ascii_case("none"))
}
