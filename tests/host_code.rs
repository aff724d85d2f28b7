//! Closures that the host's compiler, or a crate, writes with the instructions of one kind of CPU.
//!
//! The compile step must translate those, or the build fails. `.ci/check-aarch64` builds these with SVE's vectors.

mod common;

use common::{assert_items, on_devices};
use half::f16;
use half::slice::HalfFloatSliceExt;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::ffi::c_char;
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{Closure, Item};

/// Gives `closure` the first 0 to 99 numbers of a table, on each device and on the host.
#[track_caller]
fn agrees<T: Item + PartialEq + Debug + 'static>(closure: impl Fn(&[u32]) -> T + Closure) {
    let numbers: Vec<_> = (1..100u32).map(|index| index.wrapping_mul(0x9e37_79b9) >> 8).collect();
    on_devices(|device| {
        let table = device.upload(&numbers)?;
        let results = device.range(0..100usize).with(&table).map(move |(len, table)| closure(table.split_at(len).0));
        assert_items(results, (0..100).map(|len| closure(&numbers[..len])));
        Ok(())
    });
}

#[test]
fn loops_that_reduce() {
    agrees(|numbers| {
        let weighted = (0u32..).zip(numbers).fold(0, |sum: u32, (index, &x)| sum.wrapping_add(index.wrapping_mul(x)));
        let bytes: &[u8] = bytemuck::cast_slice(numbers);
        let squares = bytes.iter().fold(0, |sum: u32, &byte| sum.wrapping_add(u32::from(byte) * u32::from(byte)));
        let floats = numbers.iter().map(|&x| (x as f32).sqrt()).sum::<f32>();
        (weighted, squares, floats, numbers.iter().filter(|&&x| x & 1 == 0).count())
    });
}

#[test]
fn loops_that_shuffle() {
    agrees(|numbers| {
        let mix = |sum: u32, (a, b): (u32, u32)| sum.wrapping_add(a ^ b >> 3);
        let mirrored = numbers.iter().copied().zip(numbers.iter().copied().rev()).fold(0, mix);
        let pairs = numbers.as_chunks().0.iter().map(|&[a, b]| (a, b)).fold(0, mix);
        let triples = numbers.as_chunks().0.iter().map(|&[a, b, c]| (a | b, c)).fold(0, mix);
        let neighbours = numbers.iter().fold((0, 0), |(sum, last), &x| (mix(sum, (x, last)), x));
        (mirrored, pairs, triples, neighbours)
    });
}

#[test]
fn loops_that_mask_and_gather() {
    static WEIGHTS: [u32; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
    agrees(|numbers| {
        let mut kept = [0; 128];
        for (place, &x) in kept.iter_mut().zip(numbers) {
            if x & 2 == 0 {
                *place = WEIGHTS[x as usize % 8].wrapping_mul(x);
            }
        }
        (kept[numbers.len() / 2], numbers.iter().fold(0, |bits, &x| bits ^ WEIGHTS[x as usize % 8]))
    });
}

#[test]
fn loops_that_find_the_math_functions() {
    agrees(|numbers| numbers.iter().fold(0, |bits, &x| bits ^ (x as f32 % 7.0).to_bits()));
}

#[test]
fn half_floats() {
    agrees(|numbers| {
        let x = numbers.last().map_or(1.0, |&x| x as f32 / 65536.0);
        let (a, b) = (f16::from_f32(x), f16::from_f64(f64::from(x) + 1.0));
        let (mut halves, mut floats, mut doubles) = ([f16::ZERO; 4], [0.0; 4], [0.0; 4]);
        [a + b, a - b, a * b, a / b].convert_to_f64_slice(&mut doubles);
        halves.convert_from_f64_slice(&doubles);
        halves.convert_to_f32_slice(&mut floats);
        halves.convert_from_f32_slice(&floats.map(|float| float / 3.0));
        (halves.map(f16::to_bits), a.to_f32(), b.to_f64())
    });
}

#[test]
fn the_libm_crate() {
    agrees(|numbers| {
        let (x, y) = (numbers.len() as f32 / 2.0, numbers.len() as f64 / 2.0);
        (
            [libm::sqrtf(x), libm::rintf(x), libm::fmaf(x, 0.1, 3.0)],
            [libm::sqrt(y), libm::rint(y), libm::fma(y, 0.1, 3.0)],
        )
    });
}

#[test]
fn a_generator_that_uses_simd() {
    agrees(|numbers| StdRng::seed_from_u64(numbers.len() as u64).random::<u64>());
}

#[test]
fn a_spin_loop() {
    agrees(|numbers| numbers.iter().take_while(|&&x| x % 16 != 0).inspect(|_| std::hint::spin_loop()).count());
}

#[test]
fn the_calling_convention_of_c() {
    #[repr(C)]
    struct Floats(f32, f32, f32);
    #[repr(C)]
    struct Mixed<'a>(&'a u32, c_char, i16);
    #[repr(C)]
    struct Large([u64; 4]);

    #[inline(never)]
    extern "C" fn combine(floats: Floats, mixed: Mixed, large: Large) -> Floats {
        let whole = i64::from(*mixed.0) + i64::from(mixed.1) + i64::from(mixed.2) + (large.0[0] ^ large.0[3]) as i64;
        Floats(floats.2, floats.0 - floats.1, whole as f32)
    }

    agrees(|numbers| {
        let x = numbers.last().unwrap_or(&7);
        let large = Large([1, 2, 3, u64::from(*x)]);
        let Floats(a, b, c) = combine(Floats(*x as f32, 2.0, 3.0), Mixed(x, *x as c_char, *x as i16), large);
        [a, b, c]
    });
}
