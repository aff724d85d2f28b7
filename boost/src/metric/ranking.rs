//! Metrics of the order within groups of rows.

use super::evaluation::weight_at;
use super::{Evaluation, Tally};
use crate::{Error, Result};
use std::cmp::Reverse;
use warpline::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ranking {
    DiscountedGain,
    AveragePrecision,
    Precision,
}

/// A ranking metric with its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ranker {
    pub measure: Ranking,
    /// The ranks that count.
    pub top: usize,
    /// Whether a group with nothing relevant scores 0.
    pub is_strict: bool,
    pub has_linear_gain: bool,
}

#[derive(Clone, Copy)]
struct Row {
    group: u32,
    /// What it is ranked by.
    key: f32,
    label: f32,
}

impl Ranker {
    pub fn tally(self, rows: &Evaluation) -> Result<Tally> {
        self.check_labels(rows)?;
        let whole = [rows.labels.len()];
        let sizes = rows.group_sizes.unwrap_or(&whole);
        if self.measure == Ranking::Precision && sizes.contains(&0) {
            return Err(Error::input("pre has no value for an empty group"));
        }
        let offsets = rows.labels.device().upload(&crate::places::offsets(sizes.iter().copied()))?;

        let sums = self.sums(rows.predictions, rows.labels, &offsets)?;
        let best_sums = match self.measure {
            Ranking::DiscountedGain => Some(self.sums(rows.labels, rows.labels, &offsets)?),
            _ => None,
        };
        let groups =
            sums.iter().zip(best_sums.as_ref().unwrap_or(&sums)).enumerate().with(&offsets).with(rows.weights());
        let tallies = groups.map(move |(((group, ([sum, relevant], [best_sum, _])), offsets), weights)| {
            let (weight, top) = (weight_at(weights, group), self.top as f64);
            let residue = match self.measure {
                Ranking::Precision => weight * sum / top.min((offsets[group + 1] - offsets[group]) as f64),
                _ if relevant == 0.0 && self.is_strict => 0.0,
                Ranking::AveragePrecision if relevant == 0.0 => weight,
                Ranking::AveragePrecision => weight * sum / top.min(relevant),
                // XGBoost does not weigh this case.
                Ranking::DiscountedGain if relevant == 0.0 => 1.0,
                Ranking::DiscountedGain => weight * sum / best_sum,
            };
            Tally { residue, weight }
        });
        Ok(tallies.fold(Tally::default(), |left, right| left + right)?)
    }

    fn check_labels(self, rows: &Evaluation) -> Result<()> {
        let greatest = match self.measure {
            Ranking::DiscountedGain if self.has_linear_gain => return Ok(()),
            Ranking::DiscountedGain => 31,
            _ => 1,
        };
        match rows.labels.iter().position(move |label| label != f32::from((label as u8).min(greatest)))? {
            Some(row) => {
                let label = rows.labels.get(row)?;
                Err(Error::Row {
                    row,
                    problem: format!("this metric needs a whole label from 0 to {greatest}, not {label}"),
                })
            }
            None => Ok(()),
        }
    }

    /// For each group, ranked by falling `keys`: the sum over its top ranks, and how many of all its rows are relevant.
    fn sums(
        self,
        keys: DeviceSlice<f32>,
        labels: DeviceSlice<f32>,
        offsets: &DeviceVec<usize>,
    ) -> Result<DeviceVec<[f64; 2]>> {
        let groups = offsets.iter().skip(1).upper_bound(labels.device().range(0..labels.len()));
        // Adding 0 makes -0 sort with 0.
        let mut ranked = groups
            .zip(keys)
            .zip(labels)
            .map(|((group, key), label)| Row { group: group as u32, key: key + 0.0, label })
            .collect()?;
        ranked.sort_by_key(|row| (row.group, Reverse(row.key)))?;

        let hits = ranked.iter().map(|row| f64::from(row.label != 0.0));
        let hits_so_far = hits.segments(offsets).inclusive_scan(|left, right| left + right).collect()?;
        let terms =
            ranked.iter().zip(&hits_so_far).enumerate().with(offsets).map(move |((place, (row, hits)), offsets)| {
                let (rank, label) = (place - offsets[row.group as usize] + 1, f64::from(row.label));
                let term = match self.measure {
                    _ if rank > self.top => 0.0,
                    Ranking::DiscountedGain if self.has_linear_gain => label / (rank as f64 + 1.0).log2(),
                    Ranking::DiscountedGain => {
                        f64::from((1u32 << (row.label as u32 % 32)) - 1) / (rank as f64 + 1.0).log2()
                    }
                    Ranking::AveragePrecision => label * hits / rank as f64,
                    Ranking::Precision => label,
                };
                [term, f64::from(label != 0.0)]
            });
        Ok(terms.segments(offsets).fold([0.0; 2], |left, right| [left[0] + right[0], left[1] + right[1]]).collect()?)
    }
}
