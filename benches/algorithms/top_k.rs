//! The greatest items. Ours come sorted, with their indices, and ties go by index. CUB's come in no order.

use crate::harness::{Bench, LONG, Row, size};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("top_k.10_u32", LONG, |row| top_k(row, 10));
    for len in [LONG, 1 << 24, 1 << 20] {
        bench.row("top_k.1000_u32", len, |row| top_k(row, 1000));
    }
    bench.row("top_k.1000000_u32", LONG, |row| top_k(row, size(1_000_000, 2000)));
    bench.row("top_k.16_of_each_1024_u32", 1 << 26, |row| top_of_each(row, 16, 1024));
    bench.row("top_k.64_of_each_131072_u32", 1 << 26, |row| top_of_each(row, 64, size(131_072, 1500)));
}

/// Whether `least` is the `k`th greatest of `words`.
fn is_kth(words: DeviceSlice<'_, u32>, k: usize, least: u32) -> Result<bool> {
    let at_least = |bound| words.iter().filter(move |word| word >= bound).count();
    Ok(at_least(least)? >= k && at_least(least + 1)? < k)
}

fn top_k(row: &Row, k: usize) -> Result<()> {
    let words = row.words(row.len, 1)?;
    row.events(4 * row.len, || words.iter().top_k(k).map(drop))?;
    let (_, least) = words.iter().top_k(k)?.get(k - 1)?;
    row.expect(is_kth(words.slice(..), k, least)?)
}

fn top_of_each(row: &Row, k: usize, length: usize) -> Result<()> {
    let chunks = row.len / length;
    let words = row.words(chunks * length, 1)?;
    let mut top = row.zeros(chunks * k)?;
    let best = words.iter().chunks(length).top_k(k).map(|best| best.map_or(0, |(_, word)| word));
    row.events(4 * row.len, || best.clone().write_to(&mut top).map(drop))?;
    row.expect(is_kth(words.slice(words.len() - length..), k, top.get(chunks * k - 1)?)?)
}
