//! Copies on the device, and to and from the host. Those of the host go by its clock.

use crate::harness::{Bench, LONG, Row, by_host_clock, signed_fraction};
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("copy.on_device_f32", LONG, on_device);
    bench.row("copy.upload_f32", LONG, |row| upload(row, &row.device.pinned(counting(row))?));
    bench.row("copy.download_f32", LONG, |row| download(row, &mut row.device.pinned((0..row.len).map(|_| 0.0))?));
    bench.row("copy.upload_f32_from_vec", LONG, |row| upload(row, &Vec::from_iter(counting(row))));
    bench.row("copy.download_f32_to_vec", LONG, |row| download(row, &mut vec![-1.0; row.len]));
    bench.row("copy.download_f32_to_new_vec", LONG, download_to_new_vec);
}

fn on_device(row: &Row) -> Result<()> {
    let x = row.random(row.len, 1, signed_fraction)?;
    let mut y = row.zeros(row.len)?;
    row.events(8 * row.len, || x.iter().write_to(&mut y).map(drop))?;
    row.expect(x.iter().zip(&y).all(|(x, y)| y == x)?)
}

fn number(index: usize) -> f32 {
    index as f32
}

fn counting(row: &Row) -> impl ExactSizeIterator<Item = f32> + use<> {
    (0..row.len).map(number)
}

fn upload(row: &Row, from: &[f32]) -> Result<()> {
    let mut x = row.zeros(row.len)?;
    row.host(4 * row.len, || x.copy_from_host(from).and(row.device.synchronize()))?;
    row.expect(x.iter().enumerate().all(|(index, x)| x == number(index))?)
}

fn download(row: &Row, to: &mut [f32]) -> Result<()> {
    let x = row.tabulate(row.len, number)?;
    row.host(4 * row.len, || x.copy_to_host(to))?;
    row.expect(to.iter().copied().eq(counting(row)))
}

/// The last vector is freed, untimed, before each run.
fn download_to_new_vec(row: &Row) -> Result<()> {
    let x = row.tabulate(row.len, number)?;
    let mut host = Vec::new();
    row.time(4 * row.len, || {
        host = Vec::new();
        by_host_clock(row.device, || x.to_vec().map(|items| host = items))
    })?;
    row.expect(host.into_iter().eq(counting(row)))
}
