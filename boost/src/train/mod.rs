//! Boosting: rounds of gradients, trees and new scores.

mod binned;
mod bounds;
mod frontier;
mod grow;
mod measure;
mod partition;
mod search;
mod slots;
mod split;

pub(crate) use bounds::ZERO;

use crate::error::expect_len;
use crate::model::{Fork, Tree};
use crate::objective::{self, Objective, Start};
use crate::{Alone, Config, Dataset, Error, GradientPair, Metric, Model, Result, Workers, limits};
use binned::Binned;
use bounds::Bounds;
use grow::{Grower, GrownTree};
use warpline::prelude::*;

/// Trains a model on `data` for up to `num_iterations` rounds.
///
/// ```
/// use warpline_boost::{Config, Dataset};
///
/// let (device, features) = (warpline::Device::best()?, (0..100).map(f64::from).collect::<Vec<_>>());
/// let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
/// let model = warpline_boost::train(&device, &Config::default(), &Dataset::new(&features, &labels)?)?;
/// assert_eq!(model.predict(&device, &[90.0])?[0].round(), 3.0);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub fn train(device: &Device, config: &Config, data: &Dataset) -> Result<Model> {
    let mut trainer = Trainer::new(device, config, objective::from_config(config)?, data, &Alone)?;
    while trainer.model.rounds() < config.num_iterations && trainer.step()? {}
    Ok(trainer.into_model())
}

/// Training, a round at a time.
///
/// With several workers, each makes the same calls with its own share of the rows, and all get the same model. After an
/// error on one, the others may wait for it for ever, so end the job.
///
/// ```
/// use warpline_boost::{Alone, Config, Dataset, Metric, Trainer, objective};
///
/// let features: Vec<f64> = (0..300).map(f64::from).collect();
/// let labels: Vec<f32> = features.iter().map(|x| (x / 30.0).sin() as f32).collect();
/// let (config, data) = (Config::default(), Dataset::new(&features, &labels)?);
/// let mut trainer = Trainer::new(&warpline::Device::best()?, &config, objective::from_config(&config)?, &data, &Alone)?;
/// trainer.validate_on(&Dataset::new(&[47.0], &[1.0])?)?;
///
/// let rmse: Metric = "rmse".parse()?;
/// while trainer.validation_metric(&rmse)? > 0.1 && trainer.step()? {}
/// assert!(trainer.training_metric(&rmse)? < 0.2);
/// assert!(trainer.into_model().rounds() < 50);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub struct Trainer<'a> {
    workers: &'a dyn Workers,
    objective: Box<dyn Objective + 'a>,
    starts: Vec<Start>,
    /// What the scores of each class start at.
    first_scores: Vec<f64>,
    bounds: Vec<Bounds>,
    training: Binned,
    validation: Option<Binned>,
    pairs: DeviceVec<GradientPair>,
    grower: Grower<'a>,
    model: Model,
}

