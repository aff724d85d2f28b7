//! Losses of counts and amounts, whose score is the logarithm of their mean: `poisson` and `tweedie`.

use super::{GradientPair, Objective, Output, Start, check_lengths, mean};
use crate::{Error, Result, Target, Workers};
use warpline::prelude::*;

#[derive(Clone, Copy)]
pub(super) enum Counts {
    Poisson { hessian_factor: f64 },
    Tweedie { power: f64 },
}

impl Objective for Counts {
    fn output(&self) -> Output {
        Output::Exponential
    }

    fn name(&self) -> Option<&'static str> {
        Some(if matches!(self, Self::Poisson { .. }) { "poisson" } else { "tweedie" })
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        let name = self.name().unwrap_or_default();
        if let Some(row) = targets.iter().position(|target| target.label < 0.0) {
            return Err(Error::Row {
                row,
                problem: format!("{name} cannot take the negative label {}", targets[row].label),
            });
        }
        match mean(targets, |label| label, workers)? {
            0.0 => Err(Error::input(format!("{name} needs a label above 0"))),
            mean => Ok(vec![Start { score: mean.ln(), needs_training: true }]),
        }
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let loss = *self;
        let pair = move |(score, Target { label, weight }): (f64, Target)| match loss {
            Self::Poisson { hessian_factor } => {
                GradientPair::weighted(score.exp() - f64::from(label), score.exp() * hessian_factor, weight)
            }
            Self::Tweedie { power } => {
                let (pull, push) = (f64::from(label) * ((1.0 - power) * score).exp(), ((2.0 - power) * score).exp());
                GradientPair::weighted(push - pull, (2.0 - power) * push - (1.0 - power) * pull, weight)
            }
        };
        scores.iter().zip(targets).map(pair).write_to(pairs)?;
        Ok(())
    }
}
