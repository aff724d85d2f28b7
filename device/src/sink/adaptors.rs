//! Sinks that pass items on.

use super::Sink;
use crate::Item;
use crate::registers::larger;
use crate::source::{Fit, Source};

/// Drops each item, once it has been made.
#[derive(Clone, Copy, Debug)]
pub struct Discard;

impl<T> Sink<T> for Discard {
    #[inline(always)]
    unsafe fn put(&self, _: usize, _: T) {}
}

/// Passes on a function of each item.
#[derive(Clone, Copy, Debug)]
pub struct Mapped<F, K> {
    pub function: F,
    pub inner: K,
}

impl<T, U, F: Fn(T) -> U + Item, K: Sink<U>> Sink<T> for Mapped<F, K> {
    const WIDEST: usize = K::WIDEST;

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        self.inner.put(index, (self.function)(item));
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.inner.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        self.inner.put_wide(start, count, |i| (self.function)(item(i)));
    }
}

/// Passes on the items that are `Some`, under the indices that they came with.
#[derive(Clone, Copy, Debug)]
pub struct Present<K>(pub K);

impl<T, K: Sink<T>> Sink<Option<T>> for Present<K> {
    #[inline(always)]
    unsafe fn put(&self, index: usize, item: Option<T>) {
        if let Some(item) = item {
            self.0.put(index, item);
        }
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.0.is_aligned(start, count)
    }
}

/// Pairs each item with the one that `other` has at its index.
#[derive(Clone, Copy, Debug)]
pub struct Zipped<S, K> {
    pub other: S,
    pub inner: K,
}

impl<T, S: Source, K: Sink<(T, S::Item)>> Sink<T> for Zipped<S, K> {
    const WIDEST: usize = larger(S::WIDEST, K::WIDEST);

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        self.inner.put(index, (item, self.other.get(index)));
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.other.is_aligned(start, count) & self.inner.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        let other = self.other.load(start, count, Fit::Aligned);
        self.inner.put_wide(start, count, |i| (item(i), other(i)));
    }
}

/// Drops the items from `len` on, so it has room for any index.
#[derive(Clone, Copy, Debug)]
pub struct Clipped<K> {
    pub len: usize,
    pub inner: K,
}

impl<T, K: Sink<T>> Sink<T> for Clipped<K> {
    const WIDEST: usize = K::WIDEST;

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        if index < self.len {
            self.inner.put(index, item);
        }
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.inner.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        if start + count <= self.len {
            self.inner.put_wide(start, count, item);
        } else {
            (0..count).for_each(|i| self.put(start + i, item(i)));
        }
    }
}

/// Hands each index and item to a function.
#[derive(Clone, Copy, Debug)]
pub struct Calling<F>(pub F);

impl<T, F: Fn(usize, T) + Item> Sink<T> for Calling<F> {
    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        self.0(index, item);
    }
}
