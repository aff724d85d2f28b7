//! Row-major grids whose size is known only at run time: heat flow, a transpose and column sums.

use crate::harness::{size, unit};
use crate::{measure, verify};
use warpline::{Axes, Closure, Result, Window, edge::Clamp, prelude::*};

const STEPS: usize = 10;
const RATE: f32 = 0.125;

type Cells = DeviceVec<f32>;

/// The next heat of a cell, from those at offsets from it.
fn heat_2d(u: impl Fn([isize; 2]) -> f32) -> f32 {
    u([0, 0]) + RATE * (u([0, -1]) + u([0, 1]) + u([-1, 0]) + u([1, 0]) - 4.0 * u([0, 0]))
}

fn heat_3d(u: impl Fn([isize; 3]) -> f32) -> f32 {
    let around = u([0, 0, -1]) + u([0, 0, 1]) + u([0, -1, 0]) + u([0, 1, 0]) + u([-1, 0, 0]) + u([1, 0, 0]);
    u([0, 0, 0]) + RATE * (around - 6.0 * u([0, 0, 0]))
}

/// The border keeps its own heat.
fn flow<const N: usize>(start: &Cells, side: usize, next: impl Fn(Window<f32, N, 1>) -> f32 + Closure) -> Result<Cells>
where
    [usize; N]: Axes,
{
    let next = move |u: Window<f32, N, 1>| if u.is_border() { u[[0; N]] } else { next(u) };
    let step = |u: &Cells| u.iter().into_grid([side; N]).stencil(Clamp).map(next).collect();
    (1..STEPS).try_fold(step(start)?, |u, _| step(&u))
}

fn flow_reference<const N: usize>(side: usize, next: impl Fn(&dyn Fn([isize; N]) -> f32) -> f32) -> Vec<f64> {
    let is_border = |i: usize| (0..N as u32).any(|axis| [0, side - 1].contains(&(i / side.pow(axis) % side)));
    let beside =
        |i: usize, by: [isize; N]| i.wrapping_add_signed(by.iter().fold(0, |far, by| far * side as isize + by));
    let heat = |u: &[f32], i: usize| if is_border(i) { u[i] } else { next(&|by| u[beside(i, by)]) };
    let start: Vec<_> = (0..side.pow(N as u32)).map(cell).collect();
    (0..STEPS).fold(start, |u, _| (0..u.len()).map(|i| heat(&u, i)).collect()).into_iter().map(f64::from).collect()
}

fn cell(i: usize) -> f32 {
    unit(1, i)
}

pub fn run(device: &Device) -> Result<()> {
    let cells = |n: usize| device.range(0..n).map(cell).collect();

    let side = size(8192, 192);
    let (n, square) = (side * side, cells(side * side)?);
    let u = measure(device, "heat_2d", n, STEPS * 8 * n, || flow(&square, side, |u| heat_2d(|by| u[by])))?;
    verify("heat_2d", &u.to_vec()?, 1e-6, || flow_reference(side, |u| heat_2d(u)));

    let column = |x: usize| (0..side).map(move |y| f64::from(cell(y * side + x)));
    let turned = measure(device, "transpose", n, 8 * n, || square.iter().into_grid([side; 2]).transpose().collect())?;
    verify("transpose", &turned.to_vec()?, 0.0, || (0..side).flat_map(column).collect());
    let sums =
        measure(device, "column_sums", n, 4 * n, || square.iter().into_grid([side; 2]).columns().sum().collect())?;
    verify("column_sums", &sums.to_vec()?, 1e-5, || (0..side).map(|x| column(x).sum()).collect());

    let side = size(512, 48);
    let (n, cube) = (side.pow(3), cells(side.pow(3))?);
    let u = measure(device, "heat_3d", n, STEPS * 8 * n, || flow(&cube, side, |u| heat_3d(|by| u[by])))?;
    verify("heat_3d", &u.to_vec()?, 1e-6, || flow_reference(side, |u| heat_3d(u)));
    Ok(())
}
