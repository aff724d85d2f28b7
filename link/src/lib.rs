//! Bitcode to PTX.

/// The whole of a `build.rs`.
pub fn build() {}
