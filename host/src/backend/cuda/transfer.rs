//! Uploads and downloads.
//!
//! The driver stages pageable memory with one thread, at a fraction of the bus's speed. Large copies are therefore cut
//! into lanes, each of which stages its chunks through two pinned blocks on a thread of its own.

use super::{Event, Gpu, Pinned, Stream, driver};
use crate::Result;
use crate::backend::threads;
use rayon::prelude::*;
use std::alloc::Layout;
use warpline_device::DevicePtr;

const CHUNK_BYTES: usize = 2 << 20;
const MOST_LANES: usize = 12;
/// Below this the driver's own staging is as fast.
const SMALL_BYTES: usize = 2 * CHUNK_BYTES;
/// An upload of up to this size is copied to a pinned block, so that it need not wait.
const TINY_BYTES: usize = 128 << 10;

/// A pinned block, and the end of the copy that last used it.
struct Stage {
    block: Pinned,
    busy_until: Option<Event>,
}

impl Stage {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self { block: Pinned::new(stream.gpu, Layout::new::<[u8; CHUNK_BYTES]>())?, busy_until: None })
    }

    /// The block, once its last copy has ended.
    fn idle(&mut self) -> Result<*mut u8> {
        self.busy_until.take().map_or(Ok(()), |event| event.wait())?;
        Ok(self.block.start().as_ptr())
    }

    /// Queues a copy to or from the block.
    unsafe fn copy(&mut self, stream: &Stream, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller passes this block and valid device memory.
        self.busy_until = Some(unsafe { stream.copy_until(to, from, bytes) }?);
        Ok(())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.idle().ok();
    }
}

impl Stream {
    /// Is done with `host` on return. The driver does not promise that of its own copies, even from pageable memory.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`.
    pub unsafe fn upload(&self, device: *mut u8, host: *const u8, bytes: usize) -> Result<()> {
        let (device, host) = (DevicePtr::new(device), DevicePtr::new(host.cast_mut()));
        // SAFETY: by this function's contract. Lanes are disjoint, and a stage is idle before it is filled.
        unsafe {
            if bytes <= TINY_BYTES {
                let block = Pinned::new(self.gpu, Layout::from_size_align_unchecked(bytes, 1))?;
                block.start().as_ptr().copy_from_nonoverlapping(host.as_ptr(), bytes);
                let end = self.copy_until(device.as_ptr(), block.start().as_ptr(), bytes)?;
                return block.free_after(end);
            }
            if bytes < SMALL_BYTES || self.is_pinned(host.as_ptr()) {
                self.copy(device.as_ptr(), host.as_ptr(), bytes)?;
                return self.synchronize();
            }
            self.in_lanes(bytes, |chunks, stages| {
                for (turn, &(offset, len)) in chunks.iter().enumerate() {
                    let block = stages[turn % 2].idle()?;
                    block.copy_from_nonoverlapping(host.offset(offset).as_ptr(), len);
                    stages[turn % 2].copy(self, device.offset(offset).as_ptr(), block, len)?;
                }
                Ok(())
            })
        }
    }

    /// # Safety
    /// Both sides are valid for `bytes`.
    pub unsafe fn download(&self, host: *mut u8, device: *const u8, bytes: usize) -> Result<()> {
        let (host, device) = (DevicePtr::new(host), DevicePtr::new(device.cast_mut()));
        // SAFETY: by this function's contract. Lanes are disjoint, and a stage is idle before it is read.
        unsafe {
            if bytes < SMALL_BYTES || self.is_pinned(host.as_ptr()) {
                self.copy(host.as_ptr(), device.as_ptr(), bytes)?;
                return self.synchronize();
            }
            self.in_lanes(bytes, |chunks, stages| {
                for turn in 0..=chunks.len() {
                    if let Some(&(offset, len)) = chunks.get(turn) {
                        let block = stages[turn % 2].idle()?;
                        stages[turn % 2].copy(self, block, device.offset(offset).as_ptr(), len)?;
                    }
                    if let Some(earlier) = turn.checked_sub(1) {
                        let (offset, len) = chunks[earlier];
                        host.offset(offset).as_ptr().copy_from_nonoverlapping(stages[earlier % 2].idle()?, len);
                    }
                }
                Ok(())
            })
        }
    }

    /// Gives each lane its chunks, as offset and length, and two stages.
    fn in_lanes(
        &self,
        bytes: usize,
        lane: impl Fn(&[(usize, usize)], &mut [Stage; 2]) -> Result<()> + Sync,
    ) -> Result<()> {
        let chunks: Vec<_> = (0..bytes).step_by(CHUNK_BYTES).map(|at| (at, CHUNK_BYTES.min(bytes - at))).collect();
        let each = chunks.len().div_ceil(threads::count().min(MOST_LANES));
        threads::with_pool(|| {
            chunks.par_chunks(each).try_for_each(|chunks| {
                let _current = self.gpu.enter()?;
                lane(chunks, &mut [Stage::new(self)?, Stage::new(self)?])
            })
        })
    }

    /// # Safety
    /// Both sides are valid for `bytes`, and stay so until the copy has ended.
    pub unsafe fn copy(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.gpu.enter()?;
        // SAFETY: the caller passes valid memory, and the driver tells the sides apart by address.
        unsafe { driver!(cuMemcpyAsync(to as u64, from as u64, bytes, self.handle)) }
    }

    /// Copies from the memory of `source`, which may be another GPU, and waits for the copy to end.
    ///
    /// # Safety
    /// Both sides are valid for `bytes`, and the work that writes `from` has ended.
    pub unsafe fn copy_from_gpu(&self, to: *mut u8, source: &Gpu, from: *const u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let _current = self.gpu.enter()?;
        // SAFETY: by this method's contract. Each address comes with the context that it belongs to.
        unsafe {
            driver!(cuMemcpyPeerAsync(to as u64, self.gpu.context, from as u64, source.context, bytes, self.handle))
        }?;
        self.synchronize()
    }

    /// [`copy`](Self::copy), which also gives the copy's end. After an error, the copy is no longer under way.
    ///
    /// # Safety
    /// As there.
    unsafe fn copy_until(&self, to: *mut u8, from: *const u8, bytes: usize) -> Result<Event> {
        // SAFETY: by this method's contract.
        unsafe { self.copy(to, from, bytes) }?;
        Event::after(self.gpu, self.handle).inspect_err(|_| _ = self.synchronize())
    }

    fn is_pinned(&self, host: *const u8) -> bool {
        const MEMORY_TYPE: u32 = 2;
        self.attribute_of(host.addr() as u64, MEMORY_TYPE).is_ok_and(|kind| kind != 0)
    }

    /// The number of the GPU that `address` is on.
    #[cfg(feature = "cust")]
    pub fn gpu_of(&self, address: u64) -> Result<usize> {
        const DEVICE_ORDINAL: u32 = 9;
        self.attribute_of(address, DEVICE_ORDINAL).map(|index| index as usize)
    }

    /// An attribute of 32 bits.
    fn attribute_of(&self, address: u64, mut attribute: u32) -> Result<u32> {
        let (mut value, _current) = (0, self.gpu.enter()?);
        // SAFETY: both callers name an attribute of that size. Any address may be asked about.
        unsafe { driver!(cuPointerGetAttributes(1, &mut attribute, &mut (&raw mut value).cast(), address)) }?;
        Ok(value)
    }
}
