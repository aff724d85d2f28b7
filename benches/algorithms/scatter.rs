//! Scatters whose indices repeat.

use crate::harness::{Answer, Bench, Row, between_events, fraction, one_to};
use std::array::from_fn;
use std::ops::Add;
use warpline::prelude::*;
use warpline::{Closure, Result};

pub fn run(bench: &Bench) {
    bench.row("scatter.2xu32_to_256", 1 << 24, |row| overwrite::<2>(row, 256));
    bench.row("scatter.2xu32_to_65536", 1 << 24, |row| overwrite::<2>(row, 1 << 16));
    bench.row("scatter.4xu32_to_1024", 1 << 24, |row| overwrite::<4>(row, 1024));
    bench.row("scatter.reduce_u32_to_65536", 1 << 26, |row| add(row, 1 << 16, |bits| one_to(7, bits)));
    bench.row("scatter.reduce_u32_to_4m", 1 << 26, |row| add(row, 1 << 22, |bits| one_to(7, bits)));
    bench.row("scatter.reduce_f32_to_1m", 1 << 26, |row| add(row, 1 << 20, fraction));
}

fn indices(row: &Row, places: usize) -> Result<DeviceVec<u32>> {
    row.random(row.len, 1, move |bits| bits as u32 % places as u32)
}

/// The items for one place are equal, so that there is one right answer.
fn overwrite<const N: usize>(row: &Row, places: usize) -> Result<()> {
    let item = |index: u32| from_fn::<u32, N, _>(|lane| index + lane as u32 + 1);
    let (indices, mut target) = (indices(row, places)?, row.zeros(places)?);
    let x = indices.iter().map(item).collect()?;
    row.events(4 * (N + 1) * row.len, || x.iter().scatter(indices.iter().map(|index| index as usize), &mut target))?;
    row.check(target.slice(..), || {
        let mut want = vec![[0; N]; places];
        indices.to_vec()?.into_iter().for_each(|index| want[index as usize] = item(index));
        Ok(want)
    })
}

fn add<T: Answer + Add<Output = T>>(row: &Row, places: usize, item: impl Fn(u64) -> T + Closure) -> Result<()> {
    let (indices, x, mut target) = (indices(row, places)?, row.random(row.len, 2, item)?, row.zeros(places)?);
    row.time((4 + size_of::<T>()) * row.len, || {
        target.fill(T::ZERO)?;
        between_events(row.device, || {
            x.iter().scatter_reduce(indices.iter().map(|index| index as usize), &mut target, T::add)
        })
    })?;
    row.check(target.slice(..), || {
        let mut want = vec![T::ZERO; places];
        for (index, item) in indices.to_vec()?.into_iter().zip(x.to_vec()?) {
            want[index as usize] = want[index as usize] + item;
        }
        Ok(want)
    })
}
