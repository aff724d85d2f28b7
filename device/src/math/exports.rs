//! Nothing calls these by name. The compile step sends the C function, LLVM intrinsic or instruction `name` on the type
//! `number` to `warpline_math_<name>_<number>`, if there is one.

use super::{algebraic, division, exponential, logarithm, power, special, trigonometric, wide};

macro_rules! export {
    ($number:ident: $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {const _: () = {$(
        #[unsafe(export_name = concat!("warpline_math_", stringify!($name), "_", stringify!($number)))]
        extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            $body
        }
    )*};};
}

/// A sine in two parts that stay calls for a while, so that `sin` and `cos` of one angle come to share the first.
trait Sine {
    fn sine(self, added_turns: u32) -> Self;
}

macro_rules! sines {
    ($($float:ident)*) => {$(
        impl Sine for $float {
            #[inline(always)]
            fn sine(self, added_turns: u32) -> Self {
                #[inline(never)]
                #[unsafe(export_name = concat!("warpline_math_part_reduce_", stringify!($float)))]
                extern "C-unwind" fn reduce(x: $float) -> trigonometric::Reduced<$float> {
                    trigonometric::reduce(x)
                }

                #[inline(never)]
                #[unsafe(export_name = concat!("warpline_math_part_sine_", stringify!($float)))]
                extern "C-unwind" fn sin_of(turns: u32, rest: $float) -> $float {
                    trigonometric::sin_of(turns, rest)
                }

                let trigonometric::Reduced(turns, rest) = reduce(self);
                sin_of(turns.wrapping_add(added_turns), rest)
            }
        }
    )*};
}

sines!(f32 f64);

macro_rules! export_for_both {
    ($($name:ident($($argument:ident),*) = $function:path;)*) => {
        export_for_both!(f32: $($name($($argument),*) = $function;)*);
        export_for_both!(f64: $($name($($argument),*) = $function;)*);
    };
    ($float:ident: $($name:ident($($argument:ident),*) = $function:path;)*) => {
        export! { $float:
            $($name($($argument: $float),*) -> $float = $function($($argument),*);)*
            sin(x: $float) -> $float = $float::sine(x, 0);
            cos(x: $float) -> $float = $float::sine(x, 1);
            powi(x: $float, power: i32) -> $float = power::powi(x, power);
            ldexp(x: $float, power: i32) -> $float = libm::Libm::<$float>::ldexp(x, power);
            fdim(x: $float, y: $float) -> $float = libm::Libm::<$float>::fdim(x, y);
            tgamma(x: $float) -> $float = libm::Libm::<$float>::tgamma(x);
            from_u128(x: u128) -> $float = wide::to_float(x);
            from_i128(x: i128) -> $float = wide::to_float::<$float>(x.unsigned_abs()).copysign(if x < 0 { -1.0 } else { 1.0 });
        }
    };
}

export_for_both! {
    acos(x) = trigonometric::acos;
    acosh(x) = logarithm::acosh;
    asin(x) = trigonometric::asin;
    asinh(x) = logarithm::asinh;
    atan(x) = trigonometric::atan;
    atan2(y, x) = trigonometric::atan2;
    atanh(x) = logarithm::atanh;
    cbrt(x) = algebraic::cbrt;

    cosh(x) = exponential::cosh;
    erf(x) = special::erf;
    erfc(x) = special::erfc;
    exp(x) = exponential::exp;
    exp2(x) = exponential::exp2;
    exp10(x) = exponential::exp10;
    expm1(x) = exponential::exp_m1;
    fmod(x, y) = algebraic::fmod;
    hypot(x, y) = algebraic::hypot;
    log(x) = logarithm::ln;
    log1p(x) = logarithm::ln_1p;
    log2(x) = logarithm::log2;
    log10(x) = logarithm::log10;
    pow(x, y) = power::pow;

    sinh(x) = exponential::sinh;
    tan(x) = trigonometric::tan;
    tanh(x) = exponential::tanh;
}

export! { f64:
    to_u128(x: f64) -> u128 = wide::to_u128(x);
    to_i128(x: f64) -> i128 = wide::to_i128(x);
}

export! { u128:
    quotient(number: u128, divisor: u128) -> u128 = division::unsigned(number, divisor).0;
    remainder(number: u128, divisor: u128) -> u128 = division::unsigned(number, divisor).1;
}

export! { i128:
    quotient(number: i128, divisor: i128) -> i128 = division::signed(number, divisor).0;
    remainder(number: i128, divisor: i128) -> i128 = division::signed(number, divisor).1;
}
