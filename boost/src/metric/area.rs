//! The areas under the ROC curve and under the precision-recall curve.

use super::Evaluation;
use super::evaluation::weight_at;
use crate::error::expect_len;
use crate::{Error, Result, Target};
use std::cmp::Reverse;
use warpline::prelude::*;

/// The weight of the positive and of the negative rows so far.
#[derive(Clone, Copy, Default)]
struct Point {
    hits: f64,
    misses: f64,
}

impl Point {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self { hits: self.hits + other.hits, misses: self.misses + other.misses }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Area {
    Roc,
    PrecisionRecall,
    /// Under the precision-recall curve drawn as steps, which is the average precision.
    PrecisionSteps,
}

/// The area of the one class, or the mean over several, each against the rest.
pub(super) fn mean(rows: &Evaluation, kind: Area) -> Result<f64> {
    check_labels(rows)?;
    let classes = rows.classes;
    let (mut sum, mut weights) = (0.0, 0.0);
    for class in 0..classes {
        let tables = rows.labels.iter().enumerate().with(rows.predictions).with(rows.weights());
        let ranked = tables.map(move |(((row, label), predictions), weights)| {
            let label = if classes > 1 { f32::from(label as usize == class) } else { label };
            // Adding 0 makes -0 sort with 0.
            (predictions[row * classes + class] + 0.0, label, weight_at(weights, row) as f32)
        });
        let (area, hits) = area(&curve(ranked.collect()?)?, kind)?;
        let weight = if kind == Area::Roc { hits } else { 1.0 };
        (sum, weights) = (sum + area * weight, weights + weight);
    }
    Ok(sum / weights)
}

/// The mean ROC area over all pairs of classes. A pair ranks its rows by which of the two classes their scores make
/// cheaper to choose, under the `mistake_weights`.
pub(super) fn mean_of_pairs(rows: &Evaluation, mistake_weights: &[f64]) -> Result<f64> {
    check_labels(rows)?;
    let classes = rows.classes;
    if !mistake_weights.is_empty() {
        expect_len("auc_mu_weights", mistake_weights.len(), classes * classes)?;
    }
    let cost = |chosen: usize, class: usize| match chosen == class {
        true => 0.0,
        false => mistake_weights.get(chosen * classes + class).copied().unwrap_or(1.0),
    };
    let mut sum = 0.0;
    for (first, second) in (0..classes).flat_map(|second| (0..second).map(move |first| (first, second))) {
        let savings: Vec<f64> = (0..classes).map(|class| cost(second, class) - cost(first, class)).collect();
        let savings = rows.labels.device().upload(&savings)?;
        let of_pair = rows
            .labels
            .iter()
            .enumerate()
            .filter(move |(_, label)| label as usize == first || label as usize == second);
        let tables = of_pair.with((rows.predictions, rows.weights(), &savings));
        let ranked = tables.map(move |((row, label), (scores, weights, savings))| {
            let lead: f64 = (0..classes).map(|class| savings[class] * f64::from(scores[row * classes + class])).sum();
            (lead as f32 + 0.0, f32::from(label as usize == first), weight_at(weights, row) as f32)
        });
        sum += area(&curve(ranked.collect()?)?, Area::Roc)?.0;
    }
    Ok(sum / (classes * (classes - 1) / 2) as f64)
}

/// With one prediction a row, a label is the part of the row's weight that counts as positive.
fn check_labels(rows: &Evaluation) -> Result<()> {
    let classes = rows.classes;
    let fits =
        move |label| if classes > 1 { Target::from(label).is_class(classes) } else { (0.0..=1.0).contains(&label) };
    let Some(row) = rows.labels.iter().position(move |label| !fits(label))? else { return Ok(()) };
    if classes > 1 {
        return Err(rows.not_a_class(row));
    }
    let problem = format!("an area under a curve needs a label from 0 to 1, not {}", rows.labels.get(row)?);
    Err(Error::Row { row, problem })
}

/// A point after each run of equal predictions, from the highest down. A row is its prediction, label and weight.
fn curve(mut ranked: DeviceVec<(f32, f32, f32)>) -> Result<DeviceVec<Point>> {
    ranked.sort_by_key(|(prediction, _, _)| Reverse(prediction))?;

    let steps = ranked.iter().map(|(_, label, weight)| {
        let (label, weight) = (f64::from(label), f64::from(weight));
        Point { hits: weight * label, misses: weight * (1.0 - label) }
    });
    let runs = steps.runs(ranked.iter().map(|(prediction, _, _)| prediction)).reduce(Point::plus);
    let mut points = runs.map(|(_, step)| step).collect()?;
    points.scan_in_place(Point::plus)?;
    Ok(points)
}

/// The area, which is NaN unless there are rows of both kinds, and the weight of the positive rows.
fn area(curve: &DeviceVec<Point>, kind: Area) -> Result<(f64, f64)> {
    let Point { hits, misses } = curve.len().checked_sub(1).map_or(Ok(Point::default()), |last| curve.get(last))?;
    if hits <= 0.0 || misses <= 0.0 {
        return Ok((f64::NAN, hits));
    }
    let strips = curve.iter().enumerate().with(curve).map(move |((index, to), curve)| {
        let from = curve.get(index.wrapping_sub(1)).unwrap_or_default();
        match kind {
            Area::Roc => (to.misses - from.misses) * (from.hits + to.hits) / 2.0,
            _ if to.hits <= from.hits => 0.0,
            Area::PrecisionRecall => precision_integral(from, to),
            Area::PrecisionSteps => (to.hits - from.hits) * to.hits / (to.hits + to.misses),
        }
    });
    Ok((strips.sum()? / if kind == Area::Roc { hits * misses } else { hits }, hits))
}

/// The integral of precision over the hits of one step, along which misses grow in proportion.
#[inline(always)]
fn precision_integral(from: Point, to: Point) -> f64 {
    let hits = to.hits - from.hits;
    let slope = (to.misses - from.misses) / hits;
    let (growth, offset) = (1.0 + slope, from.misses - slope * from.hits);
    let bend =
        if offset == 0.0 { 0.0 } else { offset / growth * ((to.hits + to.misses) / (from.hits + from.misses)).ln() };
    (hits - bend) / growth
}
