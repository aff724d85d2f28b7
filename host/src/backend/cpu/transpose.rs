use super::for_each_index;
use crate::Result;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The side of a tile, whose lines stay in the nearest cache.
const TILE: usize = 64;

/// Hands the cells to the sink, numbered column by column.
pub(crate) unsafe fn transpose<S: Source>(
    source: S,
    [matrices, rows, columns]: [usize; 3],
    sink: impl Sink<S::Item>,
) -> Result<()> {
    let (down, across) = (rows.div_ceil(TILE), columns.div_ceil(TILE));
    for_each_index(matrices * across * down, &|tile| {
        let (source, sink) = (source, sink);
        let (start, left, top) =
            (tile / down / across * rows * columns, tile / down % across * TILE, tile % down * TILE);
        for column in left..columns.min(left + TILE) {
            for row in top..rows.min(top + TILE) {
                // SAFETY: tiles are disjoint and in bounds.
                unsafe { sink.put(start + column * rows + row, source.get(start + row * columns + column)) };
            }
        }
    })
}
