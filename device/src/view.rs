//! How a closure reads and writes device data other than its item.

use crate::atomic::{self, AtomicInteger, AtomicNumber};
use crate::loops::unrolled;
use crate::registers::opaque;
use crate::{DevicePtr, Item, instruction};
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::{Index, Range, RangeBounds};
use core::slice;

/// A table that a closure can read, or a list in one. It comes from `with(&table)`.
///
/// It dereferences to a slice. It is compared, ordered and hashed by its items, so it can be a key.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    start: DevicePtr<T>,
    len: usize,
    /// The GPU that has the items, counted from 1, or 0 for the host. A view of a leaked vector is `'static`, so it can
    /// reach any other.
    gpu: u32,
    borrow: PhantomData<&'a [T]>,
}

/// A view of `len` items at `start`, in the memory of `gpu`.
///
/// # Safety
/// They are a vector's or scratch, are there while the view lives, and nothing writes them meanwhile.
#[inline(always)]
pub unsafe fn view<'a, T>(start: DevicePtr<T>, len: usize, gpu: impl Into<u32>) -> View<'a, T> {
    View { start, len, gpu: gpu.into(), borrow: PhantomData }
}

impl<'a, T: Item> View<'a, T> {
    /// The number of items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let table = device.upload(&[10, 20])?;
    /// assert_eq!(device.repeat((), 1).with(&table).map(|((), table)| table.len()).get(0)?, 2);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let table = device.upload(&[10, 20])?;
    /// assert!(device.repeat((), 1).with(table.slice(2..)).all(|((), table)| table.is_empty())?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Item `index`, or `None` past the end.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let table = device.upload(&[10, 20])?;
    /// let found = device.range(1..3).with(&table).map(|(i, table)| table.get(i));
    /// assert_eq!(found.collect()?.to_vec()?, [Some(20), None]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        (index < self.len).then(|| self[index])
    }

    /// The items, by value. Unlike indexing, it checks no bounds for each.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let table = device.upload(&[10, 20, 30])?;
    /// let below = device.upload(&[25, 5])?;
    /// let counts = below.iter().with(&table).map(|(limit, table)| table.iter().filter(|&x| x < limit).count());
    /// assert_eq!(counts.collect()?.to_vec()?, [2, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn iter(&self) -> ViewIter<'a, T> {
        ViewIter { items: self.items(), left: 0..self.len }
    }

    /// The items in `range`. Panics if that is out of bounds.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let table = device.upload(&[1, 2, 4, 8])?;
    /// let windows = device.range(0..3).with(&table).map(|(i, table)| table.slice(i..i + 2).iter().sum::<i32>());
    /// assert_eq!(windows.collect()?.to_vec()?, [3, 6, 12]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let items = &self.items()[(range.start_bound().cloned(), range.end_bound().cloned())];
        Self { start: DevicePtr::new(items.as_ptr().cast_mut()), len: items.len(), ..*self }
    }

    /// # Safety
    /// The range is in bounds.
    #[inline(always)]
    pub(crate) unsafe fn slice_unchecked(self, range: Range<usize>) -> Self {
        Self { start: self.start.offset(range.start), len: range.end.wrapping_sub(range.start), ..self }
    }

    /// This stays private: a reference that lives as long as the table could be stored, and followed on another device.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn items(&self) -> &'a [T] {
        self.check_device();
        // SAFETY: the items are this device's, and nothing writes them. An atomic view never calls this.
        unsafe { slice::from_raw_parts(self.start.items(), self.len) }
    }

    #[inline(always)]
    #[track_caller]
    fn check_device(&self) {
        assert!(self.gpu == instruction::gpu(), "the host cannot use a view of a GPU's memory");
    }

    #[inline(always)]
    #[track_caller]
    fn place(&self, index: usize) -> *mut T {
        self.check_device();
        assert!(index < self.len, "index out of bounds: the len is {} but the index is {index}", self.len);
        // SAFETY: the items are a vector's or scratch, and the index is among them.
        unsafe { self.start.items().add(index) }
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

impl<'a, T: Item> IntoIterator for View<'a, T> {
    type Item = T;
    type IntoIter = ViewIter<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T: Item> IntoIterator for &View<'a, T> {
    type Item = T;
    type IntoIter = ViewIter<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The items of a [`View`], by value.
#[derive(Clone, Debug)]
pub struct ViewIter<'a, T> {
    items: &'a [T],
    /// Indices, since the optimiser would lose the alignment of a pointer that moves.
    left: Range<usize>,
}

impl<T: Copy> ViewIter<'_, T> {
    /// The item at an index that was taken from `left`.
    #[inline(always)]
    fn item(&self, index: Option<usize>) -> Option<T> {
        // SAFETY: `left` holds only indices of the items.
        index.map(|index| unsafe { *self.items.get_unchecked(index) })
    }
}

