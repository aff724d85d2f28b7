//! The few things that differ between the three devices' streams.

use super::Ledger;
use crate::{DeviceKind, Error, MemoryUse, Result, cpu, cuda};
use std::alloc::{self, Layout};
use std::num::NonZero;
use std::ptr;
use std::sync::LazyLock;
use warpline_device::Kernel;
use warpline_device::launch::{entry, key};

/// One stream of a device.
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "emulator")]
    Emulator {
        seed: u64,
    },
    Cuda(cuda::Stream),
}

/// A launch with its kernel's type erased, so that what follows is compiled once.
#[derive(Clone, Copy)]
pub(crate) struct KernelCall {
    pub key: [u64; 2],
    pub name: &'static str,
    #[cfg_attr(not(feature = "emulator"), expect(dead_code, reason = "only the emulator calls it"))]
    pub entry: unsafe extern "C-unwind" fn(*const u8),
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

impl KernelCall {
    pub fn new<K: Kernel>(kernel: &K, blocks: usize) -> Self {
        const { assert!(K::THREADS % 32 == 0 && K::THREADS > 0 && K::THREADS <= 1024, "a block has 1 to 32 whole warps") };
        Self {
            key: key::<K>(),
            name: std::any::type_name::<K>(),
            // The compile step finds a kernel by its entry, which must therefore survive optimisation.
            entry: std::hint::black_box(entry::<K>),
            blocks,
            threads: K::THREADS,
            shared_bytes: kernel.shared_bytes(),
        }
    }
}

/// What planning needs to know of a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub multiprocessors: usize,
    pub shared_bytes: usize,
}

/// Few multiprocessors, so that small tests reach the loops of large inputs.
const HOST_LIMITS: Limits = Limits { multiprocessors: 2, shared_bytes: 227 * 1024 };

/// Lower limits from the environment, by which tests take the paths of a smaller GPU, or of a longer input.
static TEST_LIMITS: LazyLock<Limits> = LazyLock::new(|| {
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse().ok()).map_or(usize::MAX, NonZero::get);
    Limits {
        multiprocessors: number("WARPLINE_TEST_MULTIPROCESSORS"),
        shared_bytes: number("WARPLINE_TEST_SHARED_KIB").saturating_mul(1024),
    }
});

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
            Self::Cpu => format!("CPU ({} threads)", super::threads::count()),
            #[cfg(feature = "emulator")]
            Self::Emulator { seed } => format!("emulator (seed {seed})"),
            Self::Cuda(stream) => stream.gpu.name.clone(),
        }
    }

    pub fn cuda(&self) -> Option<&cuda::Stream> {
        if let Self::Cuda(stream) = self { Some(stream) } else { None }
    }

    pub fn new_stream(&self) -> Result<Self> {
        Ok(match self {
            Self::Cpu => Self::Cpu,
            #[cfg(feature = "emulator")]
            &Self::Emulator { seed } => Self::Emulator { seed },
            Self::Cuda(stream) => Self::Cuda(stream.gpu.new_stream()?),
        })
    }

    pub fn limits(&self) -> Limits {
        let limits = self.cuda().map_or(HOST_LIMITS, |stream| stream.gpu.limits);
        Limits {
            multiprocessors: limits.multiprocessors.min(TEST_LIMITS.multiprocessors),
            shared_bytes: limits.shared_bytes.min(TEST_LIMITS.shared_bytes),
        }
    }

    /// One for each device, so it also tells whether two streams share memory.
    pub fn ledger(&self) -> &'static Ledger {
        static CPU: Ledger = Ledger::new();
        static EMULATOR: Ledger = Ledger::new();
        match self {
            Self::Cuda(stream) => &stream.gpu.ledger,
            _ if self.kind() == DeviceKind::Cpu => &CPU,
            _ => &EMULATOR,
        }
    }

    pub fn memory(&self) -> Result<MemoryUse> {
        let (in_use, peak) = self.ledger().read();
        let pooled = self.cuda().map_or(Ok(None), |stream| stream.gpu.reserved())?;
        Ok(MemoryUse { in_use, peak, reserved: pooled.unwrap_or(in_use) })
    }

    /// `layout` is not empty.
    pub fn allocate(&self, layout: Layout) -> Result<*mut u8> {
        if let Self::Cuda(stream) = self {
            return stream.allocate(layout);
        }
        // SAFETY: the layout is not empty.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            return Err(Error::OutOfMemory { bytes: layout.size() });
        }
        super::prefer_huge_pages(start, layout.size());
        if self.kind() == DeviceKind::Emulator {
            // Junk shows up a kernel that reads what nothing wrote.
            // SAFETY: just allocated.
            unsafe { start.write_bytes(0xA5, layout.size()) };
        }
        Ok(start)
    }

    /// Frees it after the work that is queued.
    ///
    /// # Safety
    /// This stream allocated `start` with `layout`, and no later work uses it.
    pub unsafe fn free(&self, start: *mut u8, layout: Layout) {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(stream) => stream.free(start),
                _ => alloc::dealloc(start, layout),
            }
        }
    }

    /// # Safety
    /// The bytes are the device's, and nothing else uses them meanwhile.
    pub unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(stream) => stream.zero(start, bytes)?,
                _ => ptr::write_bytes(start, 0, bytes),
            }
        }
        Ok(())
    }

    /// Is done with `host` on return.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`, and nothing else uses the device's meanwhile.
    pub unsafe fn upload(&self, device: *mut u8, host: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(stream) => stream.upload(device, host, bytes)?,
                _ => cpu::copy(device, host, bytes),
            }
        }
        Ok(())
    }

    /// Has filled `host` on return.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`, and nothing else uses the host's meanwhile.
    pub unsafe fn download(&self, host: *mut u8, device: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match self {
                Self::Cuda(stream) => stream.download(host, device, bytes)?,
                _ => cpu::copy(host, device, bytes),
            }
        }
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        self.cuda().map_or(Ok(()), cuda::Stream::synchronize)
    }

    /// Makes later work on this stream wait for what `other` has queued.
    pub fn follow(&self, other: &Self) -> Result<()> {
        self.cuda().zip(other.cuda()).map_or(Ok(()), |(stream, other)| stream.follow(other.handle()))
    }
}
