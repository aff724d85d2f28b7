//! Work for which CUB 3.6 has an algorithm of its own, timed in `peers/cub_best_*.cu`.

use super::{BIG, Bench, SMALL};
use crate::common::random::{bits, one_to, unit};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) -> Result<()> {
    chunk_sums(bench)?;
    top_k(bench)?;
    top_of_each(bench, 16, 1024)?;
    top_of_each(bench, 64, 131072)?;
    sorted_search(bench)?;
    positions(bench)?;
    segmented_scans(bench)
}

fn chunk_sums(bench: &Bench) -> Result<()> {
    let x = bench.random(BIG, 1, unit)?;
    for length in [16, 1024, SMALL] {
        let (name, mut sums) = (&format!("extra.chunks_sum_f32_len{length}"), bench.zeros(BIG / length)?);
        let bytes = 4 * (BIG + sums.len());
        bench.events(name, BIG, bytes, || x.iter().chunks(length).sum().write_to(&mut sums).map(drop))?;
        bench.expect(name, || Ok((sums.iter().map(f64::from).sum()? / BIG as f64 - 0.5).abs() < 1e-3))?;
    }
    Ok(())
}

/// Whether `least` is the `k`th greatest of `words`.
fn is_kth(words: DeviceSlice<'_, u32>, k: usize, least: u32) -> Result<bool> {
    let at_least = |bound| words.iter().filter(move |word| word >= bound).count();
    Ok(at_least(least)? >= k && at_least(least + 1)? < k)
}

/// Ours come sorted, with ties broken by index. CUB's come in no order.
fn top_k(bench: &Bench) -> Result<()> {
    let words = bench.random(BIG, 1, |bits| bits as u32)?;
    for (k, len) in [(10, BIG), (1_000_000, BIG), (1000, SMALL), (1000, 1 << 24)] {
        let (name, words) = (&format!("extra.top_{k}_u32"), words.slice(..len));
        bench.events(name, len, 4 * len, || words.iter().top_k(k).map(drop))?;
        bench.expect(name, || is_kth(words, k, words.iter().top_k(k)?.get(k - 1)?.1))?;
    }
    Ok(())
}

fn top_of_each(bench: &Bench, k: usize, length: usize) -> Result<()> {
    const LEN: usize = 1 << 26;
    let (name, rows) = (&format!("extra.top_{k}_of_each_{length}_u32"), LEN / length);
    let (words, mut top) = (bench.random(LEN, 1, |bits| bits as u32)?, bench.zeros(rows * k)?);
    let best = words.iter().chunks(length).top_k(k).map(|best| best.map_or(0, |(_, word)| word));
    bench.events(name, LEN, 4 * LEN, || best.clone().write_to(&mut top).map(drop))?;
    bench.expect(name, || is_kth(words.slice(LEN - length..), k, top.get(rows * k - 1)?))
}

/// The table and the queries of `thrust.lower_bound_u32`, but with the queries sorted beforehand.
fn sorted_search(bench: &Bench) -> Result<()> {
    const LEN: usize = 1 << 24;
    const STEP: u32 = 1 << 8;
    let name = "extra.lower_bound_sorted_u32";
    let table = bench.device.range(0..LEN).map(|index| index as u32 * STEP + bits(4, index) as u32 % STEP).collect()?;
    let (mut queries, mut places) = (bench.random(LEN, 5, |bits| bits as u32)?, bench.zeros(LEN)?);
    queries.sort()?;
    let found = table.iter().lower_bound(&queries).map(|place| place as u32);
    bench.events(name, LEN, 12 * LEN, || found.clone().write_to(&mut places).map(drop))?;
    bench.expect(name, || {
        queries.iter().zip(&places).with(&table).all(|((query, place), table)| {
            let [before, at] = [place.wrapping_sub(1), place].map(|place| table.get(place as usize));
            before.is_none_or(|before| before < query) && at.is_none_or(|at| at >= query)
        })
    })
}

/// The only match lies a half, or a hundredth, of the way in. Both sides wait for the answer, by the host's clock.
fn positions(bench: &Bench) -> Result<()> {
    for parts in [2, 100] {
        let (name, at, mut found) = (&format!("extra.position_at_1_in_{parts}"), BIG / parts, None);
        let item = move |index| if index == at { 0 } else { one_to(1000, bits(1, index)) };
        let x = bench.device.range(0..BIG).map(item).collect()?;
        bench.host(name, BIG, 4 * at, || x.iter().position(|x| x == 0).map(|place| found = place))?;
        bench.expect(name, || Ok(found == Some(at)))?;
    }
    Ok(())
}

/// Both sides read the segments from offsets.
fn segmented_scans(bench: &Bench) -> Result<()> {
    let (x, mut y) = (bench.random(BIG, 1, |bits| one_to(7, bits) as i32)?, bench.zeros(BIG)?);
    for length in [16, 1024, 1 << 16] {
        let name = &format!("extra.segmented_scan_i32_len{length}");
        let offsets = bench.device.sequence(0, length, BIG / length + 1).collect()?;
        bench.events(name, BIG, 8 * BIG + 4 * (BIG / length), || {
            x.iter().segments(&offsets).inclusive_scan(|a, b| a + b).write_to(&mut y).map(drop)
        })?;
        bench.expect(name, || {
            let rows = x.iter().enumerate().with(&y);
            rows.all(move |((index, x), y)| y[index] == x + if index % length == 0 { 0 } else { y[index - 1] })
        })?;
    }
    Ok(())
}
