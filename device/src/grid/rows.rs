//! Whole rows: read or written at row numbers of their own, or paired with others.
#![allow(missing_docs, reason = "a type's comment names its fields")]

use super::Positions;
use crate::instruction;
use crate::sink::Sink;
use crate::source::{Fit, Source};

/// The index of the cell at `column` of `row`, in a grid as wide as that of `positions`.
#[inline(always)]
fn cell_at(positions: &Positions<2>, row: usize, column: usize) -> usize {
    row.wrapping_mul(positions.shape()[1]).wrapping_add(column)
}

/// The rows of `cells` whose numbers are the items of `rows`. Those exist, and `positions` has a row for each.
#[derive(Clone, Copy, Debug)]
pub struct GatheredRows<S, J> {
    pub cells: S,
    pub rows: J,
    pub positions: Positions<2>,
}

impl<S, J: Source<Item = usize>> GatheredRows<S, J> {
    /// Where the cell comes from, which is in bounds.
    #[inline(always)]
    unsafe fn origin_of(&self, index: usize) -> usize {
        let [row, column] = self.positions.of(index);
        // SAFETY: each row has a number.
        cell_at(&self.positions, unsafe { self.rows.get(row) }, column)
    }
}

impl<S: Source, J: Source<Item = usize>> Source for GatheredRows<S, J> {
    type Item = S::Item;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const LOOKS_UP_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        // SAFETY: each cell comes from one that exists.
        unsafe { self.cells.get(self.origin_of(index)) }
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.positions.is_aligned(start, count) & self.cells.is_aligned(0, count)
    }

    /// Making a row's number may run a closure, so each item asks for that and for its vector. The optimiser does both once.
    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> S::Item {
        // SAFETY: as in `get`. An aligned vector lies in one row, and is aligned in any other.
        move |i| unsafe {
            match fit {
                Fit::Aligned => self.cells.load(self.origin_of(start), count, fit)(i),
                Fit::Inside | Fit::Anywhere => self.get(start + i),
            }
        }
    }
}

/// Puts each row of `positions` at the row of `inner` that its item of `rows` names, if any. Those exist, and all differ.
#[derive(Clone, Copy, Debug)]
pub struct ScatteredRows<J, K> {
    pub rows: J,
    pub positions: Positions<2>,
    pub inner: K,
}

impl<J: Source<Item = Option<usize>>, K> ScatteredRows<J, K> {
    /// Where the cell goes, which is in bounds.
    #[inline(always)]
    unsafe fn place_of(&self, index: usize) -> Option<usize> {
        let [row, column] = self.positions.of(index);
        // SAFETY: each row has an item.
        unsafe { self.rows.get(row) }.map(|row| cell_at(&self.positions, row, column))
    }
}

impl<T, J: Source<Item = Option<usize>>, K: Sink<T>> Sink<T> for ScatteredRows<J, K> {
    const WIDEST: usize = K::WIDEST;

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        // SAFETY: the place exists, and no other cell has it.
        unsafe {
            if let Some(place) = self.place_of(index) {
                self.inner.put(place, item);
            }
        }
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.positions.is_aligned(start, count) & self.inner.is_aligned(0, count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        // SAFETY: as in `put`. An aligned vector lies in one row, and is aligned in any other.
        unsafe {
            // The cells' loads need not wait for their place.
            instruction::pin_loads();
            match self.place_of(start) {
                Some(place) => self.inner.put_wide(place, count, item),
                // A row that is dropped is still made, so that no panic or effect is missed.
                None => (0..count).for_each(|i| _ = item(i)),
            }
        }
    }
}

/// For each row of `left` with each row of `right`, the fold by `step` from `first` on of their cells, column by column.
/// They have so many `rows`, all `width` long.
#[derive(Clone, Copy, Debug)]
pub struct RowPairs<L, R, A, F> {
    pub left: L,
    pub right: R,
    pub rows: [usize; 2],
    pub width: usize,
    pub first: A,
    pub step: F,
}

impl<L: Source, R: Source, A: Copy, F: Fn(A, L::Item, R::Item) -> A> RowPairs<L, R, A, F> {
    /// The fold of one pair, by itself.
    ///
    /// # Safety
    /// Both rows exist.
    #[inline(always)]
    pub unsafe fn fold(&self, [left, right]: [usize; 2]) -> A {
        // SAFETY: by this method's contract.
        (0..self.width).fold(self.first, |fold, column| unsafe {
            (self.step)(fold, self.left.get(left * self.width + column), self.right.get(right * self.width + column))
        })
    }
}
