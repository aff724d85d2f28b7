//! Histograms of even ranges, of more bins than shared memory holds, and with integer weights.

use crate::harness::{Bench, LONG, Row, one_to};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("histogram.even_u8_uniform", LONG, |row| even_bytes(row, &row.random(row.len, 1, |bits| bits as u8)?));
    bench.row("histogram.even_u8_all_equal", LONG, |row| even_bytes(row, &row.device.repeat(173, row.len).collect()?));
    bench.row("histogram.even_u32_4096_bins", LONG, even_words);
    bench.row("histogram.65536_bins_uniform", 1 << 26, |row| counts(row, 1 << 16, 1));
    bench.row("histogram.65536_bins_90pct_in_4", 1 << 26, |row| counts(row, 1 << 16, 10));
    bench.row("histogram.65536_bins_all_in_4", 1 << 26, |row| counts(row, 1 << 16, u32::MAX));
    bench.row("histogram.1m_bins_90pct_in_4", 1 << 26, |row| counts(row, 1 << 20, 10));
    bench.row("histogram.weighted_u32_256_bins", 1 << 26, |row| weighted(row, 256));
    bench.row("histogram.weighted_u32_4096_bins", 1 << 26, |row| weighted(row, 4096));
    bench.row("histogram.weighted_u32_1m_bins", 1 << 26, |row| weighted(row, 1 << 20));
}

/// How many of `samples` are in each of the `bins`.
fn tally(samples: impl Iterator<Item = usize>, bins: usize) -> Vec<usize> {
    let mut counts = vec![0; bins];
    samples.for_each(|bin| counts[bin] += 1);
    counts
}

fn even_bytes(row: &Row, x: &DeviceVec<u8>) -> Result<()> {
    let histogram = || x.iter().map(u32::from).histogram_even(0..256, 256);
    row.expect(histogram()?.iter().sum()? == row.len)?;
    row.collect(row.len, histogram, || Ok(tally(x.to_vec()?.into_iter().map(usize::from), 256)))
}

fn even_words(row: &Row) -> Result<()> {
    let x = row.random(row.len, 6, |bits| one_to(1_000_000, bits))?;
    let histogram = || x.iter().histogram_even(1..1_000_001, 4096);
    let bin = |x: u32| (x as usize - 1) * 4096 / 1_000_000;
    row.expect(histogram()?.iter().sum()? == row.len)?;
    row.collect(4 * row.len, histogram, || Ok(tally(x.to_vec()?.into_iter().map(bin), 4096)))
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
    row.collect(4 * row.len + 8 * bins, histogram, || Ok(tally(x.to_vec()?.into_iter().map(|bin| bin as usize), bins)))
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
