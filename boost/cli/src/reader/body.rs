//! Taking the rows below the header. Every worker checks all of them, and keeps the features of its own.

use super::cell::text_of;
use super::column::{Column, Fault};
use super::records::Record;
use super::style::Style;
use super::{Source, companions};
use crate::log::quoted;
use crate::table::{HELD_OUT, MAIN, Table};
use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use std::collections::HashMap;

/// The cells of a batch. Each thread reads a strip of its columns, whose cells share lines of the cache.
const BATCH_CELLS: usize = 1 << 16;
const STRIP_COLUMNS: usize = 8;

/// A table in the making.
#[derive(Default)]
pub struct Body {
    pub table: Table,
    pub style: Style,
    pub features: Vec<Column>,
    pub label: Option<Column>,
    pub weight: Option<Column>,
    /// The rows that could not be taken, and those that have no label.
    pub broken: Fault,
    unlabelled: Fault,
    /// The groups are in a column, or a `.query` file gives the row after each.
    group_column: Option<usize>,
    group_ends: Option<Vec<f64>>,
    group_numbers: HashMap<String, usize>,
    /// The part of the last row.
    part: usize,
    /// The rows whose features are not read yet, each with its part if it is this worker's.
    batch: Vec<(Record, Option<usize>)>,
}

impl Body {
    pub fn new(source: &Source, style: Style, group_column: Option<usize>) -> Result<Self> {
        let schema = source.known.cloned().unwrap_or_default();
        let mut table = Table { path: source.path.into(), schema, ..Table::default() };
        let query_file = companions::take(&mut table, "query", group_column.is_some(), source);
        let group_ends = query_file.as_deref().map(companions::group_ends).transpose()?;
        table.has_groups = group_column.is_some() || group_ends.is_some();
        Ok(Self { table, style, group_column, group_ends, ..Self::default() })
    }

    /// Takes the next row, and returns its part if it is this worker's.
    pub fn push(&mut self, record: Record, source: &Source) -> Result<Option<usize>> {
        if let Some(label) = self.label.as_ref().filter(|label| label.lacks_label(&record, &self.style)) {
            self.unlabelled.note(record.line, 1, || format!("the label in {} is missing", label.title));
            self.table.skipped_rows.push(self.table.file_rows());
            return Ok(None);
        }
        for target in self.label.iter_mut().chain(&mut self.weight) {
            target.read(&record, Some(MAIN), &self.style);
        }
        let starts_turn = self.starts_turn(&record)?;
        let part = self.deal(starts_turn, source);
        self.table.lines.push(record.line);
        self.batch.extend((!self.features.is_empty()).then_some((record, part)));
        if self.batch.len() > (BATCH_CELLS / (self.features.len() + 4)).max(64) {
            self.read_batch();
        }
        Ok(part)
    }

