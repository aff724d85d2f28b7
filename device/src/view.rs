//! How a closure reads and writes device data other than its item.

use crate::atomic::{self, AtomicInteger, AtomicNumber};
use crate::{DevicePtr, Item};
use core::marker::PhantomData;
use core::ops::Index;

/// A table that a closure can read. It comes from `with(&table)`.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    start: DevicePtr<T>,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

/// A view of `len` items at `start`.
///
/// # Safety
/// Only their device uses the view, and nothing writes them meanwhile.
pub unsafe fn view<'a, T>(start: DevicePtr<T>, len: usize) -> View<'a, T> {
    View { start, len, borrow: PhantomData }
}

impl<T: Item> View<'_, T> {
    /// The number of items.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Item `index`, or `None` past the end.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len).then(|| self[index])
    }

    #[inline(always)]
    #[track_caller]
    fn place(&self, index: usize) -> *mut T {
        assert!(index < self.len, "index out of bounds: the len is {} but the index is {index}", self.len);
        self.start.as_ptr().wrapping_add(index)
    }
}

impl<T: Item> Index<usize> for View<'_, T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the place is in bounds, and nothing writes it.
        unsafe { &*self.place(index) }
    }
}

/// A table that a closure can update from many threads. It comes from `with(table.atomic())`.
///
/// Every access is relaxed, and panics if its index is out of bounds.
#[derive(Clone, Copy, Debug)]
pub struct AtomicView<'a, T>(View<'a, T>);

/// An atomic view of `len` items at `start`.
///
/// # Safety
/// Only their device uses the view, and nothing else touches them meanwhile.
pub unsafe fn atomic_view<'a, T>(start: DevicePtr<T>, len: usize) -> AtomicView<'a, T> {
    AtomicView(View { start, len, borrow: PhantomData })
}

macro_rules! atomic_methods {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $name(&self, index: usize, $($operand: T),*) $(-> $result)? {
            // SAFETY: the place is in bounds, and all accesses to it are atomic.
            unsafe { atomic::$name(self.0.place(index), $($operand),*) }
        }
    )*};
}

impl<T: AtomicNumber> AtomicView<'_, T> {
    /// The number of items.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    atomic_methods! {
        /// Item `index`.
        load() -> T;
        /// Sets item `index`.
        store(value);
        /// Sets item `index`, and returns its old value.
        swap(value) -> T;
        /// Adds to item `index`, wrapping for integers, and returns its old value.
        fetch_add(value) -> T;
        /// Sets item `index` if it has the bits of `current`. Returns its old value, as `Ok` if it was replaced.
        compare_exchange(current, new) -> Result<T, T>;
    }
}

impl<T: AtomicInteger> AtomicView<'_, T> {
    atomic_methods! {
        /// Keeps the smaller of item `index` and `value`, and returns the old item.
        fetch_min(value) -> T;
        /// Keeps the greater of item `index` and `value`, and returns the old item.
        fetch_max(value) -> T;
        /// Bitwise and on item `index`. Returns its old value.
        fetch_and(value) -> T;
        /// Bitwise or on item `index`. Returns its old value.
        fetch_or(value) -> T;
        /// Bitwise xor on item `index`. Returns its old value.
        fetch_xor(value) -> T;
    }
}
