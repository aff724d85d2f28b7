//! Each feature's bins, from a sample of the rows that is sorted on the device.

use super::cuts::Sorted;
use super::numbering::Numbering;
use crate::places::partition_point;
use crate::rows::{Cells, Value, with_cells};
use crate::{Config, Dataset, Error, Result, Workers, limits};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::ops::Range;
use warpline::DeviceKind;
use warpline::prelude::*;

/// Beyond this many rows, bounds come from a sample of about this size.
const SAMPLE_ROWS: usize = 200_000;
/// The most cells of the sample that are sorted at once: on a GPU, and where they take the host's memory.
const SORTED_ON_GPU: usize = 1 << 27;
const SORTED_ON_HOST: usize = 1 << 21;

/// The categories of a column. One more bin fits a byte.
const COLUMN_CATEGORIES: usize = 255;
/// The most columns of one feature, and of all.
const FEATURE_COLUMNS: usize = 64;
const COLUMNS: usize = 1 << 16;

/// The bins of one column of bin numbers, which the grower takes for a feature.
///
/// Each feature has the column of its index. One with many categories deals them to more columns, after those of all
/// features.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub feature: usize,
    /// Rising, and ending in infinity. A value's bin is the first bound that is not below it. For a categorical feature
    /// they are the codes that have a bin.
    pub upper: Vec<f64>,
    /// Whether one more bin follows, for missing values. Categories without a bin go there too.
    pub has_missing: bool,
    pub is_categorical: bool,
}

impl Bounds {
    pub fn bins(&self) -> usize {
        self.upper.len() + usize::from(self.has_missing)
    }
}

/// The search for the bounds of every feature, which come out the same on all workers.
pub(super) struct Survey<'a> {
    pub device: &'a Device,
    pub config: &'a Config,
    pub numbering: &'a Numbering,
    pub workers: &'a dyn Workers,
    pub is_categorical: &'a [bool],
    /// The features that have missing values even if the sample shows none.
    pub has_missing: &'a [bool],
    /// The bytes of the device that it may use.
    pub room: usize,
}

