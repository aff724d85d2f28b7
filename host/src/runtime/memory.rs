//! Untyped memory: the device's own, and the host's that kernels can write.

use crate::backend::Backend;
use crate::backend::cuda::Pinned;
use crate::{Error, Result};
use std::alloc::Layout;
use std::ptr;
use std::sync::Arc;
use warpline_device::DevicePtr;

/// The layout of `len` items, aligned for wide accesses.
pub(crate) fn layout_of<T>(len: usize) -> Result<Layout> {
    let layout = Layout::array::<T>(len).and_then(|layout| layout.align_to(16));
    layout.map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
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
        backend.ledger().add(layout.size());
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

    pub fn bytes(&self) -> usize {
        self.layout.size()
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
            self.backend.ledger().remove(self.layout.size());
        }
    }
}

/// A little host memory that kernels write, so that reading a result needs no copy. Its owner keeps it until they
/// have ended.
pub(crate) enum Mailbox {
    Pinned(Pinned),
    Host(Allocation),
}

impl Mailbox {
    pub fn new(backend: &Arc<Backend>, layout: Layout) -> Result<Self> {
        Ok(match backend.cuda() {
            Some(stream) => Self::Pinned(Pinned::new(stream.gpu, layout)?),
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
