//! Loops of uneven length that read no table, and division by values that are known only at run time.

use crate::Program;
use crate::bench::answers;
use crate::harness::{below, size};
use warpline::prelude::*;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("collatz_steps", |bench| {
        let numbers = bench.random(size(1 << 22, 5000), 1, 1 << 24)?;
        bench.scan(answers!(collatz_steps, numbers.iter(), [], []))
    }),
    ("gcd", |bench| {
        let pairs = bench.tabulate(size(1 << 24, 5000), |i| [1, 2].map(|seed| below(seed, i, 1 << 31) as u32))?;
        bench.fold(answers!(gcd, pairs.iter(), [], []))
    }),
    ("digit_sum", |bench| {
        let numbers = bench.random(size(1 << 24, 5000), 1, 1 << 32)?;
        let base = 3;
        bench.scan(answers!(digit_sum, numbers.iter(), [], [base]))
    }),
    ("escape_time", |bench| {
        let width = size(2000, 70);
        let limit = 500;
        bench.groups(answers!(escape_time, bench.device.range(0..width * width), [], [width, limit]))
    }),
];

fn collatz_steps(start: u32) -> u32 {
    let mut number = u64::from(start);
    let mut steps = 0;
    while number > 1 {
        number = if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 };
        steps += 1;
    }
    steps
}

fn gcd([mut a, mut b]: [u32; 2]) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn digit_sum(mut number: u32, base: u32) -> u32 {
    let mut sum = 0;
    while number > 0 {
        sum += number % base;
        number /= base;
    }
    sum
}

/// The step at which a pixel leaves the Mandelbrot set, if it does.
fn escape_time(pixel: usize, width: usize, limit: u32) -> Option<u32> {
    let scale = 2.5 / width as f32;
    let real = ((pixel % width) as f32).mul_add(scale, -2.0);
    let imaginary = ((pixel / width) as f32).mul_add(scale, -1.25);
    let (mut x, mut y) = (0.0f32, 0.0f32);
    (0..limit).find(|_| {
        (x, y) = (x.mul_add(x, y.mul_add(-y, real)), (2.0 * x).mul_add(y, imaginary));
        x.mul_add(x, y * y) > 4.0
    })
}
