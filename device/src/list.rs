//! A view as a value: a slice to `core`'s methods, and a key by its items.
//!
//! Bytes are compared and hashed by whole words, wherever they start.

use crate::registers::place_of;
use crate::view::View;
use crate::{Item, SortKey, instruction};
use core::any::TypeId;
use core::cmp::Ordering;
use core::hash::{Hash, Hasher};
use core::mem::MaybeUninit;
use core::ops::{Deref, Range};
use core::{array, slice};

/// The bytes of a word.
pub const WORD: usize = size_of::<u64>();
/// The most words that [`words_at`] reads. Most keys fit in them, so that all their loads are in flight at once.
pub const MOST_WORDS: usize = 4;

/// The reference borrows this copy of the view and not the table, so no item or result can hold it.
impl<T: Item> Deref for View<'_, T> {
    type Target = [T];

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &[T] {
        self.items()
    }
}

impl<T: Item> AsRef<[T]> for View<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T: Item> View<'_, T> {
    /// The items as a slice, which the closure can use but not return. Slices' methods also work on the view itself.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let primes = device.upload(&[2, 3, 5, 7])?;
    /// let found = device.range(0..6).with(&primes).filter(|(n, primes)| primes.as_slice().binary_search(&n).is_ok());
    /// assert_eq!(found.count()?, 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        self
    }

    /// The view of `part`, which a slice's method has cut from this one. Unlike `part`, it can be an item or a key.
    /// Panics unless `part` is empty or lies in this view.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let bytes = device.upload(b"  fig ")?;
    /// let word = device.repeat((), 1).with(&bytes).map(|((), bytes)| bytes.slice_ref(bytes.trim_ascii()));
    /// assert_eq!(word.collect_owned()?.to_vec()?, [b"fig"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    #[must_use]
    pub fn slice_ref(&self, part: &[T]) -> Self {
        let distance = if size_of_val(part) == 0 { 0 } else { part.as_ptr().addr().wrapping_sub(self.as_ptr().addr()) };
        let start = distance / size_of::<T>().max(1);
        let is_inside = start * size_of::<T>() == distance && start <= self.len() && part.len() <= self.len() - start;
        assert!(is_inside, "the slice is no part of this view");
        // SAFETY: that has checked the range.
        unsafe { part_of(*self, start..start + part.len()) }
    }
}

/// [`View::slice`], with no check.
///
/// # Safety
/// The range is in bounds.
#[inline(always)]
pub unsafe fn part_of<T: Item>(view: View<'_, T>, range: Range<usize>) -> View<'_, T> {
    // SAFETY: by this function's contract.
    unsafe { view.slice_unchecked(range) }
}

/// The items as bytes, if they are `u8`.
#[inline(always)]
pub fn if_bytes<T: 'static>(items: &[T]) -> Option<&[u8]> {
    // SAFETY: the types are the same.
    (TypeId::of::<T>() == TypeId::of::<u8>())
        .then(|| unsafe { slice::from_raw_parts(items.as_ptr().cast(), items.len()) })
}

/// `N` little-endian words of bytes from `start` on. Bytes past the end are zero.
///
/// # Safety
/// The bytes are a view's, and `start` is among them.
#[inline(always)]
pub unsafe fn words_at<const N: usize>(bytes: &[u8], start: usize) -> [u64; N] {
    // SAFETY: by this function's contract.
    unsafe { Words { start, len: bytes.len().wrapping_sub(start).min(N * WORD) }.of(bytes) }
}

/// Adjacent bytes of a list: at least one, and at most `N` words of them.
#[derive(Clone, Copy)]
pub(crate) struct Words<const N: usize> {
    pub start: usize,
    len: usize,
}

impl<const N: usize> Words<N> {
    /// These of the `bytes`, as [`words_at`] gives them.
    ///
    /// # Safety
    /// The bytes are a view's, and reach as far.
    #[inline(always)]
    pub unsafe fn of(self, bytes: &[u8]) -> [u64; N] {
        const { assert!(N <= MOST_WORDS) };
        let mut words = MaybeUninit::uninit();
        // SAFETY: by this method's contract. The instruction writes all words.
        unsafe {
            instruction::load_bytes(words.as_mut_ptr(), bytes.as_ptr().add(self.start), self.len);
            array::from_fn(|index| place_of(words.as_ptr().cast::<u64>(), index).read())
        }
    }
}

