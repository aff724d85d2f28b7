use super::prefix::Prefix;
use super::{STRIP, Scan, block_len, for_each_index};
use crate::{Item, Result};
use warpline_device::segments::Whole;
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::{Skip, Source};

/// Longer chunks are each shared among all threads.
const LONGEST_ALONE: usize = 1 << 17;

/// Scans each chunk of `size` items, grouped from the chunk's own start.
pub(crate) unsafe fn scan_chunks<T: Item>(
    (source, len): (impl Source<Item = T>, usize),
    size: usize,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: chunks are disjoint and in bounds, and each item is made before it is put.
    unsafe {
        if size > LONGEST_ALONE {
            return (0..len).step_by(size).try_for_each(|start| {
                let chunk = Skip { base: source, origin: start }.map(|item| ((), item));
                let sink = Calling(move |index, item| sink.put(start + index, item));
                Scan { source: chunk, len: size.min(len - start), bounds: Whole, op, output }.put(sink)
            });
        }
        let share = block_len(len).next_multiple_of(size);
        for_each_index(len.div_ceil(share), &|task| {
            let (source, sink, mut strips) = (source, sink, Prefix::new());
            for start in (task * share..len.min((task + 1) * share)).step_by(size) {
                let end = len.min(start + size);
                let mut before = None;
                for first in (start..end).step_by(STRIP) {
                    // A strip has a fold of its own, so that no item is added to a much larger sum.
                    let carry = strips.get();
                    let mut within = None;
                    for index in first..end.min(first + STRIP) {
                        let item = source.get(index);
                        let own = *within.insert(within.map_or(item, |within| op(within, item)));
                        let through = carry.map_or(own, |carry| op(carry, own));
                        sink.put(index, output(before.replace(through), through));
                    }
                    within.filter(|_| first + STRIP < end).inspect(|&fold| strips.push(fold, op));
                }
                strips.take();
            }
        })
    }
}
