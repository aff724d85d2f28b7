//! Cross-entropy of a softmax.

use super::output::normalisers;
use super::{EPSILON, GradientPair, Objective, Output, Start, check_lengths, shares};
use crate::{Result, Target, Workers};
use warpline::prelude::*;

pub(super) struct Multiclass {
    pub classes: usize,
}

impl Objective for Multiclass {
    fn output(&self) -> Output {
        Output::Softmax { classes: self.classes }
    }

    fn name(&self) -> Option<&'static str> {
        Some("multiclass")
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        if let Some(row) = targets.iter().position(|target| !target.is_class(self.classes)) {
            return Err(targets[row].not_a_class(row, self.classes));
        }
        let start = |share: f64| Start {
            score: share.max(EPSILON).ln(),
            needs_training: EPSILON < share && share < 1.0 - EPSILON,
        };
        Ok(shares(targets, self.classes, |target| target.label as usize, workers)?.into_iter().map(start).collect())
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let (rows, factor) = (targets.len(), self.classes as f64 / (self.classes as f64 - 1.0));
        let normalisers = normalisers(scores, self.classes)?;
        let pair = scores.iter().enumerate().with(targets).with(&normalisers).map(
            move |(((place, score), targets), normalisers)| {
                let (class, row) = (place / rows, place % rows);
                let (share, Target { label, weight }) = (normalisers[row].share(score), targets[row]);
                GradientPair::weighted(
                    share - f64::from(label as usize == class),
                    factor * share * (1.0 - share),
                    weight,
                )
            },
        );
        pair.write_to(pairs)?;
        Ok(())
    }
}