impl<T: Copy> Iterator for ViewIter<'_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        let index = self.left.next();
        self.item(index)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        let index = self.left.nth(skipped);
        self.item(index)
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, T) -> B>(self, first: B, mut step: F) -> B {
        // SAFETY: `left` holds only indices of the items, and its start never passes its end.
        let items = unsafe { self.items.get_unchecked(self.left) };
        let (fold, rest) = match const { size_of::<T>() } {
            16 => fold_early::<_, _, 6>(items, first, &mut step),
            32 => fold_early::<_, _, 3>(items, first, &mut step),
            _ => (first, items),
        };
        rest.iter().copied().fold(fold, step)
    }
}

/// Folds whole batches, and gives the rest. Two take turns, so that one is on its way while the other is folded.
#[inline(always)]
fn fold_early<T: Copy, B, const BATCH: usize>(items: &[T], mut fold: B, mut step: impl FnMut(B, T) -> B) -> (B, &[T]) {
    let (batches, rest) = items.as_chunks::<BATCH>();
    let Some(last) = batches.len().checked_sub(1) else { return (fold, rest) };
    // SAFETY: the index is at most that of the last batch. A check would put each load under a predicate.
    let batch = |index: usize| unsafe { batches.get_unchecked(index.min(last)) };
    let mut held = MaybeUninit::<[[T; BATCH]; 2]>::uninit();
    // If every way into the loop loaded them, the optimiser would move the loads back into it.
    if opaque(1) > 0 {
        held.write([*batch(0), *batch(1)]);
    }
    for pair in 0..batches.len().div_ceil(2) {
        for turn in unrolled(2) {
            // This branch also keeps the assembler from putting off the first turn's loads.
            if turn == 0 || opaque(2 * pair) < last {
                let later = batch(2 * pair + turn + 2);
                for i in unrolled(BATCH) {
                    // SAFETY: they have been written above.
                    let item = unsafe { &mut held.assume_init_mut()[turn][i] };
                    fold = step(fold, *item);
                    *item = later[i];
                }
            }
        }
    }
    (fold, rest)
}

impl<T: Copy> DoubleEndedIterator for ViewIter<'_, T> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<T> {
        let index = self.left.next_back();
        self.item(index)
    }
}

impl<T: Copy> ExactSizeIterator for ViewIter<'_, T> {}

impl<T: Copy> FusedIterator for ViewIter<'_, T> {}

/// A table that a closure can update from many threads. It comes from `with(table.atomic())`.
///
/// Every access is relaxed, and panics if its index is out of bounds.
#[derive(Clone, Copy, Debug)]
pub struct AtomicView<'a, T>(View<'a, T>);

