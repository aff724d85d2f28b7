//! Making a GPU the calling thread's, and giving the thread back what it had.

use super::{Handle, driver};
use crate::Result;
use std::marker::PhantomData;

/// The capture mode in which a thread may wait and allocate while some stream is being captured into a graph. In the
/// default mode, the driver refuses those calls and invalidates the capture.
const RELAXED: u32 = 2;

/// While it lives, the driver's calls on this thread go to one GPU, and leave other streams' captures alone.
#[must_use = "dropping it restores the caller's context"]
pub(crate) struct Current {
    /// The context to restore.
    callers_context: Option<Handle>,
    callers_capture_mode: u32,
    stays_on_thread: PhantomData<*const ()>,
}

impl Current {
    /// # Safety
    /// `context` is the primary context of GPU `index`, and is never released.
    #[inline]
    pub(super) unsafe fn enter(context: Handle, index: usize) -> Result<Self> {
        let mut callers = Handle::NULL;
        let mut capture_mode = RELAXED;
        // SAFETY: by this function's contract.
        unsafe {
            driver!(cuCtxGetCurrent(&mut callers))?;
            if callers != context {
                driver!(cuCtxSetCurrent(context))?;
            }
            driver!(cuThreadExchangeStreamCaptureMode(&mut capture_mode))?;
        }
        // A thread without a context would get GPU 0's from CUDA's runtime anyway, so that one may stay.
        let may_stay = callers == context || callers == Handle::NULL && index == 0;
        Ok(Self {
            callers_context: (!may_stay).then_some(callers),
            callers_capture_mode: capture_mode,
            stays_on_thread: PhantomData,
        })
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the mode and the context were this thread's a moment ago.
        unsafe {
            driver!(cuThreadExchangeStreamCaptureMode(&mut self.callers_capture_mode)).ok();
            if let Some(callers) = self.callers_context {
                // It fails only if its owner has destroyed it.
                driver!(cuCtxSetCurrent(callers)).ok();
            }
        }
    }
}
