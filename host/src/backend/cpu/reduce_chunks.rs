use super::{block_len, for_each_index};
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The items of a piece of a long chunk, among `len` in all. It is a power of two.
pub(crate) fn chunk_piece(len: usize) -> usize {
    block_len(len)
}

/// Folds each of the `pieces` of chunks of `size` items into `partials`, or into the sink if a chunk is one `piece`.
pub(crate) unsafe fn reduce_chunks<T: Item>(
    (source, len): (impl Source<Item = T>, usize),
    [size, piece, pieces]: [usize; 3],
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<T>,
    partials: DevicePtr<T>,
) -> Result<()> {
    let (each, in_task) = (size.div_ceil(piece), piece.div_ceil(size));
    // SAFETY: pieces are disjoint, in bounds and not empty.
    for_each_index(pieces.div_ceil(in_task), &|task| unsafe {
        let item = move |index| source.get(index);
        if each > 1 {
            let (chunk, skipped) = (task / each * size, task % each * piece);
            let count = piece.min(size.min(len - chunk) - skipped);
            return partials.write(task, fold_in_pairs(&item, chunk + skipped, count, op));
        }
        for chunk in task * in_task..pieces.min((task + 1) * in_task) {
            sink.put(chunk, fold_in_pairs(&item, chunk * size, size.min(len - chunk * size), op));
        }
    })
}

/// The fold of the `count` items at `start`, which are some. It groups them as a GPU does, which keeps the rounding error
/// of a float sum small.
pub(super) fn fold_in_pairs<T>(
    item: &impl Fn(usize) -> T,
    start: usize,
    count: usize,
    op: impl Fn(T, T) -> T + Copy,
) -> T {
    let two = |first: usize| op(item(first), item(first + 1));
    let four = |first: usize| op(two(first), two(first + 2));
    match count {
        1 => item(start),
        2 => two(start),
        4 => four(start),
        // The common leaf saves most calls.
        16 => op(op(four(start), four(start + 4)), op(four(start + 8), four(start + 12))),
        _ => {
            let half = count.next_power_of_two() / 2;
            op(fold_in_pairs(item, start, half, op), fold_in_pairs(item, start + half, count - half, op))
        }
    }
}
