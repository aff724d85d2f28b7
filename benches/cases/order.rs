//! Sorts, merges, searches and histograms.

use super::{BIG, Bench, LATENCY_LENGTHS, SMALL};
use crate::common::random::{bits, one_to};
use warpline::prelude::*;
use warpline::{Item, Result, SortKey};

pub fn run(bench: &Bench) -> Result<()> {
    radix_sorts(bench)?;
    pairs(bench)?;
    small_sorts(bench)?;
    merge_sorts(bench)?;
    merge(bench)?;
    search(bench)?;
    histograms(bench)
}

/// Times `sort` on a copy of `input` that is restored, untimed, before each run. Returns the last result.
fn in_place<T: Item + 'static>(
    bench: &Bench,
    name: &str,
    input: DeviceSlice<'_, T>,
    sort: impl Fn(&mut DeviceVec<T>) -> Result<()>,
) -> Result<DeviceVec<T>> {
    let mut items = input.iter().collect()?;
    bench.measure(name, input.len(), 2 * size_of::<T>() * input.len(), || {
        input.iter().write_to(&mut items)?;
        match name.starts_with("thrust.") {
            true => bench.by_clock(|| sort(&mut items).and(bench.device.synchronize())),
            false => bench.between_events(|| sort(&mut items)),
        }
    })?;
    Ok(items)
}

fn sort<T: SortKey + PartialEq>(bench: &Bench, name: &str, input: DeviceSlice<'_, T>) -> Result<()> {
    let sorted = in_place(bench, name, input, DeviceVec::sort)?;
    bench.expect(name, || Ok(sorted.iter().is_sorted()? && sorted.iter().contains(input).all(|found| found)?))
}

fn radix_sorts(bench: &Bench) -> Result<()> {
    let words = bench.random(BIG, 1, |bits| bits as u32)?;
    sort(bench, "cub.radix_sort_u32", words.slice(..))?;
    sort(bench, "cub.radix_sort_u32", words.slice(..SMALL))?;
    let name = "cub.top_1000_by_radix_sort_u32";
    bench.events(name, BIG, 4 * BIG, || words.iter().top_k(1000).map(drop))?;
    bench.expect(name, || {
        let (_, least) = words.iter().top_k(1000)?.get(999)?;
        let at_least = |bound| words.iter().filter(move |word| word >= bound).count();
        Ok(at_least(least)? >= 1000 && at_least(least + 1)? < 1000)
    })?;
    sort(
        bench,
        "cub.radix_sort_f32",
        bench.random(BIG, 2, |bits| (bits | 1) as i64 as f32 / (1u64 << 63) as f32)?.slice(..),
    )?;
    for (name, mask) in [("cub.radix_sort_u64", u64::MAX), ("cub.radix_sort_u64_20bit", (1 << 20) - 1)] {
        sort(bench, name, bench.random(BIG, 1, move |bits| bits & mask)?.slice(..))?;
    }
    Ok(())
}

fn pairs(bench: &Bench) -> Result<()> {
    let name = "cub.radix_sort_pairs_u32_u32";
    let input = bench.device.range(0..BIG).map(|index| (bits(2, index) as u32, bits(3, index) as u32));
    let (mut keys, mut values) = input.clone().unzip()?;
    bench.measure(name, BIG, 16 * BIG, || {
        input.clone().write_to((&mut keys, &mut values))?;
        bench.between_events(|| keys.sort_with(&mut values))
    })?;
    let product = |(key, value): (u32, u32)| key.wrapping_mul(value);
    bench.expect(name, || {
        let after = keys.iter().zip(&values).map(product).fold(0, u32::wrapping_add)?;
        Ok(keys.iter().is_sorted()? && after == input.map(product).fold(0, u32::wrapping_add)?)
    })
}

fn small_sorts(bench: &Bench) -> Result<()> {
    let words = bench.random(SMALL, 1, |bits| bits as u32)?;
    LATENCY_LENGTHS.into_iter().try_for_each(|len| sort(bench, "thrust.sort_u32", words.slice(..len)))
}

