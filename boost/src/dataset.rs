//! Rows of features with their labels, in the host's memory.

use crate::error::expect_len;
use crate::{Error, Result, limits};

/// A row's label and weight.
///
/// ```
/// assert_eq!(warpline_boost::Target::from(3.0).weight, 1.0);
/// ```
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// The value or class to predict.
    pub label: f32,
    /// How much the row counts.
    pub weight: f32,
}

impl From<f32> for Target {
    fn from(label: f32) -> Self {
        Self { label, weight: 1.0 }
    }
}

impl Target {
    /// Whether the label, cut to a whole number, is one of `0..classes`.
    #[inline]
    pub(crate) fn is_class(self, classes: usize) -> bool {
        self.label > -1.0 && self.label < classes as f32
    }

    pub(crate) fn not_a_class(self, row: usize, classes: usize) -> Error {
        let (label, last) = (self.label, classes - 1);
        Error::Row {
            row,
            problem: format!("the label {label} is not a class from 0 to {last} (num_class is {classes})"),
        }
    }
}

/// Rows to train or validate on. With several [`Workers`](crate::Workers), it is this worker's share.
///
/// ```
/// let features = [1.0, 10.0, 2.0, f64::NAN, 3.0, 30.0];
/// let data = warpline_boost::Dataset::new(&features, &[0.0, 1.0, 1.0])?.with_weights(&[1.0, 0.5, 2.0])?;
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    pub(crate) values: &'a [f64],
    pub(crate) targets: Vec<Target>,
}

impl<'a> Dataset<'a> {
    /// One row for each label. `features` is `[row][feature]`, with NaN for a missing value.
    ///
    /// ```
    /// assert!(warpline_boost::Dataset::new(&[1.0, 2.0, 3.0], &[0.0, 1.0]).is_err());
    /// ```
    pub fn new(features: &'a [f64], labels: &[f32]) -> Result<Self> {
        let (cells, rows) = (features.len(), labels.len());
        let width = cells.checked_div(rows).unwrap_or(0);
        if width * rows != cells || (width == 0 && rows > 0) {
            return Err(Error::input(format!("{cells} feature values do not make {rows} rows of one length")));
        }
        if width > limits::FEATURES {
            return Err(Error::input(format!("{width} features pass the limit of {}", limits::FEATURES)));
        }
        if let Some(row) = labels.iter().position(|label| !label.is_finite()) {
            return Err(Error::Row { row, problem: format!("the label {} is not a finite number", labels[row]) });
        }
        Ok(Self { values: features, targets: labels.iter().map(|&label| label.into()).collect() })
    }

    /// Gives each row a weight, which must be finite and not negative.
    ///
    /// ```
    /// assert!(warpline_boost::Dataset::new(&[1.0], &[0.0])?.with_weights(&[-1.0]).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn with_weights(mut self, weights: &[f32]) -> Result<Self> {
        expect_len("weights", weights.len(), self.rows())?;
        for (row, (target, &weight)) in self.targets.iter_mut().zip(weights).enumerate() {
            if !(weight >= 0.0 && weight.is_finite()) {
                return Err(Error::Row { row, problem: format!("the weight {weight} is negative or not finite") });
            }
            target.weight = weight;
        }
        Ok(self)
    }

    pub(crate) fn rows(&self) -> usize {
        self.targets.len()
    }

    /// 0 if there are no rows.
    pub(crate) fn features(&self) -> usize {
        self.values.len().checked_div(self.rows()).unwrap_or(0)
    }
}
