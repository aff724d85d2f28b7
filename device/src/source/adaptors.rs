//! Sources that keep their bases' order, and so their wide loads.

use super::{Fit, Source};
use crate::Item;
use crate::registers::larger;

/// A function of each item.
#[derive(Clone, Copy, Debug)]
pub struct Map<S, F> {
    pub(super) base: S,
    pub(super) function: F,
}

impl<S: Source, U: Item, F: Fn(S::Item) -> U + Item> Source for Map<S, F> {
    type Item = U;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = S::HOLDS_NEIGHBOUR;
    const LOOKS_UP_VECTORS: bool = S::LOOKS_UP_VECTORS;
    const HAS_POSITIONS: bool = S::HAS_POSITIONS;
    const IS_COUNTED: bool = S::IS_COUNTED;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> U {
        (self.function)(self.base.get(index))
    }

    #[inline(always)]
    fn has_rows_of(&self, width: usize) -> bool {
        self.base.has_rows_of(width)
    }

    #[inline(always)]
    unsafe fn get_cell(&self, index: usize, position: [usize; 2]) -> U {
        (self.function)(self.base.get_cell(index, position))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.base.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> U {
        let item = self.base.load(start, count, fit);
        move |i| (self.function)(item(i))
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.base.spans(start, count, visit);
    }

    #[inline(always)]
    unsafe fn end(&self, len: usize) -> usize {
        self.base.end(len)
    }
}

/// Pairs of items with the same index.
#[derive(Clone, Copy, Debug)]
pub struct Zip<A, B>(pub(super) A, pub(super) B);

impl<A: Source, B: Source> Source for Zip<A, B> {
    type Item = (A::Item, B::Item);
    const BYTES: usize = A::BYTES + B::BYTES;
    const WIDEST: usize = larger(A::WIDEST, B::WIDEST);
    const HOLDS_NEIGHBOUR: bool = A::HOLDS_NEIGHBOUR || B::HOLDS_NEIGHBOUR;
    const LOOKS_UP_VECTORS: bool = A::LOOKS_UP_VECTORS || B::LOOKS_UP_VECTORS;
    const HAS_POSITIONS: bool = A::HAS_POSITIONS || B::HAS_POSITIONS;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> Self::Item {
        (self.0.get(index), self.1.get(index))
    }

    #[inline(always)]
    fn has_rows_of(&self, width: usize) -> bool {
        self.0.has_rows_of(width) & self.1.has_rows_of(width)
    }

    #[inline(always)]
    unsafe fn get_cell(&self, index: usize, position: [usize; 2]) -> Self::Item {
        (self.0.get_cell(index, position), self.1.get_cell(index, position))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.0.is_aligned(start, count) & self.1.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> Self::Item {
        let left = self.0.load(start, count, fit);
        let right = self.1.load(start, count, fit);
        move |i| (left(i), right(i))
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.0.spans(start, count, visit);
        self.1.spans(start, count, visit);
    }
}

/// Each item with the one before it, if any. The base makes most items twice, but loads them once.
#[derive(Clone, Copy, Debug)]
pub struct Adjacent<S>(pub S);

impl<S: Source> Source for Adjacent<S> {
    type Item = (Option<S::Item>, S::Item);
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = true;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> Self::Item {
        (index.checked_sub(1).map(|before| self.0.get(before)), self.0.get(index))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.0.is_aligned(start, count) & self.0.is_aligned(start, 1)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> Self::Item {
        let of_one = if let Fit::Aligned = fit { fit } else { Fit::Anywhere };
        let before = (start > 0).then(|| self.0.load(start - 1, 1, of_one));
        let item = self.0.load(start, count, fit);
        move |i| (if i == 0 { before.as_ref().map(|before| before(0)) } else { Some(item(i - 1)) }, item(i))
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.0.spans(start, count, visit);
    }
}
