use super::for_each_index;
use super::merge::{TILE, merge_serially};
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::order::Less;
use warpline_device::segments::Bounds;
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

/// Sorts each tile, within its segments. The sink may be the source's own memory.
pub(crate) unsafe fn sort_tiles<T: Item>(
    source: impl Source<Item = T>,
    len: usize,
    bounds: impl Bounds,
    less: impl Less<T>,
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: tiles are disjoint and in bounds, and a segment is read before it is written.
    for_each_index(len.div_ceil(TILE), &|tile| unsafe {
        let (mut start, end) = (tile * TILE, len.min((tile + 1) * TILE));
        let (mut items, mut spare) = (Vec::new(), Vec::new());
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
    let (len, mut list) = (items.len(), 1);
    while list < len {
        let (from, to) = (Slice(DevicePtr::new(items.as_mut_ptr())), Store(DevicePtr::new(spare.as_mut_ptr())));
        for left in (0..len).step_by(2 * list) {
            let (middle, right) = (len.min(left + list), len.min(left + 2 * list));
            // SAFETY: both vectors have `len` items.
            unsafe { merge_serially((from, left..middle), (from, middle..right), less, to, left) };
        }
        std::mem::swap(items, spare);
        list *= 2;
    }
}
