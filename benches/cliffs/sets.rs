//! Operations on sorted sets.

use crate::common::random::bits;
use crate::harness::{Bench, Row};
use std::collections::BTreeSet;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("sets.intersection_u32", 26, |row| {
        combine(row, |a, b| a & b, |a, b, out| a.iter().intersection(b).write_to(out))
    });
    bench.row("sets.union_u32", 26, |row| combine(row, |a, b| a | b, |a, b, out| a.iter().union(b).write_to(out)));
    bench.row("sets.difference_u32", 26, |row| {
        combine(row, |a, b| a - b, |a, b, out| a.iter().difference(b).write_to(out))
    });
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
