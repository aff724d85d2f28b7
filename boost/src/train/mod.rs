//! Boosting: rounds of gradients, trees and new scores.

mod binned;
mod binning;
mod bounds;
mod categorical;
mod cuts;
mod export;
mod frontier;
mod grow;
mod measure;
mod numbering;
mod partition;
mod renew;
mod sampling;
mod search;
mod slots;
mod split;

pub(crate) use cuts::ZERO;

use crate::error::expect_len;
use crate::model::Tree;
use crate::objective::{self, Objective, Start};
use crate::{Alone, Config, Dataset, Error, GradientPair, Metric, Model, Result, Workers, limits};
use binned::Binned;
use binning::Columns;
use bounds::Bounds;
use grow::Grower;
use numbering::Numbering;
use renew::Renewal;
use sampling::{FeatureSampler, RowSampler};
use warpline::prelude::*;

/// The samples of rows or features that a round tries, before it gives up finding a split.
const SAMPLES_TRIED: usize = 32;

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
    config: Config,
    objective: Box<dyn Objective + 'a>,
    renewal: Option<Renewal>,
    starts: Vec<Start>,
    /// What the scores of each class start at.
    first_scores: Vec<f64>,
    bounds: Vec<Bounds>,
    training: Binned,
    validation: Option<Binned>,
    pairs: DeviceVec<GradientPair>,
    grower: Grower<'a>,
    row_sampler: Option<RowSampler>,
    feature_sampler: Option<FeatureSampler>,
    model: Model,
    /// The rounds of the model that it resumed from.
    earlier_rounds: usize,
}