impl<'a> Trainer<'a> {
    /// Bins `data` onto the device. The objective's parameters in `config` play no part here.
    ///
    /// Training takes at most two bytes of device memory a cell, 64 a row and class, and a histogram a leaf:
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let (rows, features, leaves) = (20_000, 17, 31);
    /// let values: Vec<f64> = (0..rows * features).map(|cell| (cell as f64).sin()).collect();
    /// let labels: Vec<f32> = values.chunks(features).map(|row| (row[0] * row[1]) as f32).collect();
    /// let (device, mut config) = (warpline::Device::best()?, Config::default());
    /// (config.num_leaves, config.num_iterations) = (leaves, 2);
    /// warpline_boost::train(&device, &config, &Dataset::new(&values, &labels)?)?;
    /// assert!(device.memory()?.peak <= 2 * rows * features + 64 * rows + leaves * features * 256 * 16);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new(
        device: &Device,
        config: &Config,
        mut objective: impl Objective + 'a,
        data: &Dataset,
        workers: &'a dyn Workers,
    ) -> Result<Self> {
        config.check()?;
        let (output, total_rows) = (objective.output(), workers.total(data.rows())?);
        output.check()?;
        if !(1..=limits::ROWS).contains(&total_rows) {
            return Err(Error::input(format!("training needs 1 to {} rows, not {total_rows}", limits::ROWS)));
        }
        // A worker with no rows cannot tell how many features there are.
        let features =
            workers.gather_numbers(&[data.features() as f64])?.concat().into_iter().fold(0.0, f64::max) as usize;
        check_features(data, features)?;
        let starts = objective.prepare(&data.targets, workers)?;
        expect_len("starts from the objective", starts.len(), output.classes())?;
        if starts.iter().any(|start| !start.score.is_finite()) {
            return Err(Error::input("the objective's first score is not finite"));
        }

        let first_scores: Vec<f64> =
            starts.iter().map(|start| if config.boost_from_average { start.score } else { 0.0 }).collect();
        let bounds = Bounds::find(data, features, total_rows, config, workers)?;
        let training = Binned::new(device, data, &bounds, &first_scores)?;
        let grower = Grower::new(&training, &bounds, total_rows, config, workers)?;
        let pairs = device.repeat(GradientPair::default(), training.scores.len()).collect()?;
        let (objective, model) = (Box::new(objective), Model::new(output, features));
        Ok(Self { workers, objective, starts, first_scores, bounds, training, validation: None, pairs, grower, model })
    }

    /// Keeps the scores of `data` too, for [`validation_metric`](Self::validation_metric). It must come before the
    /// first round.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut trainer = Trainer::new(&device, &config, objective::from_config(&config)?, &data, &Alone)?;
    /// let held_out = Dataset::new(&[90.0], &[3.0])?;
    /// trainer.validate_on(&held_out)?;
    /// trainer.step()?;
    /// assert!(trainer.validate_on(&held_out).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn validate_on(&mut self, data: &Dataset) -> Result<()> {
        if self.model.rounds() > 0 {
            return Err(Error::input("validation data must be given before the first round"));
        }
        check_features(data, self.bounds.len())?;
        self.validation = Some(Binned::new(self.pairs.device(), data, &self.bounds, &self.first_scores)?);
        Ok(())
    }

    /// Runs one round, and returns whether it added trees. Once no class has a valid split, it adds none.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut trainer = Trainer::new(&device, &config, objective::from_config(&config)?, &data, &Alone)?;
    /// assert!(trainer.step()? && trainer.step()?);
    /// assert_eq!(trainer.into_model().rounds(), 2);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn step(&mut self) -> Result<bool> {
        let (rows, is_first) = (self.training.rows(), self.model.rounds() == 0);
        self.objective.gradients(
            self.training.targets.slice(..),
            self.training.scores.slice(..),
            self.pairs.slice_mut(..),
        )?;
        let mut trees = Vec::new();
        for (class, (start, &first_score)) in self.starts.iter().zip(&self.first_scores).enumerate() {
            let (pairs, hessian) =
                (self.pairs.slice(class * rows..(class + 1) * rows), self.objective.constant_hessian());
            let grown = if start.needs_training { self.grower.grow(&self.training, pairs, hessian)? } else { None };
            let mut sets = std::iter::once(&mut self.training).chain(&mut self.validation);
            trees.push(match grown {
                Some(grown) => {
                    sets.try_for_each(|data| data.add_tree(class, &grown))?;
                    to_model_tree(grown, &self.bounds, if is_first { first_score } else { 0.0 })?
                }
                None if is_first => {
                    sets.try_for_each(|data| data.add_constant(class, start.score - first_score))?;
                    Tree::leaf(start.score, self.grower.total_rows)
                }
                None => Tree::leaf(0.0, self.grower.total_rows),
            });
        }
        let is_kept = is_first || trees.iter().any(|tree| !tree.forks.is_empty());
        self.model.trees.extend(trees.into_iter().filter(|_| is_kept));
        Ok(is_kept)
    }

    /// The metric of the model so far on all workers' training rows.
    ///
    /// For a binary objective, `logloss`, `error`, `auc` and `aucpr` take labels above 0 as 1 and the others as 0, as
    /// training does. A ranking metric takes all rows as one group.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut trainer = Trainer::new(&device, &config, objective::from_config(&config)?, &data, &Alone)?;
    /// let before = trainer.training_metric(&"rmse".parse()?)?;
    /// trainer.step()?;
    /// assert!(trainer.training_metric(&"rmse".parse()?)? < before);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn training_metric(&self, metric: &Metric) -> Result<f64> {
        self.training.measure(metric, self.model.output(), self.workers)
    }

    /// As [`training_metric`](Self::training_metric), on the rows given to [`validate_on`](Self::validate_on).
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut trainer = Trainer::new(&device, &config, objective::from_config(&config)?, &data, &Alone)?;
    /// trainer.validate_on(&Dataset::new(&[90.0], &[3.0])?)?;
    /// let before = trainer.validation_metric(&"mae".parse()?)?;
    /// trainer.step()?;
    /// assert!(trainer.validation_metric(&"mae".parse()?)? < before);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn validation_metric(&self, metric: &Metric) -> Result<f64> {
        let validation = self.validation.as_ref().ok_or_else(|| Error::input("no validation data was given"))?;
        validation.measure(metric, self.model.output(), self.workers)
    }

    /// The trees so far.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut trainer = Trainer::new(&device, &config, objective::from_config(&config)?, &data, &Alone)?;
    /// trainer.step()?;
    /// assert!(trainer.into_model().to_string().contains("Tree=0"));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn into_model(self) -> Model {
        self.model
    }
}

impl std::fmt::Debug for Trainer<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Trainer({} rows, {} rounds)", self.training.rows(), self.model.rounds())
    }
}

fn check_features(data: &Dataset, features: usize) -> Result<()> {
    if data.rows() == 0 { Ok(()) } else { expect_len("features", data.features(), features) }
}

/// Turns bins into thresholds, and adds `offset` to every leaf.
fn to_model_tree(grown: GrownTree, bounds: &[Bounds], offset: f64) -> Result<Tree> {
    let leaf_values: Vec<f64> = grown.leaf_values.iter().map(|value| value + offset).collect();
    if !leaf_values.iter().all(|value| value.is_finite()) {
        return Err(Error::input("training has diverged: a leaf's value is not finite"));
    }
    let forks = grown.forks.iter().zip(grown.missing_goes_left).map(|(&(rule, children), missing_goes_left)| {
        let Bounds { upper, has_missing } = &bounds[usize::from(rule.feature)];
        let decision =
            u8::from(missing_goes_left) * Fork::MISSING_GOES_LEFT + u8::from(*has_missing) * Fork::NAN_IS_MISSING;
        Fork {
            threshold: upper[usize::from(rule.last_left)].min(1e300),
            feature: rule.feature.into(),
            decision,
            children,
        }
    });
    Ok(Tree { forks: forks.collect(), leaf_values, history: Some(grown.history) })
}
