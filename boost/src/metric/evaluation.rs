//! The rows that a metric measures.

use super::{Kind, Metric, RowLoss};
use crate::error::expect_len;
use crate::{Error, Result, Target};
use warpline::prelude::*;

/// Predictions and their labels, on a device. Predictions are outputs; only `auc_mu` takes raw scores.
///
/// ```
/// use warpline::prelude::*;
/// use warpline_boost::{Alone, Evaluation, Metric};
///
/// let device = Device::best()?;
/// let (predictions, labels) = (device.upload(&[0.9, 0.1, 0.8, 0.2])?, device.upload(&[0.0, 1.0])?);
/// let weights = device.upload(&[3.0, 1.0])?;
/// let rows = Evaluation::new(&predictions, &labels).with_classes(2).with_weights(&weights);
/// assert_eq!("merror".parse::<Metric>()?.evaluate(&rows, &Alone)?, 0.25);
///
/// let relevant = device.upload(&[1.0, 0.0, 0.0, 1.0])?;
/// let queries = Evaluation::new(&predictions, &relevant).with_groups(&[2, 2]);
/// assert_eq!("pre@1".parse::<Metric>()?.evaluate(&queries, &Alone)?, 0.5);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Evaluation<'a> {
    pub(super) predictions: DeviceSlice<'a, f32>,
    pub(super) labels: DeviceSlice<'a, f32>,
    pub(super) classes: usize,
    weights: Option<DeviceSlice<'a, f32>>,
    pub(super) group_sizes: Option<&'a [usize]>,
}

impl<'a> Evaluation<'a> {
    /// One prediction for each label.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (predictions, labels) = (device.upload(&[1.0, 5.0])?, device.upload(&[2.0, 2.0])?);
    /// assert_eq!("mae".parse::<Metric>()?.evaluate(&Evaluation::new(&predictions, &labels), &Alone)?, 2.0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new(predictions: impl Into<DeviceSlice<'a, f32>>, labels: impl Into<DeviceSlice<'a, f32>>) -> Self {
        Self { predictions: predictions.into(), labels: labels.into(), classes: 1, weights: None, group_sizes: None }
    }

    /// The predictions are `[row][class]`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (predictions, labels) = (device.upload(&[0.1, 0.2, 0.7])?, device.upload(&[2.0])?);
    /// let row = Evaluation::new(&predictions, &labels).with_classes(3);
    /// assert_eq!("merror".parse::<Metric>()?.evaluate(&row, &Alone)?, 0.0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    #[must_use]
    pub fn with_classes(self, classes: usize) -> Self {
        Self { classes, ..self }
    }

    /// A weight for each row; or, for a ranking metric, for each group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (predictions, labels) = (device.upload(&[1.0, 5.0])?, device.upload(&[2.0, 2.0])?);
    /// let weights = device.upload(&[3.0, 1.0])?;
    /// let rows = Evaluation::new(&predictions, &labels).with_weights(&weights);
    /// assert_eq!("mae".parse::<Metric>()?.evaluate(&rows, &Alone)?, 1.5);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    #[must_use]
    pub fn with_weights(self, weights: impl Into<DeviceSlice<'a, f32>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// The lengths of the runs of rows that a ranking metric ranks. Without them, all rows are one group.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (predictions, relevant) = (device.upload(&[0.9, 0.1, 0.5])?, device.upload(&[0.0, 1.0, 1.0])?);
    /// let queries = Evaluation::new(&predictions, &relevant).with_groups(&[2, 1]);
    /// assert_eq!("pre@1".parse::<Metric>()?.evaluate(&queries, &Alone)?, 0.5);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    #[must_use]
    pub fn with_groups(self, sizes: &'a [usize]) -> Self {
        Self { group_sizes: Some(sizes), ..self }
    }

    /// Empty if there are none, for [`weight_at`].
    pub(super) fn weights(&self) -> DeviceSlice<'a, f32> {
        self.weights.unwrap_or(self.labels.slice(..0))
    }

    pub(super) fn check(&self, metric: &Metric) -> Result<()> {
        let (rows, classes) = (self.labels.len(), self.classes);
        let fits = match metric.kind {
            Kind::Row(RowLoss::ClassError | RowLoss::ClassLog) => classes > 1 || rows == 0,
            Kind::Area(_) => classes > 0,
            Kind::PairwiseArea => classes > 1,
            _ => classes == 1,
        };
        if !fits {
            return Err(Error::parameter("metric", format!("`{metric}` does not suit predictions of {classes} a row")));
        }
        expect_len("predictions", self.predictions.len(), rows.saturating_mul(classes))?;
        let grouped =
            self.group_sizes.map_or(rows, |sizes| sizes.iter().fold(0, |sum, &size| size.saturating_add(sum)));
        expect_len("rows in the groups", grouped, rows)?;
        let weighed = if metric.is_ranking() { self.group_sizes.map_or(1, <[_]>::len) } else { rows };
        expect_len("weights", self.weights.map_or(weighed, |weights| weights.len()), weighed)
    }

    /// The error for the label of `row`.
    pub(super) fn not_a_class(&self, row: usize) -> Error {
        self.labels.get(row).map_or_else(Error::from, |label| Target::from(label).not_a_class(row, self.classes))
    }
}

#[inline(always)]
pub(super) fn weight_at(weights: warpline::View<f32>, index: usize) -> f64 {
    weights.get(index).unwrap_or(1.0).into()
}
