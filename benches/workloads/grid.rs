//! Row-major grids whose size is known only at run time: heat flow, a transpose and column sums.

use crate::harness::{measure, size, unit, verify};
use warpline::{Closure, Result, View, prelude::*};

const STEPS: usize = 10;
const RATE: f32 = 0.125;

type Grid = DeviceVec<f32>;

/// The next heat of cell `i`. The border keeps its own.
fn heat_2d(side: usize, i: usize, u: impl Fn(usize) -> f32) -> f32 {
    if [i / side, i % side].iter().any(|&at| at == 0 || at == side - 1) {
        return u(i);
    }
    u(i) + RATE * (u(i - 1) + u(i + 1) + u(i - side) + u(i + side) - 4.0 * u(i))
}

fn heat_3d(side: usize, i: usize, u: impl Fn(usize) -> f32) -> f32 {
    let plane = side * side;
    if [i / plane, i / side % side, i % side].iter().any(|&at| at == 0 || at == side - 1) {
        return u(i);
    }
    u(i) + RATE * (u(i - 1) + u(i + 1) + u(i - side) + u(i + side) + u(i - plane) + u(i + plane) - 6.0 * u(i))
}

fn flow(start: &Grid, next: impl Fn(usize, View<f32>) -> f32 + Closure) -> Result<Grid> {
    let step = |u: &Grid| u.device().range(0..u.len()).with(u).map(move |(i, u)| next(i, u)).collect();
    (1..STEPS).try_fold(step(start)?, |u, _| step(&u))
}

fn flow_reference(n: usize, next: impl Fn(usize, &[f32]) -> f32) -> Vec<f64> {
    let start: Vec<_> = (0..n).map(cell).collect();
    (0..STEPS).fold(start, |u, _| (0..n).map(|i| next(i, &u)).collect()).into_iter().map(f64::from).collect()
}

fn transposed(grid: &Grid, side: usize) -> impl IndexedDeviceIterator<Item = f32> {
    grid.iter().gather(grid.device().range(0..grid.len()).map(move |i| i % side * side + i / side))
}

fn cell(i: usize) -> f32 {
    unit(1, i)
}

pub fn run(device: &Device) -> Result<()> {
    let grid = |n: usize| device.range(0..n).map(cell).collect();

    let side = size(8192, 192);
    let (n, square) = (side * side, grid(side * side)?);
    let u = measure(device, "heat_2d", n, STEPS * 8 * n, || flow(&square, move |i, u| heat_2d(side, i, |j| u[j])))?;
    verify("heat_2d", &u.to_vec()?, 1e-6, || flow_reference(n, |i, u| heat_2d(side, i, |j| u[j])));

    let column = |x: usize| (0..side).map(move |y| f64::from(cell(y * side + x)));
    let turned = measure(device, "transpose", n, 8 * n, || transposed(&square, side).collect())?;
    verify("transpose", &turned.to_vec()?, 0.0, || (0..side).flat_map(column).collect());
    let sums = measure(device, "column_sums", n, 4 * n, || transposed(&square, side).chunks(side).sum().collect())?;
    verify("column_sums", &sums.to_vec()?, 1e-5, || (0..side).map(|x| column(x).sum()).collect());

    let side = size(512, 48);
    let (n, cube) = (side.pow(3), grid(side.pow(3))?);
    let u = measure(device, "heat_3d", n, STEPS * 8 * n, || flow(&cube, move |i, u| heat_3d(side, i, |j| u[j])))?;
    verify("heat_3d", &u.to_vec()?, 1e-6, || flow_reference(n, |i, u| heat_3d(side, i, |j| u[j])));
    Ok(())
}
