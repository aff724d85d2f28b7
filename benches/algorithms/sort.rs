//! Sorts of whole vectors.

use crate::harness::{Bench, LONG, Row, SHORT_LENGTHS, between_events, bits, by_host_clock};
use warpline::prelude::*;
use warpline::{Item, Result, SortKey};

pub fn run(bench: &Bench) {
    let float = |bits: u64| (bits | 1) as i64 as f32 / (1u64 << 63) as f32;
    for len in [LONG, 1 << 20] {
        bench.row("sort.u32", len, |row| keys(row, Clock::Events, &row.words(row.len, 1)?));
    }
    bench.row("sort.f32", LONG, |row| keys(row, Clock::Events, &row.random(row.len, 2, float)?));
    for (name, mask) in [("sort.u64", u64::MAX), ("sort.u64_20bit", (1 << 20) - 1)] {
        bench.row(name, LONG, |row| keys(row, Clock::Events, &row.random(row.len, 1, move |bits| bits & mask)?));
    }
    bench.row("sort.pairs_u32_u32", LONG, pairs);
    for len in SHORT_LENGTHS {
        bench.row("sort.u32_waited", len, |row| keys(row, Clock::Host, &row.words(row.len, 1)?));
    }
    bench.row("sort.by_comparison_u32", 1 << 26, by_comparison);
    bench.row("sort.by_u32_key_16_bytes", 1 << 24, wide::<4>);
    bench.row("sort.by_u32_key_24_bytes", 1 << 24, wide::<6>);
    bench.row("sort.by_u32_key_32_bytes", 1 << 24, wide::<8>);
}

pub enum Clock {
    Events,
    Host,
}

/// Times `sort` on a copy of `input` that is restored, untimed, before each run. Returns the last result.
pub fn in_place<T: Item + 'static>(
    row: &Row,
    clock: Clock,
    input: &DeviceVec<T>,
    sort: impl Fn(&mut DeviceVec<T>) -> Result<()>,
) -> Result<DeviceVec<T>> {
    let mut items = input.iter().collect()?;
    row.time(2 * size_of::<T>() * input.len(), || {
        input.iter().write_to(&mut items)?;
        match clock {
            Clock::Events => between_events(row.device, || sort(&mut items)),
            Clock::Host => by_host_clock(row.device, || sort(&mut items).and(row.device.synchronize())),
        }
    })?;
    Ok(items)
}

/// A hash that is the same for the same words in any order.
pub fn unordered_hash(words: impl DeviceIterator<Item = u32>) -> Result<u64> {
    words.map(|word| bits(9, word as usize)).fold(0, u64::wrapping_add)
}

fn keys<T: SortKey + PartialEq>(row: &Row, clock: Clock, input: &DeviceVec<T>) -> Result<()> {
    let sorted = in_place(row, clock, input, DeviceVec::sort)?;
    row.expect(sorted.iter().is_sorted()? && sorted.iter().contains(input).all(|found| found)?)
}

fn pairs(row: &Row) -> Result<()> {
    let input = row.device.range(0..row.len).map(|index| (bits(2, index) as u32, bits(3, index) as u32));
    let (mut keys, mut values) = input.clone().unzip()?;
    row.time(16 * row.len, || {
        input.clone().write_to((&mut keys, &mut values))?;
        between_events(row.device, || keys.sort_with(&mut values))
    })?;
    let product = |(key, value): (u32, u32)| key.wrapping_mul(value);
    let after = keys.iter().zip(&values).map(product).fold(0, u32::wrapping_add)?;
    row.expect(keys.iter().is_sorted()? && after == input.map(product).fold(0, u32::wrapping_add)?)
}

fn by_comparison(row: &Row) -> Result<()> {
    let words = row.words(row.len, 1)?;
    let sorted = in_place(row, Clock::Events, &words, |items| items.sort_by(|a, b| a.cmp(&b)))?;
    row.expect(sorted.iter().is_sorted()? && unordered_hash(sorted.iter())? == unordered_hash(words.iter())?)
}

/// Items that are several times as large as their key.
fn wide<const N: usize>(row: &Row) -> Result<()> {
    let input = row.random_arrays::<u32, N>(1, |bits| bits as u32)?;
    let sorted = in_place(row, Clock::Events, &input, |items| items.sort_by_key(|item| item[0]))?;
    row.check(sorted.slice(..), || {
        let mut want = input.to_vec()?;
        want.sort_by_key(|item| item[0]);
        Ok(want)
    })
}
