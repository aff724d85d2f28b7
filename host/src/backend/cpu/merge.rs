//! Merging. Whatever `less` answers, each item comes out once.

use super::for_each_index;
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::order::{Less, ListPairs, MergeTile};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Items that one task sorts or merges.
pub(crate) const TILE: usize = 1 << 12;

/// Merges each pair of lists. With `is_copy` it only copies the places that it would merge.
pub(crate) unsafe fn merge<T: Item>(
    lists: ListPairs<impl Bounds>,
    (first, second): (impl Source<Item = T>, impl Source<Item = T>),
    less: impl Less<T>,
    sink: impl Sink<T>,
    is_copy: bool,
) -> Result<()> {
    // SAFETY: each tile starts where the last one ended, and takes exactly its length from within its lists.
    unsafe {
        let (mut splits, mut end) = (Vec::new(), 0);
        for tile in (0..lists.tiles(TILE)).map(|number| lists.tile(number, TILE)).filter(|tile| tile.from < tile.to) {
            let start = if tile.from == tile.left { tile.left } else { end };
            end = if is_copy { tile.to.min(tile.middle) } else { tile.split((tile.to, TILE), &first, &second, &less) };
            end = end.clamp(start, start + (tile.to - tile.from));
            splits.push((tile, start..end));
        }
        for_each_index(splits.len(), &|number| {
            let (MergeTile { middle, from, to, .. }, taken) = splits[number].clone();
            let of_second = middle + (from - taken.start)..middle + (to - taken.end);
            merge_serially((first, taken), (second, of_second), |b, a| !is_copy && less(b, a), sink, from);
        })
    }
}

#[inline]
pub(super) unsafe fn merge_serially<T: Item>(
    (first, mut of_first): (impl Source<Item = T>, Range<usize>),
    (second, mut of_second): (impl Source<Item = T>, Range<usize>),
    less: impl Fn(T, T) -> bool,
    sink: impl Sink<T>,
    mut place: usize,
) {
    // SAFETY: the caller's ranges are in bounds, and the sink has room for both from `place` on.
    unsafe {
        while !of_first.is_empty() && !of_second.is_empty() {
            let (a, b) = (first.get(of_first.start), second.get(of_second.start));
            let takes_second = less(b, a);
            sink.put(place, std::hint::select_unpredictable(takes_second, b, a));
            of_first.start += usize::from(!takes_second);
            of_second.start += usize::from(takes_second);
            place += 1;
        }
        let rest = of_first.map(|index| first.get(index)).chain(of_second.map(|index| second.get(index)));
        rest.enumerate().for_each(|(skipped, item)| sink.put(place + skipped, item));
    }
}
