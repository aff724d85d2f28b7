//! LambdaRank: each pair of a group's rows pulls them apart, by what swapping them would do to its NDCG.

use super::{GradientPair, Objective, Output, Start, check_lengths, mean};
use crate::error::expect_len;
use crate::{Config, Error, Result, Target, Workers};
use rayon::prelude::*;
use std::cmp::Reverse;
use warpline::View;
use warpline::prelude::*;

/// LightGBM has gains up to this label.
const GREATEST_LABEL: u8 = 30;

pub(super) struct LambdaRank {
    settings: Settings,
    /// Where the groups start, and where the last ends.
    offsets: Option<Vec<usize>>,
    /// For each group, 1 over the best DCG that it can have, or 0.
    inverse_best: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Settings {
    slope: f64,
    /// A pair counts if one of its rows has a rank below this.
    top: usize,
    is_normalised: bool,
}

#[derive(Clone, Copy)]
struct Ranked {
    score: f64,
    row: u32,
    gain: u32,
}

impl LambdaRank {
    pub fn new(config: &Config) -> Self {
        let settings = Settings {
            slope: config.sigmoid,
            top: config.lambdarank_truncation_level,
            is_normalised: config.lambdarank_norm,
        };
        Self { settings, offsets: None, inverse_best: Vec::new() }
    }

    fn offsets(&self, rows: usize) -> Result<&[usize]> {
        let offsets = self.offsets.as_deref().ok_or_else(|| Error::input("lambdarank needs query groups"))?;
        expect_len("rows in the groups", offsets[offsets.len() - 1], rows).map(|()| offsets)
    }
}

#[inline(always)]
fn gain(label: f32) -> u32 {
    (1 << (label as u32 % 32)) - 1
}

fn discount(rank: usize) -> f64 {
    1.0 / (rank as f64 + 2.0).log2()
}

impl Settings {
    /// The gradient and hessian of the row at `rank` of `group`, and the sum of its pairs' magnitudes.
    #[inline(always)]
    fn derivatives(self, group: View<Ranked>, rank: usize, discounts: View<f64>, inverse_best: f64) -> [f64; 3] {
        let (own, own_discount) = (group[rank], discounts[rank]);
        let is_damped = self.is_normalised && group[0].score != group[group.len() - 1].score;
        let partners = if rank < self.top { group } else { group.slice(..self.top) };
        let pairs = partners.iter().zip(discounts).filter(|(other, _)| other.gain != own.gain);
        pairs.fold([0.0; 3], |[gradient, hessian, magnitude], (other, discount)| {
            let sign = if own.gain > other.gain { 1.0 } else { -1.0 };
            let lead = sign * (own.score - other.score);
            let change = f64::from(own.gain.abs_diff(other.gain)) * (own_discount - discount).abs() * inverse_best;
            let change = if is_damped { change / (f64::from(0.01f32) + lead.abs()) } else { change };
            let chance = 1.0 / (1.0 + (self.slope * lead).exp());
            let pull = self.slope * change * chance;
            [gradient - sign * pull, hessian + self.slope * pull * (1.0 - chance), magnitude + pull]
        })
    }
}

impl Objective for LambdaRank {
    fn output(&self) -> Output {
        Output::Raw { classes: 1 }
    }

    fn name(&self) -> Option<&'static str> {
        Some("lambdarank")
    }

    fn set_groups(&mut self, sizes: &[usize]) {
        (self.offsets, self.inverse_best) = (Some(crate::places::offsets(sizes.iter().copied())), Vec::new());
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        let offsets = self.offsets(targets.len())?;
        let is_grade = |label: f32| label == f32::from((label as u8).min(GREATEST_LABEL));
        if let Some(row) = targets.iter().position(|target| !is_grade(target.label)) {
            let problem =
                format!("lambdarank needs a whole label from 0 to {GREATEST_LABEL}, not {}", targets[row].label);
            return Err(Error::Row { row, problem });
        }
        if mean(targets, |label| label, workers)? == 0.0 {
            return Err(Error::input("lambdarank needs a label above 0"));
        }
        let inverse_best = |ends: &[usize]| {
            let mut gains: Vec<u32> = targets[ends[0]..ends[1]].iter().map(|target| gain(target.label)).collect();
            gains.sort_unstable_by_key(|&gain| Reverse(gain));
            let top = gains.into_iter().take(self.settings.top).enumerate();
            let best: f64 = top.map(|(rank, gain)| f64::from(gain) * discount(rank)).sum();
            if best > 0.0 { 1.0 / best } else { 0.0 }
        };
        self.inverse_best = offsets.par_windows(2).map(inverse_best).collect();
        Ok(vec![Start { score: 0.0, needs_training: true }])
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let (device, settings, offsets) = (scores.device(), self.settings, self.offsets(targets.len())?);
        if self.inverse_best.len() + 1 != offsets.len() {
            return Err(Error::input("the objective must be prepared before it gives gradients"));
        }
        let longest = offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
        let discounts = device.upload(&(0..longest).map(discount).collect::<Vec<_>>())?;
        let (offsets, inverse_best) = (device.upload(offsets)?, device.upload(&self.inverse_best)?);
        let groups = offsets.iter().skip(1).upper_bound(device.range(0..targets.len())).collect()?;

        // Adding 0 makes -0 sort with 0.
        let rows = scores.iter().zip(targets).enumerate();
        let mut ranked = rows
            .map(|(row, (score, target))| Ranked { score: score + 0.0, row: row as u32, gain: gain(target.label) })
            .collect()?;
        ranked.segments_mut(&offsets).sort_by(|left, right| right.score.total_cmp(&left.score))?;

        let tables = groups.iter().enumerate().with((&ranked, &offsets, &discounts, &inverse_best));
        let derivatives = tables.map(move |((place, group), (ranked, offsets, discounts, inverse_best))| {
            let rows = ranked.slice(offsets[group]..offsets[group + 1]);
            settings.derivatives(rows, place - offsets[group], discounts, inverse_best[group])
        });
        let derivatives = derivatives.collect()?;
        // One thread adds up a group, so that the sum does not depend on which other groups a worker has.
        let factors = device.range(0..inverse_best.len()).with((&derivatives, &offsets)).map(
            move |(group, (derivatives, offsets))| {
                let sum: f64 = derivatives.slice(offsets[group]..offsets[group + 1]).iter().map(|row| row[2]).sum();
                if settings.is_normalised && sum > 0.0 { (1.0 + sum).log2() / sum } else { 1.0 }
            },
        );
        let factors = factors.collect()?;
        let placed = warpline::zip((&ranked, &derivatives, &groups)).with((&factors, targets)).map(
            |((Ranked { row, .. }, [gradient, hessian, _], group), (factors, targets))| {
                let (row, factor) = (row as usize, factors[group]);
                (row, GradientPair::weighted(gradient * factor, hessian * factor, targets[row].weight))
            },
        );
        Ok(placed.scatter_pairs(pairs)?)
    }
}
