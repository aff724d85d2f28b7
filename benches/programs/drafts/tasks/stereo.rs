//! Finds the disparity, from 0 to 127, of each of the n = 3,840 * 2,160 pixels of a rectified pair of grey images.
//!
//! Beyond its edges each image repeats its nearest pixel, and all that follows is defined on those endless images. A
//! pixel's census has a bit for each of the 24 others in the 5 by 5 square around it, set if that one is darker. The
//! cost of disparity d at (x, y) is the number of bits in which the left census at (x, y) differs from the right one
//! at (x - d, y). A pixel takes the disparity with the least sum of costs over the 9 by 9 square around it. Ties go to
//! the lowest.
//!
//! The images are on the device when the clock starts. When it stops, the disparities are on the device, as bytes.
//! The usual method makes both images' censuses, and then sums each disparity's costs by sliding sums.
//!
//! The answer is the disparities, row by row.
use crate::harness::{below, size};

pub const TOLERANCE: f64 = 0.0;
pub const DISPARITIES: usize = 128;
pub const CENSUS_RADIUS: usize = 2;
pub const WINDOW_RADIUS: usize = 4;

/// The images are stored row by row.
pub struct Input {
    pub width: usize,
    pub height: usize,
    pub left: Vec<u8>,
    pub right: Vec<u8>,
}

pub fn input() -> Input {
    let (width, height) = (size(3840, 203), size(2160, 83));
    let pixels = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let texture = |(x, y)| below(1, y / 3 * width + x / 3, 128) + below(2, y * width + x, 64);
    let right: Vec<u8> = pixels().map(|pixel| texture(pixel) as u8).collect();
    let shifted = |(x, y): (usize, usize)| {
        let disparity = below(3, y / 37 * width + x / 53, DISPARITIES - 8) + (x + y) / 16 % 9;
        right[y * width + x.saturating_sub(disparity)] + below(4, y * width + x, 64) as u8
    };
    Input { width, height, left: pixels().map(shifted).collect(), right }
}

pub fn serial(input: &Input) -> Vec<f64> {
    let (width, height, window) = (input.width, input.height, 2 * WINDOW_RADIUS + 1);
    let (margin, radius) = (DISPARITIES + WINDOW_RADIUS, CENSUS_RADIUS as isize);
    let [left, right] = [&input.left, &input.right].map(|image| {
        let nearest = |at: isize, len: usize| at.clamp(0, len as isize - 1) as usize;
        let pixel = |x, y| image[nearest(y, height) * width + nearest(x, width)];
        let census = |x: isize, y: isize| {
            let square = (-radius..radius + 1).flat_map(|dy| (-radius..radius + 1).map(move |dx| (dx, dy)));
            square.fold(0u32, |bits, (dx, dy)| bits << 1 | u32::from(pixel(x + dx, y + dy) < pixel(x, y)))
        };
        let row = |y| (-(margin as isize)..(width + WINDOW_RADIUS) as isize).map(|x| census(x, y)).collect();
        (-(WINDOW_RADIUS as isize)..(height + WINDOW_RADIUS) as isize).map(row).collect::<Vec<Vec<u32>>>()
    });
    let (mut column_sums, mut answer) = (vec![vec![0u32; width + window - 1]; DISPARITIES], Vec::new());
    for row in 0..left.len() {
        let mut best = vec![(u32::MAX, 0); width];
        for (disparity, sums) in column_sums.iter_mut().enumerate() {
            let costs = |row: usize| {
                let pairs = left[row][DISPARITIES..].iter().zip(&right[row][DISPARITIES - disparity..]);
                pairs.map(|(a, b)| (a ^ b).count_ones())
            };
            sums.iter_mut().zip(costs(row)).for_each(|(sum, cost)| *sum += cost);
            if row + 1 >= window {
                for (best, columns) in best.iter_mut().zip(sums.windows(window)) {
                    *best = (*best).min((columns.iter().sum(), disparity as u8));
                }
                sums.iter_mut().zip(costs(row + 1 - window)).for_each(|(sum, cost)| *sum -= cost);
            }
        }
        if row + 1 >= window {
            answer.extend(best.iter().map(|best| best.1 as f64));
        }
    }
    answer
}
