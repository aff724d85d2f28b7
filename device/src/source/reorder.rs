//! Sources that map indices.

use super::{Fit, Source};
use crate::DevicePtr;
use crate::fault::{Failure, fail};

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

/// Every `step`th item.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct StepBy<S> {
    pub base: S,
    pub step: usize,
}

impl<S: Source> Source for StepBy<S> {
    type Item = S::Item;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        self.base.get(index.wrapping_mul(self.step))
    }
}

/// The `split` items of `first`, then those of `second`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Chain<A, B> {
    pub first: A,
    pub second: B,
    pub split: usize,
}

impl<A: Source, B: Source<Item = A::Item>> Source for Chain<A, B> {
    type Item = A::Item;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> A::Item {
        match index.checked_sub(self.split) {
            None => self.first.get(index),
            Some(index) => self.second.get(index),
        }
    }
}

/// The items of `table` at `indices`, each checked against `len`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Gather<S, I, const CHECKS: bool> {
    pub table: S,
    pub len: usize,
    pub indices: I,
}

impl<S: Source, I, const CHECKS: bool> Gather<S, I, CHECKS> {
    #[inline(always)]
    fn look_up(&self, index: usize) -> S::Item {
        if CHECKS && index >= self.len {
            fail(Failure::GATHER_INDEX, index, self.len);
        }
        // SAFETY: just checked, or else by the host.
        unsafe { self.table.get(index) }
    }
}

impl<S: Source, I: Source<Item = usize>, const CHECKS: bool> Source for Gather<S, I, CHECKS> {
    type Item = S::Item;
    const BYTES: usize = I::BYTES;
    const WIDEST: usize = I::WIDEST;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        self.look_up(self.indices.get(index))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.indices.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> S::Item {
        let index = self.indices.load(start, count, fit);
        move |i| self.look_up(index(i))
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.indices.spans(start, count, visit);
    }
}
