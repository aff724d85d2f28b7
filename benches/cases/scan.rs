//! Scans, selection and groups.

use super::{BIG, Bench, LATENCY_LENGTHS, SMALL};
use crate::common::random::{bits, one_to, signed_unit, unit};
use std::ops::{Add, Sub};
use warpline::prelude::*;
use warpline::{Closure, Item, Result};

pub fn run(bench: &Bench) -> Result<()> {
    inclusive(bench, "cub.inclusive_scan_i32", |bits| one_to(7, bits) as i32, |error| error == 0)?;
    inclusive(bench, "cub.inclusive_scan_f32", signed_unit, |error| error.abs() < 0.1)?;
    inclusive(bench, "cub.inclusive_scan_i64", |bits| i64::from(one_to(7, bits)), |error| error == 0)?;
    by_key(bench)?;
    selection(bench)?;
    segments(bench, "cub.segmented_reduce_f32_len16", |_| 16)?;
    segments(bench, "cub.segmented_reduce_f32_len1024", |_| 1024)?;
    let power_law = |segment| f64::from(unit(bits(2, segment))).powf(-1.0 / 0.7).min(1048576.0) as usize;
    segments(bench, "cub.segmented_reduce_f32_powerlaw", power_law)?;
    latency(bench)
}

fn inclusive<T: Item + Default + Add<Output = T> + Sub<Output = T> + 'static>(
    bench: &Bench,
    name: &str,
    item: impl Fn(u64) -> T + Closure,
    is_negligible: impl Fn(T) -> bool + Closure,
) -> Result<()> {
    let (x, mut y) = (bench.random(BIG, 1, item)?, bench.zeros(BIG)?);
    for len in [SMALL, BIG] {
        let sums = x.slice(..len).iter().inclusive_scan(|a, b| a + b);
        bench.events(name, len, 2 * size_of::<T>() * len, || sums.clone().write_to(&mut y).map(drop))?;
        let steps = y.slice(..len).iter().adjacent_difference(|a, b| a - b);
        bench.expect(name, || steps.zip(x.slice(..len)).all(move |(step, x)| is_negligible(step - x)))?;
    }
    Ok(())
}

/// Rising keys in runs of geometrically distributed length, and the number of runs.
fn random_runs(bench: &Bench, mean: u32, seed: u64) -> Result<(DeviceVec<i32>, usize)> {
    let start = move |index| if (bits(seed, index) as u32).is_multiple_of(mean) { index as i32 + 1 } else { 1 };
    let keys = bench.device.range(0..BIG).map(start).inclusive_scan(i32::max).collect()?;
    let runs = keys.iter().dedup().count()?;
    Ok((keys, runs))
}

fn by_key(bench: &Bench) -> Result<()> {
    let name = "cub.exclusive_scan_by_key_i32_run100";
    let (keys, _) = random_runs(bench, 100, 2)?;
    let (x, mut y) = (bench.random(BIG, 3, |bits| one_to(7, bits) as i32)?, bench.zeros(BIG)?);
    bench.events(name, BIG, 12 * BIG, || {
        x.iter().runs(&keys).exclusive_scan(0, |a, b| a + b).write_to(&mut y).map(drop)
    })?;
    bench.expect(name, || {
        let rows = keys.iter().zip(&x).zip(&y);
        let pairs = rows.clone().take(BIG - 1).zip(rows.skip(1));
        pairs.all(|(((key, x), y), ((next_key, _), next_y))| next_y == if key == next_key { x + y } else { 0 })
    })?;

    let ((keys, runs), values) = (random_runs(bench, 100, 1)?, bench.random(BIG, 2, unit)?);
    let (mut unique, mut count) = (bench.zeros(runs)?, bench.zeros(1)?);
    let (name, mut sums) = ("cub.reduce_by_key_i32_f32_run100", bench.zeros(runs)?);
    bench.events(name, BIG, 8 * (BIG + runs), || {
        values.iter().runs(&keys).sum().write_counted((&mut unique, &mut sums), &mut count)
    })?;
    bench.expect(name, || Ok(count.get(0)? == runs && is_half(&sums)?))?;
    let (name, mut lengths) = ("cub.run_length_encode_i32_run100", bench.zeros(runs)?);
    let encoded = bench.device.repeat(1, BIG).runs(&keys).sum();
    bench.events(name, BIG, 4 * BIG + 8 * runs, || {
        encoded.clone().write_counted((&mut unique, &mut lengths), &mut count)
    })?;
    bench.expect(name, || Ok(count.get(0)? == runs && lengths.iter().sum()? == BIG as i32))
}

