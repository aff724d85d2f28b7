//! Merges, and operations on sorted sets.

use crate::harness::{Bench, LONG, Row, bits};
use crate::sort::unordered_hash;
use std::collections::BTreeSet;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("merge.u32", LONG, merge);
    bench.row("merge.intersection_u32", 1 << 26, |row| {
        combine(row, |a, b| a & b, |a, b, out| a.iter().intersection(b).write_to(out))
    });
    bench
        .row("merge.union_u32", 1 << 26, |row| combine(row, |a, b| a | b, |a, b, out| a.iter().union(b).write_to(out)));
    bench.row("merge.difference_u32", 1 << 26, |row| {
        combine(row, |a, b| a - b, |a, b, out| a.iter().difference(b).write_to(out))
    });
}

/// The two samples are independent, so they interleave irregularly.
fn merge(row: &Row) -> Result<()> {
    let sorted = |seed| row.words(row.len / 2, seed).and_then(|mut x| x.sort().map(|()| x));
    let (a, b) = (sorted(2)?, sorted(3)?);
    let mut merged = row.zeros(a.len() + b.len())?;
    row.events(8 * row.len, || a.iter().merge(&b).write_to(&mut merged).map(drop))?;
    row.expect(merged.iter().is_sorted()? && unordered_hash(merged.iter())? == unordered_hash(a.iter().chain(&b))?)
}

/// Each input has half of the row's items, and a quarter of those are in the other too.
fn combine(
    row: &Row,
    reference: impl Fn(&BTreeSet<u32>, &BTreeSet<u32>) -> BTreeSet<u32>,
    operation: impl Fn(&DeviceVec<u32>, &DeviceVec<u32>, &mut DeviceVec<u32>) -> Result<usize>,
) -> Result<()> {
    let rising = |seed| row.tabulate(row.len / 2, move |index| 4 * index as u32 + bits(seed, index) as u32 % 4);
    let (a, b, mut out) = (rising(1)?, rising(2)?, row.zeros(row.len)?);
    let count = operation(&a, &b, &mut out)?;
    row.events(4 * (row.len + count), || operation(&a, &b, &mut out).map(drop))?;
    row.check(out.slice(..count), || {
        Ok(Vec::from_iter(reference(&BTreeSet::from_iter(a.to_vec()?), &BTreeSet::from_iter(b.to_vec()?))))
    })
}
