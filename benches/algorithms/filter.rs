//! Steps that keep some of the items.

use crate::harness::{Bench, LONG, Row, SHORT_LENGTHS, one_to};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    for len in [LONG, 1 << 20] {
        bench.row("filter.i32_50pct", len, filter);
    }
    for len in SHORT_LENGTHS {
        bench.row("filter.i32_50pct_waited", len, filter_waited);
    }
    bench.row("filter.64_bytes_50pct", 1 << 23, filter_wide::<16>);
    bench.row("filter.128_bytes_50pct", 1 << 22, filter_wide::<32>);
    bench.row("filter.partition_i32_50pct", LONG, partition);
    bench.row("filter.dedup_i32_mean4", LONG, dedup);
}

fn is_odd(number: i32) -> bool {
    number & 1 == 1
}

fn numbers(row: &Row) -> Result<DeviceVec<i32>> {
    row.random(row.len, 1, |bits| bits as i32)
}

fn odd_ones(x: &DeviceVec<i32>) -> Result<Vec<i32>> {
    Ok(x.to_vec()?.into_iter().filter(|&x| is_odd(x)).collect())
}

fn filter(row: &Row) -> Result<()> {
    let x = numbers(row)?;
    let (mut out, mut count) = (row.zeros(row.len)?, row.zeros(1)?);
    let kept = x.iter().filter(is_odd).count()?;
    row.events(4 * (row.len + kept), || x.iter().filter(is_odd).write_counted(&mut out, &mut count))?;
    row.expect(count.get(0)? == kept && out.slice(..kept).iter().all(is_odd)?)?;
    row.check(out.slice(..kept), || odd_ones(&x))
}

fn filter_waited(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, |bits| one_to(1000, bits) as i32)?;
    let mut out = row.zeros(row.len)?;
    let mut kept = 0;
    row.host(6 * row.len, || x.iter().filter(is_odd).write_to(&mut out).map(|count| kept = count))?;
    row.expect(out.slice(..kept).to_vec()? == odd_ones(&x)?)
}

fn filter_wide<const N: usize>(row: &Row) -> Result<()> {
    let x = row.random_arrays(1, |bits| bits as u32)?;
    let starts_odd = |item: [u32; N]| item[0] & 1 == 1;
    let (mut out, mut count) = (row.zeros(row.len)?, row.zeros(1)?);
    row.events(6 * N * row.len, || x.iter().filter(starts_odd).write_counted(&mut out, &mut count))?;
    row.check(out.slice(..count.get(0)?), || Ok(x.to_vec()?.into_iter().filter(|&item| starts_odd(item)).collect()))
}

/// Unlike CUB's, both sides keep their order, and the time includes allocating them and waiting for their lengths.
fn partition(row: &Row) -> Result<()> {
    let x = numbers(row)?;
    let mut kept = 0;
    row.events(8 * row.len, || x.iter().partition(is_odd).map(|(odd, _)| kept = odd.len()))?;
    row.expect(kept == x.iter().filter(is_odd).count()?)
}

fn dedup(row: &Row) -> Result<()> {
    let (keys, runs) = row.runs(2, 4)?;
    let (mut out, mut count) = (row.zeros(row.len)?, row.zeros(1)?);
    row.events(4 * (row.len + runs), || keys.iter().dedup().write_counted(&mut out, &mut count))?;
    row.expect(count.get(0)? == runs && out.slice(..runs).iter().dedup().count()? == runs)
}