impl<'a> Trainer<'a> {
    /// Bins `data` onto the device. The objective's parameters in `config` only go into the model's record of its
    /// parameters, and into metrics.
    ///
    /// Training takes at most two bytes of device memory a cell, 64 a row and class, and a histogram a leaf. Sampling,
    /// categories, quantiles and ranking add to that.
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
        objective: impl Objective + 'a,
        data: &Dataset,
        workers: &'a dyn Workers,
    ) -> Result<Self> {
        Self::start(device, config, Box::new(objective), data, workers, None)
    }

    /// As [`new`](Self::new), but its rounds follow those of `model`, whose names and layout stay. The objective must
    /// turn scores into predictions as the model does. Features that are categorical in the model are so in `data`.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let model = warpline_boost::train(&device, &config, &data)?;
    /// let mut trainer = Trainer::resume(&device, &config, objective::from_config(&config)?, &data, &Alone, model)?;
    /// trainer.step()?;
    /// assert_eq!(trainer.into_model().rounds(), 101);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn resume(
        device: &Device,
        config: &Config,
        objective: impl Objective + 'a,
        data: &Dataset,
        workers: &'a dyn Workers,
        model: Model,
    ) -> Result<Self> {
        Self::start(device, config, Box::new(objective), data, workers, Some(model))
    }

    fn start(
        device: &Device,
        config: &Config,
        mut objective: Box<dyn Objective + 'a>,
        data: &Dataset,
        workers: &'a dyn Workers,
        model: Option<Model>,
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
        let mut model = model.unwrap_or_else(|| Model::new(output, features));
        expect_len("features, as in the model to resume from", features, model.feature_names().len())?;
        model.adopt(output)?;
        let earlier_rounds = model.rounds();

        if let Some(sizes) = &data.group_sizes {
            objective.set_groups(sizes);
        }
        let mut starts = objective.prepare(&data.targets, workers)?;
        expect_len("starts from the objective", starts.len(), output.classes())?;
        if starts.iter().any(|start| !start.score.is_finite()) {
            return Err(Error::input("the objective's first score is not finite"));
        }
        if workers.total(data.initial_scores.is_some().into())? > 0 {
            starts.iter_mut().for_each(|start| start.score = 0.0);
        }
        let first_scores: Vec<f64> =
            starts.iter().map(|start| if config.boost_from_average { start.score } else { 0.0 }).collect();

        let numbering = Numbering::new(data.group_sizes.as_deref(), total_rows, workers)?;
        let is_categorical = categorical_features(data, &model, workers)?;
        let (columns, bounds) = Columns::with_bounds(device, data, &is_categorical, &numbering, config, workers)?;
        let training = Binned::new(columns, data, &model, &first_scores)?;
        let grower = Grower::new(&training, &bounds, total_rows, config, workers)?;
        let codes = bounds.iter().filter(|own| own.is_categorical);
        model.describe_training(config, objective.name(), codes.map(|own| (own.feature, &own.upper[..])));

        let is_usable: Vec<bool> = grower.feature_bins[..features].iter().map(|bins| bins.is_usable).collect();
        let earlier_trees = earlier_rounds * starts.iter().filter(|start| start.needs_training).count();
        Ok(Self {
            workers,
            config: config.clone(),
            renewal: Renewal::of(&*objective, &data.targets, workers)?,
            objective,
            starts,
            first_scores,
            bounds,
            pairs: device.repeat(GradientPair::default(), training.scores.len()).collect()?,
            training,
            validation: None,
            grower,
            row_sampler: RowSampler::new(device, config, numbering, data.rows(), earlier_rounds)?,
            feature_sampler: FeatureSampler::new(config, &is_usable, earlier_trees),
            model,
            earlier_rounds,
        })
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
        if self.model.rounds() > self.earlier_rounds {
            return Err(Error::input("validation data must be given before the first round"));
        }
        let features = self.model.feature_names().len();
        check_features(data, features)?;
        let room = binning::room(data.rows(), features, &self.config);
        let columns = Columns::new(self.pairs.device(), data, &self.bounds, room)?;
        self.validation = Some(Binned::new(columns, data, &self.model, &self.first_scores)?);
        Ok(())
    }

    /// Runs one round, and returns whether it added trees. Once no class has a valid split, it adds none. Where rows or
    /// features are sampled, it tries up to 32 samples for one.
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
        self.objective.gradients(
            self.training.targets.slice(..),
            self.training.scores.slice(..),
            self.pairs.slice_mut(..),
        )?;
        let is_sampled = self.row_sampler.is_some() || self.feature_sampler.is_some();
        for _ in 0..if is_sampled { SAMPLES_TRIED } else { 1 } {
            self.row_sampler.iter_mut().try_for_each(|sampler| sampler.advance(self.workers))?;
            let trees = (0..self.starts.len()).map(|class| self.add_tree(class)).collect::<Result<Vec<_>>>()?;
            if self.model.rounds() == 0 || trees.iter().any(|tree| !tree.forks.is_empty()) {
                self.model.trees.extend(trees);
                return Ok(true);
            }
            self.row_sampler.iter_mut().for_each(RowSampler::discard);
        }
        Ok(false)
    }

    /// Grows the round's tree for `class`, and adds it to the scores.
    fn add_tree(&mut self, class: usize) -> Result<Tree> {
        let (rows, is_first, rate) = (self.training.rows(), self.model.rounds() == 0, self.config.learning_rate);
        let (start, first_score) = (self.starts[class], self.first_scores[class]);
        let bag = self.row_sampler.as_ref().and_then(|sampler| sampler.bag.as_ref());
        let mut grown = None;
        if start.needs_training {
            let (pairs, hessian) =
                (self.pairs.slice(class * rows..(class + 1) * rows), self.objective.constant_hessian());
            let chosen = self.feature_sampler.as_mut().map(FeatureSampler::next);
            let chosen = chosen.map(|chosen| self.bounds.iter().map(|column| chosen[column.feature]).collect());
            grown = self.grower.grow(&self.training, pairs, hessian, bag, chosen)?;
        }
        if let (Some(grown), Some(renewal)) = (&mut grown, self.renewal) {
            let values = renewal.values(&self.training, class, grown, bag, self.workers)?;
            grown.leaf_values = values.into_iter().map(|value| value * rate).collect();
        }
        let mut sets = std::iter::once(&mut self.training).chain(&mut self.validation);
        match grown {
            Some(grown) => {
                sets.try_for_each(|data| data.add_tree(class, &grown))?;
                grown.into_model_tree(&self.bounds, rate, if is_first { first_score } else { 0.0 })
            }
            None if is_first => {
                sets.try_for_each(|data| data.add_constant(class, start.score - first_score))?;
                Ok(Tree::leaf(start.score, self.grower.total_rows))
            }
            None => Ok(Tree::leaf(0.0, self.grower.total_rows)),
        }
    }

    /// The metric of the model so far on all workers' training rows.
    ///
    /// For a binary objective, `logloss`, `error`, `auc` and `aucpr` take labels above 0 as 1 and the others as 0, as
    /// training does. A ranking metric is the mean over the data's groups, in which `map` and `pre` take labels above 0
    /// as relevant; without groups, all rows are one. `auc` and `aucpr` refuse rows that lack a class.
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
        self.training.measure(&metric.clone().with_settings(&self.config), self.model.output(), self.workers)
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
        validation.measure(&metric.clone().with_settings(&self.config), self.model.output(), self.workers)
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

/// For each feature, whether the model or any worker's data has it as categorical.
fn categorical_features(data: &Dataset, model: &Model, workers: &dyn Workers) -> Result<Vec<bool>> {
    let own = |feature| i64::from(model.is_categorical(feature) || data.categorical_features.contains(&feature));
    let mut votes: Vec<i64> = (0..model.feature_names().len()).map(own).collect();
    workers.sum(&mut votes)?;
    Ok(votes.into_iter().map(|votes| votes > 0).collect())
}
