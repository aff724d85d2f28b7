//! Making a GPU the calling thread's, and giving the thread back what it had.

use super::{Handle, driver};
use crate::Result;
use std::marker::PhantomData;

/// While it lives, the driver's calls on this thread go to one GPU.
#[must_use = "dropping it restores the caller's context"]
pub(crate) struct Current {
    /// The context to restore.
    callers: Option<Handle>,
    stays_on_thread: PhantomData<*const ()>,
}

impl Current {
    /// # Safety
    /// `context` is the primary context of GPU `index`, and is never released.
    #[inline]
    pub(super) unsafe fn enter(context: Handle, index: usize) -> Result<Self> {
        let mut callers = Handle::NULL;
        // SAFETY: by this function's contract.
        unsafe {
            driver!(cuCtxGetCurrent(&mut callers))?;
            if callers != context {
                driver!(cuCtxSetCurrent(context))?;
            }
        }
        // A thread without a context would get GPU 0's from CUDA's runtime anyway, so that one may stay.
        let may_stay = callers == context || callers == Handle::NULL && index == 0;
        Ok(Self { callers: (!may_stay).then_some(callers), stays_on_thread: PhantomData })
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some(callers) = self.callers {
            // It fails only if its owner has destroyed it.
            // SAFETY: it was this thread's a moment ago.
            unsafe { driver!(cuCtxSetCurrent(callers)) }.ok();
        }
    }
}
