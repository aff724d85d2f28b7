//! Where each feature's bins end, by LightGBM's rules.

use crate::{Config, Dataset, Result, Workers};
use rayon::prelude::*;

/// Values no further than this from 0 share a bin of their own.
pub(crate) const ZERO: f64 = 1e-35f32 as f64;
/// Beyond this many rows, bounds come from a sample of about this size.
const SAMPLE_ROWS: usize = 200_000;
/// Features whose samples are in memory at once.
const FEATURES_AT_ONCE: usize = 64;

/// One feature's bins.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bounds {
    /// Rising, and ending in infinity. A value's bin is the first bound that is not below it.
    pub upper: Vec<f64>,
    /// Whether one more bin follows, for missing values.
    pub has_missing: bool,
}

impl Bounds {
    pub fn bins(&self) -> usize {
        self.upper.len() + usize::from(self.has_missing)
    }

    /// The bounds of every feature, the same on all workers. `total_rows` counts the rows of all.
    pub fn find(
        data: &Dataset,
        features: usize,
        total_rows: usize,
        config: &Config,
        workers: &dyn Workers,
    ) -> Result<Vec<Self>> {
        let mut missing = count_missing(data.values, features);
        workers.sum(&mut missing)?;
        let is_sampled = |row: &usize| is_in_sample(row * workers.count() + workers.rank(), total_rows);
        let sample: Vec<usize> = (0..data.rows()).filter(is_sampled).collect();

        let mut bounds = Vec::with_capacity(features);
        for first in (0..features).step_by(FEATURES_AT_ONCE) {
            let width = FEATURES_AT_ONCE.min(features - first);
            let own: Vec<f64> =
                sample.iter().flat_map(|row| &data.values[row * features + first..][..width]).copied().collect();
            let shares = workers.gather_numbers(&own)?;
            bounds.par_extend((0..width).into_par_iter().map(|column| {
                let values = shares.iter().flat_map(|share| share.iter().skip(column).step_by(width));
                let present = values.copied().filter(|value| !value.is_nan()).collect();
                Self::of_values(present, missing[first + column] > 0, config)
            }));
        }
        Ok(bounds)
    }

    fn of_values(mut values: Vec<f64>, has_missing: bool, config: &Config) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let negative = &values[..values.partition_point(|&value| value <= -ZERO)];
        let positive = &values[values.partition_point(|&value| value <= ZERO)..];
        let spare_bins = config.max_bin - usize::from(has_missing) - 1;

        let mut upper = Vec::new();
        if !negative.is_empty() && spare_bins > 0 {
            let share = negative.len() as f64 / (negative.len() + positive.len()) as f64;
            upper = cuts(negative, ((share * spare_bins as f64) as usize).max(1), config.min_data_in_bin);
            upper.push(-ZERO);
        }
        let spare_bins = spare_bins - upper.len();
        if !positive.is_empty() && spare_bins > 0 {
            upper.push(ZERO);
            upper.extend(cuts(positive, spare_bins, config.min_data_in_bin));
        }
        upper.push(f64::INFINITY);
        // Neighbouring floats, or infinite values, can give one cut twice.
        upper.dedup();
        Self { upper, has_missing }
    }
}

fn count_missing(values: &[f64], features: usize) -> Vec<i64> {
    let count = |rows: &[f64]| {
        let mut counts = vec![0; features];
        for row in rows.chunks_exact(features) {
            counts.iter_mut().zip(row).for_each(|(count, value)| *count += i64::from(value.is_nan()));
        }
        counts
    };
    let add = |left: Vec<i64>, right: Vec<i64>| left.iter().zip(right).map(|(left, right)| left + right).collect();
    values.par_chunks(features * 4096).map(count).reduce(|| vec![0; features], add)
}

/// Chooses by a hash (SplitMix64's), since a fixed stride could fall in step with periodic data.
fn is_in_sample(row: usize, total_rows: usize) -> bool {
    let mut hash = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((hash >> 32) * total_rows as u64) >> 32 < SAMPLE_ROWS as u64
}

/// At most `bins - 1` places that part the `sorted` values into bins of about equal counts.
fn cuts(sorted: &[f64], bins: usize, min_data_in_bin: usize) -> Vec<f64> {
    let runs: Vec<&[f64]> = sorted.chunk_by(|left, right| left == right).collect();
    let cut_between = |pair: &[&[f64]]| pair[0][0].midpoint(pair[1][0]).next_up();
    let (mut cuts, mut tally) = (Vec::new(), 0);
    if runs.len() <= bins {
        for pair in runs.windows(2) {
            tally += pair[0].len();
            if tally >= min_data_in_bin {
                cuts.push(cut_between(pair));
                tally = 0;
            }
        }
        return cuts;
    }

    // A heavy value gets a bin to itself, and the light ones share the other bins evenly.
    let bins = bins.min(sorted.len() / min_data_in_bin).max(1);
    let is_heavy = |run: &[f64]| run.len() as f64 >= sorted.len() as f64 / bins as f64;
    let mut light_bins = bins as f64 - runs.iter().filter(|run| is_heavy(run)).count() as f64;
    let mut light_rows: usize = runs.iter().filter(|run| !is_heavy(run)).map(|run| run.len()).sum();
    let mut target = light_rows as f64 / light_bins;
    for pair in runs.windows(2) {
        if cuts.len() == bins - 1 {
            break;
        }
        let is_light = !is_heavy(pair[0]);
        light_rows -= if is_light { pair[0].len() } else { 0 };
        tally += pair[0].len();
        if !is_light || tally as f64 >= target || (is_heavy(pair[1]) && tally as f64 >= (target / 2.0).max(1.0)) {
            cuts.push(cut_between(pair));
            tally = 0;
            if is_light {
                light_bins -= 1.0;
                target = light_rows as f64 / light_bins;
            }
        }
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_rise_and_keep_to_max_bin_whatever_the_values() {
        let extremes =
            [f64::NEG_INFINITY, f64::MIN, -1.0, -ZERO, -0.0, 0.0, 1.0, 1f64.next_up(), f64::MAX, f64::INFINITY];
        for (max_bin, has_missing, repeats) in (2..14).flat_map(|bins| [(bins, false, 1), (bins, true, 5)]) {
            let config = Config { max_bin, min_data_in_bin: 1, ..Config::default() };
            let bounds = Bounds::of_values(extremes.repeat(repeats), has_missing, &config);
            assert!(bounds.bins() <= max_bin && bounds.upper.is_sorted_by(|low, high| low < high), "{bounds:?}");
        }
    }

    #[test]
    fn the_sample_is_everything_or_near_its_size() {
        let size = |rows| (0..rows).filter(|&row| is_in_sample(row, rows)).count();
        assert_eq!(size(SAMPLE_ROWS), SAMPLE_ROWS);
        assert!(size(5 * SAMPLE_ROWS).abs_diff(SAMPLE_ROWS) < 2_000);
    }
}
