//! Having the driver compile a kernel. The caller has entered the GPU's context.

use super::image::Image;
use super::{Handle, driver};
use crate::{Error, Result};
use std::ffi::{CStr, CString};

const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE_BYTES: u32 = 6;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const LOG_BYTES: usize = 8 << 10;

/// A loaded kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub(super) handle: Handle,
    pub can_fail: bool,
}

/// Loads `image` for good, and lets it take `shared_bytes`.
pub(super) fn load(image: &Image, shared_bytes: usize, starts_early: bool) -> Result<Function> {
    let entry = CString::new(image.entry).expect("an entry's name is an identifier");
    let ptx = image.text(starts_early);
    let (mut module, mut handle, mut log) = (Handle::NULL, Handle::NULL, vec![0u8; LOG_BYTES + 1]);
    let mut options = [ERROR_LOG_BUFFER, ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(LOG_BYTES)];
    // SAFETY: both texts end in a zero, the log is as long as is said, and the module is never unloaded.
    let outcome = unsafe {
        driver!(cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
            .and_then(|()| driver!(cuModuleGetFunction(&mut handle, module, entry.as_ptr())))
            .and_then(|()| driver!(cuFuncSetAttribute(handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes as i32)))
    };
    outcome.map(|()| Function { handle, can_fail: image.can_fail }).map_err(|error| match error {
        Error::Driver { call, reason } => {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Error::Driver { call, reason: format!("{reason}, for the kernel {}\n{log}", image.entry).trim_end().into() }
        }
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn a_refused_module_is_named_with_the_drivers_log() {
        let ptx = c".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry broken() { no.such.thing; }";
        let _current = crate::backend::cuda::Gpu::open(0).unwrap().enter().unwrap();
        let message = load(&Image { entry: "broken", ptx, can_fail: false, resident_blocks: 0 }, 0, false)
            .unwrap_err()
            .to_string();
        assert!(message.contains("for the kernel broken\n") && message.contains("line 4"), "{message}");
    }
}
