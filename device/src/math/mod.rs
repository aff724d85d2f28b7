//! What the host gets from its C library and its compiler's runtime, written for the GPU.
//!
//! Each function reduces its argument, evaluates one of the `curves`, and mends the special cases by selects. Those
//! for `f32` use no `f64`, which is slow on consumer GPUs, except to reduce an angle of over 100,000.

#[macro_use]
mod float;

mod algebraic;
mod division;
mod exponential;
mod exports;
mod logarithm;
mod power;
mod special;
mod trigonometric;
mod wide;

pub use algebraic::rsqrt;
pub use float::Float;
pub use special::{erf, erfc, inverse_normal_cdf, lgamma, normal_cdf};
