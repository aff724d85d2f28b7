//! Leaf values that are a quantile of their rows' residuals, for losses whose hessians say nothing.

use super::binned::Binned;
use super::grow::GrownTree;
use super::sampling::Bag;
use crate::objective::{self, Objective, Output, quantile};
use crate::{Error, Result, Target, Workers};
use warpline::prelude::*;

#[derive(Clone, Copy)]
pub(super) struct Renewal {
    level: f64,
    fits_roots: bool,
    is_unweighted: bool,
}

impl Renewal {
    pub fn of(objective: &dyn Objective, targets: &[Target], workers: &dyn Workers) -> Result<Option<Self>> {
        let Some(level) = objective.leaf_quantile() else { return Ok(None) };
        if !(0.0..=1.0).contains(&level) {
            return Err(Error::input(format!("the objective's leaf quantile {level} is not from 0 to 1")));
        }
        let (fits_roots, is_unweighted) =
            (objective.output() == Output::SignedSquare, objective::is_unweighted(targets, workers)?);
        Ok(Some(Self { level, fits_roots, is_unweighted }))
    }

    /// The value of each leaf of `tree`, which was grown for `class` on the rows of `bag`.
    pub fn values(
        self,
        data: &Binned,
        class: usize,
        tree: &GrownTree,
        bag: Option<&Bag>,
        workers: &dyn Workers,
    ) -> Result<Vec<f64>> {
        let (device, rows, leaves) = (data.scores.device(), data.rows(), data.leaves(tree)?);
        let (listed, len) = bag.map_or((leaves.slice(..0), rows), |bag| (bag.rows.slice(..), bag.rows.len()));
        let tables = (listed, &leaves, &data.targets, data.scores.slice(class * rows..(class + 1) * rows));
        let residuals = device.range(0..len).with(tables).map(move |(place, (listed, leaves, targets, scores))| {
            let row = listed.get(place).map_or(place, |row| row as usize);
            let Target { label, weight } = targets[row];
            (leaves[row], f64::from(objective::goal(label, self.fits_roots)) - scores[row], weight)
        });
        let mut residuals = residuals.collect()?;
        drop(leaves);
        if workers.count() > 1 {
            let own: Vec<[f64; 3]> = residuals
                .to_vec()?
                .into_iter()
                .map(|(leaf, residual, weight)| [leaf.into(), residual, weight.into()])
                .collect();
            let all = workers.gather_numbers(own.as_flattened())?.concat();
            let all = all.as_chunks().0.iter().map(|&[leaf, residual, weight]| (leaf as u32, residual, weight as f32));
            residuals = device.upload(&all.collect::<Vec<_>>())?;
        }
        // With the weights in the key, the order does not depend on the workers.
        residuals.sort()?;

        let offsets = device.upload(&crate::places::offsets(tree.history.leaf_rows.iter().copied()))?;
        let through = match self.is_unweighted {
            true => device.upload(&[])?,
            false => {
                let weights = residuals.iter().map(|(_, _, weight)| f64::from(weight));
                weights.segments(&offsets).inclusive_scan(|left, right| left + right).collect()?
            }
        };
        let tables = device.range(0..tree.leaf_values.len()).with((&residuals, &through, &offsets));
        let values = tables.map(move |(leaf, (residuals, through, offsets))| {
            let (first, len) = (offsets[leaf], offsets[leaf + 1] - offsets[leaf]);
            let value = |place: usize| residuals[first + place].1;
            match self.is_unweighted {
                true => quantile::plain(len, value, self.level),
                false => quantile::weighted(len, value, |place| through[first + place], self.level),
            }
        });
        Ok(values.collect()?.to_vec()?)
    }
}
