//! Losses of the difference between a score and its label: squared, absolute, Huber's and a quantile's.

use super::{GradientPair, Objective, Output, Start, check_lengths, is_unweighted, mean, quantile};
use crate::{Result, Target, Workers};
use warpline::Closure;
use warpline::prelude::*;

#[derive(Clone, Copy)]
pub(super) enum Loss {
    Squared,
    Absolute,
    Huber { delta: f64 },
    Quantile { level: f32 },
}

pub(super) struct Regression {
    loss: Loss,
    fits_roots: bool,
    is_unweighted: bool,
}

/// What a row's score should be.
#[inline(always)]
pub(crate) fn goal(label: f32, fits_roots: bool) -> f32 {
    if fits_roots { label.abs().sqrt().copysign(label) } else { label }
}

impl Regression {
    pub fn new(loss: Loss, fits_roots: bool) -> Self {
        Self { loss, fits_roots, is_unweighted: false }
    }

    /// A row's pair, from the loss's `slope` at its score less its goal.
    fn pair(&self, slope: impl Fn(f64) -> f32 + Closure) -> impl Fn((f64, Target)) -> GradientPair + Closure {
        let fits_roots = self.fits_roots;
        move |(score, Target { label, weight })| GradientPair {
            gradient: slope(score - f64::from(goal(label, fits_roots))) * weight,
            hessian: weight,
        }
    }
}

impl Objective for Regression {
    fn output(&self) -> Output {
        if self.fits_roots { Output::SignedSquare } else { Output::Raw { classes: 1 } }
    }

    fn name(&self) -> Option<&'static str> {
        Some(match self.loss {
            Loss::Squared => "regression",
            Loss::Absolute => "regression_l1",
            Loss::Huber { .. } => "huber",
            Loss::Quantile { .. } => "quantile",
        })
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        self.is_unweighted = is_unweighted(targets, workers)?;
        let goal = |label| goal(label, self.fits_roots);
        let score = match self.leaf_quantile() {
            Some(level) => quantile::of_labels(targets, goal, level, workers)?,
            None => mean(targets, goal, workers)?,
        };
        Ok(vec![Start { score, needs_training: true }])
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let rows = scores.iter().zip(targets);
        match self.loss {
            Loss::Squared => rows.map(self.pair(|error| error as f32)).write_to(pairs),
            loss => {
                let slope = move |error: f64| match loss {
                    Loss::Huber { delta } => error.max(-delta).min(delta) as f32,
                    Loss::Quantile { level } => f32::from(error as f32 >= 0.0) - level,
                    _ => f32::from(error > 0.0) - f32::from(error < 0.0),
                };
                rows.map(self.pair(slope)).write_to(pairs)
            }
        }?;
        Ok(())
    }

    fn constant_hessian(&self) -> Option<f32> {
        self.is_unweighted.then_some(1.0)
    }

    fn leaf_quantile(&self) -> Option<f64> {
        match self.loss {
            Loss::Absolute => Some(0.5),
            Loss::Quantile { level } => Some(level.into()),
            Loss::Squared | Loss::Huber { .. } => None,
        }
    }
}
