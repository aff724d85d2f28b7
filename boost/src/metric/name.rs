//! The names of metrics.

use super::ranking::{Ranker, Ranking};
use super::{Area, Kind, Metric, RowLoss};
use crate::{Error, Result};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

const DEFAULT_TOP: usize = 32;

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = "rmse, l2, rmsle, mae, mape, r2, huber[@delta], quantile[@level], poisson, tweedie[@power], \
            logloss, error[@threshold], merror, mlogloss, auc, aucpr, average_precision, auc_mu, \
            ndcg[@k][-], map[@k][-] and pre[@k][-], where k is 1 or more";
        let kind = kind(name).ok_or_else(|| Error::parameter("metric", format!("`{name}` is not one of {names}")))?;
        Ok(Self { name: name.into(), kind, mistake_weights: Vec::new() })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.name)
    }
}

fn kind(name: &str) -> Option<Kind> {
    let setting = |text: &str, range: Range<f64>| text.parse().ok().filter(|value| range.contains(value)).map(Some);
    Some(Kind::Row(match name {
        "rmse" | "l2_root" | "root_mean_squared_error" => RowLoss::RootOfSquared,
        "l2" | "mse" | "mean_squared_error" | "regression" | "regression_l2" => RowLoss::Squared,
        "rmsle" => RowLoss::SquaredLog,
        "mae" | "l1" | "mean_absolute_error" | "regression_l1" => RowLoss::Absolute,
        "mape" | "mean_absolute_percentage_error" => RowLoss::Relative,
        "huber" => RowLoss::Huber { delta: None },
        "quantile" => RowLoss::Quantile { level: None },
        "tweedie" => RowLoss::Tweedie { power: None },
        "poisson" => RowLoss::Poisson,
        "logloss" | "binary_logloss" | "binary" | "xentropy" | "cross_entropy" => RowLoss::Log,
        "error" | "binary_error" => RowLoss::Error { threshold: 0.5 },
        "merror" | "multi_error" => RowLoss::ClassError,
        "mlogloss" | "multi_logloss" | "multiclass" | "softmax" => RowLoss::ClassLog,
        "multiclassova" | "multiclass_ova" | "ova" | "ovr" => RowLoss::ClassLog,
        "auc" => return Some(Kind::Area(Area::Roc)),
        "aucpr" => return Some(Kind::Area(Area::PrecisionRecall)),
        "average_precision" => return Some(Kind::Area(Area::PrecisionSteps)),
        "auc_mu" => return Some(Kind::PairwiseArea),
        "r2" => return Some(Kind::Determination),
        _ => match name.split_once('@') {
            Some(("error", text)) => RowLoss::Error { threshold: text.parse().ok().filter(|t: &f32| t.is_finite())? },
            Some(("huber", text)) => RowLoss::Huber { delta: setting(text, f64::MIN_POSITIVE..f64::INFINITY)? },
            Some(("quantile", text)) => RowLoss::Quantile { level: setting(text, f64::MIN_POSITIVE..1.0)? },
            Some(("tweedie", text)) => RowLoss::Tweedie { power: setting(text, 1.0..2.0)? },
            _ => return ranking(name),
        },
    }))
}

fn ranking(name: &str) -> Option<Kind> {
    let (name, is_strict) = name.strip_suffix('-').map_or((name, false), |name| (name, true));
    let (name, top) = match name.split_once('@') {
        Some((name, top)) if top.bytes().all(|byte| byte.is_ascii_digit()) => {
            (name, top.parse().ok().filter(|&top| top > 0)?)
        }
        _ => (name, DEFAULT_TOP),
    };
    let measure = match name {
        "ndcg" | "lambdarank" => Ranking::DiscountedGain,
        "map" | "mean_average_precision" => Ranking::AveragePrecision,
        "pre" => Ranking::Precision,
        _ => return None,
    };
    Some(Kind::Ranking(Ranker { measure, top, is_strict, has_linear_gain: false }))
}
