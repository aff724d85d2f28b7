//! A 5 × 5 filter, a separable blur of 17 taps, and histogram equalisation, on pixels of four bytes.

use crate::harness::{below, size, unit};
use crate::{measure, verify};
use std::array::from_fn;
use warpline::{Result, edge::Clamp, prelude::*};

type Pixel = [u8; 4];

fn pixel(i: usize, width: usize) -> Pixel {
    from_fn(|c| (40 + (i % width + 2 * (i / width)) / 64 % 100 + 10 * c + below(1, 4 * i + c, 32)) as u8)
}

fn taps<const N: usize>(seed: u64) -> [f32; N] {
    from_fn(|i| (0.5 + unit(seed, i)) / N as f32)
}

fn weigh<const N: usize>(taps: [f32; N], pixel_at: impl Fn(isize) -> Pixel) -> Pixel {
    let mut sums = [0.0; 4];
    for i in 0..N {
        let pixel = pixel_at(i as isize);
        sums = from_fn(|c| taps[i].mul_add(pixel[c].into(), sums[c]));
    }
    sums.map(|sum| (sum + 0.5) as u8)
}

fn filter(image: &DeviceVec<Pixel>, shape: [usize; 2], taps: [f32; 25]) -> Result<DeviceVec<Pixel>> {
    image.iter().into_grid(shape).stencil::<2>(Clamp).map(move |u| weigh(taps, |i| u[[i / 5 - 2, i % 5 - 2]])).collect()
}

fn blur(image: &DeviceVec<Pixel>, shape: [usize; 2], taps: [f32; 17]) -> Result<DeviceVec<Pixel>> {
    let across =
        image.iter().into_grid(shape).stencil::<8>(Clamp).map(move |u| weigh(taps, |i| u[[0, i - 8]])).collect()?;
    across.iter().into_grid(shape).stencil::<8>(Clamp).map(move |u| weigh(taps, |i| u[[i - 8, 0]])).collect()
}

fn luma([red, green, blue, _]: Pixel) -> usize {
    ((77 * u32::from(red) + 150 * u32::from(green) + 29 * u32::from(blue)) >> 8) as usize
}

fn equalise(image: &DeviceVec<Pixel>) -> Result<DeviceVec<Pixel>> {
    let (counts, n) = (image.iter().map(luma).histogram(256)?, image.len());
    let levels = counts.iter().inclusive_scan(|a, b| a + b).map(move |darker| (255 * darker / n) as u8).collect()?;
    image.iter().with(&levels).map(|(p, levels)| from_fn(|c| if c < 3 { levels[p[c].into()] } else { p[c] })).collect()
}

/// `taps` has rows of `wide`.
fn convolve_reference<const N: usize>(image: &[Pixel], width: usize, taps: [f32; N], wide: usize) -> Vec<Pixel> {
    let near = |at: usize, step: usize, taps: usize, len: usize| (at + step).saturating_sub(taps / 2).min(len - 1);
    let at = |i: usize, tap: usize| {
        near(i / width, tap / wide, N / wide, image.len() / width) * width + near(i % width, tap % wide, wide, width)
    };
    (0..image.len()).map(|i| weigh(taps, |tap| image[at(i, tap as usize)])).collect()
}

fn check(case: &str, answer: DeviceVec<Pixel>, reference: impl FnOnce() -> Vec<Pixel>) -> Result<()> {
    verify(case, answer.to_vec()?.as_flattened(), 0.0, || reference().into_iter().flatten().map(f64::from).collect());
    Ok(())
}

pub fn run(device: &Device) -> Result<()> {
    let shape @ [height, width] = [size(4096, 64), size(8192, 256)];
    let (n, square, line) = (height * width, taps(2), taps(3));
    let image = device.range(0..n).map(move |i| pixel(i, width)).collect()?;
    let host = || (0..n).map(|i| pixel(i, width)).collect::<Vec<_>>();

    let answer = measure(device, "image_5x5", n, 8 * n, || filter(&image, shape, square))?;
    check("image_5x5", answer, || convolve_reference(&host(), width, square, 5))?;
    let answer = measure(device, "image_blur", n, 8 * n, || blur(&image, shape, line))?;
    check("image_blur", answer, || convolve_reference(&convolve_reference(&host(), width, line, 17), width, line, 1))?;
    let answer = measure(device, "image_equalise", n, 12 * n, || equalise(&image))?;
    check("image_equalise", answer, || {
        let host = host();
        let levels: [u8; 256] = from_fn(|level| (255 * host.iter().filter(|&&p| luma(p) <= level).count() / n) as u8);
        host.iter().map(|p| from_fn(|c| if c < 3 { levels[usize::from(p[c])] } else { p[c] })).collect()
    })
}
