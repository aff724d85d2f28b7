//! Folds of all items: plain ones, those whose items cannot be loaded 16 bytes at a time, and those of wide items.

use crate::harness::{Answer, Bench, LONG, Row, SHORT_LENGTHS, bits, fraction, one_to, orbit};
use std::array::from_fn;
use std::hint::black_box;
use std::iter::Sum;
use std::ops::Add;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    let double = |bits| f64::from(fraction(bits));
    for len in [LONG, 1 << 20] {
        bench.row("reduce.sum_f32", len, |row| sum::<f32, f32>(row, 0, 1, fraction));
    }
    bench.row("reduce.sum_f64", LONG, |row| sum::<f64, f64>(row, 0, 4, double));
    bench.row("reduce.sum_u8_to_u64", LONG, |row| sum::<u8, u64>(row, 0, 5, |bits| one_to(255, bits) as u8));
    bench.row("reduce.sum_f32_waited", SHORT_LENGTHS[0], |row| sum_waited(row, fraction));
    for len in SHORT_LENGTHS {
        bench.row("reduce.sum_i32_waited", len, |row| sum_waited(row, |bits| one_to(1000, bits) as i32));
    }
    bench.row("reduce.sum_of_squares_f32", LONG, |row| sum_mapped(row, |x| x * x));
    bench.row("reduce.weighted_error_3xf32_to_2xf64", LONG, weighted_error);
    bench.row("reduce.argmin_f32", LONG, argmin_by_fold);
    bench.row("reduce.argmin_f32_by_method", LONG, argmin_by_method);

    bench.row("reduce.sum_f32_offset1", LONG, |row| sum::<f32, f32>(row, 1, 1, fraction));
    bench.row("reduce.sum_f64_offset1", 1 << 27, |row| sum::<f64, f64>(row, 1, 1, double));
    bench.row("reduce.sum_u8_to_u64_offset3", LONG, |row| sum::<u8, u64>(row, 3, 1, |bits| bits as u8));
    bench.row("reduce.dot_f32_offsets_0_1", 1 << 27, dot);
    bench.row("reduce.sum_f32_chain", LONG, chain);
    bench.row("reduce.sum_f32_step2", 1 << 27, step_by);
    bench.row("reduce.sum_f32_view", LONG, view);
    bench.row("reduce.sum_f32_view_stencil", LONG, stencil);
    bench.row("reduce.sum_f32_gather_near", 1 << 27, |row| {
        gather(row, row.len, |index, bits| index + bits as usize % 32)
    });
    bench.row("reduce.sum_f32_gather_of_4096", 1 << 27, |row| gather(row, 4096, |_, bits| bits as u32 as usize));

    let steps = black_box(4096);
    for len in [1 << 12, 1 << 14, 1 << 16] {
        bench.row("reduce.sum_costly_f32", len, |row| sum_mapped(row, move |x| orbit(x, steps)));
    }

    let outer_product = |x: [f64; 6]| from_fn::<f64, 36, _>(|cell| x[cell / 6] * x[cell % 6]);
    bench.row("reduce.fold_128_bytes", 1 << 22, |row| fold_wide(row, fraction, |x: [f32; 32]| x));
    bench.row("reduce.fold_288_bytes", 1 << 21, |row| fold_wide(row, double, |x: [f64; 36]| x));
    bench.row("reduce.fold_288_bytes_made_from_48", 1 << 23, |row| fold_wide(row, double, outer_product));
}

/// The sum of the items from `start` on.
fn sum<T: Answer, Total: Answer + From<T> + Sum>(
    row: &Row,
    start: usize,
    seed: u64,
    item: impl Fn(u64) -> T + Closure,
) -> Result<()> {
    let all = row.random(start + row.len, seed, item)?;
    let x = all.slice(start..);
    row.sum(size_of::<T>() * row.len, x.iter().map(Total::from), || Ok(x.to_vec()?.into_iter().map(Total::from).sum()))
}

fn sum_waited<T: Answer + Sum>(row: &Row, item: impl Fn(u64) -> T + Closure) -> Result<()> {
    let x = row.random(row.len, 1, item)?;
    let mut total = T::ZERO;
    row.host(size_of::<T>() * row.len, || x.iter().sum().map(|sum| total = sum))?;
    row.check_on_host(&[total], || Ok(vec![x.to_vec()?.into_iter().sum()]))
}

fn sum_mapped(row: &Row, function: impl Fn(f32) -> f32 + Closure) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    row.sum(4 * row.len, x.iter().map(function), || Ok(x.to_vec()?.into_iter().map(function).sum()))
}

#[derive(Clone, Copy, Default)]
struct Loss {
    residue: f64,
    weight: f64,
}

