//! How good predictions are, as XGBoost measures it, or LightGBM where only it has the metric.

mod area;
mod by_row;
mod evaluation;
mod name;
mod ranking;

pub use evaluation::Evaluation;

use crate::{Config, Error, Result, Workers};
use area::Area;
use by_row::RowLoss;
use ranking::{Ranker, Ranking};

/// A measure of predictions, made by parsing its name.
///
/// | Names | For |
/// |---|---|
/// | `rmse`, `l2`, `rmsle`, `mae`, `mape`, `poisson`, `r2` | regression |
/// | `huber@1.5`, `quantile@0.5`, `tweedie@1.2` | regression. Without `@`, a [`Trainer`](crate::Trainer) takes its `alpha` or `tweedie_variance_power`, and others their defaults |
/// | `logloss`, `error`, `error@0.7` | two classes |
/// | `mlogloss`, `merror` | several classes |
/// | `auc`, `aucpr`, `average_precision` | two or several classes |
/// | `auc_mu` | several classes, by their raw scores. A [`Trainer`](crate::Trainer) takes its `auc_mu_weights` |
/// | `ndcg`, `map`, `pre` | ranking. `@k` looks at the first k of a group (32 if not given). A final `-` scores a group with nothing relevant as 0, not 1 |
///
/// LightGBM's names for them, such as `l1` and `binary_logloss`, work too.
///
/// ```
/// use warpline::prelude::*;
/// use warpline_boost::{Alone, Evaluation, Metric, Tally};
///
/// let device = Device::best()?;
/// let (predictions, labels) = (device.upload(&[1.0, 5.0])?, device.upload(&[2.0, 2.0])?);
/// let rows = Evaluation::new(&predictions, &labels);
/// let mae: Metric = "mae".parse()?;
/// assert_eq!(mae.evaluate(&rows, &Alone)?, 2.0);
/// assert!(mae.is_better(1.5, 2.0));
///
/// let elsewhere = Tally { residue: 5.0, weight: 1.0 };
/// assert_eq!(mae.finish(mae.tally(&rows)? + elsewhere)?, 3.0);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    name: String,
    kind: Kind,
    /// The weights of `auc_mu`, `[class][class]`. If it is empty, all mistakes weigh 1.
    mistake_weights: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Row(RowLoss),
    Area(Area),
    /// `auc_mu`.
    PairwiseArea,
    /// `r2`.
    Determination,
    Ranking(Ranker),
}

/// What some rows add to a metric. Tallies of other rows add to it.
///
/// ```
/// use warpline_boost::Tally;
///
/// let [here, elsewhere] = [1.0, 5.0].map(|residue| Tally { residue, weight: 2.0 });
/// assert_eq!(here + elsewhere, Tally { residue: 6.0, weight: 4.0 });
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// The weighted sum of the rows' losses, or of the groups' scores.
    pub residue: f64,
    /// The sum of their weights.
    pub weight: f64,
}

impl std::ops::Add for Tally {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { residue: self.residue + other.residue, weight: self.weight + other.weight }
    }
}

impl Metric {
    /// The usual metric of the objective that `config` names.
    ///
    /// ```
    /// let mut config = warpline_boost::Config::default();
    /// config.objective = "binary".into();
    /// assert_eq!(warpline_boost::Metric::for_objective(&config)?.to_string(), "logloss");
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn for_objective(config: &Config) -> Result<Self> {
        let name = match crate::objective::main_name(&config.objective)? {
            "regression" => "rmse",
            "regression_l1" => "mae",
            "binary" => "logloss",
            "multiclass" | "multiclassova" => "mlogloss",
            "lambdarank" => "ndcg@5",
            same => same,
        };
        Ok(name.parse::<Self>()?.with_settings(config))
    }

    /// Takes from `config` what the name has left open.
    pub(crate) fn with_settings(mut self, config: &Config) -> Self {
        match &mut self.kind {
            Kind::Row(RowLoss::Huber { delta: open @ None } | RowLoss::Quantile { level: open @ None }) => {
                *open = Some(config.alpha);
            }
            Kind::Row(RowLoss::Tweedie { power: open @ None }) => *open = Some(config.tweedie_variance_power),
            Kind::PairwiseArea => self.mistake_weights.clone_from(&config.auc_mu_weights),
            _ => {}
        }
        self
    }

