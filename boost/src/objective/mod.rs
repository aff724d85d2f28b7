//! What training minimises: one of LightGBM's objectives, or a closure of yours.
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

mod counts;
mod custom;
mod lambdarank;
mod logistic;
mod multiclass;
mod output;
pub(crate) mod quantile;
mod regression;

pub use custom::from_closure;
pub use output::Output;
pub(crate) use regression::goal;

use crate::config::{check, check_positive, check_range};
use crate::error::expect_len;
use crate::workers::ExactSum;
use crate::{Config, Error, Result, Target, Workers, limits};
use regression::{Loss, Regression};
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

    /// LightGBM's main name for it, which goes into the model. One of your own has none.
    ///
    /// ```
    /// assert_eq!(warpline_boost::objective::from_model_string("mae")?.name(), Some("regression_l1"));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// Learns the sizes of this worker's groups of rows. If the data has groups, it comes before
    /// [`prepare`](Self::prepare).
    ///
    /// ```
    /// # use warpline_boost::{Alone, Target, objective};
    /// let (mut ranking, targets) = (objective::from_model_string("lambdarank")?, [0.0, 1.0].map(Target::from));
    /// assert!(ranking.prepare(&targets, &Alone).is_err());
    /// ranking.set_groups(&[2]);
    /// assert!(ranking.prepare(&targets, &Alone).is_ok());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn set_groups(&mut self, _sizes: &[usize]) {}

    /// For a loss with no useful hessian: the quantile of its rows' residuals that a leaf takes as its value.
    ///
    /// ```
    /// assert_eq!(warpline_boost::objective::from_model_string("regression_l1")?.leaf_quantile(), Some(0.5));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn leaf_quantile(&self) -> Option<f64> {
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

    fn name(&self) -> Option<&'static str> {
        (**self).name()
    }

    fn set_groups(&mut self, sizes: &[usize]) {
        (**self).set_groups(sizes);
    }

    fn leaf_quantile(&self) -> Option<f64> {
        (**self).leaf_quantile()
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
    let Config { alpha, reg_sqrt, poisson_max_delta_step: step, tweedie_variance_power: power, .. } = *config;
    check_positive("alpha", alpha)?;
    check_positive("poisson_max_delta_step", step)?;
    check("tweedie_variance_power", power, (1.0..2.0).contains(&power), "at least 1 and below 2")?;
    check_range("lambdarank_truncation_level", config.lambdarank_truncation_level, 1, i32::MAX as usize)?;
    let objective: Box<dyn Objective + Send + Sync> = match main_name(&config.objective)? {
        "regression" => Box::new(Regression::new(Loss::Squared, reg_sqrt)),
        "regression_l1" => Box::new(Regression::new(Loss::Absolute, reg_sqrt)),
        "huber" => Box::new(Regression::new(Loss::Huber { delta: alpha }, false)),
        "quantile" => {
            check("alpha", alpha, (alpha as f32) < 1.0, "below 1 for quantile")?;
            Box::new(Regression::new(Loss::Quantile { level: alpha as f32 }, reg_sqrt))
        }
        "poisson" => Box::new(counts::Counts::Poisson { hessian_factor: step.exp() }),
        "tweedie" => Box::new(counts::Counts::Tweedie { power }),
        "binary" => Box::new(logistic::Logistic::new(config, None)),
        "multiclass" => Box::new(multiclass::Multiclass { classes: classes(config)? }),
        "multiclassova" => Box::new(logistic::Logistic::new(config, Some(classes(config)?))),
        _ => Box::new(lambdarank::LambdaRank::new(config)),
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

/// Each objective's main name, and then its aliases.
const NAMES: [&[&str]; 10] = [
    &["regression", "regression_l2", "l2", "mse", "mean_squared_error", "l2_root", "rmse", "root_mean_squared_error"],
    &["regression_l1", "l1", "mae", "mean_absolute_error"],
    &["huber"],
    &["quantile"],
    &["poisson"],
    &["tweedie"],
    &["binary"],
    &["multiclass", "softmax"],
    &["multiclassova", "multiclass_ova", "ova", "ovr"],
    &["lambdarank"],
];

pub(crate) fn main_name(name: &str) -> Result<&'static str> {
    let found = NAMES.iter().find(|names| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    found.map(|names| names[0]).ok_or_else(|| {
        Error::parameter("objective", format!("`{name:.40}` is not one of {}", NAMES.map(|names| names[0]).join(", ")))
    })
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
    class_of: impl Fn(Target) -> usize + Sync,
    workers: &dyn Workers,
) -> Result<Vec<f64>> {
    let weights = ExactSum::totals(targets, classes + 1, workers, |sums, &target| {
        sums[class_of(target)].add(target.weight, 1.0);
    })?;
    let total = positive_weight(weights.iter().sum())?;
    Ok(weights[..classes].iter().map(|weight| weight / total).collect())
}

/// The weighted mean of `value` over all workers' rows.
fn mean(targets: &[Target], value: impl Fn(f32) -> f32 + Sync, workers: &dyn Workers) -> Result<f64> {
    let sums = ExactSum::totals(targets, 2, workers, |sums, target| {
        sums[0].add(value(target.label), target.weight);
        sums[1].add(target.weight, 1.0);
    })?;
    Ok(sums[0] / positive_weight(sums[1])?)
}

/// Whether all workers' rows weigh 1.
pub(crate) fn is_unweighted(targets: &[Target], workers: &dyn Workers) -> Result<bool> {
    Ok(workers.total(targets.iter().filter(|target| target.weight != 1.0).count())? == 0)
}

fn positive_weight(total: f64) -> Result<f64> {
    if total > 0.0 { Ok(total) } else { Err(Error::input("no row has a weight above 0")) }
}
