//! Few items that each take long, so that they need a thread each.

use crate::answer::Answer;
use crate::common::random::unit;
use crate::harness::{Bench, Row};
use std::hint::black_box;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    let steps = black_box(4096);
    let (float, byte) = (move |x| orbit(x, steps), move |x| (64.0 * orbit(x, steps) + 64.0) as u8);
    for log_len in [12, 14, 16] {
        bench.row("costly.collect_f32", log_len, |row| collect(row, float));
        bench.row("costly.collect_u8", log_len, |row| collect(row, byte));
        bench.row("costly.sum_f32", log_len, |row| sum(row, float));
    }
}

/// A chain of dependent multiply-adds, which stays between -0.75 and 1.5.
pub fn orbit(x: f32, steps: u32) -> f32 {
    (0..steps).fold(x, |x, _| x.mul_add(-x, 1.5))
}

fn collect<T: Answer>(row: &Row, function: impl Fn(f32) -> T + Closure) -> Result<()> {
    let x = row.random(row.len, 1, unit)?;
    let want = || Ok(x.to_vec()?.into_iter().map(function).collect());
    row.collect((4 + size_of::<T>()) * row.len, || x.iter().map(function).collect(), want)
}

fn sum(row: &Row, function: impl Fn(f32) -> f32 + Closure) -> Result<()> {
    let x = row.random(row.len, 1, unit)?;
    row.sum(4 * row.len, x.iter().map(function), || Ok(x.to_vec()?.into_iter().map(function).sum()))
}
