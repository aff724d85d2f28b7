//! Merging, and the merge sort of tiles. Whatever `less` answers, each item comes out once.

use super::for_each_index;
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::DevicePtr;
use warpline_device::order::{Bounds, Less, MergeTile, Runs};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

/// Items that one task sorts or merges.
pub(crate) const TILE: usize = 1 << 12;

/// Merges each pair of runs. With `is_copy` it only copies the places that it would merge.
pub(crate) unsafe fn merge<T: Item>(
    runs: Runs<impl Bounds>,
    (first, second): (impl Source<Item = T>, impl Source<Item = T>),
    less: impl Less<T>,
    sink: impl Sink<T>,
    is_copy: bool,
) -> Result<()> {
    // SAFETY: each tile starts where the last one ended, and takes exactly its length from within its runs.
    unsafe {
        let (mut splits, mut end) = (Vec::new(), 0);
        for tile in (0..runs.tiles(TILE)).map(|number| runs.tile(number, TILE)).filter(|tile| tile.from < tile.to) {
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
unsafe fn merge_serially<T: Item>(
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

/// Sorts each tile, within its groups. The sink may be the source's own memory.
pub(crate) unsafe fn sort_tiles<T: Item>(
    source: impl Source<Item = T>,
    len: usize,
    bounds: impl Bounds,
    less: impl Less<T>,
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: tiles are disjoint and in bounds, and a group is read before it is written.
    for_each_index(len.div_ceil(TILE), &|tile| unsafe {
        let (mut start, end, mut items, mut spare) = (tile * TILE, len.min((tile + 1) * TILE), Vec::new(), Vec::new());
        while start < end {
            items.clear();
            items.extend((start..bounds.around(start).end.min(end)).map(|index| source.get(index)));
            sort_serially(&mut items, &mut spare, less);
            items.iter().enumerate().for_each(|(skipped, &item)| sink.put(start + skipped, item));
            start += items.len();
        }
    })
}

/// std's sort may panic if `less` is no order, and is much more code for each closure.
fn sort_serially<T: Item>(items: &mut Vec<T>, spare: &mut Vec<T>, less: impl Less<T>) {
    spare.clone_from(items);
    let (len, mut run) = (items.len(), 1);
    while run < len {
        let (from, to) = (Slice(DevicePtr::new(items.as_mut_ptr())), Store(DevicePtr::new(spare.as_mut_ptr())));
        for left in (0..len).step_by(2 * run) {
            let (middle, right) = (len.min(left + run), len.min(left + 2 * run));
            // SAFETY: both vectors have `len` items.
            unsafe { merge_serially((from, left..middle), (from, middle..right), less, to, left) };
        }
        std::mem::swap(items, spare);
        run *= 2;
    }
}
