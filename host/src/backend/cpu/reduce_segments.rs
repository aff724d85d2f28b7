use super::prefix::Prefix;
use super::{STRIP, block_len, block_range, for_each_mut};
use crate::{Item, Result};
use std::ops::Range;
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

/// Puts the first index and the fold of each segment that is not empty.
pub(crate) unsafe fn reduce_segments<S: Source>(
    source: S,
    len: usize,
    bounds: impl Bounds,
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    sink: impl Sink<(usize, Option<S::Item>)>,
) -> Result<()> {
    // A block puts its whole segments, and holds the pieces of the others.
    let (mut blocks, mut open) = (vec![Vec::new(); len.div_ceil(block_len(len))], Prefix::new());
    // SAFETY: pieces are disjoint and in bounds, and a segment is put once, by its last piece.
    unsafe {
        for_each_mut(&mut blocks, |block, held| {
            let (source, bounds, sink, mut strips) = (source, bounds, sink, Prefix::new());
            for (piece, next) in
                pieces(bounds, block_range(block, len)).filter(|(_, next)| (1..bounds.count()).contains(next))
            {
                let (start, end) = (bounds.offset(next - 1), bounds.offset(next));
                let fold_of =
                    |start: usize| (start..piece.end.min(start + STRIP)).map(|index| source.get(index)).reduce(op);
                let fold = if piece.len() <= STRIP {
                    fold_of(piece.start)
                } else {
                    piece.clone().step_by(STRIP).filter_map(fold_of).for_each(|fold| strips.push(fold, op));
                    strips.take()
                };
                if piece == (start..end) {
                    sink.put(next - 1, (start, fold));
                } else {
                    held.push((next - 1, fold, piece.end == end));
                }
            }
        })?;
        for (segment, fold, is_last) in blocks.into_iter().flatten() {
            fold.inspect(|&fold| open.push(fold, op));
            if is_last {
                sink.put(segment, (bounds.offset(segment), open.take()));
            }
        }
    }
    Ok(())
}
