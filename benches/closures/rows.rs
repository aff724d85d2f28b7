//! Arrays in tables, and loops over a range of one. Floats are fused by hand, so that both sides round alike.

use crate::Program;
use crate::bench::answers;
use crate::harness::{below, size, unit};
use crate::table::{Table, span};
use half::bf16;
use std::array::from_fn;
use warpline::prelude::*;

const EMBEDDINGS: usize = 1 << 16;
const COLUMNS: usize = 1 << 16;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("dot_rows", |bench| {
        let pairs = bench.tabulate(size(1 << 23, 5000), |i| [1, 2].map(|seed| below(seed, i, EMBEDDINGS) as u32))?;
        let embeddings = bench.tabulate(EMBEDDINGS, |i| floats(3, i))?;
        bench.map(answers!(dot_rows, pairs.iter(), [embeddings], []))
    }),
    ("dot_bf16", |bench| {
        let n = size(1 << 22, 5000);
        let activations = bench.tabulate(4 * n, |i| floats(1, i).map(bf16::from_f32))?;
        let weights = bench.tabulate(4, |i| floats(2, i).map(bf16::from_f32))?;
        bench.map(answers!(dot_bf16, bench.device.range(0..n), [activations, weights], []))
    }),
    ("dot_sparse", |bench| {
        let n = size(1 << 21, 5000);
        let (starts, entries) = bench.starts(n, 32)?;
        let columns = bench.random(entries, 1, COLUMNS)?;
        let values = bench.tabulate(entries, |i| unit(2, i))?;
        let x = bench.tabulate(COLUMNS, |i| unit(3, i))?;
        bench.fold(answers!(dot_sparse, bench.device.range(0..n), [starts, columns, values, x], []))
    }),
    ("nearest_centre", |bench| {
        let points = bench.tabulate(size(1 << 22, 5000), |i| floats(1, i))?;
        let centres = bench.tabulate(64, |i| floats(2, i))?;
        bench.groups(answers!(nearest_centre, points.iter(), [centres], []))
    }),
    ("sample_image", |bench| {
        let width = 1000;
        let place = move |i| [1, 2].map(|seed| below(seed, i, 256 * (width - 1)) as u32);
        let places = bench.tabulate(size(1 << 24, 5000), place)?;
        let pixels = bench.tabulate(width * width, |i| (below(3, i, 1 << 32) as u32).to_le_bytes())?;
        bench.scan(answers!(sample_image, places.iter(), [pixels], [width]))
    }),
    ("march_ray", |bench| {
        let width = 1000;
        let is_fog = |i| below(2, i / 16, 4) == 0;
        let densities = bench.tabulate(width * width, move |i| if is_fog(i) { below(1, i, 8) as u8 } else { 0 })?;
        bench.map(answers!(march_ray, bench.device.range(0..size(1 << 21, 5000)), [densities], [width]))
    }),
    ("first_peak", |bench| {
        let n = size(1 << 23, 5000);
        let (starts, len) = bench.starts(n, 32)?;
        let samples = bench.tabulate(len, |i| below(1, i, 1000) as u16)?;
        bench.filter(answers!(first_peak, bench.device.range(0..n), [starts, samples], []))
    }),
];

fn floats<const N: usize>(seed: u64, row: usize) -> [f32; N] {
    from_fn(|i| unit(seed, N * row + i))
}

fn dot_rows([user, film]: [u32; 2], embeddings: impl Table<[f32; 16]>) -> u32 {
    let terms = embeddings[user as usize].iter().zip(&embeddings[film as usize]);
    terms.fold(0.0, |sum, (a, b)| a.mul_add(*b, sum)).to_bits()
}

/// Each product is rounded to `bf16`.
fn dot_bf16(row: usize, activations: impl Table<[bf16; 8]>, weights: impl Table<[bf16; 8]>) -> u32 {
    let mut sum = 0.0;
    for chunk in 0..weights.len() {
        for (x, weight) in activations[row * weights.len() + chunk].into_iter().zip(weights[chunk]) {
            sum += bf16::from_f32(x.to_f32() * weight.to_f32()).to_f32();
        }
    }
    f32::to_bits(sum)
}

fn dot_sparse(
    row: usize,
    starts: impl Table<u32>,
    columns: impl Table<u32>,
    values: impl Table<f32>,
    x: impl Table<f32>,
) -> u32 {
    let mut sum = 0.0;
    for entry in span(starts, row) {
        sum = values[entry].mul_add(x[columns[entry] as usize], sum);
    }
    sum.to_bits()
}

fn nearest_centre(point: [f32; 8], centres: impl Table<[f32; 8]>) -> u32 {
    let mut nearest = 0;
    let mut least = f32::INFINITY;
    for centre in 0..centres.len() {
        let gaps = point.iter().zip(centres[centre]).map(|(a, b)| a - b);
        let distance = gaps.fold(0.0, |sum, gap| gap.mul_add(gap, sum));
        if distance < least {
            least = distance;
            nearest = centre;
        }
    }
    nearest as u32
}

/// A bilinear sample, at a place in 256ths of a pixel.
fn sample_image([x, y]: [u32; 2], pixels: impl Table<[u8; 4]>, width: usize) -> u32 {
    let blend = |a: [u8; 4], b: [u8; 4], share: u32| -> [u8; 4] {
        from_fn(|channel| ((u32::from(a[channel]) * (256 - share) + u32::from(b[channel]) * share) / 256) as u8)
    };
    let corner = (y / 256) as usize * width + (x / 256) as usize;
    let top = blend(pixels[corner], pixels[corner + 1], x % 256);
    let bottom = blend(pixels[corner + width], pixels[corner + width + 1], x % 256);
    u32::from_le_bytes(blend(top, bottom, y % 256))
}

/// The light that a slanting ray gathers in fog. It skips clear cells, and ends once little light passes.
fn march_ray(ray: usize, densities: impl Table<u8>, width: usize) -> u32 {
    let (width, ray) = (width as i32, ray as i32);
    let (left, slope) = (ray % (width / 2), ray / (width / 2) % 128);
    let (mut light, mut passing) = (0u32, 1u32 << 16);
    for row in slope / 8..width / 4 + slope {
        let density = u32::from(densities[(row * width + left + row * slope / 256) as usize]);
        if density == 0 {
            continue;
        }
        light += (passing * density) >> 8;
        passing -= (passing * density) >> 6;
        if passing < 1 << 10 {
            break;
        }
    }
    light
}

/// The height of the first pulse, which starts at 800 and ends below 100.
fn first_peak(row: usize, starts: impl Table<u32>, samples: impl Table<u16>) -> Option<u32> {
    let pulse = samples.slice(span(starts, row)).iter().skip_while(|&sample| sample < 800);
    pulse.take_while(|&sample| sample >= 100).map(u32::from).max()
}
