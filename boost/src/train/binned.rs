//! A data set on the device: its bin numbers, its targets, and the scores of the trees so far.

use super::binning::Columns;
use super::grow::GrownTree;
use super::split::BinSet;
use crate::error::expect_len;
use crate::{Dataset, Model, Result, Target};
use warpline::prelude::*;

pub(super) struct Binned {
    /// `[feature][row]`.
    pub columns: DeviceVec<u8>,
    pub targets: DeviceVec<Target>,
    /// `[class][row]`.
    pub scores: DeviceVec<f64>,
    pub group_sizes: Option<Vec<usize>>,
}

impl Binned {
    /// A row starts at its initial scores, if it has any, plus those of `model`, or `first_scores` if that has no trees.
    pub fn new(columns: Columns, data: &Dataset, model: &Model, first_scores: &[f64]) -> Result<Self> {
        let (device, rows, classes) = (columns.bins.device(), data.rows(), first_scores.len());
        let mut scores = if model.rounds() > 0 {
            model.scores(device, data.values)?
        } else {
            let first_scores = device.upload(first_scores)?;
            device
                .grid_indices([classes, rows])
                .with(&first_scores)
                .map(|([class, _], first)| first[class])
                .collect()?
        };
        if let Some(initial) = &data.initial_scores {
            expect_len("initial scores", initial.len(), rows * classes)?;
            let initial = device.upload(initial)?;
            let by_class = device.grid_indices([classes, rows]).with(&initial);
            let by_class = by_class.map(move |([class, row], initial)| initial[row * classes + class]);
            scores.update_with(by_class, |score, initial| score + initial)?;
        }
        let targets = device.upload(&data.targets)?;
        Ok(Self { columns: columns.bins, targets, scores, group_sizes: data.group_sizes.clone() })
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
        let (own, values) = (class * rows..(class + 1) * rows, device.upload(&tree.leaf_values)?);
        if tree.category_bins.iter().any(Option::is_some) {
            let leaves = self.leaves(tree)?;
            let values = leaves.iter().with(&values).map(|(leaf, values)| values[leaf as usize]);
            return Ok(self.scores.slice_mut(own).update_with(values, |score, value| score + value)?);
        }
        let forks = device.upload(&tree.forks)?;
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
        Ok(self.scores.slice_mut(own).update_with(values, |score, value| score + value)?)
    }

    /// The leaf that each row's bins lead to.
    pub fn leaves(&self, tree: &GrownTree) -> Result<DeviceVec<u32>> {
        let (rows, device) = (self.rows(), self.columns.device());
        let sets =
            tree.forks.iter().zip(&tree.category_bins).map(|(&(rule, _), bins)| bins.unwrap_or_else(|| rule.into()));
        let words: Vec<u32> = sets.flat_map(|set: BinSet| set.0).collect();
        let (forks, words) = (device.upload(&tree.forks)?, device.upload(&words)?);
        let leaves =
            device.range(0..rows).with((&self.columns, &forks, &words)).map(move |(row, (columns, forks, words))| {
                let mut node = 0;
                while node >= 0 {
                    let (rule, [left, right]) = forks[node as usize];
                    let word = |index| words[node as usize * BinSet::WORDS + index];
                    node =
                        if BinSet::has(word, columns[usize::from(rule.feature) * rows + row]) { left } else { right };
                }
                !node as u32
            });
        Ok(leaves.collect()?)
    }
}
