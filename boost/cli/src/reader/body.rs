//! Reading the rows below the header. Every worker checks all of them, and keeps the features of its own.

use super::cell::text_of;
use super::column::{Column, Fault};
use super::records::Record;
use super::style::Style;
use super::{Source, companions};
use crate::log::quoted;
use crate::table::{Dealer, MAIN, Table};
use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use std::collections::HashSet;

/// The cells of a batch, whose columns are read at the same time while the next batch is split.
const BATCH_CELLS: usize = 1 << 16;

/// A table in the making.
#[derive(Default)]
pub struct Body {
    pub table: Table,
    pub features: Vec<Column>,
    pub label: Option<Column>,
    pub weight: Option<Column>,
    pub group: Option<usize>,
    pub problems: Vec<anyhow::Error>,
    /// From a `.query` file, the row after each group.
    group_ends: Option<Vec<usize>>,
    last_group: Option<String>,
    earlier_groups: HashSet<String>,
    unlabelled: Fault,
}

impl Body {
    /// `visit` sees each of the `records` that is not skipped, with its part if it is this worker's.
    pub fn read(
        &mut self,
        mut records: impl Iterator<Item = Result<Record>> + Send,
        style: &Style,
        source: &Source,
        mut visit: impl FnMut(&Record, Option<usize>) + Send,
    ) -> Result<()> {
        let held_out_share = source.options.held_out_share.filter(|_| source.purpose.trains());
        self.table.dealer = Dealer::new(source.workers, held_out_share, source.options.seed);
        self.table.path = source.path.into();
        self.table.schema = source.purpose.schema().cloned().unwrap_or_default();
        let query_file = source.companion("query", self.group.is_some());
        self.group_ends = query_file.as_deref().map(companions::group_ends).transpose()?;

        let batch_rows = (BATCH_CELLS / (self.features.len() + 4)).max(64);
        let mut next_batch = || records.by_ref().take(batch_rows).collect::<Result<Vec<Record>>>();
        let mut batch = next_batch()?;
        while !batch.is_empty() {
            let (outcome, next) = rayon::join(|| self.read_batch(&batch, style, &mut visit), &mut next_batch);
            batch = outcome.and(next)?;
        }

        match self.unlabelled.check("") {
            Err(rows) if source.options.skips_unlabelled => source.warn(format_args!("{rows}; such rows are skipped")),
            Err(rows) => self.problems.push(anyhow!("{rows}; --skip-unlabelled passes over such rows")),
            Ok(()) => {}
        }
        if let (Some(path), Some(ends), true) = (query_file, &self.group_ends, self.problems.is_empty()) {
            let (grouped, rows) = (ends.last().copied().unwrap_or(0), self.table.file_rows());
            ensure!(grouped == rows, "the groups of {} have {grouped} rows, but the table has {rows}", path.display());
            self.table.companions.push(path);
        }
        self.table.has_groups = self.last_group.is_some();
        Ok(())
    }

    fn read_batch(
        &mut self,
        batch: &[Record],
        style: &Style,
        mut visit: impl FnMut(&Record, Option<usize>),
    ) -> Result<()> {
        let mut dealt = Vec::with_capacity(batch.len());
        for record in batch {
            if let Some(label) = self.label.as_ref().filter(|label| label.lacks_label(record, style)) {
                self.unlabelled.note(record.line, 1, || format!("the label in {} is missing", label.title));
                self.table.skipped_rows.push(self.table.file_rows());
                continue;
            }
            let starts_group = self.starts_group(record)?;
            let part = self.table.dealer.deal(starts_group);
            self.table.lines.push(record.line);
            visit(record, part);
            dealt.push((record, part));
        }
        for target in self.label.iter_mut().chain(&mut self.weight) {
            dealt.iter().for_each(|&(record, _)| target.read(record, Some(MAIN), style));
        }
        let read = |feature: &mut Column| dealt.iter().for_each(|&(record, part)| feature.read(record, part, style));
        self.features.par_iter_mut().for_each(read);
        Ok(())
    }

    /// Whether the next row starts a group, if there are groups.
    fn starts_group(&mut self, Record { line, cells }: &Record) -> Result<Option<bool>> {
        let group = match (self.group, &self.group_ends) {
            (Some(column), _) => text_of(&cells[column]),
            (_, Some(ends)) => ends.partition_point(|&end| end <= self.table.file_rows()).to_string(),
            _ => return Ok(None),
        };
        let starts = self.last_group.as_ref() != Some(&group);
        let is_in_order = !starts || self.earlier_groups.insert(group.clone());
        ensure!(is_in_order, "line {line}: the query {} has rows further up; sort the rows by query", quoted(&group));
        self.last_group = Some(group);
        Ok(Some(starts))
    }
}
