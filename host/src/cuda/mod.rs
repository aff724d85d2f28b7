//! The CUDA device, on cudarc's raw driver bindings. The driver is loaded at run time.

#[cfg(any(feature = "cudarc", feature = "cust"))]
mod foreign;
mod gpu;
mod image;
mod pinned;
mod stream;
mod transfer;

#[cfg(any(feature = "cudarc", feature = "cust"))]
pub(crate) use foreign::ForeignStream;
pub(crate) use gpu::Gpu;
pub(crate) use pinned::Pinned;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
pub(crate) use stream::Owner;
pub(crate) use stream::Stream;

use crate::{Error, Result};
use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// The file and line behind the key that a panicking kernel reports.
pub(crate) fn panic_site(key: u64) -> Option<(&'static str, u32)> {
    image::panic_site(key)
}

/// With `WARPLINE_REQUIRE_PTX` set, fails as a GPU would if the kernel has no code, so that CI needs no GPU to tell.
#[cfg(feature = "emulator")]
pub(crate) fn require_ptx(key: [u64; 2]) -> Result<()> {
    use std::sync::LazyLock;
    static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("WARPLINE_REQUIRE_PTX").is_some());
    if *IS_ON { image::find(key, 75).map(drop) } else { Ok(()) }
}

/// Calls a driver function, and names it in any error.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
pub(crate) use driver;

#[inline]
pub(crate) fn check(call: &str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(error_of(call, status)) }
}

#[cold]
fn error_of(call: &str, status: CUresult) -> Error {
    use CUresult::*;
    let text = DriverError(status).error_string().map(|text| text.to_string_lossy().into_owned());
    let reason = format!("{} ({status:?})", text.unwrap_or_default());
    match status {
        CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_LAUNCH_TIMEOUT
        | CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ECC_UNCORRECTABLE => Error::DeviceLost { reason },
        _ => Error::Driver { call: call.into(), reason },
    }
}

/// A driver object's handle. The driver's calls are thread-safe.
#[derive(Debug)]
pub(crate) struct Handle<T>(pub *mut T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

// SAFETY: the driver lets any thread use its objects.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}
