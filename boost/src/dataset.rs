//! Rows of features with their labels.

use crate::error::expect_len;
use crate::{Error, Result, Rows, limits};
use rayon::prelude::*;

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
    pub(crate) values: Rows<'a>,
    pub(crate) targets: Vec<Target>,
    /// `[row][class]`.
    pub(crate) initial_scores: Option<Vec<f64>>,
    pub(crate) group_sizes: Option<Vec<usize>>,
    pub(crate) categorical_features: Vec<usize>,
}

impl<'a> Dataset<'a> {
    /// One row for each label. `features` is `[row][feature]`, with NaN for a missing value.
    ///
    /// ```
    /// assert!(warpline_boost::Dataset::new(&[1.0, 2.0, 3.0], &[0.0, 1.0]).is_err());
    /// ```
    pub fn new(features: &'a [f64], labels: &[f32]) -> Result<Self> {
        Self::from_rows(features, labels)
    }

    /// As [`new`](Self::new), for any kind of [`Rows`]: `f32` too, and on the device.
    ///
    /// ```
    /// let features = warpline::Device::best()?.upload(&[1f32, 10.0, 2.0, 20.0])?;
    /// assert!(warpline_boost::Dataset::from_rows(&features, &[0.0, 1.0]).is_ok());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn from_rows(features: impl Into<Rows<'a>>, labels: &[f32]) -> Result<Self> {
        let values = features.into();
        let (cells, rows) = (values.cells(), labels.len());
        let width = cells.checked_div(rows).unwrap_or(0);
        if width * rows != cells || (width == 0 && rows > 0) {
            return Err(Error::input(format!("{cells} feature values do not make {rows} rows of one length")));
        }
        if width > limits::FEATURES {
            return Err(Error::input(format!("{width} features pass the limit of {}", limits::FEATURES)));
        }
        if rows > 0 {
            values.count(width)?;
        }
        if let Some(row) = labels.iter().position(|label| !label.is_finite()) {
            return Err(Error::Row { row, problem: format!("the label {} is not a finite number", labels[row]) });
        }
        let targets = labels.par_iter().with_min_len(1 << 16).map(|&label| label.into()).collect();
        Ok(Self { values, targets, initial_scores: None, group_sizes: None, categorical_features: Vec::new() })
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

    /// Starts the rows at these raw scores, `[row][class]`, and not at the best constant. The model does not hold
    /// them: add them to its raw predictions.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// # let device = warpline::Device::best()?;
    /// let data = Dataset::new(&[1.0, 2.0], &[5.0, 7.0])?.with_initial_scores(&[5.0, 7.0])?;
    /// assert_eq!(warpline_boost::train(&device, &Config::default(), &data)?.predict(&device, &[1.0])?, [0.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn with_initial_scores(mut self, scores: &[f64]) -> Result<Self> {
        let (len, rows) = (scores.len(), self.rows());
        if !len.is_multiple_of(rows) || len < rows {
            return Err(Error::input(format!("{len} initial scores do not fit {rows} rows")));
        }
        if let Some(place) = scores.iter().position(|score| !score.is_finite()) {
            let problem = format!("the initial score {} is not a finite number", scores[place]);
            return Err(Error::Row { row: place / (len / rows), problem });
        }
        self.initial_scores = Some(scores.to_vec());
        Ok(self)
    }

    /// Cuts the rows into runs of these `sizes`: the queries within which `lambdarank` and the ranking metrics rank.
    ///
    /// Workers then share out whole groups: group `i` goes to worker `i % count`.
    ///
    /// ```
    /// let data = warpline_boost::Dataset::new(&[1.0, 2.0, 3.0], &[0.0, 1.0, 1.0])?;
    /// assert!(data.clone().with_groups(&[2, 1]).is_ok() && data.with_groups(&[2, 2]).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn with_groups(mut self, sizes: &[usize]) -> Result<Self> {
        expect_len("rows in the groups", sizes.iter().fold(0, |sum, &size| size.saturating_add(sum)), self.rows())?;
        if let Some(group) = sizes.iter().position(|&size| size == 0) {
            return Err(Error::input(format!("group {group} (counted from 0) has no rows")));
        }
        self.group_sizes = Some(sizes.to_vec());
        Ok(self)
    }

    /// Makes these features categorical. Their values are codes, cut to whole numbers, up to
    /// [`limits::CATEGORY`]. A negative one is missing. Validation rows follow the training rows in this.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let colours: Vec<f64> = (0..90).map(|row| f64::from(row % 3)).collect();
    /// let labels: Vec<f32> = colours.iter().map(|&colour| f32::from(colour == 1.0)).collect();
    /// let data = Dataset::new(&colours, &labels)?.with_categorical_features(&[0])?;
    /// assert!(warpline_boost::train(&warpline::Device::best()?, &Config::default(), &data)?.is_categorical(0));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn with_categorical_features(mut self, features: &[usize]) -> Result<Self> {
        let width = self.features();
        if let Some(feature) = features.iter().find(|&&feature| feature >= width && self.rows() > 0) {
            return Err(Error::input(format!("the categorical feature {feature} is not one of the {width} features")));
        }
        self.categorical_features = features.to_vec();
        Ok(self)
    }

    pub(crate) fn rows(&self) -> usize {
        self.targets.len()
    }

    /// 0 if there are no rows.
    pub(crate) fn features(&self) -> usize {
        self.values.cells().checked_div(self.rows()).unwrap_or(0)
    }
}
