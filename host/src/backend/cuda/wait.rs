//! Waiting for a GPU.
//!
//! Callers give up memory after a wait. So every wait here returns only once the work has ended or can never run, even
//! when it returns an error.

use super::driver::{NOT_READY, SUCCESS, is_refusal};
use super::{Gpu, Handle, Stream, driver, functions, refuse_capture};
use crate::Result;
use std::thread;
use std::time::Duration;

impl Gpu {
    /// Waits for every stream, other libraries' too. Other threads cannot launch meanwhile.
    ///
    /// `cuCtxSynchronize` would invalidate every capture that is under way, and the driver cannot be asked whether there
    /// is one. Freeing ordinary memory also waits for all streams, and leaves captures alone.
    pub fn synchronize(&self) {
        let (Ok(_current), Ok(driver)) = (self.enter(), functions()) else { return };
        // SAFETY: the context is bound, and nothing uses the byte.
        unsafe {
            let wait_by_freeing = || {
                let mut address = 0;
                let status = (driver.cuMemAlloc_v2)(&mut address, 1);
                if status == SUCCESS { (driver.cuMemFree_v2)(address) } else { status }
            };
            while is_refusal(wait_by_freeing()) && is_refusal((driver.cuCtxSynchronize)()) {
                thread::sleep(Duration::from_millis(1));
            }
        }
    }

    /// Takes a byte for good, so that the driver keeps a page from which [`synchronize`](Self::synchronize) can allocate
    /// when the GPU's memory is full.
    pub(super) fn reserve_for_waits(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the context is bound.
        unsafe { driver!(cuMemAlloc_v2(&mut 0, 1)) }
    }

    /// Runs `wait`. If that fails, it waits for the whole GPU instead, and still returns the error.
    fn wait_by(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let _current = self.enter()?;
        wait().inspect_err(|_| self.synchronize())
    }
}

impl Stream {
    /// It is an error if the stream is being captured, since the latest calls then went into a graph.
    pub fn synchronize(&self) -> Result<()> {
        self.gpu.wait_by(|| {
            self.refuse_capture()?;
            // SAFETY: the stream is alive.
            unsafe { driver!(cuStreamSynchronize(self.handle)) }
        })
    }

    /// Makes later work wait for what `other` has queued.
    pub fn follow(&self, other: Handle) -> Result<()> {
        Event::after(self.gpu, other)?.precede(self.handle)
    }
}

/// A point in a stream's work.
pub(crate) struct Event {
    gpu: &'static Gpu,
    handle: Handle,
}

impl Event {
    /// The end of what `stream` has queued. A stream that is being captured has no such point.
    pub fn after(gpu: &'static Gpu, stream: Handle) -> Result<Self> {
        const DISABLE_TIMING: u32 = 2;
        let mut handle = Handle::NULL;
        let _current = gpu.enter()?;
        refuse_capture(gpu, stream)?;
        // SAFETY: the context is bound, and the stream is one of its own.
        unsafe {
            driver!(cuEventCreate(&mut handle, DISABLE_TIMING))?;
            let event = Self { gpu, handle };
            driver!(cuEventRecord(handle, stream))?;
            Ok(event)
        }
    }

    /// Makes later work on `stream` wait for this. A capture cannot depend on outside work, so then the host waits.
    pub fn precede(&self, stream: Handle) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both are alive, and the event may be destroyed while it is awaited.
        let wait_on_stream = |()| unsafe { driver!(cuStreamWaitEvent(stream, self.handle, 0)) };
        refuse_capture(self.gpu, stream).and_then(wait_on_stream).or_else(|_| self.wait())
    }

    /// Whether the work before it has ended, be it with an error.
    pub fn has_passed(&self) -> bool {
        // SAFETY: the event is alive.
        let query = |_current| functions().map(|driver| unsafe { (driver.cuEventQuery)(self.handle) });
        match self.gpu.enter().and_then(query) {
            Ok(SUCCESS) => true,
            Ok(NOT_READY) => false,
            _ => {
                self.gpu.synchronize();
                true
            }
        }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.gpu.wait_by(|| unsafe { driver!(cuEventSynchronize(self.handle)) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the only handle.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuEventDestroy_v2(self.handle)) }).ok();
    }
}
