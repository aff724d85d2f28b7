//! Lloyd's k-means: each round is one fold into groups.

use std::array::from_fn;
use warpline::prelude::*;

type Point = [f32; 2];

const CENTRES: [Point; 3] = [[0.0, 0.0], [6.0, 1.0], [2.0, 7.0]];

fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
}

fn main() -> warpline::Result<()> {
    let (device, len) = (Device::best()?, 30_000);
    let noise = device.normal(0.0f32, 1.0, len, 1).zip(device.normal(0.0f32, 1.0, len, 2));
    let points = noise.enumerate().map(|(i, (x, y))| [CENTRES[i % 3][0] + x, CENTRES[i % 3][1] + y]).collect()?;

    let mut means = points.iter().take(3).collect()?;
    for _ in 0..10 {
        let labelled = points.iter().with(&means).map(|(point, means)| {
            let distance = |mean: &usize| squared_distance(point, means[*mean]);
            ((0..3).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0), (point, 1u32))
        });
        let add = |(a, m): (Point, u32), (b, n): (Point, u32)| (from_fn(|axis| a[axis] + b[axis]), m + n);
        let totals = labelled.groups(3).fold_commutative(([0.0; 2], 0), add);
        means = totals.map(|(sum, count)| sum.map(|x| x / count as f32)).collect()?;
    }

    for (mean, centre) in means.to_vec()?.into_iter().zip(CENTRES) {
        println!("{mean:.2?}");
        assert!(squared_distance(mean, centre) < 0.01);
    }
    Ok(())
}
