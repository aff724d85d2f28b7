use super::for_each_index;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::segments::{ChunkPieces, Piece};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Folds each of the `pieces` into `partials`, or into the sink if a chunk is one piece.
pub(crate) unsafe fn reduce_chunks<T: Item>(
    source: impl Source<Item = T>,
    pieces: ChunkPieces,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<T>,
    partials: DevicePtr<T>,
) -> Result<()> {
    let in_task = pieces.piece.div_ceil(pieces.size);
    // SAFETY: pieces are disjoint, in bounds and not empty.
    for_each_index(pieces.count.div_ceil(in_task), &|task| unsafe {
        let item = move |index| source.get(index);
        for index in task * in_task..pieces.count.min((task + 1) * in_task) {
            let Piece { start, len, .. } = pieces.get(index);
            let fold = fold_in_pairs(&item, start, len, op);
            if pieces.each.get() > 1 { partials.write(index, fold) } else { sink.put(index, fold) }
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
