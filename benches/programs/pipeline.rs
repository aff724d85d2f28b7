//! Samples that start and end in the host's memory, and pass through one map on the device. Pinning is not timed.

use crate::harness::{size, unit};
use crate::{measure, verify};
use warpline::{Result, prelude::*};

fn tone(x: f32) -> f32 {
    x.mul_add(3.0, 1.0).sqrt()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 29, 1 << 21);
    let input = device.pinned((0..n).map(|i| unit(1, i)))?;
    let mut output = device.pinned(std::iter::repeat_n(0.0, n))?;
    measure(device, "pipeline", n, 8 * n, || {
        device.pipe(input.chunks(n / 64), &mut output, |samples| samples.iter().map(tone).collect())
    })?;
    verify("pipeline", &output, 0.0, || (0..n).map(|i| f64::from(tone(unit(1, i)))).collect());
    Ok(())
}
