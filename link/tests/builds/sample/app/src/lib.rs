//! ```
//! # use warpline::prelude::*;
//! assert_eq!(Device::cpu().range(0..4).sum(), Ok(6));
//! let first = Device::emulator(0).range(0..4).map(library::scramble).get(0);
//! if std::fs::exists("../.cargo/config.toml").unwrap() {
//!     assert_eq!(first, Ok(library::scramble(0)));
//! } else {
//!     assert!(first.unwrap_err().to_string().contains("-Cembed-bitcode=yes"));
//! }
//! ```

#[test]
fn a_unit_test_has_kernels() {
    assert_eq!(library::scrambled_zero(), Ok(library::scramble(0)));
}
