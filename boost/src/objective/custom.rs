//! An objective made of the caller's closure.

use super::{GradientPair, Objective, Output, Start, check_lengths};
use crate::{Result, Target, Workers};
use warpline::Closure;
use warpline::prelude::*;

struct Custom<F> {
    first_score: f64,
    derivatives: F,
}

/// An objective of one class, whose predictions are its raw scores and start at `first_score`.
///
/// `derivatives` takes a row's score and label, and gives the gradient and hessian of its loss. It runs on the device.
/// The rows' weights are applied to what it returns.
///
/// ```
/// use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
///
/// let log_cosh = objective::from_closure(0.0, |score, label| ((score - f64::from(label)).tanh(), 1.0));
/// let features: Vec<f64> = (0..100).map(f64::from).collect();
/// let labels: Vec<f32> = (0..100).map(|row| f32::from(row < 49)).collect();
/// let data = Dataset::new(&features, &labels)?;
/// let mut trainer = Trainer::new(&warpline::Device::best()?, &Config::default(), log_cosh, &data, &Alone)?;
/// for _ in 0..50 {
///     trainer.step()?;
/// }
/// assert!(trainer.training_metric(&"mae".parse()?)? < 0.01);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub fn from_closure(first_score: f64, derivatives: impl Fn(f64, f32) -> (f64, f64) + Closure) -> impl Objective {
    Custom { first_score, derivatives }
}

impl<F: Fn(f64, f32) -> (f64, f64) + Closure> Objective for Custom<F> {
    fn output(&self) -> Output {
        Output::Raw { classes: 1 }
    }

    fn prepare(&mut self, _: &[Target], _: &dyn Workers) -> Result<Vec<Start>> {
        Ok(vec![Start { score: self.first_score, needs_training: true }])
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        check_lengths(self.output(), targets.len(), scores.len(), pairs.len())?;
        let derivatives = self.derivatives;
        let pair = move |(score, Target { label, weight })| {
            let (gradient, hessian) = derivatives(score, label);
            GradientPair::weighted(gradient, hessian, weight)
        };
        scores.iter().zip(targets).map(pair).write_to(pairs)?;
        Ok(())
    }
}
