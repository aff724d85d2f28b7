//! A CUDA stream.

use super::driver::{LaunchAttribute, LaunchConfig};
use super::module::Function;
use super::{Event, Gpu, Handle, driver, refuse_capture};
use crate::backend::KernelCall;
use crate::{Error, Result};
use std::alloc::Layout;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::{null, null_mut};

/// What the driver aligns every allocation to.
pub(super) const ALIGNMENT: usize = 256;

/// Another library's object, which is only kept and dropped.
pub(crate) type Owner = Box<dyn Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(crate) struct Stream {
    pub gpu: &'static Gpu,
    /// Another library gets it only from [`share`](Self::share).
    pub handle: Handle,
    /// What keeps the stream alive, if it is another library's.
    pub(super) owner: Option<Owner>,
}

impl Stream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        const NON_BLOCKING: u32 = 1;
        let mut handle = Handle::NULL;
        let _current = gpu.enter()?;
        // SAFETY: the context is bound.
        unsafe { driver!(cuStreamCreate(&mut handle, NON_BLOCKING)) }?;
        gpu.roster.add(handle);
        Ok(Self { gpu, handle, owner: None })
    }

    /// The handle, for another library.
    pub fn share(&self) -> Handle {
        self.gpu.roster.remove(self.handle);
        self.handle
    }

    #[inline]
    pub fn refuse_capture(&self) -> Result<()> {
        refuse_capture(self.gpu, self.handle)
    }

    pub fn allocate(&self, layout: Layout) -> Result<*mut u8> {
        if layout.align() > ALIGNMENT {
            return Err(Error::Unsupported {
                reason: format!("items on a GPU are aligned to at most {ALIGNMENT} bytes"),
            });
        }
        // In a capture, the memory would belong to the graph.
        self.refuse_capture()?;
        let _current = self.gpu.enter()?;
        // SAFETY: the stream is this GPU's.
        let allocate = || unsafe { self.gpu.pool.allocate(layout.size(), self.handle) };
        match allocate() {
            // Frees that are still queued may make room.
            Err(Error::OutOfMemory { .. }) => self.trim_pool().and_then(|()| allocate()),
            outcome => outcome,
        }
    }

    /// # Safety
    /// `start` came from [`allocate`](Self::allocate), and no later work uses it.
    pub unsafe fn free(&self, start: *mut u8) {
        let Ok(_current) = self.gpu.enter() else { return };
        // SAFETY: by this function's contract.
        let is_queued = self.refuse_capture().is_ok() && unsafe { self.gpu.pool.free_after(start, self.handle) };
        if !is_queued {
            self.synchronize().ok();
            // It fails only on a lost GPU, which the next call reports.
            // SAFETY: the work that used it has ended.
            unsafe { driver!(cuMemFree_v2(start as u64)) }.ok();
        }
    }

    /// Waits for this stream and those on the roster, and gives the driver the pool's memory that is not in use.
    pub fn trim_pool(&self) -> Result<()> {
        self.synchronize()?;
        self.gpu.roster.synchronize(self.gpu)?;
        self.gpu.enter().and_then(|_current| self.gpu.pool.trim())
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
        let mut arguments = [parameters.cast()];
        let _current = self.gpu.enter()?;
        // Another library's stream may be capturing a graph, whose owner need not expect such edges.
        let is_early = self.gpu.starts_early && self.owner.is_none();
        let attribute =
            if call.is_together { Some(LaunchAttribute::TOGETHER) } else { is_early.then_some(LaunchAttribute::EARLY) };
        let config = LaunchConfig {
            blocks: [blocks, 1, 1],
            threads: [threads, 1, 1],
            shared,
            stream: self.handle,
            attribute: attribute.as_ref().map_or(null(), std::ptr::from_ref),
            attributes: attribute.is_some().into(),
        };
        // SAFETY: by this function's contract; the driver copies the parameters before it returns.
        unsafe { driver!(cuLaunchKernelEx(&config, function.handle, arguments.as_mut_ptr(), null_mut())) }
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
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_some() {
            return;
        }
        self.gpu.roster.remove(self.handle);
        if let Ok(end) = Event::after(self.gpu, self.handle) {
            self.gpu.roster.keep_end(end);
        }
        // SAFETY: the driver lets queued work finish first.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuStreamDestroy_v2(self.handle)) }).ok();
    }
}
