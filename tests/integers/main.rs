//! Every stable integer method and operator of `core` on a GPU, against the host: on all operands of 8 and 16 bits, and on
//! edge values of wider ones. The host's side takes minutes without `--release`.
//!
//! Each result is used alone, widened, compared and shifted. Methods that can panic are called where they do not.
#![allow(clippy::incompatible_msrv, reason = "it covers the methods of the newest Rust")]

mod outcome;

use outcome::{Integer, Outcome};
use rayon::prelude::*;
use warpline::prelude::*;

/// All operands, or for wide types those near each power of two and some others.
fn operands<T: Integer>() -> Vec<T> {
    let bits = 8 * size_of::<T>() as u32;
    let near_powers = (0..bits).flat_map(|bit| (-2..=2).map(move |past| (1i128 << bit).wrapping_add(past)));
    let others = (0..39)
        .map(|power| 10i128.pow(power))
        .chain((1..60i128).map(|i| i.wrapping_mul(0x2545_F491_4F6C_DD1D_9E37_79B9_7F4A_7C15)));
    let edges = near_powers.chain(others).flat_map(|number| [number, number.wrapping_neg(), !number]);
    let mut operands: Vec<T> =
        if bits <= 16 { (0..1 << bits).map(T::of).collect() } else { edges.map(T::of).collect() };
    operands.sort();
    operands.dedup();
    operands
}

/// The second operands of a group of calls.
enum Seconds {
    Unused,
    All,
    /// An exponent is a `u32`, so it gets a sample: the small ones, and the greatest.
    Exponents,
}

impl Seconds {
    fn among<T: Integer>(self, all: &[T]) -> Vec<T> {
        match self {
            Self::Unused => vec![T::of(3)],
            Self::All => all.to_vec(),
            Self::Exponents => (-3..260).map(T::of).collect(),
        }
    }
}

/// Adds up the digests of `$call` over `$seconds`. Each follower gets its own copy of the operands, which the compiler
/// cannot tell from the others unless `$zeros` is constant, so that it is the result's only use.
macro_rules! digest {
    ($type:ty, $first:expr, $seconds:expr, $zeros:expr, |$a:ident, $b:ident| $call:expr) => {{
        #[inline(always)]
        fn of_pair(first: $type, second: $type, zeros: [$type; 4], follower: usize) -> u32 {
            let ($a, $b) = (first ^ zeros[follower], second ^ zeros[follower]);
            $call.digest(follower, ($b ^ $a >> 2) as i128).rotate_left(5 * follower as u32)
        }
        let mut total = 0u32;
        for second in $seconds {
            let of_two = of_pair($first, second, $zeros, 0) ^ of_pair($first, second, $zeros, 1);
            let of_all = of_two.wrapping_add(of_pair($first, second, $zeros, 2) ^ of_pair($first, second, $zeros, 3));
            total = total.wrapping_add(of_all.wrapping_mul((second as u32) << 1 | 1));
        }
        total
    }};
}

/// One test and one kernel for a group of calls, of which each launch runs one.
macro_rules! group {
    ($test:ident, $type:ty, $seconds:expr, |$a:ident, $b:ident| $($call:expr),* $(,)?) => {
        #[test]
        #[ignore = "needs a GPU"]
        fn $test() -> warpline::Result<()> {
            const NAMES: &[&str] = &[$(stringify!($call)),*];
            let (device, firsts) = (Device::cuda(0)?, crate::operands::<$type>());
            let seconds = &$seconds.among(&firsts);
            let (on_device, table) = (device.upload(&firsts)?, device.upload(seconds)?);
            let on_host: [fn($type, &[$type]) -> u32; NAMES.len()] =
                [$(|first, seconds| digest!($type, first, seconds.iter().copied(), [0; 4], |$a, $b| $call)),*];
            let mut wrong = Vec::new();
            for (number, on_host) in on_host.into_iter().enumerate() {
                let (chosen, zeros) = std::hint::black_box((1u64 << number, [0; 4]));
                let digests = on_device.iter().with(&table).map(move |(first, table)| {
                    let (mut bits, mut total) = ((0..).map(|bit| chosen >> bit & 1 == 1), 0);
                    $(if bits.next() == Some(true) {
                        total ^= digest!($type, first, (0..table.len()).map(|index| table[index]), zeros, |$a, $b| $call);
                    })*
                    total
                });
                let got = digests.collect()?;
                let want: Vec<u32> = firsts.par_iter().map(|&first| on_host(first, seconds)).collect();
                let first_wrong = got.to_vec()?.iter().zip(&want).position(|(got, want)| got != want);
                wrong.extend(first_wrong.map(|index| format!("{} for a = {}", NAMES[number], firsts[index])));
            }
            assert!(wrong.is_empty(), "{wrong:#?}");
            Ok(())
        }
    };
}

