use super::prefix::Prefix;
use super::{STRIP, block_len, block_range, for_each_index};
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::DevicePtr;
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Cuts `range` at the offsets. Gives each piece, with the index of the first offset past its start.
pub(super) fn pieces(bounds: impl Bounds, mut range: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
    let (mut index, count) = (0, bounds.count());
    // SAFETY: only indices below the count are read.
    let offset = move |index| if index < count { unsafe { bounds.offset(index) } } else { usize::MAX };
    std::iter::from_fn(move || {
        let start = range.clone().next()?;
        index += usize::from(offset(index) <= start);
        if offset(index) <= start {
            // SAFETY: the indices end at the count.
            index = unsafe { bounds.first_past(index..count, start) };
        }
        range.start = offset(index).min(range.end);
        Some((start..range.start, index))
    })
}

/// What a block has of the segments that cross its two edges: the number, the fold here, and whether it ends here.
pub(crate) type Crossings<T> = [Option<(usize, Option<T>, bool)>; 2];

/// Puts the first index and the fold of each segment that is not empty. There is room for each block's `crossings`.
pub(crate) unsafe fn reduce_segments<S: Source>(
    (source, len): (S, usize),
    bounds: impl Bounds,
    crossings: DevicePtr<Crossings<S::Item>>,
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    sink: impl Sink<(usize, Option<S::Item>)>,
) -> Result<()> {
    // A block puts its whole segments, and holds the pieces of the others.
    let blocks = len.div_ceil(block_len(len));
    // SAFETY: pieces are disjoint and in bounds, and a segment is put once, by its first piece or its last.
    unsafe {
        for_each_index(blocks, &|block| {
            let (source, bounds, sink, mut strips, mut held) = (source, bounds, sink, Prefix::new(), [None; 2]);
            for (piece, next) in
                pieces(bounds, block_range(block, len)).filter(|(_, next)| (1..bounds.count()).contains(next))
            {
                let (start, end) = (bounds.offset(next - 1), bounds.offset(next));
                // The block in which a short segment starts folds all of it in turn, as it does for checked offsets.
                if end - start <= STRIP {
                    if piece.start == start {
                        sink.put(next - 1, (start, (start..end).map(|index| source.get(index)).reduce(op)));
                    }
                    continue;
                }
                let fold = strips.fold_strips(piece.clone(), STRIP, move |index| Some(source.get(index)), op);
                if piece == (start..end) {
                    sink.put(next - 1, (start, fold));
                } else {
                    held[usize::from(piece.end < end)] = Some((next - 1, fold, piece.end == end));
                }
            }
            crossings.write(block, held);
        })?;
        let mut open = Prefix::new();
        for (segment, fold, is_last) in (0..blocks).flat_map(|block| crossings.read(block)).flatten() {
            fold.inspect(|&fold| open.push(fold, op));
            if is_last {
                sink.put(segment, (bounds.offset(segment), open.take()));
            }
        }
    }
    Ok(())
}
