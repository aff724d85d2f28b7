//! Running sums.

use crate::harness::{Answer, Bench, LONG, Row, SHORT_LENGTHS, one_to, signed_fraction};
use std::ops::{Add, Sub};
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    for len in [LONG, 1 << 20] {
        bench.row("scan.i32", len, |row| scan(row, |bits| one_to(7, bits) as i32));
        bench.row("scan.f32", len, |row| scan(row, signed_fraction));
        bench.row("scan.i64", len, |row| scan(row, |bits| i64::from(one_to(7, bits))));
    }
    for len in SHORT_LENGTHS {
        bench.row("scan.i32_waited", len, scan_waited);
    }
}

fn scan<T: Answer + Add<Output = T> + Sub<Output = T>>(row: &Row, item: impl Fn(u64) -> T + Closure) -> Result<()> {
    let x = row.random(row.len, 1, item)?;
    let mut y = row.zeros(row.len)?;
    row.events(2 * size_of::<T>() * row.len, || x.iter().inclusive_scan(|a, b| a + b).write_to(&mut y).map(drop))?;
    row.expect(are_sums(&x, &y)?)
}

fn scan_waited(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, |bits| one_to(1000, bits) as i32)?;
    let mut y = row.zeros(row.len)?;
    row.host(8 * row.len, || x.iter().inclusive_scan(|a, b| a + b).write_to(&mut y).and(row.device.synchronize()))?;
    row.expect(are_sums(&x, &y)?)
}

/// Whether each of `sums` exceeds the last by its item. Integers must do so exactly.
fn are_sums<T: Answer + Sub<Output = T>>(x: &DeviceVec<T>, sums: &DeviceVec<T>) -> Result<bool> {
    sums.iter().adjacent_difference(|a, b| a - b).zip(x).all(|(step, x)| (step - x).magnitude() < 0.1)
}
