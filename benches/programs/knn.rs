//! Nearest neighbours, with each feature weighted by the inverse of its variance within the classes.

use crate::harness::{below, size, unit};
use crate::{measure, verify};
use std::{array::from_fn, cmp::Reverse};
use warpline::{Result, prelude::*};

const DIMS: usize = 8;
const CLASSES: usize = 10;
const K: usize = 10;

type Sample = [f32; DIMS];
/// The sums of each feature, the sums of their squares, and the count.
type Moments = [f32; 2 * DIMS + 1];

fn class(i: usize) -> usize {
    below(1, i, CLASSES)
}

fn sample(i: usize) -> Sample {
    from_fn(|d| 0.5 * unit(2, class(i) * DIMS + d) + (1 << (d % 3)) as f32 * unit(3, i * DIMS + d))
}

fn moments(x: Sample) -> Moments {
    from_fn(|i| if i < DIMS { x[i] } else { x.get(i - DIMS).map_or(1.0, |x| x * x) })
}

fn fit(samples: &DeviceVec<Sample>, classes: &DeviceVec<u8>) -> Result<Vec<Moments>> {
    let classed = classes.iter().map(usize::from).zip(samples.iter().map(moments));
    classed.groups(CLASSES).fold_commutative([0.0; 2 * DIMS + 1], |a, b| from_fn(|i| a[i] + b[i])).collect()?.to_vec()
}

fn weights(totals: &[Moments], n: usize) -> Sample {
    from_fn(|d| n as f32 / totals.iter().map(|t| t[DIMS + d] - t[d] * t[d] / t[2 * DIMS]).sum::<f32>())
}

fn distance(a: Sample, b: Sample, weights: Sample) -> f32 {
    (0..DIMS).fold(0.0, |sum, d| (weights[d] * (a[d] - b[d])).mul_add(a[d] - b[d], sum))
}

/// For each query, the distances of the `K` nearest of `known`, nearest first, and their indices.
fn search(
    queries: &DeviceVec<Sample>,
    known: DeviceSlice<Sample>,
    weights: Sample,
) -> Result<(DeviceVec<f32>, DeviceVec<u32>)> {
    let pairs = queries.device().grid_indices([queries.len(), known.len()]).with((queries, known));
    let nearness = pairs.map(move |([q, k], (queries, known))| Reverse(distance(queries[q], known[k], weights)));
    let nearest = nearness.chunks(known.len()).top_k(K).map(Option::unwrap);
    nearest.map(|(index, Reverse(distance))| (distance, index as u32)).unzip()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 24, 19_712);
    let (samples, classes) = device.range(0..n).map(|i| (sample(i), class(i) as u8)).unzip()?;
    let totals = measure(device, "knn_fit", n, 33 * n, || fit(&samples, &classes))?;
    verify("knn_fit", totals.as_flattened(), 1e-5, || {
        let total = |of, at: usize| (0..n).filter(|&i| class(i) == of).map(|i| f64::from(moments(sample(i))[at])).sum();
        (0..CLASSES).flat_map(|of| (0..=2 * DIMS).map(move |at| total(of, at))).collect()
    });

    let (rows, width, weights) = (size(4096, 48), size(1 << 15, 2560), weights(&totals, n));
    let queries = device.range(n..n + rows).map(sample).collect()?;
    let (distances, indices) = measure(device, "knn_search", rows * width, 32 * (rows + width), || {
        search(&queries, samples.slice(..width), weights)
    })?;
    let (distances, indices) = (distances.to_vec()?, indices.to_vec()?);
    let between = |query: usize, known: usize| distance(sample(n + query), sample(known), weights);
    verify("knn_search", &distances, 0.0, || {
        let nearest = |query| {
            let mut all: Vec<_> = (0..width).map(|known| f64::from(between(query, known))).collect();
            all.sort_by(f64::total_cmp);
            all.into_iter().take(K)
        };
        (0..rows).flat_map(nearest).collect()
    });
    assert!((0..rows * K).all(|i| between(i / K, indices[i] as usize) == distances[i]), "an index is wrong");
    Ok(())
}
