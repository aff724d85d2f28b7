//! Estimates π from random points in a square. No point is ever stored, and every device gets the same answer.
//!
//! `cargo run --release -p warpline-tutorial --bin monte_carlo [POINTS]`

use rand::RngExt;
use warpline::prelude::*;

const SEED: u64 = 2024;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let points = match std::env::args().nth(1) {
        Some(text) => text.parse().ok().filter(|&points| points > 0).ok_or("POINTS must be a whole number above 0")?,
        None => 10_000_000,
    };
    let device = Device::best()?;
    eprintln!("running on {device}");

    let point = |mut generator: warpline::Philox| (generator.random::<f64>(), generator.random::<f64>());
    let inside = device.generators(points, SEED).map(point).filter(|(x, y)| x * x + y * y < 1.0).count()?;

    let share = inside as f64 / points as f64;
    let error = 4.0 * (share * (1.0 - share) / points as f64).sqrt();
    println!("pi is about {:.6} ± {error:.6}, from {points} points", 4.0 * share);
    Ok(())
}
