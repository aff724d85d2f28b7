//! Untyped memory: the device's own, and the host's that kernels can write.

use super::Backend;
use crate::{Error, Result};
use std::alloc::Layout;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_device::DevicePtr;

/// Counts a device's bytes in use.
#[derive(Debug)]
pub(crate) struct Ledger {
    in_use: AtomicUsize,
    peak: AtomicUsize,
}

impl Ledger {
    pub const fn new() -> Self {
        Self { in_use: AtomicUsize::new(0), peak: AtomicUsize::new(0) }
    }

    /// The bytes in use, and their peak.
    pub fn read(&self) -> (usize, usize) {
        (self.in_use.load(Relaxed), self.peak.load(Relaxed))
    }

    pub fn reset_peak(&self) {
        self.peak.store(self.in_use.load(Relaxed), Relaxed);
    }
}

/// The layout of `len` items, aligned for wide accesses.
pub(crate) fn layout_of<T>(len: usize) -> Result<Layout> {
    let layout = Layout::array::<T>(len).and_then(|layout| layout.align_to(16));
    layout.map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}

/// Asks Linux for large pages under a fresh allocation of the host's. Faulting in small ones is slower than the bus.
pub(crate) fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents, and may be refused.
        unsafe {
            libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE);
        }
    }
}

/// Device memory, freed in the order of the stream that allocated it.
pub(crate) struct Allocation {
    backend: Arc<Backend>,
    start: DevicePtr<u8>,
    layout: Layout,
}

impl Allocation {
    pub fn new(backend: &Arc<Backend>, layout: Layout) -> Result<Self> {
        let start = match layout.size() {
            0 => ptr::without_provenance_mut(layout.align()),
            _ => backend.allocate(layout)?,
        };
        let ledger = backend.ledger();
        ledger.peak.fetch_max(ledger.in_use.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        Ok(Self { backend: backend.clone(), start: DevicePtr::new(start), layout })
    }

    pub fn zeroed(backend: &Arc<Backend>, layout: Layout) -> Result<Self> {
        let allocation = Self::new(backend, layout)?;
        // SAFETY: just allocated.
        unsafe { backend.zero(allocation.start.as_ptr(), layout.size()) }?;
        Ok(allocation)
    }

    pub fn start<T>(&self) -> DevicePtr<T> {
        self.start.cast()
    }

    pub fn holds(&self, layout: Layout) -> bool {
        self.layout.size() >= layout.size() && self.layout.align() >= layout.align()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: `new` allocated it, and a job makes this stream follow any other that used it.
            unsafe { self.backend.free(self.start.as_ptr(), self.layout) };
            self.backend.ledger().in_use.fetch_sub(self.layout.size(), Relaxed);
        }
    }
}

/// A little host memory that kernels write, so that reading a result needs no copy. Its owner keeps it until they
/// have ended.
pub(crate) enum Mailbox {
    Pinned(crate::cuda::Pinned),
    Host(Allocation),
}

impl Mailbox {
    pub fn new(backend: &Arc<Backend>, layout: Layout) -> Result<Self> {
        Ok(match backend.cuda() {
            Some(stream) => Self::Pinned(stream.gpu.pinned(layout)?),
            None => Self::Host(Allocation::new(backend, layout)?),
        })
    }

    /// The same address serves the host and the device.
    pub fn start<T>(&self) -> DevicePtr<T> {
        match self {
            Self::Pinned(pinned) => pinned.start().cast(),
            Self::Host(allocation) => allocation.start(),
        }
    }
}
