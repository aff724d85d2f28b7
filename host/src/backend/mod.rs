//! The three devices, and the few things that differ between their streams.
//!
//! Matches on [`Backend`] name every variant, so that a new one cannot be overlooked.

mod call;
mod commands;
pub(crate) mod cpu;
pub(crate) mod cuda;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
mod failure;
mod host_memory;
mod ledger;
mod limits;
pub(crate) mod panics;
mod threads;

pub(crate) use call::KernelCall;
pub(crate) use commands::Commands;
pub(crate) use cuda::costs_of;
pub(crate) use host_memory::prefer_huge_pages;
use ledger::Ledger;
pub use ledger::MemoryUse;
pub(crate) use limits::Limits;

use crate::Result;
use std::alloc::{self, Layout};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpline_device::launch::Launch;

/// Which back end a [`Device`](crate::Device) is.
///
/// ```
/// assert_eq!(warpline::Device::cpu().kind(), warpline::DeviceKind::Cpu);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU.
    Cuda,
    /// The host's threads.
    Cpu,
    /// The GPU's kernels, run on the host.
    Emulator,
}

/// One stream of a device.
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "emulator")]
    Emulator {
        seed: u64,
    },
    Cuda(cuda::Stream),
}

/// A kind of copy between the host and a device.
pub(crate) enum Transfer {
    /// It is done with the host's memory on return.
    Upload,
    /// It has filled the host's memory on return.
    Download,
    /// It is only queued. It goes either way, between the device's memory and [`cuda::Pinned`] memory.
    Pinned,
}

impl Backend {
    pub fn kind(&self) -> DeviceKind {
        match self {
            Self::Cpu => DeviceKind::Cpu,
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => DeviceKind::Emulator,
            Self::Cuda(_) => DeviceKind::Cuda,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Cpu => format!("CPU ({} threads)", threads::count()),
            #[cfg(feature = "emulator")]
            Self::Emulator { seed } => format!("emulator (seed {seed})"),
            Self::Cuda(stream) => stream.gpu.name.clone(),
        }
    }

    /// Its stream, unless its memory is the host's, and its work is done once that is queued.
    pub fn cuda(&self) -> Option<&cuda::Stream> {
        match self {
            Self::Cpu => None,
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => None,
            Self::Cuda(stream) => Some(stream),
        }
    }

    pub fn new_stream(&self) -> Result<Self> {
        Ok(match self {
            Self::Cpu => Self::Cpu,
            #[cfg(feature = "emulator")]
            &Self::Emulator { seed } => Self::Emulator { seed },
            Self::Cuda(stream) => Self::Cuda(cuda::Stream::new(stream.gpu)?),
        })
    }

    pub fn limits(&self) -> Limits {
        self.cuda().map_or(Limits::OF_HOST, |stream| stream.gpu.limits).for_tests()
    }

    /// Readies the kernel of `call`, and tells whether it can fail.
    pub fn load(&self, call: &KernelCall) -> Result<bool> {
        match self {
            Self::Cpu => Ok(true),
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => cuda::require_ptx(call.key).map(|()| true),
            Self::Cuda(stream) => stream.gpu.function(call.key).map(|function| function.can_fail),
        }
    }

