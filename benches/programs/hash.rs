//! Building a map, probing it, and summing by key. Uniform keys are drawn from as many as there are items. Skewed ones
//! follow Zipf's law: each octave of ranks is as likely as any other.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::collections::HashMap;
use warpline::{Result, prelude::*};

const BINS: u32 = 4093;

fn key(n: usize, is_skewed: bool, seed: u64, i: usize) -> u32 {
    let octave = 1 << below(seed + 1, i, n.ilog2() as usize);
    let rank = if is_skewed { octave + below(seed, i, octave) } else { 1 + below(seed, i, n) };
    (rank as u32).wrapping_mul(2_654_435_761)
}

fn weight(i: usize) -> f32 {
    below(5, i, 4) as f32
}

/// The sums of the values by the remainders of their keys, which do not depend on the entries' order.
fn binned(entries: impl IntoIterator<Item = (u32, impl Into<f64>)>) -> Vec<f64> {
    let mut bins = vec![0.0; BINS as usize];
    entries.into_iter().for_each(|(key, value)| bins[(key % BINS) as usize] += value.into());
    bins
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 26, 1 << 16);
    let (places, weights) = device.range(0..n).map(|i| (i as u32, weight(i))).unzip()?;
    for (kind, is_skewed) in [("uniform", false), ("skewed", true)] {
        let (key, query) = (move |i| key(n, is_skewed, 1, i), move |i| key(n, is_skewed, 3, i));
        let (keys, queries) = device.range(0..n).map(move |i| (key(i), query(i))).unzip()?;
        let firsts = || HashMap::<_, _>::from_iter((0..n).rev().map(|i| (key(i), i as u32)));
        let [build, probe, fold] = ["build", "probe", "fold"].map(|step| format!("hash_{step}_{kind}"));

        let map = measure(device, &build, n, 8 * n, || keys.iter().zip(&places).collect_map())?;
        verify(&build, &binned(map.iter().collect()?.to_vec()?), 0.0, || binned(firsts()));

        let found = queries.iter().with(&map).map(|(query, map)| map.get(query).unwrap_or(0));
        let found = measure(device, &probe, n, 8 * n, || found.clone().collect())?;
        verify(&probe, &found.to_vec()?, 0.0, || {
            let firsts = firsts();
            (0..n).map(|i| firsts.get(&query(i)).map_or(0.0, |&place| place.into())).collect()
        });

        let sums = measure(device, &fold, n, 8 * n, || keys.iter().zip(&weights).by_key().sum().collect())?;
        verify(&fold, &binned(sums.to_vec()?), 0.0, || binned((0..n).map(|i| (key(i), weight(i)))));
    }
    Ok(())
}
