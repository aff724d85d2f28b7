//! The CUDA device.

mod capture;
mod context;
mod driver;
#[cfg(any(feature = "cudarc", feature = "cust"))]
mod foreign;
mod gpu;
mod graph;
mod image;
mod module;
mod pinned;
mod pool;
mod roster;
mod stream;
mod transfer;
mod wait;

pub(crate) use capture::is_capturing;
use capture::refuse_capture;
pub(crate) use driver::{Handle, driver, functions};
#[cfg(any(feature = "cudarc", feature = "cust"))]
pub(crate) use foreign::ForeignStream;
pub(crate) use gpu::{Gpu, count_gpus};
pub(crate) use graph::Graph;
pub(crate) use image::{costs_of, panic_site};
pub(crate) use pinned::Pinned;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
pub(crate) use stream::Owner;
pub(crate) use stream::Stream;
pub(crate) use wait::Event;

/// With `WARPLINE_REQUIRE_PTX` set, fails as a GPU would if the kernel has no code, so that CI needs no GPU to tell.
#[cfg(feature = "emulator")]
pub(crate) fn require_ptx(key: [u64; 2]) -> crate::Result<()> {
    use std::sync::LazyLock;
    static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("WARPLINE_REQUIRE_PTX").is_some());
    if *IS_ON { image::find(key, 75).map(drop) } else { Ok(()) }
}
