//! Element-wise steps, folds and transfers.

use super::{BIG, Bench, LATENCY_LENGTHS, SMALL};
use crate::common::random::{one_to, signed_unit, unit};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) -> Result<()> {
    streaming(bench)?;
    gather(bench)?;
    folds(bench)?;
    other_sums(bench)?;
    latency(bench)?;
    transfers(bench)
}

fn is_near(got: f64, want: f64) -> bool {
    (got / want - 1.0).abs() < 0.005
}

fn streaming(bench: &Bench) -> Result<()> {
    let device = &bench.device;
    let (x, y) = (bench.random(BIG, 1, signed_unit)?, bench.random(BIG, 2, signed_unit)?);
    let (mut z, mut ints) = (bench.zeros::<f32>(BIG)?, bench.zeros::<i32>(BIG)?);
    bench.events("cuda.memcpy_d2d_f32", BIG, 8 * BIG, || x.iter().write_to(&mut z).map(drop))?;
    bench.expect("cuda.memcpy_d2d_f32", || x.iter().zip(&z).all(|(x, z)| z == x))?;
    bench.events("cub.fill_f32", BIG, 4 * BIG, || z.fill(1.5))?;
    bench.expect("cub.fill_f32", || z.iter().all(|z| z == 1.5))?;
    bench.events("cub.sequence_i32", BIG, 4 * BIG, || device.sequence(0, 1, BIG).write_to(&mut ints).map(drop))?;
    bench.expect("cub.sequence_i32", || ints.iter().enumerate().all(|(index, int)| int as usize == index))?;
    for len in [BIG, SMALL] {
        let (name, x) = ("cub.transform_negate_f32", x.slice(..len));
        z.fill(0.0)?;
        bench.events(name, len, 8 * len, || x.iter().map(|x| -x).write_to(&mut z).map(drop))?;
        bench.expect(name, || x.iter().zip(z.slice(..len)).all(|(x, z)| z == -x))?;
    }
    let a = std::hint::black_box(2.0);
    let saxpy = x.iter().zip(&y).map(move |(x, y)| a * x + y);
    bench.events("cub.saxpy_f32", BIG, 12 * BIG, || saxpy.clone().write_to(&mut z).map(drop))?;
    let is_saxpy = |z: &DeviceVec<f32>| x.iter().zip(&y).zip(z).all(|((x, y), z)| z == 2.0 * x + y);
    bench.expect("cub.saxpy_f32", || is_saxpy(&z))?;
    z.fill(0.0)?;
    bench.host("thrust.saxpy_zip_f32", BIG, 12 * BIG, || saxpy.clone().write_to(&mut z).and(device.synchronize()))?;
    bench.expect("thrust.saxpy_zip_f32", || is_saxpy(&z))
}

fn gather(bench: &Bench) -> Result<()> {
    const LEN: usize = 1 << 26;
    let indices = bench.random(LEN, 2, |bits| bits as u32 % LEN as u32)?;
    let (table, mut out) = (bench.random(LEN, 3, |bits| bits as u32)?, bench.zeros(LEN)?);
    let gathered = table.iter().gather(indices.iter().map(|index| index as usize));
    bench.host("thrust.gather_random_u32", LEN, 12 * LEN, || gathered.clone().write_to(&mut out).map(drop))?;
    bench.expect("thrust.gather_random_u32", || {
        indices.iter().zip(&out).with(&table).all(|((index, got), table)| got == table[index as usize])
    })
}

#[derive(Clone, Copy, Default)]
struct Loss {
    residue: f64,
    weight: f64,
}

