//! A block's shared memory.

use crate::instruction;

/// The part of a block's shared memory that the kernel has not taken yet.
///
/// Every thread takes the same arrays in the same order. Phases that reuse memory each take from a copy.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: it touches no memory.
/// let are_apart = unsafe {
///     each_thread(|_, mut shared: SharedMemory| {
///         let mut for_a_later_phase = shared;
///         let (first, second) = (shared.take::<u32>(4), shared.take::<u32>(4));
///         first.at(0) != second.at(0) && first.at(0) == for_a_later_phase.take::<u32>(8).at(0)
///     })
/// }?;
/// assert_eq!(are_apart, [true; 128]);
/// # Ok::<(), warpline::Error>(())
/// ```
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
    ///
    /// ```
    /// assert_eq!(warpline::kernel::SharedMemory::size_of::<u32>(5), 32);
    /// ```
    #[inline(always)]
    pub const fn size_of<T>(len: usize) -> usize {
        (size_of::<T>() * len).next_multiple_of(16) + align_of::<T>().saturating_sub(16)
    }

    /// The next `len` items, aligned to at least 16 bytes and not initialised.
    ///
    /// ```
    #[doc = include_str!("../doc/mirror.txt")]
    /// ```
    #[inline(always)]
    pub fn take<T>(&mut self, len: usize) -> Shared<T> {
        const { assert!(align_of::<T>() <= 128, "shared memory cannot hold items aligned to more than 128 bytes") };
        let start = self.base.wrapping_add(self.taken.next_multiple_of(align_of::<T>()));
        self.taken += Self::size_of::<T>(len);
        Shared { start: start.cast(), len }
    }
}

/// An array in shared memory. The emulator checks its bounds; the GPU does not.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: each slot has one writer, and a barrier comes before others read it.
/// let messages = unsafe {
///     each_thread(|thread, mut shared| {
///         let message: Shared<char> = shared.take(1);
///         if thread.index() == 0 {
///             message.write(0, 'x');
///         }
///         thread.barrier();
///         message.read(0)
///     })
/// }?;
/// assert_eq!(messages, ['x'; 128]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct Shared<T> {
    start: *mut T,
    len: usize,
}

impl<T> Shared<T> {
    /// The address of item `index`, for atomics.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: barriers part the plain accesses from the atomic ones.
    /// let counts = unsafe {
    ///     each_thread(|thread, mut shared| {
    ///         let counts = shared.take::<u32>(64);
    ///         counts.write(thread.index(), 0);
    ///         thread.barrier();
    ///         atomic::fetch_add(counts.at(thread.index() % 2), 1);
    ///         thread.barrier();
    ///         counts.read(thread.index())
    ///     })
    /// }?;
    /// assert_eq!(counts[..3], [32, 32, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn at(self, index: usize) -> *mut T {
        let item = self.start.wrapping_add(index);
        // SAFETY: only a device makes a `Shared`, and the check follows no pointer.
        unsafe { instruction::check_shared(item.wrapping_add(1).cast(), index, self.len) };
        item
    }

    /// The `len` items from `start` on.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: each slot has one writer, and a barrier comes before others read it.
    /// let firsts = unsafe {
    ///     each_thread(|thread, mut shared| {
    ///         let of_warp = shared.take::<usize>(64).slice(thread.warp() * WARP, WARP);
    ///         of_warp.write(thread.lane(), thread.index());
    ///         thread.warp_barrier();
    ///         of_warp.read(0)
    ///     })
    /// }?;
    /// assert_eq!(firsts[31..33], [0, 32]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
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
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: each thread keeps to its own slot.
    /// let kept = unsafe {
    ///     each_thread(|thread, mut shared| {
    ///         let slots = shared.take::<f32>(64);
    ///         slots.write(thread.index(), 0.5);
    ///         slots.read(thread.index())
    ///     })
    /// }?;
    /// assert_eq!(kept, [0.5; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub unsafe fn read(self, index: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.at(index).read() }
    }

    /// Sets item `index`.
    ///
    /// # Safety
    /// `index` is in bounds, and a barrier parts this write from other threads' uses of the item.
    ///
    /// ```
    #[doc = include_str!("../doc/mirror.txt")]
    /// ```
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
