//! What training minimises: LightGBM's `regression`, `binary`, `multiclass` and `multiclassova`, or a closure of yours.
//!
//! Scores and gradients are class-major: class `c` of row `i` is at `c * rows + i`.
//!
//! ```
//! use warpline::prelude::*;
//! use warpline_boost::objective::{self, GradientPair};
//! use warpline_boost::{Alone, Target};
//!
//! let mut binary = objective::from_model_string("binary sigmoid:1")?;
//! let targets = [0.0, 1.0].map(Target::from);
//! let start = binary.prepare(&targets, &Alone)?[0];
//! assert!(start.score == 0.0 && start.needs_training);
//!
//! let device = Device::best()?;
//! let (targets, scores) = (device.upload(&targets)?, device.upload(&[0.0; 2])?);
//! let mut pairs = device.upload(&[GradientPair::default(); 2])?;
//! binary.gradients(targets.slice(..), scores.slice(..), pairs.slice_mut(..))?;
//! assert_eq!(pairs.get(1)?, GradientPair { gradient: -0.5, hessian: 0.25 });
//! # Ok::<(), warpline_boost::Error>(())
//! ```

mod custom;
mod logistic;
mod multiclass;
mod output;
mod regression;

pub use custom::from_closure;
pub use output::Output;

use crate::config::{check_positive, check_range};
use crate::error::expect_len;
use crate::workers::ExactSum;
use crate::{Config, Error, Result, Target, Workers, limits};
use warpline::prelude::*;

/// Keeps shares away from 0 and 1.
const EPSILON: f64 = 1e-15f32 as f64;

/// The first and second derivative of a row's loss by its score.
///
/// ```
/// let pair = warpline_boost::objective::GradientPair { gradient: -1.0, hessian: 4.0 };
/// let newton_step = -pair.gradient / pair.hessian;
/// assert_eq!(newton_step, 0.25);
/// ```
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GradientPair {
    /// The first.
    pub gradient: f32,
    /// The second.
    pub hessian: f32,
}

impl GradientPair {
    #[inline(always)]
    fn weighted(gradient: f64, hessian: f64, weight: f32) -> Self {
        Self { gradient: (gradient * f64::from(weight)) as f32, hessian: (hessian * f64::from(weight)) as f32 }
    }
}

/// How the training of one class begins.
///
/// ```
/// # use warpline_boost::objective::{self, GradientPair, Start};
/// # use warpline_boost::{Alone, Target};
/// let starts = objective::from_model_string("regression")?.prepare(&[1.0, 3.0].map(Target::from), &Alone)?;
/// assert_eq!(starts, [Start { score: 2.0, needs_training: true }]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    /// The best constant score.
    pub score: f64,
    /// False if that score is all there is to learn, as when no row has the class.
    pub needs_training: bool,
}

/// A loss to minimise. [`from_closure`] is the short way to make one.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline_boost::objective::{GradientPair, Objective, Output, Start};
/// use warpline_boost::{Alone, Config, Dataset, Error, Result, Target, Trainer, Workers};
///
/// struct Poisson;
///
/// impl Objective for Poisson {
///     fn output(&self) -> Output {
///         Output::Exponential
///     }
///
///     fn prepare(&mut self, targets: &[Target], _: &dyn Workers) -> Result<Vec<Start>> {
///         if targets.iter().any(|target| target.label < 0.0) {
///             return Err(Error::custom("a count is negative"));
///         }
///         Ok(vec![Start { score: 0.0, needs_training: true }])
///     }
///
///     fn gradients(
///         &self,
///         targets: DeviceSlice<Target>,
///         scores: DeviceSlice<f64>,
///         pairs: DeviceSliceMut<GradientPair>,
///     ) -> Result<()> {
///         let pair = |(score, Target { label, weight }): (f64, Target)| {
///             let mean = score.exp() as f32;
///             GradientPair { gradient: weight * (mean - label), hessian: weight * mean }
///         };
///         Ok(scores.iter().zip(targets).map(pair).write_to(pairs).map(drop)?)
///     }
/// }
///
/// let features: Vec<f64> = (0..100).map(f64::from).collect();
/// let counts: Vec<f32> = (0..100).map(|row| if row < 49 { 1.0 } else { 3.0 }).collect();
/// let mut trainer = Trainer::new(&device, &Config::default(), Poisson, &Dataset::new(&features, &counts)?, &Alone)?;
/// for _ in 0..60 {
///     trainer.step()?;
/// }
/// assert!((trainer.into_model().predict(&device, &[80.0])?[0] - 3.0).abs() < 0.1);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub trait Objective {
    /// The number of classes, and how raw scores become predictions.
    ///
    /// ```
    /// # use warpline_boost::objective::{self, GradientPair, Start};
    /// # use warpline_boost::{Alone, Target};
    /// assert_eq!(objective::from_model_string("multiclass num_class:3")?.output().classes(), 3);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn output(&self) -> Output;

    /// Checks this worker's rows and learns what it needs of all workers' rows. Returns each class's start.
    ///
    /// ```
    /// # use warpline_boost::objective::{self, GradientPair, Start};
    /// # use warpline_boost::{Alone, Target};
    /// let mut three_classes = objective::from_model_string("multiclass num_class:3")?;
    /// assert_eq!(three_classes.prepare(&[0.0, 2.0].map(Target::from), &Alone)?.len(), 3);
    /// assert!(three_classes.prepare(&[Target::from(3.0)], &Alone).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>>;

    /// Queues the derivatives at `scores`, times the rows' weights, into `pairs`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::objective::{self, GradientPair, Start};
    /// # use warpline_boost::{Alone, Target};
    /// let (targets, scores) = (device.upload(&[Target { label: 1.0, weight: 2.0 }])?, device.upload(&[4.0])?);
    /// let mut pairs = device.upload(&[GradientPair::default()])?;
    /// objective::from_model_string("regression")?.gradients(targets.slice(..), scores.slice(..), pairs.slice_mut(..))?;
    /// assert_eq!(pairs.get(0)?, GradientPair { gradient: 6.0, hessian: 2.0 });
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()>;

    /// The hessian of every prepared row on every worker, if they are all the same. It makes histograms quicker.
    ///
    /// ```
    /// # use warpline_boost::objective::{self, GradientPair, Start};
    /// # use warpline_boost::{Alone, Target};
    /// let mut regression = objective::from_model_string("regression")?;
    /// regression.prepare(&[Target::from(3.0)], &Alone)?;
    /// assert_eq!(regression.constant_hessian(), Some(1.0));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn constant_hessian(&self) -> Option<f32> {
        None
    }
}

