//! Squared error.

use super::{GradientPair, Objective, Output, Start, check_lengths, positive_weight};
use crate::workers::ExactSum;
use crate::{Result, Target, Workers};
use warpline::prelude::*;

pub(super) struct Regression {
    fits_roots: bool,
    is_unweighted: bool,
}

impl Regression {
    pub fn new(fits_roots: bool) -> Self {
        Self { fits_roots, is_unweighted: false }
    }
}

#[inline(always)]
fn goal(label: f32, fits_roots: bool) -> f32 {
    if fits_roots { label.abs().sqrt().copysign(label) } else { label }
}

impl Objective for Regression {
    fn output(&self) -> Output {
        if self.fits_roots { Output::SignedSquare } else { Output::Raw { classes: 1 } }
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        let (mut goals, mut weights) = (ExactSum::default(), ExactSum::default());
        for target in targets {
            goals.add(goal(target.label, self.fits_roots), target.weight);
            weights.add(target.weight, 1.0);
        }
        self.is_unweighted = workers.total(targets.iter().filter(|target| target.weight != 1.0).count())? == 0;
        Ok(vec![Start {
            score: goals.total(workers)? / positive_weight(weights.total(workers)?)?,
            needs_training: true,
        }])
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let fits_roots = self.fits_roots;
        let pair = move |(score, Target { label, weight })| GradientPair {
            gradient: (score - f64::from(goal(label, fits_roots))) as f32 * weight,
            hessian: weight,
        };
        scores.iter().zip(targets).map(pair).write_to(pairs)?;
        Ok(())
    }

    fn constant_hessian(&self) -> Option<f32> {
        self.is_unweighted.then_some(1.0)
    }
}
