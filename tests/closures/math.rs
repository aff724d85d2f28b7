//! Every float method in a closure, against the host's own.

use crate::common::{assert_items, items, on_devices, random};
use rand::RngExt;
use warpline::prelude::*;

/// A module of tests for one float type. Each method has the error that it may show, in units of the last place.
macro_rules! float_tests {
    ($float:ident, $bits:ident) => {
        mod $float {
            use super::*;

            float_tests! { @methods $float, x, y;
                0: x + y, x - y, x * y, x / y, x % y, x.rem_euclid(y), x.div_euclid(y), x.mul_add(y, x), x.sqrt(),
                   x.abs(), x.floor(), x.ceil(), x.round(), x.round_ties_even(), x.trunc(), x.fract(), x.signum(),
                   x.copysign(y), x.recip(), x.to_degrees(), x.to_radians(), x.next_up(), x.next_down(), x.midpoint(y),
                   x.min(y) + 0.0, x.max(y) + 0.0, x.clamp(-1.5, 2.5), x.powi(3), x.powi(-2), x.powi(y as i32),
                   x.total_cmp(&y) as i8 as $float, x.classify() as u8 as $float;
                3: x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.cbrt(), x.hypot(y),
                   x.sin(), x.cos(), x.tan(), x.sin_cos().1, x.asin(), x.acos(), x.atan(), x.atan2(y);
                4: x.sinh(), x.cosh(), x.tanh(), x.powf(y), x.powf(0.5), (2.0 as $float).powf(y as i8 as $float),
                   x.asinh(), x.acosh(), x.atanh();
                6: x.log(y);
            }

            const SPECIAL: [$float; 16] = [
                0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 27.0, 88.5, 709.5,
                $float::MAX, $float::MIN_POSITIVE, $float::from_bits(1), $float::INFINITY, $float::NAN,
            ];

            /// All pairs of special values, then seeded ones: of any bits, near 1, and of everyday size.
            pub fn operands(seeded: usize) -> Vec<($float, $float)> {
                let special = || SPECIAL.into_iter().flat_map(|x| [x, -x]);
                let seeded = random(seeded, 1, |generator| {
                    let mut one = || match generator.random_range(0..5) {
                        0 => Some($float::from_bits(generator.random())).filter(|x| !x.is_nan()).unwrap_or(0.0),
                        1 => generator.random_range(0.5..1.5),
                        2 => generator.random_range(-4.0..4.0),
                        3 => generator.random_range(-110.0..110.0),
                        _ => generator.random_range(-800.0..800.0),
                    };
                    (one(), one())
                });
                special().flat_map(|x| special().map(move |y| (x, y))).chain(seeded).collect()
            }

            /// How many floats apart they are. All NaNs are alike.
            pub fn distance(got: $float, want: $float) -> $bits {
                match (got.is_nan(), want.is_nan()) {
                    (true, true) => 0,
                    (false, false) => got.to_bits().abs_diff(want.to_bits()),
                    _ => $bits::MAX,
                }
            }

            #[test]
            fn methods_agree_with_the_host() {
                on_devices(|device| {
                    let is_gpu = device.kind() == warpline::DeviceKind::Cuda;
                    let operands = operands(if is_gpu { 100_000 } else { 1_000 });
                    let on_device = device.upload(&operands)?;
                    let mut faults = Vec::new();
                    for (number, &(name, allowed)) in METHODS.iter().enumerate() {
                        let results = items(on_device.iter().map(move |(x, y)| apply(number, x, y)))?;
                        let cases = operands.iter().zip(results).map(|(&(x, y), got)| (x, y, got, apply(number, x, y)));
                        let (x, y, got, want) = cases.max_by_key(|&(.., got, want)| distance(got, want)).unwrap();
                        println!("{name}: {}", distance(got, want));
                        if distance(got, want) > allowed.into() {
                            faults.push(format!("{name} of ({x:e}, {y:e}) is {got:e}, not {want:e}"));
                        }
                    }
                    assert!(faults.is_empty(), "{faults:#?}");
                    Ok(())
                });
            }

            #[test]
            fn casts_to_and_from_integers_are_exact() {
                let to_integers = |(x, _): ($float, $float)| (x as u8, x as i32, x as u64, x as i64, x as u128, x as i128);
                let from_integers = |x: u128| [x as $float, x as i128 as $float, x as u64 as $float].map($float::to_bits);
                let (operands, integers) = (operands(2_000), wide_integers());
                on_devices(|device| {
                    assert_items(device.upload(&operands)?.iter().map(to_integers), operands.iter().copied().map(to_integers));
                    assert_items(device.upload(&integers)?.iter().map(from_integers), integers.iter().copied().map(from_integers));
                    Ok(())
                });
            }
        }
    };
    (@methods $float:ident, $x:ident, $y:ident; $($allowed:literal: $($method:expr),*;)*) => {
        const METHODS: &[(&str, u8)] = &[$($((stringify!($method), $allowed),)*)*];

        fn apply(number: usize, $x: $float, $y: $float) -> $float {
            let mut numbers = 0..;
            $($(if numbers.next() == Some(number) {
                return $method;
            })*)*
            unreachable!()
        }
    };
}

float_tests!(f32, u32);
float_tests!(f64, u64);

/// Integers of every length, many of them at or next to a tie between two floats.
fn wide_integers() -> Vec<u128> {
    let ties = (0..128).flat_map(|bit| [24, 53].map(|kept| (1u128 << bit) + (1 << bit >> kept)));
    let near_ties = ties.flat_map(|tie| [tie - 1, tie, tie + 1, tie.wrapping_neg()]);
    near_ties
        .chain(random(1_000, 2, |generator| generator.random::<u128>() >> generator.random_range(0..128)))
        .collect()
}

