//! Samples that start and end in the host's memory, and pass through one map on the device.

use crate::harness::{measure, size, unit, verify};
use warpline::{Result, prelude::*};

fn tone(x: f32) -> f32 {
    x.mul_add(3.0, 1.0).sqrt()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 29, 1 << 21);
    let input = device.range(0..n).map(|i| unit(1, i)).collect()?.to_vec()?;
    let mut output = vec![0.0; n];
    measure(device, "pipeline", n, 8 * n, || {
        let mut samples = device.upload(&input)?;
        samples.update(tone)?;
        samples.copy_to_host(&mut output)
    })?;
    verify("pipeline", &output, 0.0, || (0..n).map(|i| f64::from(tone(unit(1, i)))).collect());
    Ok(())
}
