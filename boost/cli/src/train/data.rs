//! A part of a table, as the library takes it.

use crate::table::{Part, Table};
use anyhow::{Result, anyhow};
use warpline_boost::{Dataset, Error};

#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub table: &'a Table,
    /// [`MAIN`](crate::table::MAIN) or [`HELD_OUT`](crate::table::HELD_OUT).
    pub part: usize,
}

impl<'a> Data<'a> {
    pub fn dealt(self) -> &'a Part {
        &self.table.parts[self.part]
    }

    /// This worker's share of `values`, which has equally many for each row of the table.
    fn own(self, values: &'a [f64]) -> impl Iterator<Item = f64> {
        let width = values.len() / self.table.lines.len();
        self.dealt().own_rows.iter().flat_map(move |row| &values[row * width..][..width]).copied()
    }

    /// Calls `work` with this worker's rows.
    pub fn with_dataset<T>(self, work: impl FnOnce(&Dataset) -> Result<T, Error>) -> Result<T> {
        let table = self.table;
        let narrowed = |values| self.own(values).map(|value| value as f32).collect::<Vec<_>>();
        let outcome = table.with_features(self.part, 0..self.dealt().own_rows.len(), |features| {
            let mut data = Dataset::from_rows(features, &narrowed(&table.labels))?;
            data = data.with_categorical_features(&table.schema.categorical)?;
            if !table.weights.is_empty() {
                data = data.with_weights(&narrowed(&table.weights))?;
            }
            if !table.initial_scores.is_empty() {
                data = data.with_initial_scores(&self.own(&table.initial_scores).collect::<Vec<_>>())?;
            }
            if table.has_groups {
                data = data.with_groups(&self.dealt().own_group_sizes)?;
            }
            work(&data)
        });
        outcome.map_err(|error| self.locate(error))
    }

    /// Gives an error about these rows its file and line.
    pub fn locate(self, error: Error) -> anyhow::Error {
        let path = self.table.path.display();
        match &error {
            Error::Row { row, problem, .. } => match self.dealt().own_rows.get(*row) {
                Some(&row) => anyhow!("{path}: line {}: {problem}", self.table.lines[row]),
                None => error.into(),
            },
            Error::Input { problem, .. } => anyhow!("{path}: {problem}"),
            _ => error.into(),
        }
    }
}
