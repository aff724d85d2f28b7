//! Folds and scans down columns. A task goes down a part of a strip of them, row by row.

use super::for_each_index;
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::DevicePtr;
use warpline_device::grid::ColumnSizes;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Rows that a fold takes one after another. Few keep the rounding error of a float sum small.
pub(crate) const PART: usize = 1024;
/// The same for a scan. Longer columns are read twice, so that threads can share each.
pub(crate) const SCANNED_PART: usize = 8192;
/// The columns of a strip.
const STRIP: usize = 256;

/// Calls `work` with the matrix, the number and the rows of each part, and the columns of each strip.
fn for_each_task(
    sizes: ColumnSizes,
    part: usize,
    work: &(dyn Fn(usize, usize, Range<usize>, Range<usize>) + Sync),
) -> Result<()> {
    let (parts, strips) = (sizes.in_parts(part).len, sizes.inner.div_ceil(STRIP));
    for_each_index(sizes.outer * parts * strips, &|task| {
        let (number, left) = (task / strips % parts, task % strips * STRIP);
        let rows = number * part..sizes.len.min((number + 1) * part);
        work(task / strips / parts, number, rows, left..sizes.inner.min(left + STRIP));
    })
}

/// Folds each `part` rows of each column into `partials`, or into the sink if that is all of them.
pub(crate) unsafe fn reduce_columns<T: Item>(
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    part: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
    partials: DevicePtr<T>,
) -> Result<()> {
    let parts = sizes.in_parts(part);
    // SAFETY: tasks are disjoint and in bounds.
    for_each_task(sizes, part, &|matrix, number, mut rows, columns| unsafe {
        let cells = |row| {
            let start = sizes.start_of(matrix, row);
            columns.clone().map(move |column| source.get(start + column))
        };
        let mut folds = rows.next().map_or(Vec::new(), |row| cells(row).collect());
        rows.for_each(|row| folds.iter_mut().zip(cells(row)).for_each(|(fold, cell)| *fold = op(*fold, cell)));
        for (i, column) in columns.enumerate() {
            match parts.len {
                1 => sink.put(matrix * sizes.inner + column, folds.get(i).copied()),
                _ => partials.write(parts.start_of(matrix, number) + column, folds[i]),
            }
        }
    })
}

/// Puts for each cell the fold of those above it, and the fold through it. `carries` has that through each `part` rows.
pub(crate) unsafe fn scan_columns<T: Item>(
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    part: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(Option<T>, T)>,
    carries: DevicePtr<T>,
) -> Result<()> {
    let parts = sizes.in_parts(part);
    // SAFETY: tasks are disjoint and in bounds.
    for_each_task(sizes, part, &|matrix, number, rows, columns| unsafe {
        let carry = |column| number.checked_sub(1).map(|above| carries.read(parts.start_of(matrix, above) + column));
        let mut folds: Vec<_> = columns.clone().map(carry).collect();
        for start in rows.map(|row| sizes.start_of(matrix, row)) {
            for (fold, index) in folds.iter_mut().zip(start + columns.start..) {
                let cell = source.get(index);
                let through = fold.map_or(cell, |above| op(above, cell));
                sink.put(index, (fold.replace(through), through));
            }
        }
    })
}
