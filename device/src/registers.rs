//! A thread's own strip of adjacent items, and the wide moves that fill and empty it.

use crate::instruction;
use core::mem::MaybeUninit;

const CAPACITY_BYTES: usize = 256;

/// Room for [`items_in::<T>(256)`](items_in) items, which the GPU keeps in registers.
///
/// Stable Rust cannot size an array by `size_of::<T>()`, so the room is fixed in bytes. The unused part costs nothing,
/// provided that every index is a constant once loops are unrolled.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub union Registers<T: Copy> {
    bytes: MaybeUninit<[u8; CAPACITY_BYTES]>,
    item: MaybeUninit<T>,
}

/// How many items of `size` bytes a thread takes to hold at most `bytes`: a power of two from 1 to 64.
pub const fn items_in(bytes: usize, size: usize) -> usize {
    assert!(bytes <= CAPACITY_BYTES);
    let items = bytes / larger(size, 1);
    1 << smaller(larger(items, 1), 64).ilog2()
}

/// `Ord::max`, for constants.
pub const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

/// `Ord::min`, for constants.
pub const fn smaller(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

/// The widest access that tiles `count` items.
#[inline(always)]
pub(crate) const fn width<T>(count: usize) -> usize {
    1 << ((size_of::<T>() * count) | 16).trailing_zeros()
}

/// Whether strips of `count` items from `start` on can move by wide accesses.
#[inline(always)]
pub fn is_aligned<T>(start: *const T, count: usize) -> bool {
    start.addr() & (width::<T>(count) - 1) == 0
}

/// `number`, which the host's optimiser knows nothing of. The GPU's sees through it, so it costs nothing.
///
/// Prefer the helpers that are made of it, here and in [`loops`](crate::loops). Any other use says why it is needed.
#[inline(always)]
pub fn hidden(number: usize) -> usize {
    // SAFETY: the instruction follows no pointer.
    unsafe { instruction::hidden(number) }
}

/// As [`hidden`], but the GPU's optimiser knows nothing of it either. Only the assembler does.
#[inline(always)]
pub fn opaque(number: usize) -> usize {
    // SAFETY: the instruction follows no pointer.
    unsafe { instruction::opaque(number) }
}

/// Whether `len` is the constant `count`.
#[inline(always)]
pub fn is_full(len: usize, count: usize) -> bool {
    // The host's optimiser would go on to use `len` where the code says `count`, and loops would lose their constants.
    len == hidden(count)
}

/// `number`, for working out again what would otherwise wait in registers since its last use.
#[inline(always)]
pub fn afresh(number: u32) -> u32 {
    // No optimiser then sees that the results are the same.
    opaque(number as usize) as u32
}

/// The address of item `index` of an `array` that is to be registers.
///
/// # Safety
/// The item is within the array.
#[inline(always)]
pub(crate) unsafe fn place_of<T>(array: *const T, index: usize) -> *mut T {
    // The host's optimiser would join neighbouring accesses into vectors or copies, which keep the array in memory.
    // SAFETY: by this function's contract.
    unsafe { array.add(hidden(index)).cast_mut() }
}

impl<T: Copy> Registers<T> {
    /// No items yet.
    #[inline(always)]
    pub fn empty() -> Self {
        Self { bytes: MaybeUninit::uninit() }
    }

    /// `item(0)` to `item(count - 1)`, called in order.
    ///
    /// # Safety
    /// `count` items fit.
    #[inline(always)]
    pub unsafe fn from_fn(count: usize, mut item: impl FnMut(usize) -> T) -> Self {
        let mut registers = Self::empty();
        for index in 0..count {
            // SAFETY: by this function's contract.
            unsafe { registers.set(index, item(index)) };
        }
        registers
    }

    /// Reads `count` items by wide loads.
    ///
    /// # Safety
    /// `count` items fit, exist at `from`, and pass [`is_aligned`].
    #[inline(always)]
    pub unsafe fn load(from: *const T, count: usize) -> Self {
        let mut registers = Self::empty();
        let to = (&raw mut registers).cast();
        // SAFETY: by this function's contract.
        unsafe { instruction::copy(to, from.cast(), size_of::<T>() * count, width::<T>(count)) };
        registers
    }

    /// As [`load`](Self::load), but 16 bytes stay one load even if parts go unused. A warp's scattered loads take
    /// the cache a turn for each lane, whatever their width.
    ///
    /// # Safety
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn load_whole(from: *const T, count: usize) -> Self {
        // SAFETY: by this function's contract.
        unsafe {
            if size_of::<T>() * count != 16 {
                return Self::load(from, count);
            }
            let mut registers = Self::empty();
            instruction::load_vector((&raw mut registers).cast(), from.cast());
            registers
        }
    }

    /// Reads `count` items at any address, by loads that are as wide as it allows.
    ///
    /// # Safety
    /// `count` items fit and exist at `from`. If it `can_overread`, so do 16 bytes on either side.
    #[inline(always)]
    pub unsafe fn load_unaligned(from: *const T, count: usize, can_overread: bool) -> Self {
        let (mut registers, width) = (Self::empty(), width::<T>(count));
        let (to, align) = ((&raw mut registers).cast(), smaller(align_of::<T>(), width));
        // SAFETY: by this function's contract.
        unsafe { instruction::copy_unaligned(to, from.cast(), size_of::<T>() * count, width, align, can_overread) };
        registers
    }

    /// Writes `count` items by wide stores.
    ///
    /// # Safety
    /// `count` items fit, have room at `to`, and pass [`is_aligned`].
    #[inline(always)]
    pub unsafe fn store(&self, to: *mut T, count: usize) {
        // SAFETY: by this function's contract.
        unsafe { self.store_part(0, to, count) }
    }

    /// As [`store`](Self::store), for the items from `first` on.
    ///
    /// # Safety
    /// As there, and `first` is a multiple of `count`.
    #[inline(always)]
    pub unsafe fn store_part(&self, first: usize, to: *mut T, count: usize) {
        let from = core::ptr::from_ref(self).cast::<T>().wrapping_add(first).cast();
        // SAFETY: by this function's contract.
        unsafe { instruction::copy(to.cast(), from, size_of::<T>() * count, width::<T>(count)) };
    }

    /// Item `index`.
    ///
    /// # Safety
    /// It has been set.
    #[inline(always)]
    pub unsafe fn get(&self, index: usize) -> T {
        // SAFETY: by this function's contract.
        unsafe { place_of(core::ptr::from_ref(self).cast::<T>(), index).read() }
    }

    /// The four bytes from `4 * index` on.
    ///
    /// # Safety
    /// They lie within the items.
    #[inline(always)]
    pub(crate) unsafe fn word(&self, index: usize) -> MaybeUninit<u32> {
        // SAFETY: by this function's contract, and the registers are aligned for words.
        unsafe { place_of(core::ptr::from_ref(self).cast::<MaybeUninit<u32>>(), index).read() }
    }

    /// Sets item `index`.
    ///
    /// # Safety
    /// It fits.
    #[inline(always)]
    pub unsafe fn set(&mut self, index: usize, item: T) {
        // SAFETY: by this function's contract.
        unsafe { place_of(core::ptr::from_mut(self).cast::<T>(), index).write(item) }
    }
}
