use crate::backend::Backend;
use crate::backend::cuda::Owner;
use std::sync::Arc;
use warpline_device::DevicePtr;

/// Another library's memory.
pub(crate) struct ForeignMemory {
    pub start: DevicePtr<u8>,
    pub backend: Arc<Backend>,
    pub owner: Option<Owner>,
}

impl Drop for ForeignMemory {
    fn drop(&mut self) {
        // The owner knows nothing of our queue. The work has ended even if the wait fails.
        if self.owner.is_some() {
            self.backend.synchronize().ok();
        }
    }
}
