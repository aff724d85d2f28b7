//! Lloyd's k-means, from the first points as centroids.

use crate::harness::{below, size, unit};
use crate::{measure, verify};
use std::array::from_fn;
use warpline::{Result, prelude::*};

const DIMS: usize = 8;
const CLUSTERS: usize = 16;
const ROUNDS: usize = 20;

type Point = [f32; DIMS];

fn point(i: usize) -> Point {
    let blob = below(1, i, CLUSTERS);
    from_fn(|d| unit(2, blob * DIMS + d) + 0.5 * unit(3, i * DIMS + d))
}

fn nearest(point: Point, centroid: impl Fn(usize) -> Point) -> usize {
    let mut best = (0, f32::INFINITY);
    for cluster in 0..CLUSTERS {
        let distance = point.iter().zip(centroid(cluster)).fold(0.0, |sum, (x, c)| (x - c).mul_add(x - c, sum));
        if distance < best.1 {
            best = (cluster, distance);
        }
    }
    best.0
}

fn kmeans(points: &DeviceVec<Point>) -> Result<Vec<Point>> {
    let mut centroids = points.iter().take(CLUSTERS).collect()?;
    for _ in 0..ROUNDS {
        let labelled = points.iter().with(&centroids).map(|(point, all)| (nearest(point, |i| all[i]), (point, 1u32)));
        let totals = labelled
            .groups(CLUSTERS)
            .fold_commutative(([0.0; DIMS], 0), |(a, m), (b, n)| (from_fn(|d| a[d] + b[d]), m + n));
        let moved = totals.zip(&centroids).map(|((sum, n), old)| if n == 0 { old } else { sum.map(|x| x / n as f32) });
        centroids = moved.collect()?;
    }
    centroids.to_vec()
}

fn reference(n: usize) -> Vec<f64> {
    let mut centroids: [Point; CLUSTERS] = from_fn(point);
    for _ in 0..ROUNDS {
        let mut totals = [([0.0; DIMS], 0.0); CLUSTERS];
        for point in (0..n).map(point) {
            let (sum, count) = &mut totals[nearest(point, |i| centroids[i])];
            (*sum, *count) = (from_fn(|d| sum[d] + f64::from(point[d])), *count + 1.0);
        }
        for (centroid, (sum, count)) in centroids.iter_mut().zip(totals).filter(|(_, total)| total.1 > 0.0) {
            *centroid = sum.map(|x| (x / count) as f32);
        }
    }
    centroids.into_iter().flatten().map(f64::from).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 22, 19_712);
    let points = device.range(0..n).map(point).collect()?;
    let centroids = measure(device, "kmeans", n, ROUNDS * n * size_of::<Point>(), || kmeans(&points))?;
    verify("kmeans", centroids.as_flattened(), 1e-3, || reference(n));
    Ok(())
}
