//! A filter before `for_each`, which needs no packing.

use crate::harness::{Bench, LONG, Row};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("for_each.max_u32_1_in_128", LONG, rare);
    bench.row("for_each.store_u32_1_in_2", 1 << 27, half);
}

fn rare(row: &Row) -> Result<()> {
    let (x, mut table) = (row.words(row.len, 1)?, row.zeros::<u32>(1 << 16)?);
    let (passes, place) = (|x: u32| x.is_multiple_of(128), |x: u32| (x >> 7) as u16 as usize);
    row.events(4 * row.len, || {
        x.iter().filter(passes).with(table.atomic()).for_each(move |(x, table)| _ = table.fetch_max(place(x), x))
    })?;
    row.check(table.slice(..), || {
        let mut want = vec![0; table.len()];
        x.to_vec()?.into_iter().filter(|&x| passes(x)).for_each(|x| want[place(x)] = want[place(x)].max(x));
        Ok(want)
    })
}

fn half(row: &Row) -> Result<()> {
    let (x, mut out) = (row.words(row.len, 1)?, row.zeros::<u32>(row.len)?);
    let odd = x.iter().enumerate().filter(|(_, x)| x & 1 == 1);
    row.events(6 * row.len, || odd.clone().with(out.atomic()).for_each(|((index, x), out)| out.store(index, x)))?;
    row.check(out.slice(..), || Ok(x.to_vec()?.into_iter().map(|x| x * (x & 1)).collect()))
}