/// Whether these sums of all items, which are uniform in (0, 1), add up.
fn is_half(sums: &DeviceVec<f32>) -> Result<bool> {
    Ok((sums.iter().map(f64::from).sum()? / BIG as f64 - 0.5).abs() < 1e-3)
}

fn is_odd(number: i32) -> bool {
    number & 1 == 1
}

fn selection(bench: &Bench) -> Result<()> {
    let (x, mut y, mut count) = (bench.random(BIG, 1, |bits| bits as i32)?, bench.zeros(BIG)?, bench.zeros(1)?);
    for len in [SMALL, BIG] {
        let (name, odd) = ("cub.select_if_i32_50pct", x.slice(..len).iter().filter(is_odd));
        let kept = odd.clone().count()?;
        bench.events(name, len, 4 * (len + kept), || odd.clone().write_counted(&mut y, &mut count))?;
        bench.expect(name, || Ok(count.get(0)? == kept && y.slice(..kept).iter().all(is_odd)?))?;
    }
    // Unlike CUB's, both sides keep their order, and the time includes allocating them and waiting for their lengths.
    let (name, mut kept) = ("cub.partition_i32_50pct", 0);
    bench.events(name, BIG, 8 * BIG, || x.iter().partition(is_odd).map(|(odd, _)| kept = odd.len()))?;
    bench.expect(name, || Ok(kept == x.iter().filter(is_odd).count()?))?;

    let (name, (keys, runs)) = ("cub.unique_i32_run4", random_runs(bench, 4, 2)?);
    bench.events(name, BIG, 4 * (BIG + runs), || keys.iter().dedup().write_counted(&mut y, &mut count))?;
    bench.expect(name, || Ok(count.get(0)? == runs && y.slice(..runs).iter().dedup().count()? == runs))
}

/// Our offsets take 8 bytes where CUB's take 4, and the time includes checking them and waiting for the verdict.
fn segments(bench: &Bench, name: &str, length: fn(usize) -> usize) -> Result<()> {
    if !bench.wants(&[name]) {
        return Ok(());
    }
    let mut offsets = vec![0];
    while let Some(&last @ ..BIG) = offsets.last() {
        offsets.push(BIG.min(last + length(offsets.len())));
    }
    let (x, offsets) = (bench.random(BIG, 1, unit)?, bench.device.upload(&offsets)?);
    let mut sums = bench.zeros(offsets.len() - 1)?;
    bench.events(name, BIG, 4 * BIG + 8 * sums.len(), || {
        x.iter().segments(&offsets).sum().write_to(&mut sums).map(drop)
    })?;
    bench.expect(name, || is_half(&sums))
}

fn latency(bench: &Bench) -> Result<()> {
    let (x, mut y) = (bench.random(SMALL, 1, |bits| one_to(1000, bits) as i32)?, bench.zeros(SMALL)?);
    for len in LATENCY_LENGTHS {
        let x = x.slice(..len);
        bench.host("thrust.inclusive_scan_i32", len, 8 * len, || {
            x.iter().inclusive_scan(|a, b| a + b).write_to(&mut y)?;
            bench.device.synchronize()
        })?;
        bench.expect("thrust.inclusive_scan_i32", || {
            y.slice(..len).iter().adjacent_difference(|a, b| a - b).zip(x).all(|(step, x)| step == x)
        })?;
        let (name, mut kept) = ("thrust.copy_if_i32_50pct", 0);
        bench.host(name, len, 6 * len, || x.iter().filter(is_odd).write_to(&mut y).map(|count| kept = count))?;
        bench.expect(name, || Ok(x.to_vec()?.into_iter().filter(|&x| is_odd(x)).eq(y.slice(..kept).to_vec()?)))?;
    }
    Ok(())
}
