//! Sums the costs of eight disparities at a time, packed in a word, by a stencil over padded censuses.

use super::tasks::stereo as task;
use crate::{measure, verify};
use task::{CENSUS_RADIUS, DISPARITIES, WINDOW_RADIUS};
use warpline::{Result, edge::Clamp, prelude::*};

/// The number of disparities in a pass. Each has a byte of a `u64`.
const LANES: usize = 8;
const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;

/// The censuses of the image with a border of `WINDOW_RADIUS`, and `margin` more columns on the left.
fn censuses(
    device: &Device,
    image: &DeviceVec<u8>,
    [height, width]: [usize; 2],
    margin: usize,
) -> Result<DeviceVec<u32>> {
    let shape = [height + 2 * WINDOW_RADIUS, margin + width + 2 * WINDOW_RADIUS];
    let padded = device.grid_indices(shape).with(image).map(move |([y, x], image)| {
        let y = y.saturating_sub(WINDOW_RADIUS).min(height - 1);
        image[y * width + x.saturating_sub(margin + WINDOW_RADIUS).min(width - 1)]
    });
    let padded = padded.collect()?;
    let squares = padded.iter().into_grid(shape).stencil::<CENSUS_RADIUS>(Clamp);
    squares
        .map(|square| square.iter().fold(0u32, |bits, pixel| bits << 1 | u32::from(pixel < square[[0, 0]])))
        .collect()
}

fn disparities(
    device: &Device,
    left: &DeviceVec<u8>,
    right: &DeviceVec<u8>,
    size: [usize; 2],
) -> Result<DeviceVec<u8>> {
    let (left, right) = (censuses(device, left, size, 0)?, censuses(device, right, size, DISPARITIES)?);
    let shape = size.map(|side| side + 2 * WINDOW_RADIUS);
    let stride = shape[1];

    // Each pixel's least sum so far, above a byte with its disparity.
    let mut best = device.repeat(u32::MAX, left.len()).collect()?;
    for first in (0..DISPARITIES).step_by(LANES) {
        let costs = left.iter().zip(device.grid_indices(shape)).with(&right).map(move |((census, [y, x]), right)| {
            let end = y * (stride + DISPARITIES) + x + DISPARITIES - first + 1;
            let others = right.slice(end - LANES..end);
            others.iter().fold(0u64, |costs, other| costs << 8 | u64::from((census ^ other).count_ones()))
        });
        let costs = costs.collect()?;
        let squares = costs.iter().into_grid(shape).stencil::<WINDOW_RADIUS>(Clamp);
        let improved = squares.zip(&best).map(move |(square, best)| {
            const R: isize = WINDOW_RADIUS as isize;
            // A column's sums fit in bytes, and neighbouring windows share them. A square's sums need 16 bits.
            let mut sums = [0u64; 2];
            for dx in -R..R + 1 {
                let column: u64 = (-R..R + 1).map(|dy| square[[dy, dx]]).sum();
                sums = [sums[0] + (column & EVEN_BYTES), sums[1] + (column >> 8 & EVEN_BYTES)];
            }
            (0..LANES).fold(best, |best, lane| {
                let sum = (sums[lane % 2] >> (lane / 2 * 16)) as u16;
                best.min(u32::from(sum) << 8 | (first + lane) as u32)
            })
        });
        best = improved.collect()?;
    }
    let pixels = device.grid_indices(size).with(&best);
    pixels.map(move |([y, x], best)| best[(y + WINDOW_RADIUS) * stride + x + WINDOW_RADIUS] as u8).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let (left, right) = (device.upload(&input.left)?, device.upload(&input.right)?);
    let size = [input.height, input.width];
    let answer = measure(device, "draft_stereo", left.len(), 0, || disparities(device, &left, &right, size))?;
    verify("draft_stereo", &answer.to_vec()?, task::TOLERANCE, || task::serial(&input));
    Ok(())
}
