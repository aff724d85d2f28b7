//! Orders of items, as their indices.

use crate::plan::Plan;
use crate::primitives::{Dense, apply, copy};
use crate::runtime::{Array, Job, Scratch};
use crate::{Item, Result};
use std::mem::MaybeUninit;
use warpline_device::grid::Coordinate;
use warpline_device::sink::Store;
use warpline_device::source::{Slice, Source};

/// Each index below some length, once. Four bytes take less memory and time, where they are enough.
pub(super) struct Permutation<I>(Array<I>);

impl<I: Coordinate> Permutation<I> {
    /// The numbers `0..len`, as `sort` leaves them. That only moves them.
    pub fn sorted_by(job: &Job, len: usize, sort: impl FnOnce(Scratch<I>) -> Result<()>) -> Result<Self> {
        let mut indices = Dense::indices(len).mapped(I::of).collect(job)?;
        sort(indices.scratch()).map(|()| Self(indices))
    }

    pub fn into_indices(self) -> Array<I> {
        self.0
    }

    /// Puts as many items in this order. Neighbouring threads move neighbouring words of an item, so a warp's accesses are
    /// adjacent.
    pub fn apply<T: Item>(&self, job: &Job, items: Spare<T>) -> Result<()> {
        assert_eq!(self.0.len(), items.room.len());
        let order = Slice(self.0.start());
        let fits = |bytes| !job.is_on_cpu() && items.items.start().as_ptr().addr().is_multiple_of(bytes);
        // SAFETY: the order holds each index once. An item is whole words, and aligned for them.
        unsafe {
            if const { size_of::<T>().is_multiple_of(8) } && fits(8) {
                items.permute_words::<u64, I>(job, order)
            } else if const { size_of::<T>() % 8 == 4 } && fits(4) {
                items.permute_words::<u32, I>(job, order)
            } else {
                items.permute(job, order.map(I::widened))
            }
        }
    }
}

/// Items, with the room that they need to change places.
pub(crate) struct Spare<'a, T> {
    items: Scratch<'a, T>,
    room: Array<T>,
}

impl<'a, T: Item> Spare<'a, T> {
    pub fn new(job: &Job, items: Scratch<'a, T>) -> Result<Self> {
        // SAFETY: each method fills the room before it reads that.
        Ok(Self { items, room: unsafe { Array::uninit(job.device(), items.len()) }? })
    }

    /// Puts the items in `order`.
    ///
    /// # Safety
    /// The order holds each index once.
    pub unsafe fn permute(mut self, job: &Job, order: impl Source<Item = usize>) -> Result<()> {
        let items = self.items;
        let room = self.room.scratch();
        // SAFETY: by this method's contract.
        unsafe {
            apply(job, items.items().at(Dense { source: order, len: room.len() }), Store(room.start()))?;
            copy(job, room.items(), items.start())
        }
    }

    /// The same for items that are whole, aligned words of type `W`.
    unsafe fn permute_words<W: Item, I: Coordinate>(mut self, job: &Job, order: Slice<I>) -> Result<()> {
        let words = self.items.start().cast::<MaybeUninit<W>>();
        let room = self.room.scratch();
        let len = room.len() * size_of::<T>() / size_of::<W>();
        // SAFETY: by this method's contract.
        unsafe {
            let word = move |index: usize| {
                let each = const { size_of::<T>().div_ceil(size_of::<W>()) }.max(1);
                words.read(order.get(index / each).widened() * each + index % each)
            };
            apply(job, Dense::indices(len).mapped(word), Store(room.start().cast()))?;
            copy(job, room.items(), self.items.start())
        }
    }
}