macro_rules! common {
    ($type:ty) => {
        group!(
            of_one,
            $type,
            Seconds::Unused,
            |a, b| a.count_ones(),
            a.count_zeros(),
            a.leading_zeros(),
            a.trailing_zeros(),
            a.leading_ones(),
            a.trailing_ones(),
            a.swap_bytes(),
            a.reverse_bits(),
            a.to_be(),
            a.to_le(),
            <$type>::from_be(a),
            <$type>::from_le(a),
            (!a),
            <$type>::from_be_bytes(a.to_le_bytes()),
            <$type>::from_le_bytes(a.to_be_bytes()),
            <$type>::from_ne_bytes(a.to_ne_bytes()),
            a.checked_neg(),
            a.wrapping_neg(),
            a.overflowing_neg(),
            a.checked_neg().map(|_| a.strict_neg()),
            a.checked_ilog2(),
            a.checked_ilog10(),
            (a > 0).then(|| a.ilog2()),
            (a > 0).then(|| a.ilog10()),
            (a > 0).then(|| a.isqrt()),
            (a / 7),
            (a % 10),
            (a as f32 as $type),
            (a as f64).to_bits(),
            (a as i8),
            (a as u16),
            i8::try_from(a).ok(),
            u16::try_from(a).ok(),
            <$type>::from_str_radix(str::from_utf8(&[b'1', a as u8 & 127]).unwrap_or(""), 36).ok(),
        );
        group!(
            arithmetic,
            $type,
            Seconds::All,
            |a, b| a.checked_add(b),
            a.checked_sub(b),
            a.checked_mul(b),
            a.wrapping_add(b),
            a.wrapping_sub(b),
            a.wrapping_mul(b),
            a.saturating_add(b),
            a.saturating_sub(b),
            a.saturating_mul(b),
            a.overflowing_add(b),
            a.overflowing_sub(b),
            a.overflowing_mul(b),
            a.abs_diff(b),
            a.midpoint(b),
            a.min(b),
            a.max(b),
            a.clamp(b.min(9), 9),
            a.cmp(&b),
            (a & b),
            (a | b),
            (a ^ b),
            (a <= b),
            a.checked_add(b).map(|_| (a + b, a.strict_add(b))),
            a.checked_sub(b).map(|_| (a - b, a.strict_sub(b))),
            a.checked_mul(b).map(|_| (a * b, a.strict_mul(b))),
        );
        group!(
            shifts,
            $type,
            Seconds::All,
            |a, b| a.rotate_left(b as u32),
            a.rotate_right(b as u32),
            a.checked_shl(b as u32),
            a.checked_shr(b as u32),
            a.wrapping_shl(b as u32),
            a.wrapping_shr(b as u32),
            a.overflowing_shl(b as u32),
            a.overflowing_shr(b as u32),
            a.unbounded_shl(b as u32),
            a.unbounded_shr(b as u32),
            (0..<$type>::BITS as $type).contains(&b).then(|| (a << b, a.strict_shl(b as u32))),
            (0..<$type>::BITS as $type).contains(&b).then(|| (a >> b, a.strict_shr(b as u32))),
        );
        group!(
            division,
            $type,
            Seconds::All,
            |a, b| a.checked_div(b),
            a.checked_rem(b),
            a.checked_div_euclid(b),
            a.checked_rem_euclid(b),
            (b != 0).then(|| (a.wrapping_div(b), a.overflowing_div(b))),
            (b != 0).then(|| (a.wrapping_rem(b), a.overflowing_rem(b))),
            (b != 0).then(|| (a.wrapping_div_euclid(b), a.overflowing_div_euclid(b))),
            (b != 0).then(|| (a.wrapping_rem_euclid(b), a.overflowing_rem_euclid(b))),
            (b != 0).then(|| a.saturating_div(b)),
            a.checked_div(b).map(|_| ((a / b, a.strict_div(b)), (a % b, a.strict_rem(b)))),
            a.checked_div(b)
                .map(|_| ((a.div_euclid(b), a.strict_div_euclid(b)), (a.rem_euclid(b), a.strict_rem_euclid(b)))),
            a.checked_ilog(b).map(|log| (log, a.ilog(b))),
        );
        group!(
            powers,
            $type,
            Seconds::Exponents,
            |a, b| a.checked_pow(b as u32),
            a.wrapping_pow(b as u32),
            a.saturating_pow(b as u32),
            a.overflowing_pow(b as u32),
            a.checked_pow(b as u32).map(|_| (a.pow(b as u32), a.strict_pow(b as u32))),
        );
    };
}

