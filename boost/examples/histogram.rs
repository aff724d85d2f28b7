//! Sums gradients by feature and bin for a leaf, and gets its sibling's sums by subtraction.

use warpline::prelude::*;
use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};

const ROWS: usize = 100_000;
const FEATURES: usize = 4;
const BINS: usize = 64;

fn main() -> warpline_boost::Result<()> {
    let device = Device::best()?;
    let columns =
        device.range(0..FEATURES * ROWS).map(|cell| (cell % ROWS / (1 + cell / ROWS) % BINS) as u8).collect()?;
    let bins = BinMatrix::new(columns.slice(..), ROWS, FEATURES, BINS)?;
    let gradients = device.range(0..ROWS).map(|row| (row as f32).sin()).collect()?;
    let gradients = Gradients::with_constant_hessian(gradients.slice(..), 1.0)?;

    let every_third = device.range(0..ROWS as u32).step_by(3).collect()?;
    let leaf = Histogram::new(&device, &bins, &gradients, Some(every_third.slice(..)), None)?;
    let mut sibling = Histogram::new(&device, &bins, &gradients, None, None)?;
    sibling.subtract(&leaf)?;

    for (name, histogram) in [("leaf", leaf), ("sibling", sibling)] {
        let [gradient, rows] = histogram.sums()?.get(2 * BINS + 5)?;
        println!("{name}: bin 5 of feature 2 has {rows} rows, whose gradients add up to {gradient:.4}");
    }
    Ok(())
}
