//! Lets one function read either a device's views or the host's slices.

use std::ops::{Index, Range};
use warpline::{Item, View};

/// The methods of a [`View`]. Each checks its bounds.
pub trait Table<T>: Index<usize, Output = T> + Copy {
    fn len(&self) -> usize;
    fn get(&self, index: usize) -> Option<T>;
    fn slice(&self, range: Range<usize>) -> Self;
    fn iter(self) -> impl Iterator<Item = T>;
}

impl<T: Item> Table<T> for View<'_, T> {
    #[inline(always)]
    fn len(&self) -> usize {
        View::len(self)
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Option<T> {
        View::get(self, index)
    }

    #[inline(always)]
    fn slice(&self, range: Range<usize>) -> Self {
        View::slice(self, range)
    }

    #[inline(always)]
    fn iter(self) -> impl Iterator<Item = T> {
        View::iter(&self)
    }
}

/// A slice of the host's.
#[derive(Clone, Copy)]
pub struct Host<'a, T>(pub &'a [T]);

impl<T> Index<usize> for Host<'_, T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

impl<T: Copy> Table<T> for Host<'_, T> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> Option<T> {
        self.0.get(index).copied()
    }

    fn slice(&self, range: Range<usize>) -> Self {
        Host(&self.0[range])
    }

    fn iter(self) -> impl Iterator<Item = T> {
        self.0.iter().copied()
    }
}

/// Where the items of `row` are, in a table whose rows differ in length.
pub fn span(starts: impl Table<u32>, row: usize) -> Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}