    /// Makes `ndcg` take a label itself as its gain, not 2^label - 1.
    ///
    /// ```
    /// let ndcg: warpline_boost::Metric = "ndcg@5-".parse()?;
    /// assert_ne!(ndcg.clone().with_linear_gain(), ndcg);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    #[must_use]
    pub fn with_linear_gain(mut self) -> Self {
        if let Kind::Ranking(ranker) = &mut self.kind {
            ranker.has_linear_gain = true;
        }
        self
    }

    /// The value over the rows of all `workers`, each of which has whole groups.
    ///
    /// The areas, such as `auc`, and `r2` need all rows in one place, so they refuse several workers.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (chances, labels) = (device.upload(&[0.2, 0.9, 0.4])?, device.upload(&[0.0, 1.0, 1.0])?);
    /// assert_eq!("auc".parse::<Metric>()?.evaluate(&Evaluation::new(&chances, &labels), &Alone)?, 1.0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn evaluate(&self, rows: &Evaluation, workers: &dyn Workers) -> Result<f64> {
        rows.check(self)?;
        match (self.kind, workers.count()) {
            (Kind::Area(area), 1) => return area::mean(rows, area),
            (Kind::PairwiseArea, 1) => return area::mean_of_pairs(rows, &self.mistake_weights),
            (Kind::Determination, 1) => return by_row::determination(rows),
            _ => {}
        }
        let Tally { residue, weight } = self.tally(rows)?;
        let tallies = workers.gather_numbers(&[residue, weight])?;
        self.finish(tallies.iter().fold(Tally::default(), |sum, own| sum + Tally { residue: own[0], weight: own[1] }))
    }

    /// What `rows` add to the metric. The areas and `r2` have no tally.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// let (predictions, labels) = (device.upload(&[1.0, 5.0])?, device.upload(&[2.0, 2.0])?);
    /// let tally = "rmse".parse::<Metric>()?.tally(&Evaluation::new(&predictions, &labels))?;
    /// assert_eq!(tally, Tally { residue: 10.0, weight: 2.0 });
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn tally(&self, rows: &Evaluation) -> Result<Tally> {
        rows.check(self)?;
        match self.kind {
            Kind::Row(loss) => by_row::tally(rows, loss),
            Kind::Ranking(ranker) => ranker.tally(rows),
            _ => Err(Error::input(format!("{self} needs all rows in one place, so it cannot be added up from parts"))),
        }
    }

    /// The value of the rows that add up to `tally`.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// assert_eq!("rmse".parse::<Metric>()?.finish(Tally { residue: 18.0, weight: 2.0 })?, 3.0);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn finish(&self, Tally { residue, weight }: Tally) -> Result<f64> {
        let mean = if weight == 0.0 { residue } else { residue / weight };
        match self.kind {
            Kind::Row(RowLoss::RootOfSquared | RowLoss::SquaredLog) => Ok(mean.sqrt()),
            Kind::Row(RowLoss::ClassError | RowLoss::ClassLog) => Ok(residue / weight),
            Kind::Ranking(_) if mean > 1.0 + 1e-6 => Err(Error::input(format!(
                "{self} is {mean}, above 1: groups with nothing relevant count 1 whatever their weight"
            ))),
            Kind::Ranking(_) if mean > 1.0 => Ok(1.0),
            _ => Ok(mean),
        }
    }

    /// Whether `value` is strictly better than `other`. Anything is better than NaN.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Evaluation, Metric, Tally};
    /// assert!("auc".parse::<Metric>()?.is_better(0.9, 0.8) && "rmse".parse::<Metric>()?.is_better(0.8, 0.9));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn is_better(&self, value: f64, other: f64) -> bool {
        (other.is_nan() && !value.is_nan()) || if self.is_by_row() { value < other } else { value > other }
    }

    pub(crate) fn is_by_row(&self) -> bool {
        matches!(self.kind, Kind::Row(_))
    }

    pub(crate) fn is_ranking(&self) -> bool {
        matches!(self.kind, Kind::Ranking(_))
    }

    /// Whether it takes a group's rows as relevant or not, with no grades.
    pub(crate) fn judges_relevance(&self) -> bool {
        matches!(self.kind, Kind::Ranking(ranker) if ranker.measure != Ranking::DiscountedGain)
    }

    /// Whether it takes the labels of one prediction a row as yes or no.
    pub(crate) fn judges_classes(&self) -> bool {
        matches!(self.kind, Kind::Row(RowLoss::Log | RowLoss::Error { .. }) | Kind::Area(_))
    }

    pub(crate) fn takes_raw_scores(&self) -> bool {
        self.kind == Kind::PairwiseArea
    }
}
