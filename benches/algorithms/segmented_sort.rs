//! A sort of each of many short segments.

use crate::harness::{Bench, Row, bits};
use crate::sort::{Clock, in_place, unordered_hash};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("segmented_sort.u32_mean256", 1 << 26, sort);
}

fn sort(row: &Row) -> Result<()> {
    let words = row.words(row.len, 2)?;
    let offsets = row.offsets(|segment| 1 + bits(1, segment) as usize % 511)?;
    let sorted = in_place(row, Clock::Events, &words, |items| items.segments_mut(&offsets).sort())?;
    let segments = offsets.iter().upper_bound(row.device.range(0..row.len));
    let tagged = |words| segments.clone().zip(words).map(|(segment, word): (usize, u32)| segment as u32 ^ word);
    row.expect(segments.clone().zip(&sorted).is_sorted()?)?;
    row.expect(unordered_hash(tagged(&sorted))? == unordered_hash(tagged(&words))?)
}