/// Calls `visit` on `len` bytes, `N` words at a time, until it returns `Some`.
#[inline(always)]
pub(crate) fn find_in_words<const N: usize, R>(len: usize, mut visit: impl FnMut(Words<N>) -> Option<R>) -> Option<R> {
    let mut start = 0;
    let mut left = len;
    // The assembler cannot count these steps. It would unroll the loop, and a warp would then run every copy in turn.
    while left > 0 {
        let len = left.min(N * WORD);
        if let Some(found) = visit(Words { start, len }) {
            return Some(found);
        }
        start = start.wrapping_add(N * WORD);
        left -= len;
    }
    None
}

/// The first words in which the bytes differ, before either ends.
///
/// # Safety
/// Both are a view's.
#[inline(always)]
unsafe fn unequal_words(left: &[u8], right: &[u8]) -> Option<[[u64; MOST_WORDS]; 2]> {
    find_in_words(left.len().min(right.len()), |words| {
        // SAFETY: by this function's contract, and both reach as far.
        let (left, right) = unsafe { (words.of(left), words.of(right)) };
        let difference = (0..MOST_WORDS).fold(0, |bits, index| bits | left[index] ^ right[index]);
        (difference != 0).then_some([left, right])
    })
}

/// The order of bytes that differ somewhere in these words.
#[inline(always)]
fn order_of_words([left, right]: [[u64; MOST_WORDS]; 2]) -> Ordering {
    let earlier = |later, index: usize| if left[index] == right[index] { later } else { (left[index], right[index]) };
    let (left, right) = (0..MOST_WORDS).rfold((0, 0), earlier);
    left.swap_bytes().cmp(&right.swap_bytes())
}

/// The order of two lists, where `compare` gives that of their items, and of bytes the usual one.
#[inline(always)]
#[track_caller]
fn order_by<T: Item + 'static>(left: View<'_, T>, right: View<'_, T>, compare: impl Fn(T, T) -> Ordering) -> Ordering {
    let of_items = match (if_bytes(&left), if_bytes(&right)) {
        (Some(left), Some(right)) => {
            // SAFETY: both are a view's.
            unsafe { unequal_words(left, right) }.map(order_of_words)
        }
        _ => left.iter().zip(right).map(|(left, right)| compare(left, right)).find(|order| order.is_ne()),
    };
    of_items.unwrap_or(left.len().cmp(&right.len()))
}

/// Whether `left` goes strictly before `right` in a sort.
#[inline(always)]
pub fn precedes<T: SortKey>(left: View<'_, T>, right: View<'_, T>) -> bool {
    order_by(left, right, |left, right| right.precedes(left).cmp(&left.precedes(right))).is_lt()
}

impl<T: Item + PartialEq + 'static> PartialEq for View<'_, T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && match (if_bytes(self), if_bytes(other)) {
                // SAFETY: both are a view's.
                (Some(left), Some(right)) => unsafe { unequal_words(left, right) }.is_none(),
                _ => self.iter().zip(other).all(|(left, right)| left == right),
            }
    }
}

impl<T: Item + Eq + 'static> Eq for View<'_, T> {}

impl<T: Item + PartialOrd + 'static> PartialOrd for View<'_, T> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match if_bytes(self) {
            Some(_) => Some(order_by(*self, *other, |_, _| Ordering::Equal)),
            None => self.iter().partial_cmp(other),
        }
    }
}

impl<T: Item + Ord + 'static> Ord for View<'_, T> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        order_by(*self, *other, |left, right| left.cmp(&right))
    }
}

/// It differs from the hash of the same items as a slice.
impl<T: Item + Hash + 'static> Hash for View<'_, T> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if let Some(bytes) = if_bytes(self) {
            // SAFETY: they are a view's.
            hasher.write_u64(unsafe { digest(bytes) });
        } else {
            hasher.write_u32(self.len() as u32);
            self.iter().for_each(|item| item.hash(hasher));
        }
    }
}

/// The bytes and their number, folded into a word. Each step is a bijection, and takes far less than a hasher's.
///
/// # Safety
/// The bytes are a view's.
#[inline(always)]
unsafe fn digest(bytes: &[u8]) -> u64 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    let mut state = (bytes.len() as u64).wrapping_mul(ODD);
    find_in_words::<MOST_WORDS, ()>(bytes.len(), |words| {
        // SAFETY: by this function's contract.
        for word in unsafe { words.of(bytes) } {
            // A product carries bits only upwards, so the high half comes down before and after it.
            let mixed = state ^ word;
            let mixed = (mixed ^ mixed >> 32).wrapping_mul(ODD);
            state = mixed ^ mixed >> 32;
        }
        None
    });
    state
}