    /// Returns the table and the columns that are kept as its features, or all that is wrong.
    pub fn settle(mut self, source: &Source) -> Result<(Table, Vec<usize>)> {
        self.read_batch();
        let Self { mut table, style, .. } = self;
        let mut problems = Vec::from_iter(self.broken.check("").err());
        match self.unlabelled.check("") {
            Err(rows) if source.options.skips_unlabelled => source.warn(format_args!("{rows}; such rows are skipped")),
            Err(rows) => problems.push(anyhow!("{rows}; --skip-unlabelled passes over such rows")),
            Ok(()) => {}
        }
        if let Some(mut label) = self.label {
            problems.extend(label.settle_label(&mut table.schema.layout.classes, &style, source).err());
            table.labels = label.values[MAIN].values_from(0).collect();
            table.roles.push(("label", label.title));
        }
        if let Some(Column { title, mut fault, values, .. }) = self.weight {
            table.weights = values[MAIN].values_from(0).collect();
            let missing = table.weights.iter().position(|weight| weight.is_nan());
            missing.inspect(|&row| fault.note(table.lines[row], 0, || "it is missing".into()));
            problems.extend(fault.check(&format!("bad weight: {title}: ")).err());
            table.roles.push(("weights", title));
        }
        let problems_of_targets = problems.len();
        let mut kept = Vec::new();
        for mut column in self.features {
            match column.settle_feature(kept.len(), &mut table.schema, &style, source) {
                Ok(false) => continue,
                outcome => problems.extend(outcome.err()),
            }
            kept.push((column.index, column.unit.unwrap_or_default()));
            table.category_counts.push(column.category_count);
            table.features.push(column.values);
        }
        if problems.len() > problems_of_targets {
            let more = ", --categorical-feature a column as categories, and --ignore-column leaves one out";
            let more = if source.known.is_none() { more } else { "" };
            problems.push(anyhow!("--missing reads a word as a missing value{more}"));
        }
        ensure!(problems.is_empty(), problems.iter().join("\n  "));
        ensure!(!table.lines.is_empty(), "there are no rows");

        if let Some(grouped) = self.group_ends.map(|ends| ends.last().copied().unwrap_or(0.0) as usize) {
            let (path, rows) = (table.companions[0].display(), table.file_rows());
            ensure!(grouped == rows, "the groups of {path} have {grouped} rows, but the table has {rows}");
        }
        let has_weights = !table.weights.is_empty();
        if let Some(path) = companions::take(&mut table, "weight", has_weights, source) {
            table.weights = companions::by_row(&path, &table, source.options.decimal_mark, 1, companions::WEIGHT)?;
        } else if source.needs_label && !source.note("weight").is_empty() && !has_weights {
            source.warn("there is no column of weights, so each row weighs 1");
        }
        table.schema.set_note("units", kept.iter().map(|(_, unit)| unit));
        style.note_in(&mut table.schema);
        Ok((table, kept.into_iter().map(|(index, _)| index).collect()))
    }

    fn read_batch(&mut self) {
        self.features.par_chunks_mut(STRIP_COLUMNS).for_each(|strip| {
            for (record, part) in &self.batch {
                strip.iter_mut().for_each(|feature| feature.read(record, *part, &self.style));
            }
        });
        self.batch.clear();
    }

    /// Rows are dealt in turns: one by one, or in whole groups.
    fn starts_turn(&mut self, Record { line, cells }: &Record) -> Result<bool> {
        let group = match (self.group_column, &self.group_ends) {
            (Some(column), _) => text_of(&cells[column]),
            (_, Some(ends)) => ends.partition_point(|&end| end <= self.table.file_rows() as f64).to_string(),
            _ => return Ok(true),
        };
        let next = self.group_numbers.len();
        let number = *self.group_numbers.entry(group.clone()).or_insert(next);
        ensure!(number + 1 >= next, "line {line}: the query {} has rows further up; sort by query", quoted(&group));
        Ok(number == next)
    }

    /// Deals the next row to a part and a worker, and returns the part if that is this worker.
    fn deal(&mut self, starts_turn: bool, source: &Source) -> Option<usize> {
        if starts_turn {
            self.part = if source.trains && self.holds_out_next(source) { HELD_OUT } else { MAIN };
        }
        let part = &mut self.table.parts[self.part];
        part.turns += usize::from(starts_turn);
        part.rows += 1;
        if (part.turns - 1) % source.workers.count() != source.workers.rank() {
            return None;
        }
        part.own_rows.push(self.table.lines.len());
        part.own_group_sizes.extend((starts_turn && self.table.has_groups).then_some(0));
        part.own_group_sizes.last_mut().into_iter().for_each(|size| *size += 1);
        Some(self.part)
    }

    /// One turn is drawn from each stretch of the file, so that the share is exact but follows no pattern in the rows.
    fn holds_out_next(&self, source: &Source) -> bool {
        let Some(share) = source.options.held_out_share else { return false };
        let stretch = self.table.parts[HELD_OUT].turns as u64;
        let start = |stretch: u64| (stretch as f64 / share).round() as u64;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(source.options.seed << 32 | stretch);
        stretch + self.table.parts[MAIN].turns as u64 == random.random_range(start(stretch)..start(stretch + 1))
    }
}
