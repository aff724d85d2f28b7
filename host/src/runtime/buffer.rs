//! The memory behind a vector, with what is known of its writers.

use super::claims::Claims;
use super::epoch::Epoch;
use super::memory::layout_of;
use super::readers::Readers;
use super::{Allocation, Tape};
use crate::backend::lock;
use crate::{Device, Result};
use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use warpline_device::DevicePtr;

/// How a job uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It writes, and some of the old contents matter.
    Change,
    /// It replaces every item, which also clears any poison.
    Overwrite,
}

/// A write that failed or still may.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub epoch: Arc<Epoch>,
    pub launch: u64,
}

enum Memory {
    Own(Allocation),
    #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
    Foreign(super::ForeignMemory),
}

/// Device memory that jobs on any stream can use.
pub struct Buffer {
    memory: Memory,
    /// At most one for each epoch. There are several where streams write different parts.
    doubts: Mutex<Vec<Doubt>>,
    pub(super) readers: Readers,
    pub(super) claims: Claims,
    /// How often its vector has been truncated or dropped. A recording that captured it compares this at each replay.
    shrinkings: AtomicUsize,
    /// The stream that frees it, and that every use on another is ordered with.
    pub(crate) home: Device,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Even after an error, no read is still running, so the memory can be freed.
        self.await_readers().ok();
    }
}

impl Buffer {
    pub(crate) fn new<T>(device: &Device, len: usize) -> Result<Arc<Self>> {
        Self::of_layout(device, layout_of::<T>(len)?)
    }

    fn of_layout(device: &Device, layout: Layout) -> Result<Arc<Self>> {
        // SAFETY: it is not kept.
        let tape = unsafe { Tape::running() };
        let stream = tape.map_or(Ok(device), |tape| tape.device.accept(device).map(|()| &tape.device))?;
        let buffer = Self::over(device, Memory::Own(Allocation::new(stream.backend(), layout)?));
        tape.inspect(|tape| tape.note_made(&buffer));
        Ok(buffer)
    }

    fn over(home: &Device, memory: Memory) -> Arc<Self> {
        let (doubts, readers, claims, shrinkings) = Default::default();
        Arc::new(Self { memory, doubts, readers, claims, shrinkings, home: home.clone() })
    }

    #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
    pub(crate) fn foreign(device: &Device, memory: super::ForeignMemory) -> Arc<Self> {
        Self::over(device, Memory::Foreign(memory))
    }

    pub(crate) fn start<T>(&self) -> DevicePtr<T> {
        match &self.memory {
            Memory::Own(allocation) => allocation.start(),
            #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
            Memory::Foreign(memory) => memory.start.cast(),
        }
    }

    /// Its size, unless it is another library's.
    pub(super) fn own_bytes(&self) -> Option<usize> {
        match &self.memory {
            Memory::Own(allocation) => Some(allocation.bytes()),
            #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
            Memory::Foreign(_) => None,
        }
    }

    /// Whether only Warpline can write or free it.
    pub(super) fn is_own(&self) -> bool {
        matches!(self.memory, Memory::Own(_))
    }

    pub(super) fn note_shrunk(&self) {
        self.shrinkings.fetch_add(1, Relaxed);
    }

    pub(super) fn shrinkings(&self) -> usize {
        self.shrinkings.load(Relaxed)
    }

    /// Makes its home wait for the reads on other streams.
    pub(super) fn await_readers(&self) -> Result<()> {
        self.readers.precede(self.home.backend())
    }

    /// The writes that failed or still may. The home stream is ordered after each.
    pub(crate) fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = lock(&self.doubts);
        doubts.retain(|doubt| !doubt.epoch.is_settled(doubt.launch));
        doubts.clone()
    }

    /// Notes a write, which is in `doubt` or known to be good.
    pub(crate) fn written(&self, access: Access, doubt: Option<Doubt>) {
        let mut doubts = lock(&self.doubts);
        if access == Access::Overwrite {
            doubts.clear();
        }
        let Some(doubt) = doubt else { return };
        // A later launch fails whenever an earlier one of its epoch does.
        match doubts.iter_mut().find(|old| Arc::ptr_eq(&old.epoch, &doubt.epoch)) {
            Some(old) => old.launch = old.launch.max(doubt.launch),
            None => doubts.push(doubt),
        }
    }
}
