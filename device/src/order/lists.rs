//! Which items a merge pass brings together, and how its output is cut into tiles.

use super::partition_point;
use crate::Item;
use crate::segments::Bounds;
use crate::source::Source;

/// Whether its first argument goes strictly before its second. It may lie: the items then come in some order.
pub trait Less<T>: Fn(T, T) -> bool + Item {}

impl<T, F: Fn(T, T) -> bool + Item> Less<T> for F {}

/// `len` places in pairs of sorted lists. A pair has `period` places, of which the first list has `first_len`.
#[derive(Clone, Copy)]
pub struct ListPairs<B> {
    pub len: usize,
    pub period: usize,
    pub first_len: usize,
    /// Where there are several segments, only the one that lies across both lists is merged.
    pub bounds: B,
}

/// A piece of a merge's output: the places `from..to` of the lists `left..middle` and `middle..right`.
#[derive(Clone, Copy, Default)]
pub struct MergeTile {
    pub left: usize,
    pub middle: usize,
    pub right: usize,
    pub from: usize,
    pub to: usize,
}

impl<B: Bounds> ListPairs<B> {
    pub fn tiles(&self, tile_len: usize) -> usize {
        self.len / self.period * self.period.div_ceil(tile_len) + (self.len % self.period).div_ceil(tile_len)
    }

    /// # Safety
    /// As for [`Bounds::around`].
    #[inline(always)]
    pub unsafe fn tile(&self, number: usize, tile_len: usize) -> MergeTile {
        let tiles_in_pair = self.period.div_ceil(tile_len);
        let start = self.len.min(number / tiles_in_pair * self.period);
        let middle = self.len.min(start + self.first_len);
        let end = self.len.min(start + self.period);
        // SAFETY: by this function's contract.
        let group = unsafe { self.bounds.around(middle) };
        let is_needed = B::IS_WHOLE || (group.start < middle && middle < end);
        let (left, right) = if is_needed { (start.max(group.start), end.min(group.end)) } else { (middle, middle) };
        let from = start + number % tiles_in_pair * tile_len;
        MergeTile { left, middle, right, from: from.max(left).min(right), to: (from + tile_len).max(left).min(right) }
    }
}

impl MergeTile {
    /// Where the first list stands once the merge has filled the places before `place`. It goes first on a tie.
    ///
    /// It first searches in strides of `tile_len`. All tiles then probe the same few items, which stay in the cache.
    ///
    /// # Safety
    /// `first` and `second` have the places of their lists, and `place` is in `left..=right`.
    #[inline(always)]
    pub unsafe fn split<T>(
        &self,
        (place, tile_len): (usize, usize),
        first: &impl Source<Item = T>,
        second: &impl Source<Item = T>,
        less: &impl Less<T>,
    ) -> usize {
        let Self { left, middle, right, .. } = *self;
        // SAFETY: the limits keep both places within their lists.
        let is_taken = |i| unsafe { !less(second.get(middle + (place - 1 - i)), first.get(i)) };
        let low = left.max(place.saturating_sub(right - middle));
        let high = middle.min(place);
        match partition_point(0, (high - low).div_ceil(tile_len), |strides| is_taken(low + strides * tile_len)) {
            0 => low,
            strides => {
                partition_point(low + (strides - 1) * tile_len + 1, high.min(low + strides * tile_len), is_taken)
            }
        }
    }
}
