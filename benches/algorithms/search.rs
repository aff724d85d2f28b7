//! Binary searches, and the search for a first match.

use crate::harness::{Bench, LONG, Row, bits, one_to};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("search.lower_bound_u32_waited", 1 << 24, |row| lower_bound(row, false));
    bench.row("search.lower_bound_sorted_u32", 1 << 24, |row| lower_bound(row, true));
    bench.row("search.position_at_1_in_2_waited", LONG, |row| position(row, 2));
    bench.row("search.position_at_1_in_100_waited", LONG, |row| position(row, 100));
}

/// The table has a key from each of its number of equal slices of all words.
fn lower_bound(row: &Row, are_queries_sorted: bool) -> Result<()> {
    let step = ((1 << 32) / row.len) as u32;
    let table = row.tabulate(row.len, move |index| index as u32 * step + bits(4, index) as u32 % step)?;
    let mut queries = row.words(row.len, 5)?;
    if are_queries_sorted {
        queries.sort()?;
    }
    let mut places = row.zeros(row.len)?;
    let mut queue = || table.iter().lower_bound(&queries).map(|place| place as u32).write_to(&mut places).map(drop);
    if are_queries_sorted {
        row.events(12 * row.len, queue)?;
    } else {
        row.host(12 * row.len, || queue().and(row.device.synchronize()))?;
    }
    row.expect(queries.iter().zip(&places).with(&table).all(|((query, place), table)| {
        let [before, at] = [place.wrapping_sub(1), place].map(|place| table.get(place as usize));
        before.is_none_or(|before| before < query) && at.is_none_or(|at| at >= query)
    })?)
}

/// The only match lies one part in `parts` of the way in.
fn position(row: &Row, parts: usize) -> Result<()> {
    let at = row.len / parts;
    let x = row.tabulate(row.len, move |index| if index == at { 0 } else { one_to(1000, bits(1, index)) })?;
    let mut found = None;
    row.host(4 * at, || x.iter().position(|x| x == 0).map(|place| found = place))?;
    row.expect(found == Some(at))
}
