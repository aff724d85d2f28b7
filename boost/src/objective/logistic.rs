//! Logistic loss: `binary`, and `multiclassova`, which is one binary problem for each class.

use super::{EPSILON, GradientPair, Objective, Output, Start, check_lengths, shares};
use crate::{Config, Error, Result, Target, Workers};
use warpline::prelude::*;

pub(super) struct Logistic {
    /// `None` for `binary`.
    classes: Option<usize>,
    slope: f64,
    positive_factor: f64,
    is_unbalanced: bool,
    /// For each problem, the factor of negative and of positive rows.
    factors: Vec<[f64; 2]>,
}

impl Logistic {
    pub fn new(config: &Config, classes: Option<usize>) -> Self {
        let (slope, positive_factor, is_unbalanced) = (config.sigmoid, config.scale_pos_weight, config.is_unbalance);
        Self { classes, slope, positive_factor, is_unbalanced, factors: Vec::new() }
    }
}

/// The problem in which the row is positive, or the number of problems if there is none.
#[inline(always)]
fn positive_in(target: Target, classes: Option<usize>) -> usize {
    match classes {
        None => usize::from(target.label <= 0.0),
        Some(classes) if target.is_class(classes) => target.label as usize,
        Some(classes) => classes,
    }
}

impl Objective for Logistic {
    fn output(&self) -> Output {
        Output::Sigmoid { classes: self.classes.unwrap_or(1), slope: self.slope }
    }

    fn name(&self) -> Option<&'static str> {
        Some(if self.classes.is_some() { "multiclassova" } else { "binary" })
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        let (problems, classes) = (self.output().classes(), self.classes);
        let mut counts = vec![0; problems + 1];
        targets.iter().for_each(|&target| counts[positive_in(target, classes)] += 1);
        workers.sum(&mut counts)?;
        let rows: i64 = counts.iter().sum();
        let factors = |&positives: &i64| match [(rows - positives) as f64, positives as f64] {
            [0.0, _] | [_, 0.0] => [0.0; 2],
            [negatives, positives] if self.is_unbalanced => {
                [(positives / negatives).max(1.0), (negatives / positives).max(1.0)]
            }
            _ => [1.0, self.positive_factor],
        };
        self.factors = counts[..problems].iter().map(factors).collect();

        let start = |(share, factors): (f64, &[f64; 2])| {
            let share = share.clamp(EPSILON, 1.0 - EPSILON);
            Start { score: (share / (1.0 - share)).ln() / self.slope, needs_training: factors[0] > 0.0 }
        };
        Ok(shares(targets, problems, |target| positive_in(target, classes), workers)?
            .into_iter()
            .zip(&self.factors)
            .map(start)
            .collect())
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        mut pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        if self.factors.is_empty() {
            return Err(Error::input("the objective must be prepared before it gives gradients"));
        }
        let (classes, slope) = (self.classes, self.slope);
        for (problem, &[negative_factor, positive_factor]) in self.factors.iter().enumerate() {
            let pair = move |(score, target): (f64, Target)| {
                let (sign, factor) = if positive_in(target, classes) == problem {
                    (1.0, positive_factor)
                } else {
                    (-1.0, negative_factor)
                };
                let response = slope / (1.0 + (sign * slope * score).exp());
                GradientPair::weighted(-sign * response * factor, response * (slope - response) * factor, target.weight)
            };
            let own = problem * targets.len()..(problem + 1) * targets.len();
            scores.slice(own.clone()).iter().zip(targets).map(pair).write_to(pairs.slice_mut(own))?;
        }
        Ok(())
    }
}
