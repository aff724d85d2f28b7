//! The names of metrics.

use super::ranking::{Ranker, Ranking};
use super::{Kind, Metric, RowLoss};
use crate::{Error, Result};
use std::fmt;
use std::str::FromStr;

const DEFAULT_TOP: usize = 32;

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = "rmse, rmsle, mae, mape, logloss, error[@threshold], merror, mlogloss, auc, aucpr, \
            ndcg[@k][-], map[@k][-] and pre[@k][-], where k is 1 or more";
        let kind = kind(name).ok_or_else(|| Error::parameter("metric", format!("`{name}` is not one of {names}")))?;
        Ok(Self { name: name.into(), kind })
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.name)
    }
}

fn kind(name: &str) -> Option<Kind> {
    Some(match name {
        "rmse" => Kind::Row(RowLoss::Squared),
        "rmsle" => Kind::Row(RowLoss::SquaredLog),
        "mae" => Kind::Row(RowLoss::Absolute),
        "mape" => Kind::Row(RowLoss::Relative),
        "logloss" => Kind::Row(RowLoss::Log),
        "error" => Kind::Row(RowLoss::Error { threshold: 0.5 }),
        "merror" => Kind::Row(RowLoss::ClassError),
        "mlogloss" => Kind::Row(RowLoss::ClassLog),
        "auc" => Kind::RocArea,
        "aucpr" => Kind::PrecisionRecallArea,
        _ => match name.strip_prefix("error@") {
            Some(threshold) => {
                Kind::Row(RowLoss::Error { threshold: threshold.parse().ok().filter(|t: &f32| t.is_finite())? })
            }
            None => ranking(name)?,
        },
    })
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
        "ndcg" => Ranking::DiscountedGain,
        "map" => Ranking::AveragePrecision,
        "pre" => Ranking::Precision,
        _ => return None,
    };
    Some(Kind::Ranking(Ranker { measure, top, is_strict, has_linear_gain: false }))
}
