//! What a language model's sampler does to each row of logits.

use crate::harness::{bits, size};
use crate::{measure, verify};
use half::{bf16, f16};
use std::cmp::Reverse;
use warpline::{Closure, Item, Result, prelude::*};

const TOP_K: usize = 50;
const TOP_P: f32 = 0.9;
const EPSILON: f32 = 1e-5;

/// Bell-shaped, between -12 and 12.
fn logit(i: usize) -> f32 {
    let sum: u64 = [0, 21, 42].map(|shift| (bits(1, i) >> shift) & 0x1F_FFFF).iter().sum();
    sum as f32 / (1 << 18) as f32 - 12.0
}

fn softmax<T: Item + Into<f32> + 'static>(
    logits: &DeviceVec<T>,
    width: usize,
    narrow: impl Fn(f32) -> T + Closure,
) -> Result<DeviceVec<T>> {
    let peaked = logits.iter().map(T::into).chunks(width).zip_fold(|x| x, f32::max);
    let summed = peaked.zip_fold(|(x, peak)| (x - peak).exp(), |a, b| a + b);
    summed.map(move |((x, peak), total)| narrow((x - peak).exp() * total.recip())).collect()
}

/// The greatest logits of each row, greatest first, and their tokens.
fn top_k(logits: &DeviceVec<f32>, width: usize) -> Result<(DeviceVec<f32>, DeviceVec<u32>)> {
    logits.iter().chunks(width).top_k(TOP_K).map(Option::unwrap).map(|(token, x)| (x, token as u32)).unzip()
}

/// The probabilities, with 0 for all but the likeliest tokens that together reach `TOP_P`.
fn top_p(logits: &DeviceVec<f32>, width: usize) -> Result<DeviceVec<f32>> {
    let shares = softmax(logits, width, |share| share)?;
    let mut sorted = shares.iter().map(Reverse).collect()?;
    sorted.segments_mut(logits.device().sequence(0, width, logits.len() / width + 1)).sort()?;
    let falling = sorted.iter().map(|Reverse(share)| share);
    let before = falling.clone().chunks(width).exclusive_scan(0.0, |a, b| a + b);
    let kept = before.zip(falling).map(|(before, share)| if before < TOP_P { share } else { 1.0 });
    let cuts = kept.chunks(width).fold(1.0, f32::min).collect()?;
    let rows = shares.iter().enumerate().with(&cuts);
    rows.map(move |((i, share), cuts)| if share >= cuts[i / width] { share } else { 0.0 }).collect()
}

fn standardize(logits: &DeviceVec<f32>, width: usize) -> Result<DeviceVec<f32>> {
    let rows = logits.iter().chunks(width).zip_fold(|x| (x, x * x), |a, b| (a.0 + b.0, a.1 + b.1));
    let scores = rows.map(move |(x, (sum, squares))| {
        let (mean, square) = (sum / width as f32, squares / width as f32);
        (x - mean) * (square - mean * mean + EPSILON).sqrt().recip()
    });
    scores.collect()
}

mod reference {
    use super::{EPSILON, TOP_K, TOP_P};

    pub fn softmax(row: Vec<f64>) -> Vec<f64> {
        let total: f64 = row.iter().map(|x| x.exp()).sum();
        row.iter().map(|x| x.exp() / total).collect()
    }

    fn ranking(row: &[f64]) -> Vec<usize> {
        let mut tokens: Vec<_> = (0..row.len()).collect();
        tokens.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        tokens
    }

    pub fn top_k(row: Vec<f64>) -> Vec<f64> {
        ranking(&row)[..TOP_K].iter().map(|&token| row[token]).collect()
    }

    pub fn top_p(row: Vec<f64>) -> Vec<f64> {
        let (shares, mut total) = (softmax(row), 0.0);
        let last = ranking(&shares).into_iter().map(|token| shares[token]).find(|share| {
            total += share;
            total >= f64::from(TOP_P)
        });
        shares.iter().map(|&share| if Some(share) >= last { share } else { 0.0 }).collect()
    }

    pub fn standardize(row: Vec<f64>) -> Vec<f64> {
        let mean = row.iter().sum::<f64>() / row.len() as f64;
        let variance = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64;
        row.iter().map(|x| (x - mean) / (variance + f64::from(EPSILON)).sqrt()).collect()
    }
}

pub fn run(device: &Device) -> Result<()> {
    let (rows, width) = (size(512, 7), size(131_072, 5000));
    let n = rows * width;
    let by_row = |round: fn(f32) -> f64, program: fn(Vec<f64>) -> Vec<f64>| {
        move || (0..rows).flat_map(|row| program((0..width).map(|i| round(logit(row * width + i))).collect())).collect()
    };
    let logits = device.range(0..n).map(logit).collect()?;

    let halves = logits.iter().map(bf16::from_f32).collect()?;
    let shares = measure(device, "softmax_bf16", n, 4 * n, || softmax(&halves, width, bf16::from_f32))?;
    verify("softmax_bf16", &shares.to_vec()?, 4e-3, by_row(|x| bf16::from_f32(x).into(), reference::softmax));
    let halves = logits.iter().map(f16::from_f32).collect()?;
    let shares = measure(device, "softmax_f16", n, 4 * n, || softmax(&halves, width, f16::from_f32))?;
    verify("softmax_f16", &shares.to_vec()?, 5e-4, by_row(|x| f16::from_f32(x).into(), reference::softmax));

    let (best, tokens) = measure(device, "top_k_rows", n, 4 * n, || top_k(&logits, width))?;
    let (best, tokens) = (best.to_vec()?, tokens.to_vec()?);
    verify("top_k_rows", &best, 0.0, by_row(f64::from, reference::top_k));
    assert!((0..best.len()).all(|i| logit(i / TOP_K * width + tokens[i] as usize) == best[i]), "a token is wrong");
    let shares = measure(device, "top_p_rows", n, 8 * n, || top_p(&logits, width))?;
    verify("top_p_rows", &shares.to_vec()?, 1e-5, by_row(f64::from, reference::top_p));
    let scores = measure(device, "standardize_rows", n, 8 * n, || standardize(&logits, width))?;
    verify("standardize_rows", &scores.to_vec()?, 1e-5, by_row(f64::from, reference::standardize));
    Ok(())
}
