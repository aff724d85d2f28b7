//! How much of a device's memory is in use.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of a device's memory, over all its streams.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let _x = device.upload(&[0u8; 100])?;
/// let warpline::MemoryUse { in_use, peak, reserved, .. } = device.memory()?;
/// assert!(in_use >= 100 && peak >= 100 && reserved >= 100);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// Held by vectors and scratch.
    pub in_use: usize,
    /// The most that was in use since [`Device::reset_peak_memory`](crate::Device::reset_peak_memory).
    pub peak: usize,
    /// Taken from the driver, in use or kept in the pool for later.
    pub reserved: usize,
}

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

    pub fn add(&self, bytes: usize) {
        self.peak.fetch_max(self.in_use.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    pub fn remove(&self, bytes: usize) {
        self.in_use.fetch_sub(bytes, Relaxed);
    }

    pub fn reset_peak(&self) {
        self.peak.store(self.in_use.load(Relaxed), Relaxed);
    }
}
