//! ```
//! # use warpline::prelude::*;
//! assert_eq!(Device::cpu().range(0..4).sum(), Ok(6));
//! let error = Device::emulator(0).range(0..4).sum().unwrap_err();
//! assert!(error.to_string().contains("doctests are not compiled for the GPU"), "{error}");
//! ```

#[test]
fn a_unit_test_has_kernels() {
    assert_eq!(library::scrambled_zero(), Ok(library::scramble(0)));
}
