//! A data set on the device: its bin numbers, its targets, and the scores of the trees so far.

use super::bounds::Bounds;
use super::grow::GrownTree;
use crate::{Dataset, Result, Target};
use warpline::prelude::*;

/// Raw values are on the device a batch at a time: at most this many, and no more bytes than scores and gradients take later.
const BATCH_CELLS: usize = 1 << 24;

pub(super) struct Binned {
    /// `[feature][row]`.
    pub columns: DeviceVec<u8>,
    pub targets: DeviceVec<Target>,
    /// `[class][row]`.
    pub scores: DeviceVec<f64>,
}

impl Binned {
    /// Every row starts with `first_scores`.
    pub fn new(device: &Device, data: &Dataset, bounds: &[Bounds], first_scores: &[f64]) -> Result<Self> {
        let columns = bin_columns(device, data, bounds)?;
        let (rows, first_scores) = (data.rows(), device.upload(first_scores)?);
        let places = device.range(0..first_scores.len() * rows).with(&first_scores);
        let scores = places.map(move |(place, first_scores)| first_scores[place / rows]).collect()?;
        Ok(Self { columns, targets: device.upload(&data.targets)?, scores })
    }

    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    pub fn add_constant(&mut self, class: usize, value: f64) -> Result<()> {
        let rows = self.rows();
        Ok(self.scores.slice_mut(class * rows..(class + 1) * rows).update(move |score| score + value)?)
    }

    /// Adds to each row's score the value of the leaf that its bins lead to.
    pub fn add_tree(&mut self, class: usize, tree: &GrownTree) -> Result<()> {
        let (rows, device) = (self.rows(), self.columns.device());
        let (forks, values) = (device.upload(&tree.forks)?, device.upload(&tree.leaf_values)?);
        let values = device.range(0..rows).with(&self.columns).with(&forks).with(&values).map(
            move |(((row, columns), forks), values)| {
                let mut node = 0;
                while node >= 0 {
                    let (rule, [left, right]) = forks[node as usize];
                    node = if rule.goes_left(columns[usize::from(rule.feature) * rows + row]) { left } else { right };
                }
                values[!node as usize]
            },
        );
        Ok(self.scores.slice_mut(class * rows..(class + 1) * rows).update_with(values, |score, value| score + value)?)
    }
}

/// Where a feature's bounds are among those of all, and the bin of its missing values.
#[derive(Clone, Copy)]
struct Lookup {
    start: u32,
    len: u16,
    missing_bin: u8,
}

fn bin_columns(device: &Device, data: &Dataset, bounds: &[Bounds]) -> Result<DeviceVec<u8>> {
    let (rows, features) = (data.rows(), bounds.len());
    let (mut lookups, mut uppers) = (Vec::new(), Vec::new());
    for Bounds { upper, has_missing } in bounds {
        // A missing value counts as 0 if training had none.
        let missing_bin = if *has_missing { upper.len() } else { upper.partition_point(|&bound| bound < 0.0) } as u8;
        lookups.push(Lookup { start: uppers.len() as u32, len: upper.len() as u16, missing_bin });
        uppers.extend_from_slice(upper);
    }
    let (lookups, uppers) = (device.upload(&lookups)?, device.upload(&uppers)?);

    let mut by_row = device.repeat(0u8, rows * features).collect()?;
    let batch_cells = (4 * rows).clamp(1 << 14, BATCH_CELLS).next_multiple_of(features);
    for (batch, start) in data.values.chunks(batch_cells).zip((0..).step_by(batch_cells)) {
        let values = device.upload(batch)?;
        let bins =
            values.iter().enumerate().with(&lookups).with(&uppers).map(move |(((cell, value), lookups), uppers)| {
                let Lookup { start, len, missing_bin } = lookups[cell % features];
                let (mut low, mut high) = (0, u32::from(len) - 1);
                while low < high {
                    let middle = low.midpoint(high);
                    (low, high) =
                        if uppers[(start + middle) as usize] < value { (middle + 1, high) } else { (low, middle) };
                }
                if value.is_nan() { missing_bin } else { low as u8 }
            });
        bins.write_to(by_row.slice_mut(start..start + batch.len()))?;
    }
    let cells = device.range(0..rows * features).with(&by_row);
    Ok(cells.map(move |(cell, by_row)| by_row[cell % rows * features + cell / rows]).collect()?)
}
