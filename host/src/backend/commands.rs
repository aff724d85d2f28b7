use super::{Backend, KernelCall};
use crate::Result;
use warpline_device::launch::Launch;

/// What takes work in order: a stream, or a graph that is being built.
pub(crate) trait Commands {
    /// # Safety
    /// As for [`Backend::launch`], whenever the work runs.
    unsafe fn launch(&mut self, call: &KernelCall, launch: *mut Launch<()>) -> Result<()>;

    /// # Safety
    /// As for [`Backend::zero`], whenever the work runs.
    unsafe fn zero(&mut self, start: *mut u8, bytes: usize) -> Result<()>;
}

impl Commands for &Backend {
    unsafe fn launch(&mut self, call: &KernelCall, launch: *mut Launch<()>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { Backend::launch(self, call, launch) }
    }

    unsafe fn zero(&mut self, start: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { Backend::zero(self, start, bytes) }
    }
}
