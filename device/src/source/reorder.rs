//! Sources that map indices, and keep neighbours together.

use super::{Fit, Source};
use crate::DevicePtr;

/// The items from `skipped` on.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Skip<S> {
    pub base: S,
    pub skipped: usize,
}

impl<S: Source> Source for Skip<S> {
    type Item = S::Item;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = S::HOLDS_NEIGHBOUR;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        self.base.get(self.skipped.wrapping_add(index))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.base.is_aligned(self.skipped.wrapping_add(start), count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> S::Item {
        self.base.load(self.skipped.wrapping_add(start), count, fit)
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.base.spans(self.skipped.wrapping_add(start), count, visit);
    }

    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<S::Item>> {
        Some(self.base.stored()?.offset(self.skipped))
    }
}

/// The first `len` items, last first.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Rev<S> {
    pub base: S,
    pub len: usize,
}

impl<S> Rev<S> {
    /// Where the base has the `count` items from `start` on.
    #[inline(always)]
    fn mirror(&self, start: usize, count: usize) -> usize {
        self.len.wrapping_sub(start).wrapping_sub(count)
    }
}

impl<S: Source> Source for Rev<S> {
    type Item = S::Item;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = S::HOLDS_NEIGHBOUR;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        self.base.get(self.mirror(index, 1))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.base.is_aligned(self.mirror(start, count), count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> S::Item {
        let item = self.base.load(self.mirror(start, count), count, fit);
        move |i| item(count - 1 - i)
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.base.spans(self.mirror(start, count), count, visit);
    }
}
