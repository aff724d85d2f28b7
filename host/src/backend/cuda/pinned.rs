//! Page-locked host memory, which the GPU reads and writes directly. Locking is slow, so small blocks are kept for reuse.

use super::driver::OUT_OF_MEMORY;
use super::stream::ALIGNMENT;
use super::{Gpu, driver, functions};
use crate::backend::lock;
use crate::{Error, Result};
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::sync::Mutex;
use warpline_device::DevicePtr;

/// Small blocks are cut from pieces of this size.
const PIECE_BYTES: usize = 64 * 1024;
/// Larger blocks go back to the system.
const LARGEST_KEPT: usize = 2 << 20;

/// Free blocks by size.
#[derive(Default)]
pub(super) struct PinnedPool(Mutex<BTreeMap<usize, Vec<DevicePtr<u8>>>>);

/// A block, at one address for the host and the GPU. Its owner keeps it until the GPU is done with it.
pub(crate) struct Pinned {
    gpu: &'static Gpu,
    start: DevicePtr<u8>,
    bytes: usize,
}

impl Pinned {
    pub(super) fn new(gpu: &'static Gpu, layout: Layout) -> Result<Self> {
        if layout.align() > ALIGNMENT {
            return Err(Error::Unsupported {
                reason: format!("pinned items are aligned to at most {ALIGNMENT} bytes"),
            });
        }
        if layout.size() > LARGEST_KEPT {
            return Ok(Self { gpu, start: allocate(gpu, layout.size())?, bytes: layout.size() });
        }
        let bytes = layout.size().max(ALIGNMENT).next_power_of_two();
        let mut pool = lock(&gpu.pinned.0);
        let free = pool.entry(bytes).or_default();
        let start = match free.pop() {
            Some(start) => start,
            None => {
                let piece = allocate(gpu, bytes.max(PIECE_BYTES))?;
                free.extend((bytes..PIECE_BYTES).step_by(bytes).map(|offset| piece.offset(offset)));
                piece
            }
        };
        Ok(Self { gpu, start, bytes })
    }

    pub fn start(&self) -> DevicePtr<u8> {
        self.start
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if self.bytes > LARGEST_KEPT {
            // SAFETY: the block is an allocation of its own, which the GPU is done with. It fails only on a lost GPU.
            self.gpu.enter().and_then(|_current| unsafe { driver!(cuMemFreeHost(self.start.as_ptr().cast())) }).ok();
            return;
        }
        lock(&self.gpu.pinned.0).entry(self.bytes).or_default().push(self.start);
    }
}

fn allocate(gpu: &Gpu, bytes: usize) -> Result<DevicePtr<u8>> {
    const DEVICE_MAP: u32 = 2;
    let (functions, mut start) = (functions()?, std::ptr::null_mut());
    let _current = gpu.enter()?;
    // SAFETY: the context is bound.
    match unsafe { (functions.cuMemHostAlloc)(&mut start, bytes, DEVICE_MAP) } {
        OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes }),
        status => functions.check("cuMemHostAlloc", status).map(|()| DevicePtr::new(start.cast())),
    }
}
