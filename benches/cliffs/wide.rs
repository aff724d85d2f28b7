//! Folds and filters of items that take many registers.

use crate::answer::Answer;
use crate::common::random::unit;
use crate::harness::{Bench, Row};
use std::array::from_fn;
use std::ops::Add;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    let double = |bits| f64::from(unit(bits));
    let outer_product = |x: [f64; 6]| from_fn::<f64, 36, _>(|cell| x[cell / 6] * x[cell % 6]);
    bench.row("wide.fold_128_bytes", 22, |row| fold(row, unit, |x: [f32; 32]| x));
    bench.row("wide.fold_288_bytes", 21, |row| fold(row, double, |x: [f64; 36]| x));
    bench.row("wide.fold_288_bytes_made_from_48", 23, |row| fold(row, double, outer_product));
    bench.row("wide.filter_64_bytes", 23, filter::<16>);
    bench.row("wide.filter_128_bytes", 22, filter::<32>);
}

/// Adds up, lane by lane, the arrays that `widen` makes of stored ones.
fn fold<T: Answer + Add<Output = T>, const M: usize, const N: usize>(
    row: &Row,
    number: impl Fn(u64) -> T + Closure,
    widen: impl Fn([T; M]) -> [T; N] + Closure,
) -> Result<()> {
    let (x, mut total) = (row.random_arrays(1, number)?, row.zeros(1)?);
    let add = |a: [T; N], b: [T; N]| from_fn(|lane| a[lane] + b[lane]);
    row.events(size_of::<[T; M]>() * row.len, || x.iter().map(widen).fold_into(Answer::ZERO, add, &mut total))?;
    row.check(total.slice(..), || Ok(vec![x.to_vec()?.into_iter().map(widen).fold(Answer::ZERO, add)]))
}

fn filter<const N: usize>(row: &Row) -> Result<()> {
    let (x, is_odd) = (row.random_arrays(1, |bits| bits as u32)?, |item: [u32; N]| item[0] & 1 == 1);
    let (mut out, mut count) = (row.zeros(row.len)?, row.zeros(1)?);
    row.events(6 * N * row.len, || x.iter().filter(is_odd).write_counted(&mut out, &mut count))?;
    row.check(out.slice(..count.get(0)?), || Ok(x.to_vec()?.into_iter().filter(|&item| is_odd(item)).collect()))
}
