//! The areas under the ROC curve and under the precision-recall curve.

use super::Evaluation;
use super::evaluation::weight_at;
use crate::{Result, Target};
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

/// The area of the one class, or the mean over several, each against the rest.
pub(super) fn mean(rows: &Evaluation, is_roc: bool) -> Result<f64> {
    let classes = rows.classes;
    if classes > 1
        && let Some(row) = rows.labels.iter().position(move |label| !Target::from(label).is_class(classes))?
    {
        return Err(rows.not_a_class(row));
    }
    let (mut sum, mut weights) = (0.0, 0.0);
    for class in 0..classes {
        let (area, hits) = area(&curve(rows, class)?, is_roc)?;
        let weight = if is_roc { hits } else { 1.0 };
        (sum, weights) = (sum + area * weight, weights + weight);
    }
    Ok(sum / weights)
}

/// A point after each run of equal predictions, from the highest down.
fn curve(rows: &Evaluation, class: usize) -> Result<DeviceVec<Point>> {
    let classes = rows.classes;
    let tables = rows.labels.iter().enumerate().with(rows.predictions).with(rows.weights());
    let ranked = tables.map(move |(((row, label), predictions), weights)| {
        let label = if classes > 1 { f32::from(label as usize == class) } else { label };
        // Adding 0 makes -0 sort with 0.
        (predictions[row * classes + class] + 0.0, label, weight_at(weights, row) as f32)
    });
    let mut ranked = ranked.collect()?;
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
fn area(curve: &DeviceVec<Point>, is_roc: bool) -> Result<(f64, f64)> {
    let Point { hits, misses } = curve.len().checked_sub(1).map_or(Ok(Point::default()), |last| curve.get(last))?;
    if hits <= 0.0 || misses <= 0.0 {
        return Ok((f64::NAN, hits));
    }
    let strips = curve.iter().enumerate().with(curve).map(move |((index, to), curve)| {
        let from = curve.get(index.wrapping_sub(1)).unwrap_or_default();
        if is_roc { (to.misses - from.misses) * (from.hits + to.hits) / 2.0 } else { precision_integral(from, to) }
    });
    Ok((strips.sum()? / if is_roc { hits * misses } else { hits }, hits))
}

/// The integral of precision over the hits of one step, along which misses grow in proportion.
#[inline(always)]
fn precision_integral(from: Point, to: Point) -> f64 {
    let hits = to.hits - from.hits;
    if hits <= 0.0 {
        return 0.0;
    }
    let slope = (to.misses - from.misses) / hits;
    let (growth, offset) = (1.0 + slope, from.misses - slope * from.hits);
    let bend =
        if offset == 0.0 { 0.0 } else { offset / growth * ((to.hits + to.misses) / (from.hits + from.misses)).ln() };
    (hits - bend) / growth
}