fn weighted_error(row: &Row) -> Result<()> {
    let column = |seed| row.random(row.len, seed, fraction);
    let (x, y, w) = (column(1)?, column(2)?, column(3)?);
    let term = |((x, y), w): ((f32, f32), f32)| Loss { residue: ((x - y) * (x - y) * w).into(), weight: w.into() };
    let add = |a: Loss, b: Loss| Loss { residue: a.residue + b.residue, weight: a.weight + b.weight };
    let mut loss = row.device.upload(&[Loss::default()])?;
    row.events(12 * row.len, || x.iter().zip(&y).zip(&w).map(term).fold_into(Loss::default(), add, &mut loss))?;
    let numbers = |loss: Loss| vec![loss.residue, loss.weight];
    row.check_on_host(&numbers(loss.get(0)?), || {
        let terms = x.to_vec()?.into_iter().zip(y.to_vec()?).zip(w.to_vec()?).map(term);
        Ok(numbers(terms.fold(Loss::default(), add)))
    })
}

/// Like CUB's, it compares by `<` and leaves its result on the device.
fn argmin_by_fold(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    let lesser = |a: (usize, f32), b: (usize, f32)| if b.1 < a.1 { b } else { a };
    let mut least = row.device.upload(&[(0, 0.0)])?;
    row.events(4 * row.len, || x.iter().enumerate().fold_into((0, f32::INFINITY), lesser, &mut least))?;
    row.expect(Some(least.get(0)?) == x.iter().argmin()?)
}

/// The method puts NaNs in order and waits for its result. No peer does either.
fn argmin_by_method(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    let mut least = None;
    row.events(4 * row.len, || x.iter().argmin().map(|found| least = found))?;
    row.expect(x.get(least.unwrap().0)? == x.iter().fold(1.0, f32::min)?)
}

fn dot(row: &Row) -> Result<()> {
    let (x, y) = (row.random(row.len, 1, fraction)?, row.random(row.len + 1, 2, fraction)?);
    row.sum(8 * row.len, x.iter().zip(y.slice(1..)).map(|(x, y)| x * y), || {
        Ok(x.to_vec()?.iter().zip(&y.to_vec()?[1..]).map(|(x, y)| x * y).sum())
    })
}

fn chain(row: &Row) -> Result<()> {
    let (x, y) = (row.random(row.len / 2, 1, fraction)?, row.random(row.len - row.len / 2, 2, fraction)?);
    row.sum(4 * row.len, x.iter().chain(&y), || Ok(x.to_vec()?.into_iter().chain(y.to_vec()?).sum()))
}

fn step_by(row: &Row) -> Result<()> {
    let x = row.random(2 * row.len, 1, fraction)?;
    row.sum(8 * row.len, x.iter().step_by(2), || Ok(x.to_vec()?.into_iter().step_by(2).sum()))
}

fn view(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    let items = row.device.range(0..row.len).with(&x).map(|(index, x)| x[index]);
    row.sum(4 * row.len, items, || Ok(x.to_vec()?.into_iter().sum()))
}

fn stencil(row: &Row) -> Result<()> {
    let x = row.random(row.len + 1, 1, fraction)?;
    let steps = row.device.range(0..row.len).with(&x).map(|(index, x)| (x[index + 1] - x[index]).abs());
    row.sum(4 * row.len, steps, || Ok(x.to_vec()?.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum()))
}

/// `place` makes each index from its own position and a random word, and wraps around the table.
fn gather(row: &Row, table_len: usize, place: impl Fn(usize, u64) -> usize + Closure) -> Result<()> {
    let table = row.random(table_len, 1, fraction)?;
    let indices = row.tabulate(row.len, move |index| (place(index, bits(2, index)) % table_len) as u32)?;
    row.sum(4 * (row.len + table_len), table.iter().gather(indices.iter().map(|index| index as usize)), || {
        let table = table.to_vec()?;
        Ok(indices.to_vec()?.into_iter().map(|index| table[index as usize]).sum())
    })
}

/// Adds up, lane by lane, the arrays that `widen` makes of stored ones.
fn fold_wide<T: Answer + Add<Output = T>, const M: usize, const N: usize>(
    row: &Row,
    number: impl Fn(u64) -> T + Closure,
    widen: impl Fn([T; M]) -> [T; N] + Closure,
) -> Result<()> {
    let (x, mut total) = (row.random_arrays(1, number)?, row.zeros(1)?);
    let add = |a: [T; N], b: [T; N]| from_fn(|lane| a[lane] + b[lane]);
    row.events(size_of::<[T; M]>() * row.len, || x.iter().map(widen).fold_into(Answer::ZERO, add, &mut total))?;
    row.check(total.slice(..), || Ok(vec![x.to_vec()?.into_iter().map(widen).fold(Answer::ZERO, add)]))
}
