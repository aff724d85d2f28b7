//! The errors that `docs/math.md` and `warpline::math` state. A GPU tries every `f32`, and other devices a sample.

use crate::common::{is_small_run, items, on_devices};
use warpline::math::{self, fast};
use warpline::prelude::*;
use warpline::{DeviceKind, Philox};

/// How many floats lie between `got` and the rounded `truth`. All NaNs are alike.
fn units(got: f32, truth: f64) -> f64 {
    let place = |x: f32| if x.is_sign_negative() { -i64::from((-x).to_bits()) } else { x.to_bits().into() };
    match (got.is_nan(), truth.is_nan()) {
        (false, false) => place(got).abs_diff(place(truth as f32)) as f64,
        (true, true) => 0.0,
        _ => f64::INFINITY,
    }
}

/// The same where neither `x` nor the truth is subnormal, and otherwise 0.
fn normal_units(x: f32, got: f32, truth: f64) -> f64 {
    if x.is_subnormal() || truth.abs() < 1.001 * f64::from(f32::MIN_POSITIVE) { 0.0 } else { units(got, truth) }
}

/// The error in parts of `scale`, if it `counts`.
fn in_parts(counts: bool, got: f32, truth: f64, scale: f64) -> f64 {
    if counts && f64::from(got) != truth { (f64::from(got) - truth).abs() / scale } else { 0.0 }
}

/// A test of errors at `x`, whose `f64` is `w`, each with its bound.
macro_rules! errors {
    ($test:ident, |$x:ident, $w:ident| $($name:literal, $bound:literal: $error:expr;)*) => {
        #[test]
        fn $test() {
            fn error(number: usize, $x: f32) -> f64 {
                let ($w, mut numbers) = (f64::from($x), 0..);
                $(if numbers.next() == Some(number) {
                    return $error;
                })*
                f64::NAN
            }
            on_devices(|device| {
                let step = if device.kind() == DeviceKind::Cuda && !is_small_run() { 1 } else { 262_139 };
                let mut faults = Vec::new();
                for (number, (name, bound)) in [$(($name, $bound)),*].into_iter().enumerate() {
                    let floats = device.range(0..(1u64 << 32) / step).map(move |index| (index * step) as u32);
                    let errors = floats.map(move |bits| (error(number, f32::from_bits(bits)).abs().to_bits(), bits));
                    let (worst, bits) = errors.max()?.unwrap();
                    println!("{name}: {:.3} at {:e}", f64::from_bits(worst), f32::from_bits(bits));
                    faults.extend((worst > f64::from(bound).to_bits()).then_some(name));
                }
                assert!(faults.is_empty(), "{faults:?}");
                Ok(())
            });
        }
    };
}

errors! { methods_keep_within_cudas_bounds, |x, w|
    "sin", 2: units(x.sin(), w.sin());
    "cos", 2: units(x.cos(), w.cos());
    "tan", 4: units(x.tan(), w.tan());
    "asin", 2: units(x.asin(), w.asin());
    "acos", 2: units(x.acos(), w.acos());
    "atan", 2: units(x.atan(), w.atan());
    "sinh", 3: units(x.sinh(), w.sinh());
    "cosh", 2: units(x.cosh(), w.cosh());
    "tanh", 2: units(x.tanh(), w.tanh());
    "exp", 2: units(x.exp(), w.exp());
    "exp2", 2: units(x.exp2(), w.exp2());
    "exp_m1", 1: units(x.exp_m1(), w.exp_m1());
    "ln", 1: units(x.ln(), w.ln());
    "log2", 1: units(x.log2(), w.log2());
    "log10", 2: units(x.log10(), w.log10());
    "ln_1p", 1: units(x.ln_1p(), w.ln_1p());
    "cbrt", 1: units(x.cbrt(), w.cbrt());
    "atan2", 3: units(x.atan2(partner(x)), w.atan2(partner(x).into()));
    "hypot", 3: units(x.hypot(partner(x)), w.hypot(partner(x).into()));
    "powf", 4: units(x.powf(partner(x)), w.powf(partner(x).into()));
}

/// A second operand for `x`, from -128 to 128 and mostly small.
fn partner(x: f32) -> f32 {
    let bits = x.to_bits().wrapping_mul(0x9E37_79B1);
    (bits as i32 >> (bits % 8)) as f32 / (1 << 24) as f32
}

