//! Steps that make one item from one index.

use crate::harness::{Answer, Bench, LONG, Row, SHORT_LENGTHS, fraction, one_to, orbit, signed_fraction};
use std::hint::black_box;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    bench.row("map.fill_f32", LONG, fill);
    bench.row("map.sequence_i32", LONG, sequence);
    for len in [LONG, 1 << 20] {
        bench.row("map.negate_f32", len, negate);
    }
    for len in SHORT_LENGTHS {
        bench.row("map.negate_i32_waited", len, negate_waited);
    }
    bench.row("map.saxpy_f32", LONG, |row| saxpy(row, false));
    bench.row("map.saxpy_f32_waited", LONG, |row| saxpy(row, true));
    bench.row("map.gather_u32_waited", 1 << 26, gather);
    bench.row("map.scale_12_bytes", 1 << 26, scale::<3>);
    bench.row("map.scale_36_bytes", 1 << 24, scale::<9>);
    bench.row("map.scale_64_bytes", 1 << 24, scale::<16>);
    let steps = black_box(4096);
    for len in [1 << 12, 1 << 14, 1 << 16] {
        bench.row("map.costly_f32", len, |row| costly(row, move |x| orbit(x, steps)));
        bench.row("map.costly_u8", len, |row| costly(row, move |x| (64.0 * orbit(x, steps) + 64.0) as u8));
    }
}

fn fill(row: &Row) -> Result<()> {
    let mut x = row.zeros::<f32>(row.len)?;
    row.events(4 * row.len, || x.fill(1.5))?;
    row.expect(x.iter().all(|x| x == 1.5)?)
}

fn sequence(row: &Row) -> Result<()> {
    let mut x = row.zeros::<i32>(row.len)?;
    row.events(4 * row.len, || row.device.sequence(0, 1, row.len).write_to(&mut x).map(drop))?;
    row.expect(x.iter().enumerate().all(|(index, x)| x as usize == index)?)
}

fn negate(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, signed_fraction)?;
    let mut y = row.zeros(row.len)?;
    row.events(8 * row.len, || x.iter().map(|x| -x).write_to(&mut y).map(drop))?;
    row.expect(x.iter().zip(&y).all(|(x, y)| y == -x)?)
}

fn negate_waited(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, |bits| one_to(1000, bits) as i32)?;
    let mut y = row.zeros(row.len)?;
    row.host(8 * row.len, || x.iter().map(|x| -x).write_to(&mut y).and(row.device.synchronize()))?;
    row.expect(x.iter().zip(&y).all(|(x, y)| y == -x)?)
}

fn saxpy(row: &Row, is_waited: bool) -> Result<()> {
    let x = row.random(row.len, 1, signed_fraction)?;
    let y = row.random(row.len, 2, signed_fraction)?;
    let mut z = row.zeros(row.len)?;
    let a = black_box(2.0);
    let mut queue = || x.iter().zip(&y).map(move |(x, y)| a * x + y).write_to(&mut z).map(drop);
    if is_waited {
        row.host(12 * row.len, || queue().and(row.device.synchronize()))?;
    } else {
        row.events(12 * row.len, queue)?;
    }
    row.expect(x.iter().zip(&y).zip(&z).all(|((x, y), z)| z == 2.0 * x + y)?)
}

/// The indices are drawn with replacement. The call waits, to tell whether they were in range.
fn gather(row: &Row) -> Result<()> {
    let len = row.len;
    let indices = row.random(len, 2, move |bits| bits as u32 % len as u32)?;
    let table = row.words(len, 3)?;
    let mut out = row.zeros(len)?;
    let gathered = table.iter().gather(indices.iter().map(|index| index as usize));
    row.host(12 * len, || gathered.clone().write_to(&mut out).map(drop))?;
    row.expect(indices.iter().zip(&out).with(&table).all(|((index, got), table)| got == table[index as usize])?)
}

/// Items that take several stores each. Every number depends on its item's first.
fn scale<const N: usize>(row: &Row) -> Result<()> {
    let x = row.random_arrays::<f32, N>(1, signed_fraction)?;
    let scaled = |item: [f32; N]| item.map(|number| number * item[0]);
    row.write(8 * N * row.len, x.iter().map(scaled), || Ok(x.to_vec()?.into_iter().map(scaled).collect()))
}

/// Few items that each take long, so that they need a thread each.
fn costly<T: Answer>(row: &Row, function: impl Fn(f32) -> T + Closure) -> Result<()> {
    let x = row.random(row.len, 1, fraction)?;
    let want = || Ok(x.to_vec()?.into_iter().map(function).collect());
    row.collect((4 + size_of::<T>()) * row.len, || x.iter().map(function).collect(), want)
}
