//! Metrics that are a weighted mean of each row's loss: one fused reduce.

use super::evaluation::weight_at;
use super::{Evaluation, Tally};
use crate::{Result, Target};
use warpline::View;
use warpline::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RowLoss {
    Squared,
    SquaredLog,
    Absolute,
    Relative,
    Log,
    Error { threshold: f32 },
    ClassError,
    ClassLog,
}

/// Keeps the logarithm of a sure mistake finite, and lets NaN through.
#[inline(always)]
fn floored(chance: f64) -> f64 {
    if chance < 1e-16 { 1e-16 } else { chance }
}

impl RowLoss {
    /// The loss of the row whose predictions start at `first`, unless its label should be a class and is not.
    #[inline(always)]
    fn of(self, label: f32, predictions: View<f32>, first: usize, classes: usize) -> Option<f64> {
        if classes > 1 && !Target::from(label).is_class(classes) {
            return None;
        }
        let (truth, guess) = (f64::from(label), f64::from(predictions[first]));
        // The losses share two logarithms, each of which is long code on a GPU.
        let arguments = match self {
            Self::SquaredLog => [1.0 + truth, 1.0 + guess],
            Self::Log => [floored(guess), floored(1.0 - guess)],
            Self::ClassLog => [floored(predictions[first + label as usize].into()), 1.0],
            _ => [1.0; 2],
        };
        let logs = arguments.map(|argument| if argument == 1.0 { 0.0 } else { argument.ln() });
        Some(match self {
            Self::Squared => (truth - guess) * (truth - guess),
            Self::SquaredLog => (logs[0] - logs[1]) * (logs[0] - logs[1]),
            Self::Absolute => (truth - guess).abs(),
            Self::Relative => ((truth - guess) / truth).abs(),
            Self::Log => -truth * logs[0] - (1.0 - truth) * logs[1],
            Self::Error { threshold } if predictions[first] > threshold => 1.0 - truth,
            Self::Error { .. } => truth,
            Self::ClassError => {
                let places = first + 1..first + classes;
                let best =
                    places.fold(first, |best, place| if predictions[place] > predictions[best] { place } else { best });
                f64::from(best - first != label as usize)
            }
            Self::ClassLog => -logs[0],
        })
    }
}

pub(super) fn tally(rows: &Evaluation, loss: RowLoss) -> Result<Tally> {
    const NO_ROW: usize = usize::MAX;
    let classes = rows.classes;
    let tables = rows.labels.iter().enumerate().with(rows.predictions).with(rows.weights());
    let tallies = tables.map(move |(((row, label), predictions), weights)| {
        let weight = weight_at(weights, row);
        match loss.of(label, predictions, row * classes, classes) {
            Some(loss) => (Tally { residue: loss * weight, weight }, NO_ROW),
            None => (Tally::default(), row),
        }
    });
    match tallies.fold((Tally::default(), NO_ROW), |left, right| (left.0 + right.0, left.1.min(right.1)))? {
        (tally, NO_ROW) => Ok(tally),
        (_, row) => Err(rows.not_a_class(row)),
    }
}
