//! The peers' inputs, bit for bit.

/// Counter-based random bits, by SplitMix64's mixing function.
pub fn bits(seed: u64, index: usize) -> u64 {
    let mixed = ((seed << 40) + index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ (mixed >> 31)
}

/// Uniform in `0..bound`, for a bound of up to 2^32.
pub fn below(seed: u64, index: usize, bound: usize) -> usize {
    (((bits(seed, index) >> 32) * bound as u64) >> 32) as usize
}

/// Uniform in `0.0..1.0`.
pub fn unit(seed: u64, index: usize) -> f32 {
    (bits(seed, index) >> 40) as f32 / (1 << 24) as f32
}

/// Uniform in (0, 1), without 0.
pub fn fraction(bits: u64) -> f32 {
    ((bits >> 41) as f32 + 0.5) / (1 << 23) as f32
}

/// Uniform in (-1, 1), without 0.
pub fn signed_fraction(bits: u64) -> f32 {
    2.0 * fraction(bits) - 1.0
}

/// Uniform in `1..=top`.
pub fn one_to(top: u32, bits: u64) -> u32 {
    1 + bits as u32 % top
}

/// A chain of dependent multiply-adds, which stays between -0.75 and 1.5.
pub fn orbit(x: f32, steps: u32) -> f32 {
    (0..steps).fold(x, |x, _| x.mul_add(-x, 1.5))
}
