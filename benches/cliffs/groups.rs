//! Very short segments and runs, and rows that a closure loops over.

use crate::common::random::{bits, one_to, unit};
use crate::harness::{Bench, Row};
use std::ops::Index;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("groups.segments_f32_len1", 26, |row| segments(row, 1));
    bench.row("groups.segments_f32_len1to4", 25, |row| segments(row, 4));
    bench.row("groups.runs_i32_f32_len1", 26, |row| runs(row, 1));
    bench.row("groups.runs_i32_f32_mean2", 26, |row| runs(row, 2));
    bench.row("groups.csr_loop_f32_len1to15", 23, |row| csr_product(row, 15));
    bench.row("groups.csr_loop_f32_len1to63", 21, |row| csr_product(row, 63));
}

/// The offsets of the row's number of segments, of `1..=longest` items each, and the number of items.
fn offsets(row: &Row, longest: u32) -> Result<(DeviceVec<usize>, usize)> {
    let mut offsets = row.random(row.len + 1, 1, move |bits| one_to(longest, bits) as usize)?;
    offsets.exclusive_scan_in_place(0, |a, b| a + b)?;
    offsets.get(row.len).map(|items| (offsets, items))
}

fn segments(row: &Row, longest: u32) -> Result<()> {
    let (offsets, items) = offsets(row, longest)?;
    let x = row.random(items, 2, unit)?;
    row.write(4 * items + 12 * row.len, x.iter().segments(&offsets).sum(), || {
        let x = x.to_vec()?;
        Ok(offsets.to_vec()?.windows(2).map(|ends| x[ends[0]..ends[1]].iter().sum()).collect())
    })
}

/// Sums by rising keys, in runs of geometrically distributed length.
fn runs(row: &Row, mean: u32) -> Result<()> {
    let start = move |index| if (bits(1, index) as u32).is_multiple_of(mean) { index as i32 + 1 } else { 1 };
    let (mut keys, x) = (row.tabulate(row.len, start)?, row.random(row.len, 2, unit)?);
    keys.scan_in_place(i32::max)?;
    let runs = keys.iter().dedup().count()?;
    let (mut unique, mut sums, mut count) = (row.zeros(runs)?, row.zeros(runs)?, row.zeros(1)?);
    row.events(8 * (row.len + runs), || {
        x.iter().runs(&keys).sum().write_counted((&mut unique, &mut sums), &mut count)
    })?;
    row.check(sums.slice(..count.get(0)?), || {
        let pairs = Vec::from_iter(keys.to_vec()?.into_iter().zip(x.to_vec()?));
        Ok(pairs.chunk_by(|a, b| a.0 == b.0).map(|run| run.iter().map(|(_, x)| x).sum()).collect())
    })
}

/// A banded sparse matrix times a vector.
fn csr_product(row: &Row, longest: u32) -> Result<()> {
    let ((offsets, entries), len, mean) = (offsets(row, longest)?, row.len, longest.div_ceil(2) as usize);
    let columns = row.tabulate(entries, move |entry| ((entry / mean + bits(2, entry) as usize % 1024) % len) as u32)?;
    let (values, x) = (row.random(entries, 3, unit)?, row.random(len, 4, unit)?);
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
