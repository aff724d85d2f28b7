//! The memory behind a vector, with what is known of its last writer.

use super::epoch::Epoch;
use super::memory::layout_of;
use super::{Allocation, lock};
use crate::{Device, Result};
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
    Foreign(crate::interop::foreign::Memory),
}

/// Device memory that jobs on any stream can use.
pub struct Buffer {
    memory: Memory,
    doubt: Mutex<Option<Doubt>>,
    /// The stream that frees it, and that every use on another is ordered with.
    pub(crate) home: Device,
}

impl Buffer {
    pub(crate) fn new<T>(device: &Device, len: usize) -> Result<Arc<Self>> {
        let memory = Memory::Own(Allocation::new(device.backend(), layout_of::<T>(len)?)?);
        Ok(Arc::new(Self { memory, doubt: Mutex::new(None), home: device.clone() }))
    }

    #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
    pub(crate) fn foreign(device: &Device, memory: crate::interop::foreign::Memory) -> Arc<Self> {
        Arc::new(Self { memory: Memory::Foreign(memory), doubt: Mutex::new(None), home: device.clone() })
    }

    pub(crate) fn start<T>(&self) -> DevicePtr<T> {
        match &self.memory {
            Memory::Own(allocation) => allocation.start(),
            #[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
            Memory::Foreign(memory) => memory.start.cast(),
        }
    }

    pub(crate) fn doubt(&self) -> Option<Doubt> {
        lock(&self.doubt).clone().filter(|doubt| !doubt.epoch.is_settled(doubt.launch))
    }

    /// Notes a write, which is in `doubt` or known to be good.
    pub(crate) fn written(&self, access: Access, doubt: Option<Doubt>) {
        let mut kept = lock(&self.doubt);
        let is_poisoned = kept.as_ref().is_some_and(|old| old.epoch.failure_by(old.launch).is_some());
        if access == Access::Overwrite || (doubt.is_some() && !is_poisoned) {
            *kept = doubt;
        }
    }
}
