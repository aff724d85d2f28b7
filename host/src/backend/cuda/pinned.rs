//! Page-locked host memory, which the GPU reads and writes directly.
//!
//! Locking is slow, and unlocking waits for the whole GPU, so blocks are kept for reuse.

use super::driver::OUT_OF_MEMORY;
use super::stream::ALIGNMENT;
use super::{Event, Gpu, driver, functions};
use crate::backend::lock;
use crate::{Error, Result};
use std::alloc::Layout;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use warpline_device::DevicePtr;

/// Small blocks are cut from pieces of this size.
const PIECE_BYTES: usize = 64 * 1024;
/// Blocks of up to this size are kept for good. Larger ones are multiples of it.
const LARGEST_SMALL: usize = 2 << 20;
/// If more than this lies idle in large blocks that suit no request, they go back to the system.
const MOST_IDLE_BYTES: usize = 256 << 20;
/// The most blocks that are kept only because a copy still uses them.
const MOST_BUSY: usize = 256;

#[derive(Default)]
pub(super) struct PinnedPool {
    /// Free blocks by size.
    free: Mutex<BTreeMap<usize, Vec<DevicePtr<u8>>>>,
    /// Blocks that become free at an event, oldest first.
    busy: Mutex<VecDeque<(Pinned, Event)>>,
}

/// A block, at one address for the host and the GPU. Its owner keeps it until the GPU is done with it.
pub(crate) struct Pinned {
    gpu: &'static Gpu,
    start: DevicePtr<u8>,
    bytes: usize,
}

impl Pinned {
    pub fn new(gpu: &'static Gpu, layout: Layout) -> Result<Self> {
        if layout.align() > ALIGNMENT {
            return Err(Error::Unsupported {
                reason: format!("pinned items are aligned to at most {ALIGNMENT} bytes"),
            });
        }
        if layout.size() > LARGEST_SMALL {
            return Self::large(gpu, layout.size());
        }
        let bytes = layout.size().max(ALIGNMENT).next_power_of_two();
        let mut pool = lock(&gpu.pinned.free);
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

    /// A free block of up to twice the size, or else a new one.
    fn large(gpu: &'static Gpu, least: usize) -> Result<Self> {
        let mut pool = lock(&gpu.pinned.free);
        let mut suitable = pool.range_mut(least..=least.saturating_mul(2));
        if let Some(block) = suitable.find_map(|(&bytes, free)| Some(Self { gpu, start: free.pop()?, bytes })) {
            return Ok(block);
        }
        let idle_bytes: usize = pool.range(LARGEST_SMALL + 1..).map(|(bytes, free)| bytes * free.len()).sum();
        drop(pool);
        if idle_bytes > MOST_IDLE_BYTES {
            gpu.trim_pinned()?;
        }
        let bytes = least.next_multiple_of(LARGEST_SMALL);
        Ok(Self { gpu, start: allocate(gpu, bytes)?, bytes })
    }

    pub fn start(&self) -> DevicePtr<u8> {
        self.start
    }

    /// Frees the block once `end` has passed. It waits for that only if many blocks are busy already.
    pub(super) fn free_after(self, end: Event) -> Result<()> {
        let mut busy = lock(&self.gpu.pinned.busy);
        while busy.front().is_some_and(|(_, end)| end.has_passed()) {
            busy.pop_front();
        }
        if busy.len() < MOST_BUSY {
            busy.push_back((self, end));
            return Ok(());
        }
        drop(busy);
        end.wait()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        lock(&self.gpu.pinned.free).entry(self.bytes).or_default().push(self.start);
    }
}

impl Gpu {
    /// Gives the system the large blocks of pinned memory that are not in use.
    pub fn trim_pinned(&self) -> Result<()> {
        let _current = self.enter()?;
        let large = lock(&self.pinned.free).split_off(&(LARGEST_SMALL + 1));
        // SAFETY: each large block is an allocation of its own, which the GPU is done with.
        large.into_values().flatten().try_for_each(|start| unsafe { driver!(cuMemFreeHost(start.as_ptr().cast())) })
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
