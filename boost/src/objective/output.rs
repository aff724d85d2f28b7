//! How raw scores become predictions.

use crate::config::{check_positive, check_range};
use crate::{Error, Result, limits};
use std::fmt;
use warpline::prelude::*;

/// How a row's raw scores become its predictions. It prints as a model's `objective` line.
///
/// ```
/// use warpline::prelude::*;
/// use warpline_boost::objective::Output;
///
/// let output = Output::Sigmoid { classes: 1, slope: 2.0 };
/// assert_eq!((output.classes(), output.to_string().as_str()), (1, "binary sigmoid:2"));
/// let scores = Device::best()?.upload(&[0.0])?;
/// assert_eq!(output.convert(&scores)?.to_vec()?, [0.5]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Output {
    /// The scores of the `classes` as they are.
    Raw { classes: usize },
    /// The one score times its magnitude, which undoes `reg_sqrt`.
    SignedSquare,
    /// The exponential of the one score.
    Exponential,
    /// `ln(1 + exp(score))` of the one score.
    Softplus,
    /// `1 / (1 + exp(-slope * score))` for each of the `classes`.
    Sigmoid { classes: usize, slope: f64 },
    /// The softmax over the `classes`.
    Softmax { classes: usize },
}

impl Output {
    /// The scores of a row.
    ///
    /// ```
    /// assert_eq!(warpline_boost::objective::Output::Softmax { classes: 3 }.classes(), 3);
    /// ```
    pub fn classes(self) -> usize {
        match self {
            Self::SignedSquare | Self::Exponential | Self::Softplus => 1,
            Self::Raw { classes } | Self::Sigmoid { classes, .. } | Self::Softmax { classes } => classes,
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        if let Self::Sigmoid { slope, .. } = self {
            check_positive("sigmoid", slope)?;
        }
        check_range("num_class", self.classes(), 1 + usize::from(matches!(self, Self::Softmax { .. })), limits::CLASSES)
    }

    /// Turns scores, `[class][row]`, into predictions, `[row][class]`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let by_class = device.upload(&[1.0, 2.0, 10.0, 20.0])?;
    /// let by_row = warpline_boost::objective::Output::Raw { classes: 2 }.convert(&by_class)?;
    /// assert_eq!(by_row.to_vec()?, [1.0, 10.0, 2.0, 20.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn convert<'a>(self, scores: impl Into<DeviceSlice<'a, f64>>) -> Result<DeviceVec<f64>> {
        self.convert_to(scores.into(), |prediction| prediction)
    }

    pub(crate) fn convert_to<T: warpline::Item + 'static>(
        self,
        scores: DeviceSlice<f64>,
        narrow: impl Fn(f64) -> T + warpline::Closure,
    ) -> Result<DeviceVec<T>> {
        self.check()?;
        let (device, classes) = (scores.device(), self.classes());
        let rows = scores.len() / classes;
        if rows * classes != scores.len() {
            return Err(Error::input(format!("{} scores do not make rows of {classes} classes", scores.len())));
        }
        let normalisers =
            normalisers(if matches!(self, Self::Softmax { .. }) { scores } else { scores.slice(..0) }, classes)?;
        let predictions =
            device.range(0..scores.len()).with(scores).with(&normalisers).map(move |((place, scores), normalisers)| {
                let (row, class) = if classes == 1 { (place, 0) } else { (place / classes, place % classes) };
                let score = scores[class * rows + row];
                narrow(match self {
                    Self::Raw { .. } => score,
                    Self::SignedSquare => score * score.abs(),
                    Self::Exponential => score.exp(),
                    Self::Softplus => score.max(0.0) + (-score.abs()).exp().ln_1p(),
                    Self::Sigmoid { slope, .. } => 1.0 / (1.0 + (-slope * score).exp()),
                    Self::Softmax { .. } => normalisers[row].share(score),
                })
            });
        Ok(predictions.collect()?)
    }
}

/// What a row's softmax needs beside each score.
#[derive(Clone, Copy)]
pub(super) struct Normaliser {
    peak: f64,
    sum: f64,
}

impl Normaliser {
    #[inline(always)]
    pub fn share(self, score: f64) -> f64 {
        (score - self.peak).exp() / self.sum
    }
}

/// One for each row. Classes are summed in order, as LightGBM does, so that gradients match its own.
pub(super) fn normalisers(scores: DeviceSlice<f64>, classes: usize) -> Result<DeviceVec<Normaliser>> {
    let rows = scores.len() / classes;
    let normalisers = scores.device().range(0..rows).with(scores).map(move |(row, scores)| {
        let own = (0..classes).map(|class| scores[class * rows + row]);
        let peak = own.clone().fold(f64::NEG_INFINITY, f64::max);
        Normaliser { peak, sum: own.map(|score| (score - peak).exp()).sum() }
    });
    Ok(normalisers.collect()?)
}

impl fmt::Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Raw { classes: 1 } => write!(out, "regression"),
            Self::Raw { .. } => write!(out, "custom"),
            Self::SignedSquare => write!(out, "regression sqrt"),
            Self::Exponential => write!(out, "poisson"),
            Self::Softplus => write!(out, "cross_entropy_lambda"),
            Self::Sigmoid { classes: 1, slope } => write!(out, "binary sigmoid:{}", six_digits(slope)),
            Self::Sigmoid { classes, slope } => {
                write!(out, "multiclassova num_class:{classes} sigmoid:{}", six_digits(slope))
            }
            Self::Softmax { classes } => write!(out, "multiclass num_class:{classes}"),
        }
    }
}

/// C's `%g`.
fn six_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let scientific = format!("{rounded:e}");
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent @ (..-4 | 6..)))) => format!("{digits}e{exponent:+03}"),
        _ => rounded.to_string(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_slope_prints_as_in_c() {
        let printed = [1.0, 1.0 / 3.0, 1e-4, 1.5e-5, 123456.7, 999999.7].map(super::six_digits);
        assert_eq!(printed, ["1", "0.333333", "0.0001", "1.5e-05", "123457", "1e+06"]);
    }
}
