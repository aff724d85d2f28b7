//! Running a model on a device.

use super::{Fork, Model};
use crate::objective::Output;
use crate::{Error, Result};
use warpline::prelude::*;

/// Features and scores that are on the device at once.
const BATCH_CELLS: usize = 1 << 24;

/// Where a tree's forks and leaves start among those of all trees.
#[derive(Clone, Copy)]
struct Place {
    forks: usize,
    leaves: usize,
    root: i32,
}

impl Fork {
    #[inline(always)]
    fn child(self, value: f64) -> i32 {
        let value = if value.is_nan() && self.decision & Self::NAN_IS_MISSING == 0 { 0.0 } else { value };
        let is_missing =
            value.is_nan() || (self.decision & Self::ZERO_IS_MISSING != 0 && value.abs() <= crate::train::ZERO);
        let goes_left = if is_missing { self.decision & Self::MISSING_GOES_LEFT != 0 } else { value <= self.threshold };
        if goes_left { self.children[0] } else { self.children[1] }
    }
}

impl Model {
    /// The predictions, `[row][class]`, for `features`, which is `[row][feature]` with NaN for a missing value.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// // The labels are 1 below 49, and 3 from there on.
    /// let predictions = warpline_boost::train(&device, &config, &data)?.predict(&device, &[10.0, 90.0])?;
    /// assert_eq!([predictions[0].round(), predictions[1].round()], [1.0, 3.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn predict(&self, device: &Device, features: &[f64]) -> Result<Vec<f64>> {
        self.run(device, features, self.output)
    }

    /// As [`predict`](Self::predict), but the sums of the leaves, before [`output`](Self::output).
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// # let device = warpline::Device::best()?;
    /// let mut config = Config::default();
    /// config.reg_sqrt = true;
    /// let model = warpline_boost::train(&device, &config, &Dataset::new(&[1.0], &[9.0])?)?;
    /// assert_eq!([model.predict_raw(&device, &[1.0])?, model.predict(&device, &[1.0])?], [[3.0], [9.0]]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn predict_raw(&self, device: &Device, features: &[f64]) -> Result<Vec<f64>> {
        self.run(device, features, Output::Raw { classes: self.output.classes() })
    }

    fn run(&self, device: &Device, features: &[f64], output: Output) -> Result<Vec<f64>> {
        let (width, classes, rounds) = (self.feature_names.len(), output.classes(), self.rounds());
        if !features.len().is_multiple_of(width) {
            return Err(Error::input(format!(
                "{} values do not make rows of the model's {width} features",
                features.len()
            )));
        }
        let (mut places, mut forks, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
        for tree in &self.trees {
            places.push(Place {
                forks: forks.len(),
                leaves: leaves.len(),
                root: if tree.forks.is_empty() { !0 } else { 0 },
            });
            forks.extend_from_slice(&tree.forks);
            leaves.extend_from_slice(&tree.leaf_values);
        }
        let (places, forks, leaves) = (device.upload(&places)?, device.upload(&forks)?, device.upload(&leaves)?);

        let mut predictions = Vec::with_capacity(features.len() / width * classes);
        for batch in features.chunks(BATCH_CELLS / (width + classes) * width) {
            let (rows, values) = (batch.len() / width, device.upload(batch)?);
            let tables = device.range(0..classes * rows).with(&values).with(&places).with(&forks).with(&leaves);
            let scores = tables.map(move |((((index, values), places), forks), leaves)| {
                let (class, row) = (index / rows, index % rows);
                (0..rounds).map(|round| places[round * classes + class]).fold(0.0, |score, place| {
                    let mut node = place.root;
                    while node >= 0 {
                        let fork = forks[place.forks + node as usize];
                        node = fork.child(values[row * width + fork.feature as usize]);
                    }
                    score + leaves[place.leaves + !node as usize]
                })
            });
            predictions.extend(output.convert(&scores.collect()?)?.to_vec()?);
        }
        Ok(predictions)
    }
}
