//! Quantiles of sorted values, by LightGBM's rules. They run on the host and on a device.

use super::positive_weight;
use crate::{Result, Target, Workers};
use rayon::prelude::*;

/// Of `len` rising values, one or more, that weigh the same.
#[inline(always)]
pub(crate) fn plain(len: usize, value: impl Fn(usize) -> f64, level: f64) -> f64 {
    let from_top = (len - 1) as f64 * (1.0 - level);
    let upper = (len - 1).saturating_sub(from_top as usize);
    value(upper) - (value(upper) - value(upper.saturating_sub(1))) * from_top.fract()
}

/// Of `len` rising values, one or more. `through` gives the weight of one and all before it.
#[inline(always)]
pub(crate) fn weighted(len: usize, value: impl Fn(usize) -> f64, through: impl Fn(usize) -> f64, level: f64) -> f64 {
    let goal = through(len - 1) * level;
    let place = crate::places::partition_point(0..len - 1, |place| through(place) <= goal);
    if place == 0 || place == len - 1 {
        return value(place);
    }
    let (below, before) = (value(place - 1), through(place - 1));
    let weight = through(place) - before;
    if weight < 1.0 { below } else { below + (goal - before) / weight * (value(place) - below) }
}

/// Of the `goal` of all workers' labels.
pub(super) fn of_labels(
    targets: &[Target],
    goal: impl Fn(f32) -> f32,
    level: f64,
    workers: &dyn Workers,
) -> Result<f64> {
    let own: Vec<f64> = targets.iter().flat_map(|target| [goal(target.label), target.weight].map(f64::from)).collect();
    let mut all = workers.gather_numbers(&own)?.concat();
    let rows = all.as_chunks_mut::<2>().0;
    rows.par_sort_unstable_by(|left, right| left[0].total_cmp(&right[0]).then(left[1].total_cmp(&right[1])));
    let is_unweighted = rows.iter().all(|row| row[1] == 1.0);
    (1..rows.len()).for_each(|place| rows[place][1] += rows[place - 1][1]);
    positive_weight(rows.last().map_or(0.0, |row| row[1]))?;
    let (len, value) = (rows.len(), |place: usize| rows[place][0]);
    let quantile =
        if is_unweighted { plain(len, value, level) } else { weighted(len, value, |place| rows[place][1], level) };
    Ok(f64::from(quantile as f32))
}