fn merge_sorts(bench: &Bench) -> Result<()> {
    const LEN: usize = 1 << 26;
    let (name, words) = ("cub.merge_sort_u32", bench.random(LEN, 1, |bits| bits as u32)?);
    let sorted = in_place(bench, name, words.slice(..), |items| items.sort_by(|a, b| a.cmp(&b)))?;
    bench.expect(name, || Ok(sorted.iter().is_sorted()? && digest(sorted.iter())? == digest(words.iter())?))?;

    let (name, words) = ("cub.segmented_sort_u32_mean256", bench.random(LEN, 2, |bits| bits as u32)?);
    let mut offsets = vec![0];
    while let Some(&last) = offsets.last().filter(|&&last| last < LEN) {
        offsets.push(LEN.min(last + 1 + bits(1, offsets.len()) as usize % 511));
    }
    let offsets = bench.device.upload(&offsets)?;
    let sorted = in_place(bench, name, words.slice(..), |items| items.segments_mut(&offsets).sort())?;
    bench.expect(name, || {
        let segments = offsets.iter().upper_bound(bench.device.range(0..LEN));
        let tagged = |words| segments.clone().zip(words).map(|(segment, word): (usize, u32)| segment as u32 ^ word);
        Ok(segments.clone().zip(&sorted).is_sorted()? && digest(tagged(&sorted))? == digest(tagged(&words))?)
    })
}

/// The same for the same words in any order.
fn digest(words: impl DeviceIterator<Item = u32>) -> Result<u64> {
    words.map(|word| bits(9, word as usize)).fold(0, u64::wrapping_add)
}

fn merge(bench: &Bench) -> Result<()> {
    let name = "cub.merge_u32";
    if !bench.wants(&[name]) {
        return Ok(());
    }
    let sorted = |seed| bench.random(BIG / 2, seed, |bits| bits as u32).and_then(|mut x| x.sort().map(|()| x));
    let (a, b, mut merged) = (sorted(2)?, sorted(3)?, bench.zeros(BIG)?);
    bench.events(name, BIG, 8 * BIG, || a.iter().merge(&b).write_to(&mut merged).map(drop))?;
    bench.expect(name, || Ok(merged.iter().is_sorted()? && digest(merged.iter())? == digest(a.iter().chain(&b))?))
}

fn search(bench: &Bench) -> Result<()> {
    const LEN: usize = 1 << 24;
    const STEP: u32 = 1 << 8;
    let name = "thrust.lower_bound_u32";
    let table = bench.device.range(0..LEN).map(|index| index as u32 * STEP + bits(4, index) as u32 % STEP).collect()?;
    let (queries, mut places) = (bench.random(LEN, 5, |bits| bits as u32)?, bench.zeros(LEN)?);
    let found = table.iter().lower_bound(&queries).map(|place| place as u32);
    bench.host(name, LEN, 12 * LEN, || found.clone().write_to(&mut places).and(bench.device.synchronize()))?;
    bench.expect(name, || {
        queries.iter().zip(&places).with(&table).all(|((query, place), table)| {
            let [before, at] = [place.wrapping_sub(1), place].map(|place| table.get(place as usize));
            before.is_none_or(|before| before < query) && at.is_none_or(|at| at >= query)
        })
    })
}

fn histograms(bench: &Bench) -> Result<()> {
    let time = |name: &str, bytes: usize, histogram: &dyn Fn() -> Result<DeviceVec<usize>>| {
        bench.events(name, BIG, bytes, || histogram().map(drop))?;
        bench.expect(name, || Ok(histogram()?.iter().sum()? == BIG))
    };
    let mut bytes = bench.random(BIG, 1, |bits| bits as u8)?;
    let of_bytes = |bytes: &DeviceVec<u8>| bytes.iter().map(u32::from).histogram_even(0..256, 256);
    time("cub.histogram_even_u8_uniform", BIG, &|| of_bytes(&bytes))?;
    bytes.fill(173)?;
    time("cub.histogram_even_u8_all_equal", BIG, &|| of_bytes(&bytes))?;
    let words = bench.random(BIG, 6, |bits| one_to(1_000_000, bits))?;
    time("cub.histogram_even_u32_4096_bins", 4 * BIG, &|| words.iter().histogram_even(1..1_000_001, 4096))
}