impl<O: Objective + ?Sized> Objective for Box<O> {
    fn output(&self) -> Output {
        (**self).output()
    }

    fn prepare(&mut self, targets: &[Target], workers: &dyn Workers) -> Result<Vec<Start>> {
        (**self).prepare(targets, workers)
    }

    fn gradients(
        &self,
        targets: DeviceSlice<Target>,
        scores: DeviceSlice<f64>,
        pairs: DeviceSliceMut<GradientPair>,
    ) -> Result<()> {
        (**self).gradients(targets, scores, pairs)
    }

    fn constant_hessian(&self) -> Option<f32> {
        (**self).constant_hessian()
    }
}

/// The objective that `config` names, with its parameters checked.
///
/// ```
/// let mut config = warpline_boost::Config::default();
/// config.objective = "multiclass".into();
/// assert!(warpline_boost::objective::from_config(&config).is_err());
/// config.num_class = 3;
/// assert_eq!(warpline_boost::objective::from_config(&config)?.output().to_string(), "multiclass num_class:3");
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub fn from_config(config: &Config) -> Result<Box<dyn Objective + Send + Sync>> {
    check_positive("sigmoid", config.sigmoid)?;
    check_positive("scale_pos_weight", config.scale_pos_weight)?;
    if config.is_unbalance && config.scale_pos_weight != 1.0 {
        return Err(Error::parameter("is_unbalance", "cannot be combined with scale_pos_weight"));
    }
    let objective: Box<dyn Objective + Send + Sync> = match config.objective.as_str() {
        "regression" | "regression_l2" | "l2" | "mse" => Box::new(regression::Regression::new(config.reg_sqrt)),
        "binary" => Box::new(logistic::Logistic::new(config, None)),
        "multiclass" | "softmax" => Box::new(multiclass::Multiclass { classes: classes(config)? }),
        "multiclassova" | "ova" => Box::new(logistic::Logistic::new(config, Some(classes(config)?))),
        name => {
            return Err(Error::parameter(
                "objective",
                format!("`{name:.40}` is not regression, binary, multiclass or multiclassova"),
            ));
        }
    };
    if objective.output().classes() != config.num_class {
        return Err(Error::parameter(
            "num_class",
            format!("must be 1 for {}, not {}", config.objective, config.num_class),
        ));
    }
    Ok(objective)
}

/// The objective of a model's `objective` line, such as `multiclassova num_class:3 sigmoid:0.7`. The line is what its
/// [`Output`] prints.
///
/// ```
/// use warpline_boost::objective::{self, Output};
///
/// assert_eq!(objective::from_model_string("binary sigmoid:2")?.output(), Output::Sigmoid { classes: 1, slope: 2.0 });
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub fn from_model_string(text: &str) -> Result<Box<dyn Objective + Send + Sync>> {
    let mut words = text.split_ascii_whitespace();
    let mut config = Config { objective: words.next().unwrap_or_default().into(), ..Config::default() };
    for word in words {
        match word.split_once(':') {
            Some((name @ ("num_class" | "sigmoid"), value)) => config.set(name, value)?,
            None if word == "sqrt" => config.reg_sqrt = true,
            _ => return Err(Error::parameter("objective", format!("has the unknown setting `{word:.40}`"))),
        }
    }
    from_config(&config)
}

fn classes(config: &Config) -> Result<usize> {
    check_range("num_class", config.num_class, 2, limits::CLASSES).map(|()| config.num_class)
}

fn check_lengths(output: Output, rows: usize, scores: usize, pairs: usize) -> Result<()> {
    expect_len("scores", scores, rows * output.classes())?;
    expect_len("gradient pairs", pairs, scores)
}

/// Each class's share of the weight of all workers' rows. `class_of` may give `classes` for a row of none.
fn shares(
    targets: &[Target],
    classes: usize,
    class_of: impl Fn(Target) -> usize,
    workers: &dyn Workers,
) -> Result<Vec<f64>> {
    let mut weights = vec![ExactSum::default(); classes + 1];
    for &target in targets {
        weights[class_of(target)].add(target.weight, 1.0);
    }
    let weights: Vec<f64> = weights.into_iter().map(|weight| weight.total(workers)).collect::<Result<_>>()?;
    let total = positive_weight(weights.iter().sum())?;
    Ok(weights[..classes].iter().map(|weight| weight / total).collect())
}

fn positive_weight(total: f64) -> Result<f64> {
    if total > 0.0 { Ok(total) } else { Err(Error::input("no row has a weight above 0")) }
}
