//! Folds and scans of segments and chunks, and segments that a closure loops over.

use crate::harness::{Bench, LONG, Row, bits, fraction, one_to};
use std::ops::Index;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("segments.sum_f32_len1", 1 << 26, |row| sum_short(row, 1));
    bench.row("segments.sum_f32_len1to4", 1 << 25, |row| sum_short(row, 4));
    bench.row("segments.sum_f32_len16", LONG, |row| sum(row, |_| 16));
    bench.row("segments.sum_f32_len1024", LONG, |row| sum(row, |_| 1024));
    bench.row("segments.sum_f32_powerlaw", LONG, |row| sum(row, power_law));
    bench.row("segments.csr_loop_f32_len1to15", 1 << 23, |row| csr_loop(row, 15));
    bench.row("segments.csr_loop_f32_len1to63", 1 << 21, |row| csr_loop(row, 63));
    for length in [16, 1024, 1 << 20] {
        bench.row(&format!("segments.chunks_sum_f32_len{length}"), LONG, |row| sum_chunks(row, length));
    }
    for length in [16, 1024, 1 << 16] {
        bench.row(&format!("segments.scan_i32_len{length}"), LONG, |row| scan(row, length));
    }
}

/// The offsets of the row's number of segments, of `1..=longest` items each, and the number of items.
fn random_offsets(row: &Row, longest: u32) -> Result<(DeviceVec<usize>, usize)> {
    let mut offsets = row.random(row.len + 1, 1, move |bits| one_to(longest, bits) as usize)?;
    offsets.exclusive_scan_in_place(0, |a, b| a + b)?;
    offsets.get(row.len).map(|items| (offsets, items))
}

/// Whether `sums` add up to the sum of all `items`.
pub fn add_up(sums: &DeviceVec<f32>, items: &DeviceVec<f32>) -> Result<bool> {
    let total = |x: &DeviceVec<f32>| x.iter().map(f64::from).sum();
    Ok((total(sums)? / total(items)? - 1.0).abs() < 1e-4)
}

/// A length is k or more with probability k^-0.7, up to 2^20. The median is 2, and the mean about 210.
fn power_law(segment: usize) -> usize {
    f64::from(fraction(bits(2, segment))).powf(-1.0 / 0.7).min(1048576.0) as usize
}

fn sum_short(row: &Row, longest: u32) -> Result<()> {
    let (offsets, items) = random_offsets(row, longest)?;
    time_sums(row, &row.random(items, 2, fraction)?, &offsets)
}

fn sum(row: &Row, length: fn(usize) -> usize) -> Result<()> {
    time_sums(row, &row.random(row.len, 1, fraction)?, &row.offsets(length)?)
}

/// The time includes checking the offsets, and waiting for the verdict.
fn time_sums(row: &Row, x: &DeviceVec<f32>, offsets: &DeviceVec<usize>) -> Result<()> {
    let mut sums = row.zeros(offsets.len() - 1)?;
    row.events(4 * x.len() + 12 * sums.len(), || x.iter().segments(offsets).sum().write_to(&mut sums).map(drop))?;
    row.expect(add_up(&sums, x)?)?;
    row.check(sums.slice(..), || {
        let x = x.to_vec()?;
        Ok(offsets.to_vec()?.windows(2).map(|ends| x[ends[0]..ends[1]].iter().sum()).collect())
    })
}

fn sum_chunks(row: &Row, length: usize) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    let mut sums = row.zeros(row.len.div_ceil(length))?;
    row.events(4 * (row.len + sums.len()), || x.iter().chunks(length).sum().write_to(&mut sums).map(drop))?;
    row.expect(add_up(&sums, &x)?)?;
    row.check(sums.slice(..), || Ok(x.to_vec()?.chunks(length).map(|chunk| chunk.iter().sum()).collect()))
}

fn scan(row: &Row, length: usize) -> Result<()> {
    let x = row.random(row.len, 1, |bits| one_to(7, bits) as i32)?;
    let offsets = row.offsets(|_| length)?;
    let mut y = row.zeros(row.len)?;
    row.events(8 * row.len + 4 * offsets.len(), || {
        x.iter().segments(&offsets).inclusive_scan(|a, b| a + b).write_to(&mut y).map(drop)
    })?;
    let items = x.iter().enumerate().with(&y);
    row.expect(items.all(move |((index, x), y)| y[index] == x + if index % length == 0 { 0 } else { y[index - 1] })?)
}

/// A banded sparse matrix times a vector.
fn csr_loop(row: &Row, longest: u32) -> Result<()> {
    let ((offsets, entries), len, mean) = (random_offsets(row, longest)?, row.len, longest.div_ceil(2) as usize);
    let columns = row.tabulate(entries, move |entry| ((entry / mean + bits(2, entry) as usize % 1024) % len) as u32)?;
    let (values, x) = (row.random(entries, 3, fraction)?, row.random(len, 4, fraction)?);
    let lines = row.device.range(0..len).with(&offsets).with(&columns).with(&values).with(&x);
    let y = lines.map(|((((line, offsets), columns), values), x)| dot(line, &offsets, &columns, &values, &x));
    row.write(8 * entries + 16 * len, y, || {
        let (offsets, columns, values, x) = (offsets.to_vec()?, columns.to_vec()?, values.to_vec()?, x.to_vec()?);
        Ok((0..len).map(|line| dot(line, &offsets, &columns, &values, &x)).collect())
    })
}

fn dot<Floats: Index<usize, Output = f32>>(
    line: usize,
    offsets: &impl Index<usize, Output = usize>,
    columns: &impl Index<usize, Output = u32>,
    values: &Floats,
    x: &Floats,
) -> f32 {
    (offsets[line]..offsets[line + 1]).fold(0.0, |sum, entry| values[entry].mul_add(x[columns[entry] as usize], sum))
}
