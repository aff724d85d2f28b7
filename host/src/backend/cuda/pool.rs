//! A GPU's memory. The caller has entered its context.

use super::driver::{OUT_OF_MEMORY, PoolProperties};
use super::{Handle, driver, functions};
use crate::backend::limits::test_setting;
use crate::{Error, Result};

// A pool's attributes.
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_MEM_CURRENT: u32 = 5;

/// A pool of our own, or none on a GPU that has no pools, such as some virtual ones. There each free waits.
pub(super) struct Pool(Option<Handle>);

impl Pool {
    /// It keeps what is freed. The driver's default gives that back at every wait.
    pub fn new(device: i32, has_pools: bool) -> Result<Self> {
        if !has_pools || test_setting("WARPLINE_TEST_NO_POOL").is_some() {
            return Ok(Self(None));
        }
        let mut handle = Handle::NULL;
        // SAFETY: both pointers are to locals of the right types.
        unsafe { driver!(cuMemPoolCreate(&mut handle, &PoolProperties::of(device))) }?;
        let pool = Self(Some(handle));
        pool.keep_at_most(usize::MAX).map(|()| pool)
    }

    pub fn keep_at_most(&self, bytes: usize) -> Result<()> {
        let (Some(pool), mut threshold) = (self.0, bytes as u64) else { return Ok(()) };
        // SAFETY: this attribute is a `u64`.
        unsafe { driver!(cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, (&raw mut threshold).cast())) }
    }

    /// Gives back what is not in use, as far as the host has waited for its frees.
    pub fn trim(&self) -> Result<()> {
        // SAFETY: the pool is never destroyed.
        self.0.map_or(Ok(()), |pool| unsafe { driver!(cuMemPoolTrimTo(pool, 0)) })
    }

    /// The bytes that it has taken from the driver, if it keeps any that are not in use.
    pub fn reserved(&self) -> Result<Option<usize>> {
        let (Some(pool), mut bytes) = (self.0, 0u64) else { return Ok(None) };
        // SAFETY: this attribute is a `u64`.
        unsafe { driver!(cuMemPoolGetAttribute(pool, RESERVED_MEM_CURRENT, (&raw mut bytes).cast())) }?;
        Ok(Some(bytes as usize))
    }

    /// # Safety
    /// `stream` is one of this GPU's.
    pub unsafe fn allocate(&self, bytes: usize, stream: Handle) -> Result<*mut u8> {
        let (functions, mut address) = (functions()?, 0);
        // Texts are read by the aligned words that hold them, so the last word is whole.
        let padded = bytes.next_multiple_of(size_of::<u64>());
        // SAFETY: by this function's contract.
        let status = unsafe {
            match self.0 {
                Some(pool) => (functions.cuMemAllocFromPoolAsync)(&mut address, padded, pool, stream),
                None => (functions.cuMemAlloc_v2)(&mut address, padded),
            }
        };
        match status {
            OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes }),
            _ => functions.check("an allocation", status).map(|()| address as *mut u8),
        }
    }

    /// Frees `start` after what `stream` has queued, and tells whether it could.
    ///
    /// # Safety
    /// `start` came from [`allocate`](Self::allocate), and no later work uses it.
    pub unsafe fn free_after(&self, start: *mut u8, stream: Handle) -> bool {
        // SAFETY: by this function's contract.
        self.0.is_some() && unsafe { driver!(cuMemFreeAsync(start as u64, stream)) }.is_ok()
    }
}
