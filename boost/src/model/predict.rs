//! Running a model on a device.

use super::Model;
use super::forest::Forest;
use crate::objective::Output;
use crate::rows::{Cells, Value, with_cells};
use crate::{Result, Rows};
use warpline::prelude::*;

/// Features and scores that are on the device at once, unless the caller keeps them there.
const BATCH_CELLS: usize = 1 << 24;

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

    /// As [`predict`](Self::predict), for any kind of [`Rows`]. The predictions stay on the device.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// # let device = warpline::Device::best()?;
    /// let model = warpline_boost::train(&device, &Config::default(), &Dataset::new(&[1.0], &[9.0])?)?;
    /// let rows = device.upload(&[1f32, 2.0])?;
    /// assert_eq!(model.predict_rows(&device, &rows)?.to_vec()?, [9.0, 9.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn predict_rows<'a>(&self, device: &Device, rows: impl Into<Rows<'a>>) -> Result<DeviceVec<f64>> {
        self.output.convert(&self.scores(device, rows.into())?)
    }

    /// As [`predict_raw`](Self::predict_raw), for any kind of [`Rows`]. The scores stay on the device.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// # let device = warpline::Device::best()?;
    /// let mut config = Config::default();
    /// config.reg_sqrt = true;
    /// let model = warpline_boost::train(&device, &config, &Dataset::new(&[1.0], &[9.0])?)?;
    /// assert_eq!(model.predict_raw_rows(&device, &[1f32])?.to_vec()?, [3.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn predict_raw_rows<'a>(&self, device: &Device, rows: impl Into<Rows<'a>>) -> Result<DeviceVec<f64>> {
        Output::Raw { classes: self.output.classes() }.convert(&self.scores(device, rows.into())?)
    }

    /// The raw scores, `[class][row]`.
    pub(crate) fn scores(&self, device: &Device, rows: Rows) -> Result<DeviceVec<f64>> {
        let count = rows.count(self.feature_names.len())?;
        with_cells!(rows, cells => self.scores_of(&Forest::new(device, self)?, cells, count))
    }

    fn scores_of<V: Value>(&self, forest: &Forest<V>, cells: Cells<V>, rows: usize) -> Result<DeviceVec<f64>> {
        let (device, width) = (forest.device(), self.feature_names.len());
        let mut scores = device.repeat(0.0, rows * self.output.classes()).collect()?;
        let batch_rows = cells.batch_rows(device, width, BATCH_CELLS);
        cells.for_batches(device, width, batch_rows, |first_row, batch| forest.score(batch, first_row, &mut scores))?;
        Ok(scores)
    }

    fn run(&self, device: &Device, features: &[f64], output: Output) -> Result<Vec<f64>> {
        let (width, classes) = (self.feature_names.len(), output.classes());
        let mut predictions = vec![0.0; Rows::from(features).count(width)? * classes];
        let (forest, batch_rows) = (Forest::new(device, self)?, BATCH_CELLS / (width + classes));
        for (batch, part) in features.chunks(batch_rows * width).zip(predictions.chunks_mut(batch_rows * classes)) {
            output.convert(&self.scores_of(&forest, Cells::Host(batch), batch.len() / width)?)?.copy_to_host(part)?;
        }
        Ok(predictions)
    }
}
