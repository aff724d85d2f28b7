//! Folds whose items cannot be loaded 16 bytes at a time.

use crate::answer::Answer;
use crate::common::random::{bits, unit};
use crate::harness::{Bench, Row};
use std::iter::Sum;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    bench.row("folds.f32_offset1", 28, |row| offset::<f32, f32>(row, 1, unit));
    bench.row("folds.f64_offset1", 27, |row| offset::<f64, f64>(row, 1, |bits| unit(bits).into()));
    bench.row("folds.u8_to_u64_offset3", 28, |row| offset::<u8, u64>(row, 3, |bits| bits as u8));
    bench.row("folds.dot_f32_offsets_0_1", 27, dot);
    bench.row("folds.f32_chain", 28, chain);
    bench.row("folds.f32_step2", 27, step_by);
    bench.row("folds.f32_view", 28, view);
    bench.row("folds.f32_view_stencil", 28, stencil);
    bench.row("folds.f32_gather_near", 27, |row| gather(row, row.len, |index, bits| index + bits as usize % 32));
    bench.row("folds.f32_gather_of_4096", 27, |row| gather(row, 4096, |_, bits| bits as u32 as usize));
}

fn offset<T: Answer, U: Answer + From<T> + Sum>(
    row: &Row,
    start: usize,
    item: impl Fn(u64) -> T + Closure,
) -> Result<()> {
    let all = row.random(start + row.len, 1, item)?;
    let x = all.slice(start..);
    row.sum(size_of::<T>() * row.len, x.iter().map(U::from), || Ok(x.to_vec()?.into_iter().map(U::from).sum()))
}

fn dot(row: &Row) -> Result<()> {
    let (x, y) = (row.random(row.len, 1, unit)?, row.random(row.len + 1, 2, unit)?);
    row.sum(8 * row.len, x.iter().zip(y.slice(1..)).map(|(x, y)| x * y), || {
        Ok(x.to_vec()?.iter().zip(&y.to_vec()?[1..]).map(|(x, y)| x * y).sum())
    })
}

fn chain(row: &Row) -> Result<()> {
    let (x, y) = (row.random(row.len / 2, 1, unit)?, row.random(row.len - row.len / 2, 2, unit)?);
    row.sum(4 * row.len, x.iter().chain(&y), || Ok(x.to_vec()?.into_iter().chain(y.to_vec()?).sum()))
}

fn step_by(row: &Row) -> Result<()> {
    let x = row.random(2 * row.len, 1, unit)?;
    row.sum(8 * row.len, x.iter().step_by(2), || Ok(x.to_vec()?.into_iter().step_by(2).sum()))
}

fn view(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, unit)?;
    let items = row.device.range(0..row.len).with(&x).map(|(index, x)| x[index]);
    row.sum(4 * row.len, items, || Ok(x.to_vec()?.into_iter().sum()))
}

fn stencil(row: &Row) -> Result<()> {
    let x = row.random(row.len + 1, 1, unit)?;
    let steps = row.device.range(0..row.len).with(&x).map(|(index, x)| (x[index + 1] - x[index]).abs());
    row.sum(4 * row.len, steps, || Ok(x.to_vec()?.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum()))
}

/// `place` makes each index from its own position and a random word, and wraps around the table.
fn gather(row: &Row, table_len: usize, place: impl Fn(usize, u64) -> usize + Closure) -> Result<()> {
    let table = row.random(table_len, 1, unit)?;
    let indices = row.tabulate(row.len, move |index| (place(index, bits(2, index)) % table_len) as u32)?;
    row.sum(4 * (row.len + table_len), table.iter().gather(indices.iter().map(|index| index as usize)), || {
        let table = table.to_vec()?;
        Ok(indices.to_vec()?.into_iter().map(|index| table[index as usize]).sum())
    })
}