impl Survey<'_> {
    pub fn run(&self, data: &Dataset) -> Result<Vec<Bounds>> {
        let (numbering, rows) = (self.numbering, (0..data.rows() as u32).into_par_iter().with_min_len(1 << 16));
        let sample: Vec<u32> =
            rows.filter(|&row| is_in_sample(numbering.number(row as usize), numbering.total_rows)).collect();
        with_cells!(data.values, cells => self.of_sample(cells, &sample))
    }

    fn of_sample<V: Value>(&self, cells: Cells<V>, sample: &[u32]) -> Result<Vec<Bounds>> {
        let (features, is_alone) = (self.is_categorical.len(), self.workers.count() == 1);
        // Workers must agree on it, whatever their devices and types.
        let (most, bytes) = match is_alone {
            true if self.device.kind() == DeviceKind::Cpu => (SORTED_ON_HOST, size_of::<V>()),
            true => (SORTED_ON_GPU, size_of::<V>()),
            false => (SORTED_ON_HOST, size_of::<f64>()),
        };
        let at_once = (most.min(self.room / (2 * bytes)) / self.numbering.total_rows.min(SAMPLE_ROWS)).max(1);

        let held = if let Cells::Sparse(sparse) = cells { Some(sparse.columns(sample)) } else { None };
        let mut bounds = Vec::with_capacity(features);
        for first in (0..features).step_by(at_once) {
            let group = first..features.min(first + at_once);
            let own = match &held {
                // Zeros play no part in the cuts of a numeric feature, so most of them can be left out.
                Some(columns) if !self.is_categorical[group.clone()].contains(&true) => {
                    self.device.upload(&padded_rows(&columns[group.clone()]))?
                }
                _ => cells.pick(self.device, features, sample, group.clone())?,
            };
            bounds.extend(if is_alone {
                self.of_group(own, group)?
            } else {
                let values: Vec<f64> = { own }.to_vec()?.into_iter().map(V::into).collect();
                self.of_group(self.device.upload(&self.workers.gather_numbers(&values)?.concat())?, group)?
            });
        }
        let (mut columns, mut more) = (Vec::new(), Vec::new());
        for mut own in bounds.into_iter().map(Vec::into_iter) {
            columns.extend(own.next());
            more.extend(own);
        }
        columns.extend(more);
        Ok(columns)
    }

    /// The columns of each feature in `group`, whose sample is `[row][feature]`.
    fn of_group<V: Value>(&self, sample: DeviceVec<V>, group: Range<usize>) -> Result<Vec<Vec<Bounds>>> {
        let (rows, &Config { max_bin, min_data_in_bin, .. }) = (sample.len() / group.len(), self.config);
        // A NaN with its sign set would sort first.
        let by_feature = sample.iter().into_grid([rows, group.len()]).transpose();
        let mut sorted = by_feature.map(|value| if value.is_nan() { V::nan().abs() } else { value }).collect()?;
        drop(sample);
        sort_columns(&mut sorted, rows)?;

        let mut uppers = self.device.repeat(f64::INFINITY, group.len() * max_bin).collect()?;
        let known = self.device.upload(&self.has_missing[group.clone()])?;
        let features = known.iter().enumerate().with(&sorted).with(uppers.atomic());
        let has_missing = features.map(move |(((feature, is_known), sorted), uppers)| {
            let value = move |place: usize| sorted[feature * rows + place].into();
            let present = partition_point(0..rows, |place| !f64::is_nan(value(place)));
            let has_missing = is_known || present < rows;
            let emit = |bin, bound| uppers.store(feature * max_bin + bin, bound);
            Sorted { value, places: 0..present }.bounds(max_bin - usize::from(has_missing), min_data_in_bin, emit);
            has_missing
        });
        let (has_missing, uppers) = (has_missing.collect()?.to_vec()?, uppers.to_vec()?);

        let bounds = |(index, feature): (usize, usize)| {
            if self.is_categorical[feature] {
                return self.of_categories(&sorted.slice(index * rows..(index + 1) * rows).to_vec()?, feature);
            }
            // The places that are not used hold infinity. Neighbouring floats can give one cut twice too.
            let mut upper = uppers[index * max_bin..][..max_bin].to_vec();
            upper.dedup();
            Ok(vec![Bounds { feature, upper, has_missing: has_missing[index], is_categorical: false }])
        };
        group.enumerate().map(bounds).collect()
    }

    /// The commonest categories get bins: `max_bin` of them, and as many more as cover 99% of the rows.
    fn of_categories<V: Value>(&self, sorted: &[V], feature: usize) -> Result<Vec<Bounds>> {
        let (config, most_columns) = (self.config, FEATURE_COLUMNS.min(COLUMNS / self.is_categorical.len()));
        let codes: Vec<f64> =
            sorted.iter().map(|&value| f64::trunc(value.into()) + 0.0).filter(|&code| code >= 0.0).collect();
        let mut runs: Vec<&[f64]> = codes.chunk_by(|left, right| left == right).collect();
        runs.sort_by_key(|run| Reverse(run.len()));
        let bins = config.max_bin.min(runs.len() + usize::from(codes.len() < sorted.len()));
        let (enough, mut covered, mut upper) = ((codes.len() as f32 * 0.99).round() as usize, 0, Vec::new());
        for run in runs.into_iter().take(most_columns * COLUMN_CATEGORIES) {
            if (covered >= enough && upper.len() + 1 >= bins) || (run.len() < config.min_data_in_bin && upper.len() > 1)
            {
                break;
            }
            if run[0] > limits::CATEGORY as f64 {
                let (code, most) = (run[0], limits::CATEGORY);
                return Err(Error::input(format!(
                    "feature {feature} has the category {code:?}, above the limit of {most}: number its categories from 0"
                )));
            }
            covered += run.len();
            upper.push(run[0]);
        }
        let columns = upper.len().div_ceil(COLUMN_CATEGORIES).max(1);
        let column = |first: usize| {
            let mut upper: Vec<f64> = upper.iter().copied().skip(first).step_by(columns).collect();
            upper.sort_by(f64::total_cmp);
            Bounds { feature, upper, has_missing: true, is_categorical: true }
        };
        Ok((0..columns).map(column).collect())
    }
}

/// At least one row of the `columns`, `[row][feature]`, with zeros below the shorter ones.
fn padded_rows<V: Value>(columns: &[Vec<V>]) -> Vec<V> {
    let rows = columns.iter().map(Vec::len).fold(1, usize::max);
    let row = |row: usize| columns.iter().map(move |column| column.get(row).copied().unwrap_or(V::zero()));
    (0..rows).flat_map(row).collect()
}

/// The CPU device's sort is stable, which takes it about twice as long.
fn sort_columns<V: Value>(columns: &mut DeviceVec<V>, rows: usize) -> Result<()> {
    if columns.device().kind() != DeviceKind::Cpu {
        return Ok(columns.chunks_mut(rows).sort()?);
    }
    let mut values = columns.to_vec()?;
    values
        .par_chunks_mut(rows)
        .for_each(|column| column.sort_unstable_by(|&low, &high| f64::total_cmp(&low.into(), &high.into())));
    Ok(columns.copy_from_host(&values)?)
}

/// Chooses by a hash (SplitMix64's), since a fixed stride could fall in step with periodic data.
fn is_in_sample(row: usize, total_rows: usize) -> bool {
    let mut hash = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((hash >> 32) * total_rows as u64) >> 32 < SAMPLE_ROWS as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_is_everything_or_near_its_size() {
        let size = |rows| (0..rows).filter(|&row| is_in_sample(row, rows)).count();
        assert_eq!(size(SAMPLE_ROWS), SAMPLE_ROWS);
        assert!(size(5 * SAMPLE_ROWS).abs_diff(SAMPLE_ROWS) < 2_000);
    }
}
