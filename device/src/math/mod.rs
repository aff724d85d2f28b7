//! What the host gets from its C library and its compiler's runtime, for the GPU.
//!
//! Nothing calls these by name. The compile step sends the C function or LLVM intrinsic `name` on the type `float` to
//! `warpline_math_<name>_<float>`, if there is one.

mod fast;
mod fast64;
mod wide;

macro_rules! export {
    ($float:ident: $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {const _: () = {$(
        #[unsafe(export_name = concat!("warpline_math_", stringify!($name), "_", stringify!($float)))]
        extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            $body
        }
    )*};};
}

/// The functions that both types take from libm, and `powi`.
macro_rules! export_for_both {
    ($($name:ident($($argument:ident),*);)*) => {
        export_for_both!(f32: $($name($($argument),*);)*);
        export_for_both!(f64: $($name($($argument),*);)*);
    };
    ($float:ident: $($name:ident($($argument:ident),*);)*) => {
        export! { $float:
            $($name($($argument: $float),*) -> $float = libm::Libm::<$float>::$name($($argument),*);)*
            ldexp(x: $float, power: i32) -> $float = libm::Libm::<$float>::ldexp(x, power);
            powi(x: $float, power: i32) -> $float = {
                // Squares as the host's runtime does, so the bits are the same.
                let (mut square, mut product, bits) = (x, 1.0, power.unsigned_abs());
                for bit in 0..u32::BITS - bits.leading_zeros() {
                    if bits >> bit & 1 == 1 {
                        product *= square;
                    }
                    square *= square;
                }
                if power < 0 { 1.0 / product } else { product }
            };
        }
    };
}

export_for_both! {
    acos(x); acosh(x); asin(x); asinh(x); atan(x); atan2(y, x); atanh(x); cbrt(x); cos(x); cosh(x); erf(x); erfc(x);
    exp10(x); expm1(x); fdim(x, y); fmod(x, y); hypot(x, y); log10(x); log1p(x); sin(x); sinh(x); tan(x); tgamma(x);
}

export! { f32:
    exp(x: f32) -> f32 = fast::exp(x);
    exp2(x: f32) -> f32 = fast::exp2(x);
    log(x: f32) -> f32 = fast::ln(x);
    log2(x: f32) -> f32 = fast::log2(x);
    pow(x: f32, y: f32) -> f32 = fast::pow(x, y);
    tanh(x: f32) -> f32 = fast::tanh(x);
    from_u128(x: u128) -> f32 = wide::to_f32(x);
    from_i128(x: i128) -> f32 = if x < 0 { -wide::to_f32(x.unsigned_abs()) } else { wide::to_f32(x as u128) };
}

export! { f64:
    exp(x: f64) -> f64 = fast64::exp(x);
    exp2(x: f64) -> f64 = libm::exp2(x);
    log(x: f64) -> f64 = libm::log(x);
    log2(x: f64) -> f64 = libm::log2(x);
    pow(x: f64, y: f64) -> f64 = libm::pow(x, y);
    tanh(x: f64) -> f64 = libm::tanh(x);
    from_u128(x: u128) -> f64 = wide::to_f64(x);
    from_i128(x: i128) -> f64 = if x < 0 { -wide::to_f64(x.unsigned_abs()) } else { wide::to_f64(x as u128) };
    to_u128(x: f64) -> u128 = wide::to_u128(x);
    to_i128(x: f64) -> i128 = wide::to_i128(x);
}
