//! A block's shared memory.

use crate::instruction;

/// The part of a block's shared memory that the kernel has not taken yet.
///
/// Every thread takes the same arrays in the same order. Phases that reuse memory each take from a copy.
#[derive(Clone, Copy, Debug)]
pub struct SharedMemory {
    base: *mut u8,
    taken: usize,
}

impl SharedMemory {
    #[inline(always)]
    pub(crate) unsafe fn of_block() -> Self {
        // SAFETY: the caller is a device.
        Self { base: unsafe { instruction::shared_base() }, taken: 0 }
    }

    /// The bytes that [`take`](Self::take) uses for `len` items.
    #[inline(always)]
    pub const fn size_of<T>(len: usize) -> usize {
        (size_of::<T>() * len).next_multiple_of(16) + align_of::<T>().saturating_sub(16)
    }

    /// The next `len` items, aligned to at least 16 bytes and not initialised.
    #[inline(always)]
    pub fn take<T>(&mut self, len: usize) -> Shared<T> {
        const { assert!(align_of::<T>() <= 128, "shared memory cannot hold items aligned to more than 128 bytes") };
        let start = self.base.wrapping_add(self.taken.next_multiple_of(align_of::<T>()));
        self.taken += Self::size_of::<T>(len);
        Shared { start: start.cast(), len }
    }
}

/// An array in shared memory. The emulator checks its bounds; the GPU does not.
#[derive(Debug)]
pub struct Shared<T> {
    start: *mut T,
    len: usize,
}

impl<T> Shared<T> {
    /// The address of item `index`, for atomics.
    #[inline(always)]
    pub fn at(self, index: usize) -> *mut T {
        let item = self.start.wrapping_add(index);
        // SAFETY: only a device makes a `Shared`, and the check follows no pointer.
        unsafe { instruction::check_shared(item.wrapping_add(1).cast(), index, self.len) };
        item
    }

    /// The `len` items from `start` on.
    #[inline(always)]
    #[must_use]
    pub fn slice(self, start: usize, len: usize) -> Self {
        Self { start: self.start.wrapping_add(start), len: len.min(self.len.saturating_sub(start)) }
    }

    /// The same places, for items that are no larger.
    #[inline(always)]
    pub(crate) fn narrowed<U>(self) -> Shared<U> {
        const { assert!(size_of::<U>() <= size_of::<T>() && align_of::<U>() <= align_of::<T>()) };
        Shared { start: self.start.cast(), len: self.len }
    }

    /// Item `index`.
    ///
    /// # Safety
    /// `index` is in bounds, and the item was written by this thread or before a barrier.
    #[inline(always)]
    pub unsafe fn read(self, index: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.at(index).read() }
    }

    /// Sets item `index`.
    ///
    /// # Safety
    /// `index` is in bounds, and a barrier parts this write from other threads' uses of the item.
    #[inline(always)]
    pub unsafe fn write(self, index: usize, item: T) {
        // SAFETY: by this function's contract.
        unsafe { self.at(index).write(item) }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}
