//! A library with a kernel of its own, and no build script.

use warpline::prelude::*;

#[inline(never)]
pub fn scramble(x: u32) -> u32 {
    assert!(x != u32::MAX);
    x ^ 1_111_111
}

pub fn scrambled_zero() -> warpline::Result<u32> {
    Device::best()?.range(0..1).map(scramble).get(0)
}
