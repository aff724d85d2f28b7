//! Sharing data with other libraries. Each module needs the cargo feature of its name; `docs/interop.md` is the guide.

#[cfg(feature = "cudarc")]
pub mod cudarc;
#[cfg(feature = "cust")]
pub mod cust;
#[cfg(feature = "dlpack")]
pub mod dlpack;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
pub(crate) mod foreign;
#[cfg(any(feature = "cudarc", feature = "cust"))]
mod loan;
#[cfg(feature = "ndarray")]
pub mod ndarray;
