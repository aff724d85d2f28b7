//! Inputs, timing and checks, also for `closures`. `peers/workloads/bench.cuh` does the same for the peers.

use crate::SUITE;
use crate::common::random::bits;
use crate::common::{is_small, median};
use std::time::{Duration, Instant};
use warpline::{Device, Result};

/// The size to time, or with `SMALL=1` the size to check.
pub fn size(full: usize, small: usize) -> usize {
    if is_small() { small } else { full }
}

/// Uniform in `0..bound`, for a bound of up to 2^32.
pub fn below(seed: u64, index: usize, bound: usize) -> usize {
    (((bits(seed, index) >> 32) * bound as u64) >> 32) as usize
}

/// Uniform in `0.0..1.0`.
pub fn unit(seed: u64, index: usize) -> f32 {
    (bits(seed, index) >> 40) as f32 / (1 << 24) as f32
}

/// Prints the median wall time of `run`, and returns its last answer. `bytes` is the least that it must move.
///
/// One run warms up. Then come 3 to 21, as many as start within half a second.
pub fn measure<T>(
    device: &Device,
    case: &str,
    n: usize,
    bytes: usize,
    mut run: impl FnMut() -> Result<T>,
) -> Result<T> {
    let mut answer = run()?;
    device.synchronize()?;
    let (first, mut times) = (Instant::now(), Vec::new());
    while times.len() < size(3, 1) || (times.len() < size(21, 1) && first.elapsed() < Duration::from_millis(500)) {
        drop(answer);
        let start = Instant::now();
        answer = run()?;
        device.synchronize()?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
    }
    let micros = median(times);
    println!("{SUITE}.{case}\t{n}\t{micros:.2}\t{:.2}", bytes as f64 / micros * 1e-3);
    Ok(answer)
}

/// Prints the checksum of `answer`, which depends on the order of its items.
///
/// With `SMALL=1` it also asserts that each item is that of `reference`, within `tolerance` times the sum of that
/// item's magnitude and the mean magnitude.
pub fn verify<T: Copy + Into<f64>>(case: &str, answer: &[T], tolerance: f64, reference: impl FnOnce() -> Vec<f64>) {
    let checksum: f64 = answer.iter().enumerate().map(|(i, &item)| item.into().abs() * (1 + i % 251) as f64).sum();
    println!("# {SUITE}.{case} {checksum:.9e}");
    if is_small() {
        let reference = reference();
        assert_eq!(answer.len(), reference.len(), "{case}: the length is wrong");
        let mean = reference.iter().map(|item| item.abs()).sum::<f64>() / reference.len() as f64;
        for (i, (got, want)) in answer.iter().map(|&item| item.into()).zip(reference).enumerate() {
            assert!((got - want).abs() <= tolerance * (want.abs() + mean), "{case}: item {i} is {got}, not {want}");
        }
    }
}
