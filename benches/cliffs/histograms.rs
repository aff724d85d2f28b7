//! Histograms with more bins than shared memory holds, and with integer weights.

use crate::common::random::one_to;
use crate::harness::{Bench, Row};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("histograms.65536_bins_uniform", 26, |row| counts(row, 1 << 16, 1));
    bench.row("histograms.65536_bins_90pct_in_4", 26, |row| counts(row, 1 << 16, 10));
    bench.row("histograms.65536_bins_all_in_4", 26, |row| counts(row, 1 << 16, u32::MAX));
    bench.row("histograms.1m_bins_90pct_in_4", 26, |row| counts(row, 1 << 20, 10));
    bench.row("histograms.weighted_u32_256_bins", 26, |row| weighted(row, 256));
    bench.row("histograms.weighted_u32_4096_bins", 26, |row| weighted(row, 4096));
    bench.row("histograms.weighted_u32_1m_bins", 26, |row| weighted(row, 1 << 20));
}

/// One sample in `spread` is uniform. The others fall in four bins.
fn samples(row: &Row, bins: u32, spread: u32) -> Result<DeviceVec<u32>> {
    row.random(row.len, 1, move |bits| {
        let is_uniform = ((bits >> 32) as u32).is_multiple_of(spread);
        (if is_uniform { bits as u32 } else { bits as u32 % 4 * 40_503 + 17 }) % bins
    })
}

fn counts(row: &Row, bins: usize, spread: u32) -> Result<()> {
    let x = samples(row, bins as u32, spread)?;
    let histogram = || x.iter().map(|bin| bin as usize).histogram(bins);
    row.collect(4 * row.len + 8 * bins, histogram, || {
        let mut want = vec![0; bins];
        x.to_vec()?.into_iter().for_each(|bin| want[bin as usize] += 1);
        Ok(want)
    })
}

fn weighted(row: &Row, bins: usize) -> Result<()> {
    let (x, weights) = (samples(row, bins as u32, 1)?, row.random(row.len, 2, |bits| one_to(7, bits))?);
    let histogram = || x.iter().map(|bin| bin as usize).histogram_weighted(&weights, bins);
    row.collect(8 * row.len + 4 * bins, histogram, || {
        let mut want = vec![0; bins];
        x.to_vec()?.into_iter().zip(weights.to_vec()?).for_each(|(bin, weight)| want[bin as usize] += weight);
        Ok(want)
    })
}
