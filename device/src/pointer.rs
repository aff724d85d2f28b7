//! Addresses in a device's global memory.

use crate::instruction;
use core::fmt;

/// The address of items in a device's memory, as a kernel's argument. It checks no bounds and keeps nothing alive.
#[repr(transparent)]
pub struct DevicePtr<T>(*mut T);

impl<T> DevicePtr<T> {
    /// Wraps an address that belongs to a device.
    #[inline(always)]
    pub const fn new(address: *mut T) -> Self {
        Self(address)
    }

    /// The address, which only code on its device may follow.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        instruction::global(self.0)
    }

    /// The address `count` items further on.
    #[inline(always)]
    #[must_use]
    pub const fn offset(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count))
    }

    /// The same address, for items of another type.
    #[inline(always)]
    pub const fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr(self.0.cast())
    }

    /// Item `index`.
    ///
    /// # Safety
    /// The item exists, and no other thread is writing it.
    #[inline(always)]
    pub unsafe fn read(self, index: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.as_ptr().add(index).read() }
    }

    /// Sets item `index`.
    ///
    /// # Safety
    /// The place exists, and no other thread is using it.
    #[inline(always)]
    pub unsafe fn write(self, index: usize, item: T) {
        // SAFETY: by this function's contract.
        unsafe { self.as_ptr().add(index).write(item) }
    }
}

impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

// SAFETY: it is only an address; following it is unsafe.
unsafe impl<T> Send for DevicePtr<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for DevicePtr<T> {}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
