//! Conjugate gradients on the five-point Laplacian of a square, held in compressed rows.

use crate::harness::{size, unit};
use crate::{measure, verify};
use warpline::{CheckedIndices, CheckedOffsets, DeviceValue, Result, prelude::*};

const ROUNDS: usize = 500;

struct Matrix {
    offsets: CheckedOffsets,
    columns: CheckedIndices<u32>,
    values: DeviceVec<f64>,
}

/// The columns and values of one row.
fn entries(side: usize, row: usize) -> impl Iterator<Item = (usize, f64)> {
    let (y, x) = (row / side, row % side);
    let before = [(y > 0).then(|| row - side), (x > 0).then(|| row - 1)];
    let after = [Some(row), (x + 1 < side).then_some(row + 1), (y + 1 < side).then_some(row + side)];
    before.into_iter().chain(after).flatten().map(move |column| (column, if column == row { 4.0 } else { -1.0 }))
}

fn laplacian(device: &Device, side: usize) -> Result<Matrix> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in 0..side * side {
        for (column, value) in entries(side, row) {
            columns.push(column as u32);
            values.push(value);
        }
        offsets.push(columns.len());
    }
    let offsets = device.upload(&offsets)?.iter().collect_offsets()?;
    Ok(Matrix { offsets, columns: device.upload(&columns)?.iter().collect_indices()?, values: device.upload(&values)? })
}

fn solve(a: &Matrix, b: &DeviceVec<f64>) -> Result<DeviceVec<f64>> {
    let (device, zeros) = (b.device(), b.device().repeat(0.0, b.len()));
    let r = b.try_clone()?;
    let mut residual = device.value(0.0)?;
    r.iter().map(|r| r * r).sum_into(&mut residual)?;
    let vectors = [zeros.clone().collect()?, zeros.collect()?, r, b.try_clone()?];
    let values = [residual, device.value(0.0)?, device.value(0.0)?];
    let step = |[x, q, r, p]: &mut [DeviceVec<f64>; 4], [residual, next, curvature]: [&mut DeviceValue<f64>; 3]| {
        let products = p.iter().gather(&a.columns).zip(&a.values).map(|(p, value)| value * p);
        let rows = products.segments(&a.offsets).sum().zip(&*p).zip_mut(&mut *q);
        rows.map(|(row, p), q| {
            *q = row;
            row * p
        })
        .sum_into(&mut *curvature)?;
        let descent = q.iter().with((&*residual, &*curvature)).zip_mut(&mut *r);
        descent
            .map(|(q, (residual, curvature)), r| {
                *r -= residual / curvature * q;
                *r * *r
            })
            .sum_into(&mut *next)?;
        let turn = r.iter().with((&*residual, &*next, &*curvature)).zip_mut((x, p));
        turn.for_each(|(r, (residual, next, curvature)), (x, p)| {
            *x += residual / curvature * *p;
            *p = r + next / residual * *p;
        })
    };
    let mut two_steps = device.record((vectors, values), |(vectors, [even, odd, curvature]), _| {
        step(vectors, [even, odd, curvature])?;
        step(vectors, [odd, even, curvature])
    })?;
    two_steps.replay(ROUNDS / 2)?;
    let ([x, ..], _) = two_steps.into_state();
    Ok(x)
}

fn reference(side: usize, b: Vec<f64>) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let plus = |a: &[f64], scale: f64, b: &[f64]| a.iter().zip(b).map(|(a, b)| a + scale * b).collect::<Vec<_>>();
    let (mut x, mut r, mut p) = (vec![0.0; b.len()], b.clone(), b);
    for _ in 0..ROUNDS {
        let q: Vec<f64> = (0..p.len()).map(|row| entries(side, row).map(|(i, value)| value * p[i]).sum()).collect();
        let residual = dot(&r, &r);
        let alpha = residual / dot(&p, &q);
        (x, r) = (plus(&x, alpha, &p), plus(&r, -alpha, &q));
        p = plus(&r, dot(&r, &r) / residual, &p);
    }
    x
}

pub fn run(device: &Device) -> Result<()> {
    for (case, side) in [("cg_256", size(256, 48)), ("cg_2048", size(2048, 80))] {
        let (n, source) = (side * side, |i| f64::from(unit(1, i)));
        let (a, b) = (laplacian(device, side)?, device.range(0..n).map(source).collect()?);
        let x = measure(device, case, n, ROUNDS * (12 * a.values.len() + 84 * n), || solve(&a, &b))?;
        verify(case, &x.to_vec()?, 1e-9, || reference(side, (0..n).map(source).collect()));
    }
    Ok(())
}
