//! Sharing data with other libraries. Each module needs the cargo feature of its name; `docs/interop.md` is the guide.
//!
//! ```
//! use warpline::{Device, interop};
//!
//! let x = interop::ndarray::upload(&Device::best()?, &ndarray::array![1, 2, 3])?;
//! assert_eq!(x.to_vec()?, [1, 2, 3]);
//! # Ok::<(), warpline::Error>(())
//! ```

#[cfg(feature = "cudarc")]
pub mod cudarc;
#[cfg(feature = "cust")]
pub mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
mod foreign;
#[cfg(any(feature = "cudarc", feature = "cust"))]
mod loan;
#[cfg(feature = "ndarray")]
pub mod ndarray;