/// The GPU's own versions also build for the host, where they are checked with no GPU.
mod gpu_versions {
    use super::wide_integers;

    unsafe extern "C-unwind" {
        safe fn warpline_math_quotient_u128(number: u128, divisor: u128) -> u128;
        safe fn warpline_math_remainder_u128(number: u128, divisor: u128) -> u128;
        safe fn warpline_math_quotient_i128(number: i128, divisor: i128) -> i128;
        safe fn warpline_math_remainder_i128(number: i128, divisor: i128) -> i128;
        safe fn warpline_math_powi_f32(x: f32, power: i32) -> f32;
        safe fn warpline_math_from_u128_f32(x: u128) -> f32;
        safe fn warpline_math_from_i128_f64(x: i128) -> f64;
        safe fn warpline_math_to_u128_f64(x: f64) -> u128;
        safe fn warpline_math_to_i128_f64(x: f64) -> i128;
    }

    /// Checks each function on both types against the host's `f64` version. `$single` and `$double` are the distances that
    /// it may show, of which the host's own error takes one for `f64`.
    macro_rules! near_the_host {
        ($($name:ident($($argument:ident),*) = $host:expr, $single:literal, $double:literal;)*) => {$(
            #[test]
            fn $name() {
                unsafe extern "C-unwind" {
                    #[link_name = concat!("warpline_math_", stringify!($name), "_f32")]
                    safe fn single($($argument: f32),*) -> f32;
                    #[link_name = concat!("warpline_math_", stringify!($name), "_f64")]
                    safe fn double($($argument: f64),*) -> f64;
                }
                for operands in super::f32::operands(30_000) {
                    let [$($argument),*, ..] = <[f32; 2]>::from(operands);
                    let (got, want) = (single($($argument),*), $host($(f64::from($argument)),*) as f32);
                    assert!(super::f32::distance(got, want) < $single + 1, "{operands:?} gives {got:e}, not {want:e}");
                }
                for operands in super::f64::operands(30_000) {
                    let [$($argument),*, ..] = <[f64; 2]>::from(operands);
                    let (got, want) = (double($($argument),*), $host($($argument),*));
                    assert!(super::f64::distance(got, want) < $double + 1, "{operands:?} gives {got:e}, not {want:e}");
                }
            }
        )*};
    }

    near_the_host! {
        sin(x) = f64::sin, 2, 2;
        cos(x) = f64::cos, 2, 2;
        tan(x) = f64::tan, 3, 2;
        asin(x) = f64::asin, 2, 2;
        acos(x) = f64::acos, 2, 2;
        atan(x) = f64::atan, 2, 2;
        atan2(y, x) = f64::atan2, 2, 2;
        sinh(x) = f64::sinh, 2, 3;
        cosh(x) = f64::cosh, 2, 2;
        tanh(x) = f64::tanh, 2, 3;
        asinh(x) = libm::asinh, 3, 3;
        acosh(x) = |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 3, 3;
        atanh(x) = libm::atanh, 3, 3;
        exp(x) = f64::exp, 2, 1;
        exp2(x) = f64::exp2, 2, 1;
        exp10(x) = |x| 10f64.powf(x), 2, 1;
        expm1(x) = f64::exp_m1, 1, 2;
        log(x) = f64::ln, 1, 1;
        log2(x) = f64::log2, 1, 1;
        log10(x) = f64::log10, 1, 2;
        log1p(x) = f64::ln_1p, 1, 2;
        pow(x, y) = f64::powf, 3, 1;
        cbrt(x) = libm::cbrt, 1, 1;
        hypot(x, y) = f64::hypot, 1, 1;
        fmod(x, y) = std::ops::Rem::rem, 0, 0;
        erf(x) = libm::erf, 2, 2;
        erfc(x) = libm::erfc, 4, 5;
    }

    #[test]
    fn powi_gives_the_hosts_bits() {
        for (x, y) in super::f32::operands(30_000) {
            assert_eq!(super::f32::distance(warpline_math_powi_f32(x, y as i32), x.powi(y as i32)), 0, "{x:e}, {y}");
        }
    }

    #[test]
    fn wide_divisions_are_exact() {
        let integers = wide_integers();
        for (&a, &b) in
            integers.iter().flat_map(|a| integers.iter().step_by(3).map(move |b| (a, b))).filter(|(_, b)| **b != 0)
        {
            assert_eq!(
                (warpline_math_quotient_u128(a, b), warpline_math_remainder_u128(a, b)),
                (a / b, a % b),
                "{a}, {b}"
            );
            let (a, b) = (a as i128, b as i128);
            let got = (warpline_math_quotient_i128(a, b), warpline_math_remainder_i128(a, b));
            assert_eq!(got, (a.wrapping_div(b), a.wrapping_rem(b)), "{a}, {b}");
        }
    }

    #[test]
    fn wide_casts_are_exact() {
        for x in wide_integers() {
            assert_eq!(warpline_math_from_u128_f32(x), x as f32, "{x}");
            assert_eq!(warpline_math_from_i128_f64(x as i128), x as i128 as f64, "{x}");
        }
        let floats = super::f64::operands(2_000).into_iter().map(|(x, _)| x);
        for x in floats.chain(wide_integers().into_iter().flat_map(|x| [x as f64, -(x as f64)])) {
            assert_eq!((warpline_math_to_u128_f64(x), warpline_math_to_i128_f64(x)), (x as u128, x as i128), "{x}");
        }
    }
}
