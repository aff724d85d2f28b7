//! Lloyd's k-means: each round is one fold into groups.
//!
//! `cargo run --release -p warpline-tutorial --bin k_means`

use std::array::from_fn;
use warpline::prelude::*;

type Point = [f32; 2];

const CENTRES: [Point; 3] = [[0.0, 0.0], [6.0, 1.0], [2.0, 7.0]];

/// The sum of some points, and how many they are.
#[derive(Clone, Copy)]
struct Total {
    sum: Point,
    count: u32,
}

impl Total {
    const ZERO: Self = Self { sum: [0.0; 2], count: 0 };

    fn merge(self, other: Self) -> Self {
        Self { sum: from_fn(|axis| self.sum[axis] + other.sum[axis]), count: self.count + other.count }
    }
}

fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    eprintln!("running on {device}");

    // Each point lies near one of the centres.
    let len = 30_000;
    let noise = device.normal(0.0f32, 1.0, len, 1).zip(device.normal(0.0f32, 1.0, len, 2));
    let points = noise.enumerate().map(|(i, (x, y))| [CENTRES[i % 3][0] + x, CENTRES[i % 3][1] + y]).collect()?;

    let mut means = points.iter().take(3).collect()?;
    for _ in 0..10 {
        let labelled = points.iter().with(&means).map(|(point, means)| {
            let distance = |mean: &usize| squared_distance(point, means[*mean]);
            let nearest = (0..3).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
            (nearest, Total { sum: point, count: 1 })
        });
        let totals = labelled.groups(3).fold_commutative(Total::ZERO, Total::merge);
        means = totals.map(|Total { sum, count }| sum.map(|x| x / count as f32)).collect()?;
    }

    for (mean, centre) in means.to_vec()?.into_iter().zip(CENTRES) {
        println!("{mean:.2?}");
        assert!(squared_distance(mean, centre) < 0.01);
    }
    Ok(())
}