    /// Queues a kernel as it stands. The emulator runs it, and returns its failure.
    ///
    /// # Safety
    /// `launch` has the parameters of `call`, which suit its blocks and name only memory that it may use.
    pub unsafe fn launch(&self, call: &KernelCall, launch: *mut Launch<()>) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cpu => unreachable!("the CPU device has no kernels"),
                #[cfg(feature = "emulator")]
                Self::Emulator { seed } => emulator::run(call, launch, seed ^ (*launch).watch.launch.rotate_right(20)),
                Self::Cuda(stream) => stream.launch(stream.gpu.function(call.key)?, call, launch.cast()),
            }
        }
    }

    /// The GPU counted from 1, or 0 for the host.
    pub fn gpu_number(&self) -> u16 {
        self.cuda().map_or(0, |stream| stream.gpu.index as u16 + 1)
    }

    /// Whether another library is capturing this stream's work into a graph.
    pub fn is_capturing(&self) -> Result<bool> {
        self.cuda().map_or(Ok(false), |stream| cuda::is_capturing(stream.gpu, stream.handle))
    }

    /// Fails if it is.
    #[inline]
    pub fn refuse_capture(&self) -> Result<()> {
        self.cuda().map_or(Ok(()), cuda::Stream::refuse_capture)
    }

    /// The most blocks of a kernel that can be made to run at once.
    pub fn most_together(&self, call: &KernelCall) -> Result<usize> {
        match self {
            Self::Cpu => Ok(0),
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => Ok(emulator::MOST_THREADS / call.threads),
            Self::Cuda(stream) => Ok(stream.resident_blocks(call)? * self.limits().multiprocessors),
        }
    }

    /// One for each device, so it also tells whether two streams share memory.
    pub fn ledger(&self) -> &'static Ledger {
        static CPU: Ledger = Ledger::new();
        #[cfg(feature = "emulator")]
        static EMULATOR: Ledger = Ledger::new();
        match self {
            Self::Cpu => &CPU,
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => &EMULATOR,
            Self::Cuda(stream) => &stream.gpu.ledger,
        }
    }

    pub fn memory(&self) -> Result<MemoryUse> {
        let (in_use, peak) = self.ledger().read();
        let pooled = self.cuda().map_or(Ok(None), |stream| stream.gpu.reserved())?;
        Ok(MemoryUse { in_use, peak, reserved: pooled.unwrap_or(in_use) })
    }

    /// `layout` is not empty.
    pub fn allocate(&self, layout: Layout) -> Result<*mut u8> {
        match self {
            Self::Cpu => host_memory::allocate(layout),
            // Junk shows up a kernel that reads what nothing wrote.
            #[cfg(feature = "emulator")]
            Self::Emulator { .. } => host_memory::allocate(layout).inspect(|start| {
                // SAFETY: just allocated.
                unsafe { start.write_bytes(0xA5, layout.size()) }
            }),
            Self::Cuda(stream) => stream.allocate(layout),
        }
    }

    /// Frees it after the work that is queued.
    ///
    /// # Safety
    /// This stream allocated `start` with `layout`, and no later work uses it.
    pub unsafe fn free(&self, start: *mut u8, layout: Layout) {
        // SAFETY: by this function's contract.
        unsafe {
            match self.cuda() {
                Some(stream) => stream.free(start),
                None => alloc::dealloc(start, layout),
            }
        }
    }

    /// # Safety
    /// The bytes are the device's, and nothing else uses them meanwhile.
    pub unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self.cuda() {
                Some(stream) => stream.zero(start, bytes)?,
                None => ptr::write_bytes(start, 0, bytes),
            }
        }
        Ok(())
    }

    /// Copies between the host's memory and the device's. A host device makes any such copy at once.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`, and nothing else uses `to`, or writes `from`, until the copy has ended.
    pub unsafe fn copy(&self, transfer: Transfer, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match (self.cuda(), transfer) {
                (Some(stream), Transfer::Upload) => stream.upload(to, from, bytes)?,
                (Some(stream), Transfer::Download) => stream.download(to, from, bytes)?,
                (Some(stream), Transfer::Pinned) => stream.copy(to, from, bytes)?,
                (None, _) => host_memory::copy(to, from, bytes),
            }
        }
        Ok(())
    }

    /// Copies from the memory of the device `source`. The copy is done with that memory on return.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy). The work that writes `from` has ended.
    pub unsafe fn copy_from(&self, to: *mut u8, source: &Self, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: by this method's contract. The memory of a device that is no GPU is the host's.
        unsafe {
            match (self.cuda(), source.cuda()) {
                (Some(stream), Some(source)) => stream.copy_from_gpu(to, source.gpu, from, bytes),
                (None, Some(_)) => source.copy(Transfer::Download, to, from, bytes),
                (_, None) => self.copy(Transfer::Upload, to, from, bytes),
            }
        }
    }

    /// Even if it fails, none of the work that was queued is still running afterwards.
    pub fn synchronize(&self) -> Result<()> {
        self.cuda().map_or(Ok(()), cuda::Stream::synchronize)
    }

    /// Makes later work on this stream wait for what `other` has queued.
    pub fn follow(&self, other: &Self) -> Result<()> {
        self.cuda().zip(other.cuda()).map_or(Ok(()), |(stream, other)| stream.follow(other.handle))
    }
}

/// No state behind our locks is left broken by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
