//! Folds and scans of adjacent items with equal keys.

use crate::harness::{Bench, LONG, Row, fraction, one_to};
use crate::segments::add_up;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("runs.sum_f32_len1", 1 << 26, |row| sum(row, 1));
    bench.row("runs.sum_f32_mean2", 1 << 26, |row| sum(row, 2));
    bench.row("runs.sum_f32_mean100", LONG, |row| sum(row, 100));
    bench.row("runs.lengths_mean100", LONG, lengths);
    bench.row("runs.exclusive_scan_i32_mean100", LONG, exclusive_scan);
}

fn sum(row: &Row, mean: u32) -> Result<()> {
    let (keys, runs) = row.runs(1, mean)?;
    let x = row.random(row.len, 2, fraction)?;
    let (mut unique, mut sums, mut count) = (row.zeros(runs)?, row.zeros(runs)?, row.zeros(1)?);
    row.events(8 * (row.len + runs), || {
        x.iter().runs(&keys).sum().write_counted((&mut unique, &mut sums), &mut count)
    })?;
    row.expect(count.get(0)? == runs && add_up(&sums, &x)?)?;
    row.check(sums.slice(..), || {
        let pairs = Vec::from_iter(keys.to_vec()?.into_iter().zip(x.to_vec()?));
        Ok(pairs.chunk_by(|a, b| a.0 == b.0).map(|run| run.iter().map(|(_, x)| x).sum()).collect())
    })
}

fn lengths(row: &Row) -> Result<()> {
    let (keys, runs) = row.runs(1, 100)?;
    let (mut unique, mut lengths, mut count) = (row.zeros(runs)?, row.zeros::<i32>(runs)?, row.zeros(1)?);
    let encoded = row.device.repeat(1, row.len).runs(&keys).sum();
    row.events(4 * row.len + 8 * runs, || encoded.clone().write_counted((&mut unique, &mut lengths), &mut count))?;
    row.expect(count.get(0)? == runs && lengths.iter().sum()? == row.len as i32)
}

fn exclusive_scan(row: &Row) -> Result<()> {
    let (keys, _) = row.runs(2, 100)?;
    let x = row.random(row.len, 3, |bits| one_to(7, bits) as i32)?;
    let mut y = row.zeros(row.len)?;
    row.events(12 * row.len, || x.iter().runs(&keys).exclusive_scan(0, |a, b| a + b).write_to(&mut y).map(drop))?;
    let items = keys.iter().zip(&x).zip(&y);
    let pairs = items.clone().take(row.len - 1).zip(items.skip(1));
    row.expect(pairs.all(|(((key, x), y), ((next_key, _), next_y))| next_y == if key == next_key { x + y } else { 0 })?)
}