/// An atomic view of `len` items at `start`.
///
/// # Safety
/// They are there while the view lives, and nothing else touches them meanwhile.
#[inline(always)]
pub unsafe fn atomic_view<'a, T>(start: DevicePtr<T>, len: usize, gpu: u32) -> AtomicView<'a, T> {
    AtomicView(View { start, len, gpu, borrow: PhantomData })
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
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload(&[0u32; 3])?;
    /// assert_eq!(device.repeat((), 1).with(x.atomic()).map(|((), x)| x.len()).get(0)?, 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut x = device.upload::<u32>(&[])?;
    /// assert!(device.repeat((), 1).with(x.atomic()).all(|((), x)| x.is_empty())?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    atomic_methods! {
        /// Item `index`.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut x = device.upload(&[4, 5])?;
        /// assert_eq!(device.range(0..2).with(x.atomic()).map(|(i, x)| x.load(i)).sum()?, 9);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        load() -> T;
        /// Sets item `index`.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut x = device.upload(&[0, 0])?;
        /// device.repeat(1, 10).with(x.atomic()).for_each(|(i, x)| x.store(i, 7))?;
        /// assert_eq!(x.to_vec()?, [0, 7]);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        store(value);
        /// Sets item `index`, and returns its old value.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut token = device.upload(&[1])?;
        /// assert_eq!(device.range(0..10).with(token.atomic()).map(|(_, token)| token.swap(0, 0)).sum()?, 1);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        swap(value) -> T;
        /// Adds to item `index`, wrapping for integers, and returns its old value.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut total = device.upload(&[0.0f32])?;
        /// device.repeat(0.5, 10).with(total.atomic()).for_each(|(half, total)| _ = total.fetch_add(0, half))?;
        /// assert_eq!(total.get(0)?, 5.0);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_add(value) -> T;
        /// Sets item `index` if it has the bits of `current`. Returns its old value, as `Ok` if it was replaced.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut owner = device.upload(&[0])?;
        /// let claims = device.range(1..10).with(owner.atomic()).map(|(i, owner)| owner.compare_exchange(0, 0, i));
        /// assert_eq!(claims.filter(|claim| claim.is_ok()).count()?, 1);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        compare_exchange(current, new) -> Result<T, T>;
    }
}

impl<T: AtomicInteger> AtomicView<'_, T> {
    atomic_methods! {
        /// Keeps the smaller of item `index` and `value`, and returns the old item.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut least = device.upload(&[100])?;
        /// device.range(-3..3).with(least.atomic()).for_each(|(i, least)| _ = least.fetch_min(0, i))?;
        /// assert_eq!(least.get(0)?, -3);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_min(value) -> T;
        /// Keeps the greater of item `index` and `value`, and returns the old item.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut greatest = device.upload(&[-100])?;
        /// device.range(-3..3).with(greatest.atomic()).for_each(|(i, greatest)| _ = greatest.fetch_max(0, i))?;
        /// assert_eq!(greatest.get(0)?, 2);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_max(value) -> T;
        /// Bitwise and on item `index`. Returns its old value.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut bits = device.upload(&[0xFFu32])?;
        /// device.range(0..4).with(bits.atomic()).for_each(|(i, bits)| _ = bits.fetch_and(0, !(1 << i)))?;
        /// assert_eq!(bits.get(0)?, 0xF0);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_and(value) -> T;
        /// Bitwise or on item `index`. Returns its old value.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut bits = device.upload(&[0u32])?;
        /// device.range(0..4).with(bits.atomic()).for_each(|(i, bits)| _ = bits.fetch_or(0, 1 << i))?;
        /// assert_eq!(bits.get(0)?, 0xF);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_or(value) -> T;
        /// Bitwise xor on item `index`. Returns its old value.
        ///
        /// ```
        /// # use warpline::prelude::*;
        /// # let device = Device::cpu();
        /// let mut parity = device.upload(&[0u32])?;
        /// device.repeat(1, 7).with(parity.atomic()).for_each(|(one, parity)| _ = parity.fetch_xor(0, one))?;
        /// assert_eq!(parity.get(0)?, 1);
        /// # Ok::<(), warpline::Error>(())
        /// ```
        fetch_xor(value) -> T;
    }
}