fn folds(bench: &Bench) -> Result<()> {
    let (x, y, w) = (bench.random(BIG, 1, unit)?, bench.random(BIG, 2, unit)?, bench.random(BIG, 3, unit)?);
    let (mut sum, mut loss) = (bench.zeros::<f32>(1)?, bench.zeros::<Loss>(1)?);
    for len in [BIG, SMALL] {
        bench.events("cub.reduce_sum_f32", len, 4 * len, || x.slice(..len).iter().sum_into(&mut sum))?;
        bench.expect("cub.reduce_sum_f32", || Ok(is_near(sum.get(0)?.into(), len as f64 / 2.0)))?;
    }
    bench.events("cub.sum_of_squares_f32", BIG, 4 * BIG, || x.iter().map(|x| x * x).sum_into(&mut sum))?;
    bench.expect("cub.sum_of_squares_f32", || Ok(is_near(sum.get(0)?.into(), BIG as f64 / 3.0)))?;

    let name = "cub.weighted_sq_error_3xf32_to_2xf64";
    let rows =
        x.iter().zip(&y).zip(&w).map(|((x, y), w)| Loss { residue: ((x - y) * (x - y) * w).into(), weight: w.into() });
    let add = |a: Loss, b: Loss| Loss { residue: a.residue + b.residue, weight: a.weight + b.weight };
    bench.events(name, BIG, 12 * BIG, || rows.clone().fold_into(Loss::default(), add, &mut loss))?;
    bench.expect(name, || Ok(is_near(loss.get(0)?.residue, BIG as f64 / 12.0)))?;

    let (name, mut first_least) = ("cub.argmin_f32", bench.zeros(1)?);
    let lesser = |a: (usize, f32), b: (usize, f32)| if b.1 < a.1 { b } else { a };
    bench
        .events(name, BIG, 4 * BIG, || x.iter().enumerate().fold_into((0, f32::INFINITY), lesser, &mut first_least))?;
    bench.expect(name, || Ok(Some(first_least.get(0)?) == x.iter().argmin()?))?;
    // The method puts NaNs in order and waits for its result, neither of which CUB's does.
    let mut least = None;
    bench.events("warpline.argmin_f32", BIG, 4 * BIG, || x.iter().argmin().map(|found| least = found))?;
    bench.expect("warpline.argmin_f32", || Ok(x.get(least.unwrap().0)? == x.iter().fold(1.0, f32::min)?))?;
    let (name, x, mut total) = ("host.cub_reduce_copy_sync_pageable", x.slice(..1000), 0.0);
    bench.host(name, 1000, 4000, || x.iter().sum().map(|sum| total = sum))?;
    bench.expect(name, || Ok((total - x.to_vec()?.iter().sum::<f32>()).abs() < 0.01))
}

fn other_sums(bench: &Bench) -> Result<()> {
    let (doubles, mut sum) = (bench.random(BIG, 4, |bits| f64::from(unit(bits)))?, bench.zeros(1)?);
    bench.events("cub.reduce_sum_f64", BIG, 8 * BIG, || doubles.iter().sum_into(&mut sum))?;
    bench.expect("cub.reduce_sum_f64", || Ok(is_near(sum.get(0)?, BIG as f64 / 2.0)))?;
    let (bytes, mut sum) = (bench.random(BIG, 5, |bits| one_to(255, bits) as u8)?, bench.zeros(1)?);
    bench.events("cub.reduce_sum_u8_to_u64", BIG, BIG, || bytes.iter().map(u64::from).sum_into(&mut sum))?;
    bench.expect("cub.reduce_sum_u8_to_u64", || Ok(is_near(sum.get(0)? as f64, 128.0 * BIG as f64)))
}

fn latency(bench: &Bench) -> Result<()> {
    let (x, mut y) = (bench.random(SMALL, 1, |bits| one_to(1000, bits) as i32)?, bench.zeros(SMALL)?);
    for len in LATENCY_LENGTHS {
        let (x, mut total) = (x.slice(..len), 0);
        bench.host("thrust.reduce_i32", len, 4 * len, || x.iter().sum().map(|sum| total = sum))?;
        bench.expect("thrust.reduce_i32", || Ok(total == x.to_vec()?.iter().sum()))?;
        bench.host("thrust.transform_negate_i32", len, 8 * len, || {
            x.iter().map(|x| -x).write_to(&mut y)?;
            bench.device.synchronize()
        })?;
        bench.expect("thrust.transform_negate_i32", || x.iter().zip(y.slice(..len)).all(|(x, y)| y == -x))?;
    }
    Ok(())
}

/// From and to pinned memory, as `peers/cub_bench_transfer.cu` is, and then ordinary memory.
fn transfers(bench: &Bench) -> Result<()> {
    if !bench.wants(&["host.upload_f32_from_vec", "host.download_f32_to_vec", "host.download_f32_to_new_vec"]) {
        return Ok(());
    }
    let (mut pinned, mut x) = (bench.device.pinned((0..BIG).map(|index| index as f32))?, bench.zeros(BIG)?);
    let mut host = pinned.to_vec();
    for (case, from) in [("host.upload_f32", &pinned[..]), ("host.upload_f32_from_vec", &host)] {
        x.fill(0.0)?;
        bench.host(case, BIG, 4 * BIG, || x.copy_from_host(from).and(bench.device.synchronize()))?;
        bench.expect(case, || x.iter().enumerate().all(|(index, x)| x == index as f32))?;
    }

    bench.device.range(0..BIG).map(|index| -(index as f32)).write_to(&mut x)?;
    let has_arrived = |items: &[f32]| Ok(items.iter().copied().eq((0..BIG).map(|index| -(index as f32))));
    for (case, to) in [("host.download_f32", &mut pinned[..]), ("host.download_f32_to_vec", &mut host)] {
        bench.host(case, BIG, 4 * BIG, || x.copy_to_host(to))?;
        bench.expect(case, || has_arrived(to))?;
    }
    bench.measure("host.download_f32_to_new_vec", BIG, 4 * BIG, || {
        host = Vec::new();
        bench.by_clock(|| x.to_vec().map(|items| host = items))
    })?;
    bench.expect("host.download_f32_to_new_vec", || has_arrived(&host))
}
