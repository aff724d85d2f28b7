//! Addresses in a device's global memory.

use crate::instruction;
use crate::registers::smaller;
use core::fmt;

/// The address of items in a device's memory, as a kernel's argument. It checks no bounds and keeps nothing alive.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: it only reads, and in bounds.
/// let sums = unsafe { each_thread_on(&mut [3, 4], |_, _, numbers: DevicePtr<u32>| numbers.read(0) + numbers.read(1)) }?;
/// assert_eq!(sums, [7; 128]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[repr(transparent)]
pub struct DevicePtr<T>(*mut T);

impl<T> DevicePtr<T> {
    /// Wraps an address that belongs to a device.
    ///
    /// ```
    /// let absent = warpline::kernel::DevicePtr::<u32>::new(std::ptr::null_mut());
    /// assert!(absent.as_ptr().is_null());
    /// ```
    #[inline(always)]
    pub const fn new(address: *mut T) -> Self {
        Self(address)
    }

    /// The address, which only code on its device may follow.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// assert_eq!(unsafe { each_thread_on(&mut [7], |_, _, number| *number.as_ptr()) }?, [7; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        instruction::global(self.0)
    }

    /// The address `count` items further on.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// assert_eq!(unsafe { each_thread_on(&mut [1, 2, 3], |_, _, numbers| numbers.offset(1).read(1)) }?, [3; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[must_use]
    pub const fn offset(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count))
    }

    /// The same address, for items of another type.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// let floats = unsafe { each_thread_on(&mut [1.5f32.to_bits()], |_, _, bits| bits.cast::<f32>().read(0)) }?;
    /// assert_eq!(floats, [1.5; 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub const fn cast<U>(self) -> DevicePtr<U> {
        DevicePtr(self.0.cast())
    }

    /// Item `index`.
    ///
    /// # Safety
    /// The item exists, and no other thread is writing it.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// let of_block = unsafe { each_thread_on(&mut [10, 20], |thread, _, numbers| numbers.read(thread.block())) }?;
    /// assert_eq!(of_block[63..65], [10, 20]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub unsafe fn read(self, index: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { self.as_ptr().add(index).read() }
    }

    /// Sets item `index`.
    ///
    /// # Safety
    /// The place exists, and no other thread is using it.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let mut marks = [0; 2];
    /// // SAFETY: each place exists, and has one writer.
    /// unsafe { each_thread_on(&mut marks, |thread, _, marks| (thread.index() == 0).then(|| marks.write(thread.block(), 1))) }?;
    /// assert_eq!(marks, [1, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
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

impl<T> DevicePtr<T> {
    /// As [`as_ptr`](Self::as_ptr), for the items of a vector or of scratch. Each lies where the widest accesses that tile
    /// it are aligned, which a type such as `[f32; 4]` does not say.
    ///
    /// # Safety
    /// The address is that of such an item.
    #[inline(always)]
    pub(crate) unsafe fn items(self) -> *mut T {
        // SAFETY: by this method's contract.
        unsafe { instruction::global_items(self.0) }
    }
}

impl<T: Copy> DevicePtr<T> {
    /// The item, which a thread loads only once however often it asks.
    ///
    /// # Safety
    /// It is there, and nothing writes it during the launch.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn read_fixed(self) -> T {
        let (mut item, word) = (core::mem::MaybeUninit::<T>::uninit(), align_of::<T>().min(8));
        // SAFETY: by this method's contract; the words tile the item.
        unsafe {
            if const { size_of::<T>() > 16 * smaller(align_of::<T>(), 8) } {
                return self.read(0);
            }
            let (to, from) = (item.as_mut_ptr().cast::<u8>(), self.as_ptr().cast::<u8>());
            for index in 0..size_of::<T>() / word {
                instruction::load_fixed(to.add(index * word), from.add(index * word), word);
            }
            item.assume_init()
        }
    }
}