macro_rules! signed {
    ($($name:ident: $type:ty),*) => {$(
        mod $name {
            use super::*;

            common!($type);
            group!(signs, $type, Seconds::Unused, |a, b|
                a.checked_abs(), a.wrapping_abs(), a.saturating_abs(), a.overflowing_abs(), a.unsigned_abs(),
                a.saturating_neg(), a.signum(), a.is_positive(), a.is_negative(), a.cast_unsigned(), a.checked_isqrt(),
                a.checked_abs().map(|_| (a.abs(), a.strict_abs())), a.checked_neg().map(|_| -a),
            );
            group!(with_unsigned, $type, Seconds::All, |a, b|
                a.checked_add_unsigned(b as _), a.checked_sub_unsigned(b as _), a.wrapping_add_unsigned(b as _),
                a.wrapping_sub_unsigned(b as _), a.saturating_add_unsigned(b as _), a.saturating_sub_unsigned(b as _),
                a.overflowing_add_unsigned(b as _), a.overflowing_sub_unsigned(b as _),
                a.checked_add_unsigned(b as _).map(|_| a.strict_add_unsigned(b as _)),
                a.checked_sub_unsigned(b as _).map(|_| a.strict_sub_unsigned(b as _)),
            );
        }
    )*};
}

macro_rules! unsigned {
    ($($name:ident: $type:ty),*) => {$(
        mod $name {
            use super::*;

            common!($type);
            group!(powers_of_two, $type, Seconds::Unused, |a, b|
                a.is_power_of_two(), a.checked_next_power_of_two(), a.cast_signed(),
                a.checked_next_power_of_two().map(|_| a.next_power_of_two()),
            );
            group!(with_signed, $type, Seconds::All, |a, b|
                a.checked_add_signed(b as _), a.checked_sub_signed(b as _), a.wrapping_add_signed(b as _),
                a.wrapping_sub_signed(b as _), a.saturating_add_signed(b as _), a.saturating_sub_signed(b as _),
                a.overflowing_add_signed(b as _), a.overflowing_sub_signed(b as _), a.checked_signed_diff(b),
                a.checked_add_signed(b as _).map(|_| a.strict_add_signed(b as _)),
                a.checked_sub_signed(b as _).map(|_| a.strict_sub_signed(b as _)),
            );
            group!(carries_and_multiples, $type, Seconds::All, |a, b|
                (a.carrying_add(b, a & 4 == 0), a.carrying_add(b, a & 4 != 0)),
                (a.borrowing_sub(b, a & 4 == 0), a.borrowing_sub(b, a & 4 != 0)),
                a.carrying_mul(b, !a), a.carrying_mul_add(b, a | b, !b), a.is_multiple_of(b), (b != 0).then(|| a.div_ceil(b)),
                a.checked_next_multiple_of(b).map(|next| (next, a.next_multiple_of(b))),
            );
        }
    )*};
}

signed!(of_i8: i8, of_i16: i16, of_i32: i32, of_i64: i64, of_i128: i128);
unsigned!(of_u8: u8, of_u16: u16, of_u32: u32, of_u64: u64, of_u128: u128);
