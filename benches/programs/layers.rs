//! Layers of a sequence model: RMSNorm with a residual and `i8` rows, a gated recurrence, and a selective scan.

use crate::harness::{size, unit};
use crate::{measure, verify};
use half::bf16;
use std::array::from_fn;
use warpline::{Result, math, math::fast, prelude::*};

const EPSILON: f32 = 1e-5;
const STATES: usize = 16;

/// The new residual, the normalized rows as bytes, and what a step of each row's bytes is worth.
type Quantized = (DeviceVec<bf16>, DeviceVec<i8>, DeviceVec<f32>);
/// The input, the residual and the columns' weights.
type Rows = [DeviceVec<bf16>; 3];
type States = [f32; STATES];

/// `x` and `steps` are batch × time × channel, `decays` is by channel, and `ins` and `outs` are batch × time.
struct Selective {
    x: DeviceVec<f32>,
    steps: DeviceVec<f32>,
    decays: DeviceVec<States>,
    ins: DeviceVec<States>,
    outs: DeviceVec<States>,
}

fn number(seed: u64, i: usize) -> bf16 {
    bf16::from_f32(unit(seed, i) - 0.5)
}

fn quantize([x, residual, weights]: &Rows) -> Result<Quantized> {
    let (device, width) = (x.device(), weights.len());
    let mut scales = device.repeat(0.0, x.len() / width).collect()?;
    let [x, residual, weights] = [x, residual, weights].map(|numbers| numbers.iter().map(bf16::to_f32));
    let cells = x.zip(residual).map(|(x, residual)| x + residual).zip(weights.cycle(scales.len()));
    let cells = cells.map(|(sum, weight)| (sum, sum * weight));
    let folded = cells.chunks(width).zip_fold(|(sum, y)| (sum * sum, y.abs()), |a, b| (a.0 + b.0, a.1.max(b.1)));
    let folded = folded
        .map_fold(move |(squares, peak)| (127.0 / peak, peak / 127.0 * math::rsqrt(squares / width as f32 + EPSILON)));
    let cells = folded
        .keep_folds(|(_, scale)| scale, &mut scales)
        .map(|((sum, y), (factor, _))| (bf16::from_f32(sum), (y * factor).round_ties_even() as i8));
    let (sums, bytes) = cells.unzip()?;
    Ok((sums, bytes, scales))
}

fn recurrence(gates: &DeviceVec<f32>, x: &DeviceVec<f32>, shape: [usize; 3]) -> Result<DeviceVec<f32>> {
    let step = |h: &mut f32, (gate, x): (f32, f32)| {
        *h = gate.mul_add(*h, x);
        *h
    };
    gates.iter().zip(x).into_grid(shape).along(1).walk(|_| 0.0, step).collect()
}

fn selective_scan(layer: &Selective, shape @ [_, time, _]: [usize; 3]) -> Result<DeviceVec<f32>> {
    let Selective { x, steps, decays, ins, outs } = layer;
    let cells = warpline::zip((x, steps, x.device().grid_indices(shape))).with((decays, ins, outs));
    let ys = cells.into_grid(shape).along(1).walk(
        |((_, _, [_, _, channel]), (decays, _, _))| ([0.0; STATES], decays[channel]),
        move |(h, decays), ((x, step, [b, t, _]), (_, ins, outs))| {
            let (ins, outs) = (ins[b * time + t], outs[b * time + t]);
            *h = from_fn(|s| fast::exp2(step * decays[s]).mul_add(h[s], step * x * ins[s]));
            (0..STATES).fold(0.0, |y, s| h[s].mul_add(outs[s], y))
        },
    );
    ys.collect()
}

fn quantize_reference(rows: usize, width: usize) -> Vec<f64> {
    let sum = |i| number(1, i).to_f32() + number(2, i).to_f32();
    let y = |i: usize| sum(i) * number(3, i % width).to_f32();
    let row = |r: usize| r * width..(r + 1) * width;
    let peak = |r| row(r).map(|i| y(i).abs()).fold(0.0, f32::max);
    let norm = |r| (row(r).map(|i| sum(i) * sum(i)).sum::<f32>() / width as f32 + EPSILON).sqrt();
    let bytes = |i: usize| (y(i) * (127.0 / peak(i / width))).round_ties_even();
    let restored = |i: usize| bytes(i) * peak(i / width) / 127.0 / norm(i / width);
    (0..rows * width).map(|i| f64::from(bf16::from_f32(sum(i)).to_f32() + restored(i))).collect()
}

/// The states of all cells, from `term`'s step at each.
fn recurrence_reference([batch, time, channels]: [usize; 3], term: impl Fn(usize) -> (f64, f64)) -> Vec<f64> {
    let mut h = vec![0.0; batch * time * channels];
    for i in 0..h.len() {
        h[i] = term(i).0 * if i / channels % time == 0 { 0.0 } else { h[i - channels] } + term(i).1;
    }
    h
}

pub fn run(device: &Device) -> Result<()> {
    let (rows, width) = (size(1 << 14, 6), 4096);
    let (n, numbers) = (rows * width, |seed, len| device.range(0..len).map(move |i| number(seed, i)).collect());
    let inputs = [numbers(1, n)?, numbers(2, n)?, numbers(3, width)?];
    let (sums, bytes, scales) = measure(device, "rms_quantize", n, 7 * n, || quantize(&inputs))?;
    let all = sums.iter().zip(&bytes).enumerate().with(&scales);
    let all = all.map(move |((i, (sum, byte)), scales)| sum.to_f32() + f32::from(byte) * scales[i / width]);
    verify("rms_quantize", &all.collect()?.to_vec()?, 1e-4, || quantize_reference(rows, width));

    let shape @ [batch, time, channels] = [size(16, 2), size(2048, 64), size(2048, 128)];
    let (n, units) = (batch * time * channels, |seed, len| device.range(0..len).map(move |i| unit(seed, i)).collect());
    let (x, steps, exact) = (units(4, n)?, units(5, n)?, |seed, i| f64::from(unit(seed, i)));
    let h = measure(device, "recurrence", n, 12 * n, || recurrence(&steps, &x, shape))?;
    verify("recurrence", &h.to_vec()?, 1e-5, || recurrence_reference(shape, |i| (exact(5, i), exact(4, i))));

    let states = |seed, len, scale: f32| {
        device.range(0..len).map(move |i| from_fn(|s| scale * unit(seed, i * STATES + s))).collect()
    };
    let (decays, ins, outs) =
        (states(6, channels, -1.0)?, states(7, batch * time, 1.0)?, states(8, batch * time, 1.0)?);
    let layer = Selective { x, steps, decays, ins, outs };
    let y = measure(device, "selective_scan", n, 12 * n, || selective_scan(&layer, shape))?;
    verify("selective_scan", &y.to_vec()?, 1e-4, || {
        let of_token = |seed, i: usize| exact(seed, i / STATES / channels * STATES + i % STATES);
        let h = recurrence_reference([batch, time, channels * STATES], |i| {
            let step = exact(5, i / STATES);
            ((-step * exact(6, i % (channels * STATES))).exp2(), step * exact(4, i / STATES) * of_token(7, i))
        });
        (0..n).map(|at| (at * STATES..(at + 1) * STATES).map(|i| h[i] * of_token(8, i)).sum()).collect()
    });
    Ok(())
}
