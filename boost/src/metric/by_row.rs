//! Metrics that are a weighted mean of each row's loss: one fused reduce.

use super::evaluation::weight_at;
use super::{Evaluation, Tally};
use crate::{Config, Result, Target};
use std::ops::Add;
use warpline::prelude::*;
use warpline::{Closure, View};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowLoss {
    RootOfSquared,
    Squared,
    SquaredLog,
    Absolute,
    Relative,
    /// These three take their setting from the training's parameters, if their name has none.
    Huber {
        delta: Option<f64>,
    },
    Quantile {
        level: Option<f64>,
    },
    Tweedie {
        power: Option<f64>,
    },
    Poisson,
    Log,
    Error {
        threshold: f32,
    },
    ClassError,
    ClassLog,
}

/// Keeps the logarithm of a sure mistake finite, and lets NaN through.
#[inline(always)]
fn floored(chance: f64) -> f64 {
    if chance < 1e-16 { 1e-16 } else { chance }
}

/// The same for a predicted count, with LightGBM's floor.
#[inline(always)]
fn positive(mean: f64) -> f64 {
    if mean < 1e-10 { 1e-10 } else { mean }
}

/// Each loss has a kernel of its own. One with all of them takes the driver seconds to load.
pub(super) fn tally(rows: &Evaluation, loss: RowLoss) -> Result<Tally> {
    let classes = rows.classes;
    match loss {
        RowLoss::RootOfSquared | RowLoss::Squared => of_numbers(rows, |truth, guess| (truth - guess) * (truth - guess)),
        RowLoss::SquaredLog => of_numbers(rows, |truth, guess| ((1.0 + truth).ln() - (1.0 + guess).ln()).powi(2)),
        RowLoss::Absolute => of_numbers(rows, |truth, guess| (truth - guess).abs()),
        RowLoss::Relative => of_numbers(rows, |truth, guess| ((truth - guess) / truth).abs()),
        RowLoss::Huber { delta } => {
            let delta = delta.unwrap_or(Config::default().alpha);
            of_numbers(rows, move |truth, guess| {
                let error = (truth - guess).abs();
                if error <= delta { error * error / 2.0 } else { delta * (error - delta / 2.0) }
            })
        }
        RowLoss::Quantile { level } => {
            let level = level.unwrap_or(Config::default().alpha);
            of_numbers(rows, move |truth, guess| (truth - guess) * if truth < guess { level - 1.0 } else { level })
        }
        RowLoss::Tweedie { power } => match power.unwrap_or(Config::default().tweedie_variance_power) {
            // The formula divides by 0 there. This is its limit, but for a constant.
            1.0 => tally(rows, RowLoss::Poisson),
            power => of_numbers(rows, move |truth, guess| {
                let mean = positive(guess);
                ((1.0 - power) * mean.ln()).exp() * (mean / (2.0 - power) - truth / (1.0 - power))
            }),
        },
        RowLoss::Poisson => of_numbers(rows, |truth, guess| positive(guess) - truth * positive(guess).ln()),
        RowLoss::Log => {
            of_numbers(rows, |truth, guess| -truth * floored(guess).ln() - (1.0 - truth) * floored(1.0 - guess).ln())
        }
        RowLoss::Error { threshold } => {
            of_numbers(rows, move |truth, guess| if guess > threshold.into() { 1.0 - truth } else { truth })
        }
        RowLoss::ClassError => of_classes(rows, move |class, predictions, first| {
            let better = |best, place| if predictions[place] > predictions[best] { place } else { best };
            f64::from((first + 1..first + classes).fold(first, better) != first + class)
        }),
        RowLoss::ClassLog => {
            of_classes(rows, |class, predictions, first| -floored(predictions[first + class].into()).ln())
        }
    }
}

/// The share of the labels' variance that the predictions explain. If the labels are all alike, it is 1 or 0.
pub(super) fn determination(rows: &Evaluation) -> Result<f64> {
    let labels = of_numbers(rows, |truth, _| truth)?;
    let mean = labels.residue / labels.weight;
    let total = of_numbers(rows, move |truth, _| (truth - mean) * (truth - mean))?.residue;
    let unexplained = tally(rows, RowLoss::Squared)?.residue;
    Ok(if total > 0.0 { 1.0 - unexplained / total } else { f64::from(unexplained == 0.0) })
}

/// `loss` takes a row's label and its one prediction.
fn of_numbers(rows: &Evaluation, loss: impl Fn(f64, f64) -> f64 + Closure) -> Result<Tally> {
    let tallies = rows.labels.iter().zip(rows.predictions).enumerate().with(rows.weights());
    let tally = move |((row, (label, guess)), weights): ((usize, (f32, f32)), View<f32>)| {
        weighted(loss(label.into(), guess.into()), weight_at(weights, row))
    };
    Ok(tallies.map(tally).fold(Tally::default(), Tally::add)?)
}

/// `loss` takes a row's class, all predictions, and where the row's start.
fn of_classes(rows: &Evaluation, loss: impl Fn(usize, View<f32>, usize) -> f64 + Closure) -> Result<Tally> {
    const NO_ROW: usize = usize::MAX;
    let classes = rows.classes;
    let tables = rows.labels.iter().enumerate().with(rows.predictions).with(rows.weights());
    let tallies =
        tables.map(move |(((row, label), predictions), weights)| match Target::from(label).is_class(classes) {
            true => (weighted(loss(label as usize, predictions, row * classes), weight_at(weights, row)), NO_ROW),
            false => (Tally::default(), row),
        });
    match tallies.fold((Tally::default(), NO_ROW), |left, right| (left.0 + right.0, left.1.min(right.1)))? {
        (tally, NO_ROW) => Ok(tally),
        (_, row) => Err(rows.not_a_class(row)),
    }
}

#[inline(always)]
fn weighted(loss: f64, weight: f64) -> Tally {
    Tally { residue: loss * weight, weight }
}