errors! { functions_keep_within_their_bounds, |x, w|
    "rsqrt", 2: units(math::rsqrt(x), 1.0 / w.sqrt());
    "erf", 2: units(math::erf(x), libm::erf(w));
    "erfc", 4: units(math::erfc(x), libm::erfc(w));
    "lgamma", 6: units(math::lgamma(x.abs()), libm::lgamma(w.abs()));
    "lgamma below 0", 6: {
        let (truth, scale) = (libm::lgamma(-w.abs()), 1.0 + libm::lgamma(w.abs()).abs());
        in_parts(!x.is_nan(), math::lgamma(-x.abs()), truth, scale.max(truth.abs().min(1e3)) * f64::from(f32::EPSILON))
    };
    "normal_cdf", 5: units(math::normal_cdf(x), libm::erfc(-w / 2f64.sqrt()) / 2.0);
    "inverse_normal_cdf", 5: units(math::inverse_normal_cdf(x), math::inverse_normal_cdf(w));
}

errors! { approximations_keep_within_their_bounds, |x, w|
    "fast::exp2", 2: normal_units(x, fast::exp2(x), w.exp2());
    "fast::exp", 1: if x.abs() < 87.0 { units(fast::exp(x), w.exp()) / (2.0 + 1.2 * w.abs()) } else { 0.0 };
    "fast::log2", 1: in_parts(x.is_normal() && x > 0.0, fast::log2(x), w.log2(), w.log2().abs().max(1.0) / f64::from(1 << 21));
    "fast::ln", 1: in_parts(x.is_normal() && x > 0.0, fast::ln(x), w.ln(), w.ln().abs().max(1.0) / f64::from(1 << 21));
    "fast::sin", 1: in_parts(w.abs() <= std::f64::consts::PI, fast::sin(x), w.sin(), 1.0 / f64::from(1 << 20));
    "fast::cos", 1: in_parts(w.abs() <= std::f64::consts::PI, fast::cos(x), w.cos(), 1.0 / f64::from(1 << 20));
    "fast::tanh", 1: in_parts(!x.is_nan(), fast::tanh(x), w.tanh(), w.tanh().abs() / 1024.0);
    "fast::sqrt", 1: normal_units(x, fast::sqrt(x), w.sqrt());
    "fast::recip", 1: normal_units(x, fast::recip(x), 1.0 / w);
    "fast::rsqrt", 2: normal_units(x, fast::rsqrt(x), 1.0 / w.sqrt());
}

#[test]
fn the_f64_functions_agree_with_libm_and_invert() {
    on_devices(|device| {
        let points = device.range(1..4000).map(|step| f64::from(step) / 107.0);
        let all = |x: f64| {
            (x, math::rsqrt(x), math::lgamma(x), math::normal_cdf(-x), math::inverse_normal_cdf(math::normal_cdf(-x)))
        };
        for (x, rsqrt, lgamma, cdf, inverse) in items(points.map(all))? {
            let is_near = |got: f64, want: f64, units: f64| (got - want).abs() <= units * f64::EPSILON * want.abs();
            assert!(is_near(rsqrt, 1.0 / x.sqrt(), 1.5) && is_near(lgamma, libm::lgamma(x), 5.0), "{x}");
            // The rounding of the argument of `erfc` grows with its square.
            assert!(is_near(cdf, libm::erfc(x / 2f64.sqrt()) / 2.0, 5.0 + x * x), "{x}");
            assert!(is_near(inverse, -x, 5.0 + 5.0 / x), "{x}");
        }
        Ok(())
    });
    assert_eq!([0.0, 0.5, 1.0].map(math::inverse_normal_cdf::<f64>), [f64::NEG_INFINITY, 0.0, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].map(math::inverse_normal_cdf).iter().all(|x| x.is_nan()));
}

#[test]
fn normal_draws_have_the_normal_distribution() {
    on_devices(|device| {
        let single = device.range(0..40_000).map(|i| f64::from(math::standard_normal::<f32>(&mut Philox::new(1, i))));
        let double = device.range(0..40_000).map(|i| math::standard_normal::<f64>(&mut Philox::new(2, i)));
        for draws in [items(single)?, items(double)?] {
            for (limit, share) in [(-2.0, 0.022_75), (-0.5, 0.308_54), (0.0, 0.5), (1.0, 0.841_34), (3.0, 0.998_65f64)]
            {
                let below = draws.iter().filter(|&&draw| draw < limit).count() as f64 / 40_000.0;
                assert!(
                    (below - share).abs() < 4.0 * (share * (1.0 - share) / 40_000.0).sqrt(),
                    "{below} below {limit}"
                );
            }
        }
        Ok(())
    });
}
