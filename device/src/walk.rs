//! Lines of items, and the closures that walk along them with a state.
#![allow(missing_docs, reason = "a type's comment names its parts")]

use crate::Item;
use crate::grid::{ColumnSizes, Divisor};
use crate::segments::Bounds;

/// A caller's closures, which take the items of a line one after another.
pub trait Walker<T>: Item {
    type State: Item;
    type Output: Item;
    /// Whether it goes from a line's last item to its first.
    const IS_BACKWARDS: bool;

    /// The state before `item`, at which a walk begins.
    fn start(&self, item: T) -> Self::State;

    fn step(&self, state: &mut Self::State, item: T) -> Self::Output;
}

/// The closures of a walk: `A` gives a group's first state, and `F` takes one step.
#[derive(Clone, Copy, Debug)]
pub struct Stepping<A, F, const IS_BACKWARDS: bool> {
    #[doc(hidden)]
    pub start: A,
    #[doc(hidden)]
    pub step: F,
}

impl<T, S: Item, U: Item, A, F, const IS_BACKWARDS: bool> Walker<T> for Stepping<A, F, IS_BACKWARDS>
where
    A: Fn(T) -> S + Item,
    F: Fn(&mut S, T) -> U + Item,
{
    type State = S;
    type Output = U;
    const IS_BACKWARDS: bool = IS_BACKWARDS;

    #[inline(always)]
    fn start(&self, item: T) -> S {
        (self.start)(item)
    }

    #[inline(always)]
    fn step(&self, state: &mut S, item: T) -> U {
        (self.step)(state, item)
    }
}

/// Where the items of one line lie.
#[derive(Clone, Copy, Debug)]
pub struct Track {
    pub start: usize,
    pub len: usize,
    pub stride: usize,
}

impl Track {
    /// The lowest index among the `count` items that a walk meets after `done` others.
    #[inline(always)]
    pub fn index(self, done: usize, count: usize, is_backwards: bool) -> usize {
        let skipped = if is_backwards { self.len.wrapping_sub(done).wrapping_sub(count) } else { done };
        self.start.wrapping_add(skipped.wrapping_mul(self.stride))
    }
}

/// Lines that have no item in common: segments, or [`ColumnTracks`].
pub trait Tracks: Item {
    /// Whether each line's items are adjacent.
    const ARE_ADJACENT: bool;
    /// Whether the lines may have any lengths.
    const ARE_UNEVEN: bool = false;

    fn lines(&self) -> usize;

    /// # Safety
    /// The line exists, and any offsets have been checked.
    unsafe fn track(&self, line: usize) -> Track;
}

impl<B: Bounds> Tracks for B {
    const ARE_ADJACENT: bool = true;
    const ARE_UNEVEN: bool = B::ARE_STORED;

    #[inline(always)]
    fn lines(&self) -> usize {
        self.count() - 1
    }

    #[inline(always)]
    unsafe fn track(&self, line: usize) -> Track {
        // SAFETY: a segment has both its offsets.
        let [start, end] = unsafe { [self.offset(line), self.offset(line + 1)] };
        Track { start, len: end - start, stride: 1 }
    }
}

/// The columns of a grid.
#[derive(Clone, Copy, Debug)]
pub struct ColumnTracks {
    sizes: ColumnSizes,
    inner: Divisor,
}

impl ColumnTracks {
    pub fn new(sizes: ColumnSizes) -> Self {
        Self { sizes, inner: Divisor::new(sizes.inner) }
    }
}

impl Tracks for ColumnTracks {
    const ARE_ADJACENT: bool = false;

    #[inline(always)]
    fn lines(&self) -> usize {
        self.sizes.columns()
    }

    #[inline(always)]
    unsafe fn track(&self, line: usize) -> Track {
        let (matrix, across) = self.inner.divide(line);
        Track { start: self.sizes.start_of(matrix, 0) + across, len: self.sizes.len, stride: self.sizes.inner }
    }
}
