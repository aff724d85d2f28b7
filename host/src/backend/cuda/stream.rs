//! A CUDA stream.

use super::driver::{LaunchAttribute, LaunchConfig, NOT_READY};
use super::module::Function;
use super::{Gpu, Handle, driver, functions};
use crate::backend::KernelCall;
use crate::{Error, Result};
use std::alloc::Layout;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::null_mut;

/// What the driver aligns every allocation to.
pub(super) const ALIGNMENT: usize = 256;

/// Another library's object, which is only kept and dropped.
pub(crate) type Owner = Box<dyn Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(crate) struct Stream {
    pub gpu: &'static Gpu,
    pub(super) handle: Handle,
    /// What keeps the stream alive, if it is another library's.
    pub(super) owner: Option<Owner>,
}

impl Stream {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        const NON_BLOCKING: u32 = 1;
        let mut handle = Handle::NULL;
        let _current = gpu.enter()?;
        // SAFETY: the context is bound.
        unsafe { driver!(cuStreamCreate(&mut handle, NON_BLOCKING)) }?;
        Ok(Self { gpu, handle, owner: None })
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// Whether another library made it.
    pub fn is_adopted(&self) -> bool {
        self.owner.is_some()
    }

    pub fn allocate(&self, layout: Layout) -> Result<*mut u8> {
        if layout.align() > ALIGNMENT {
            return Err(Error::Unsupported {
                reason: format!("items on a GPU are aligned to at most {ALIGNMENT} bytes"),
            });
        }
        // SAFETY: the stream is this GPU's.
        self.gpu.enter().and_then(|_current| unsafe { self.gpu.pool.allocate(layout.size(), self.handle) })
    }

    /// # Safety
    /// `start` came from [`allocate`](Self::allocate), and no later work uses it.
    pub unsafe fn free(&self, start: *mut u8) {
        // It fails only on a lost GPU, which the next call reports.
        // SAFETY: by this function's contract.
        self.gpu.enter().and_then(|_current| unsafe { self.gpu.pool.free(start, self.handle) }).ok();
    }

    /// # Safety
    /// The bytes are this GPU's.
    pub unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.gpu.enter()?;
        // SAFETY: by this function's contract.
        unsafe { driver!(cuMemsetD8Async(start as u64, 0, bytes, self.handle)) }
    }

    /// # Safety
    /// `parameters` are those of `function`, and suit `call`.
    pub unsafe fn launch(&self, function: Function, call: &KernelCall, parameters: *mut u8) -> Result<()> {
        let [blocks, threads, shared] = [call.blocks, call.threads, call.shared_bytes].map(|value| value as u32);
        let (stream, mut arguments) = (self.handle, [parameters.cast()]);
        let _current = self.gpu.enter()?;
        // Another library's stream may be capturing a graph, whose owner need not expect such edges.
        let is_early = self.gpu.starts_early && !self.is_adopted();
        let attribute =
            if call.is_together { Some(LaunchAttribute::TOGETHER) } else { is_early.then_some(LaunchAttribute::EARLY) };
        let (function, arguments) = (function.handle, arguments.as_mut_ptr());
        // SAFETY: by this function's contract; the driver copies the parameters before it returns.
        unsafe {
            let Some(attribute) = &attribute else {
                return driver!(cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared,
                    stream,
                    arguments,
                    null_mut()
                ));
            };
            let config = LaunchConfig {
                blocks: [blocks, 1, 1],
                threads: [threads, 1, 1],
                shared,
                stream,
                attribute,
                attributes: 1,
            };
            driver!(cuLaunchKernelEx(&config, function, arguments, null_mut()))
        }
    }

    /// The blocks of a kernel that a multiprocessor holds at once.
    pub fn resident_blocks(&self, call: &KernelCall) -> Result<usize> {
        let (function, mut blocks) = (self.gpu.function(call.key)?.handle, 0);
        let _current = self.gpu.enter()?;
        // SAFETY: the function is loaded for good.
        unsafe {
            driver!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                function,
                call.threads as i32,
                call.shared_bytes
            ))
        }?;
        Ok(blocks as usize)
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the stream is alive.
        unsafe { driver!(cuStreamSynchronize(self.handle)) }
    }

    /// Makes later work wait for what `other` has queued.
    pub fn follow(&self, other: Handle) -> Result<()> {
        self.wait_for(&Event::after(self.gpu, other)?)
    }

    /// Makes later work wait for `event`.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both are alive, and the event may be destroyed while it is awaited.
        unsafe { driver!(cuStreamWaitEvent(self.handle, event.handle, 0)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_some() {
            return;
        }
        // SAFETY: the driver lets queued work finish first.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuStreamDestroy_v2(self.handle)) }).ok();
    }
}

/// A point in a stream's work.
pub(crate) struct Event {
    gpu: &'static Gpu,
    pub(super) handle: Handle,
}

impl Event {
    /// The end of what `stream` has queued.
    pub fn after(gpu: &'static Gpu, stream: Handle) -> Result<Self> {
        const DISABLE_TIMING: u32 = 2;
        let mut handle = Handle::NULL;
        let _current = gpu.enter()?;
        // SAFETY: the context is bound, and the stream is one of its own.
        unsafe {
            driver!(cuEventCreate(&mut handle, DISABLE_TIMING))?;
            let event = Self { gpu, handle };
            driver!(cuEventRecord(handle, stream))?;
            Ok(event)
        }
    }

    /// Whether a wait would return at once, be it with an error.
    pub fn has_passed(&self) -> bool {
        // SAFETY: the event is alive.
        let query = |_current| functions().map(|driver| unsafe { (driver.cuEventQuery)(self.handle) });
        self.gpu.enter().and_then(query) != Ok(NOT_READY)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuEventSynchronize(self.handle)) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the only handle.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuEventDestroy_v2(self.handle)) }).ok();
    }
}
