//! How the columns of a grid are shared out among threads.

use super::Divisor;
use crate::Thread;
use crate::registers::Registers;
use crate::source::{Fit, Source};

/// A grid as seen along one axis: `outer` matrices, each with `len` rows of `inner` items.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ColumnSizes {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl ColumnSizes {
    /// The columns of all matrices.
    #[inline(always)]
    pub fn columns(self) -> usize {
        self.outer * self.inner
    }

    /// The cells of all matrices.
    pub fn cells(self) -> usize {
        self.columns() * self.len
    }

    /// Where row `row` of matrix `matrix` starts.
    #[inline(always)]
    pub fn start_of(self, matrix: usize, row: usize) -> usize {
        (matrix * self.len + row) * self.inner
    }

    /// The sizes of one result for each `part` rows. Columns without rows have one too.
    pub fn in_parts(self, part: usize) -> Self {
        Self { len: self.len.div_ceil(part).max(1), ..self }
    }
}

/// A block takes a *part* of the rows of a strip of columns. Its threads form *groups*, which lie one below the other
/// and have a *lane* for each vector of the strip.
#[derive(Clone, Copy, Debug)]
pub struct ColumnLayout {
    pub(crate) sizes: ColumnSizes,
    /// The rows of a part.
    pub(crate) part: usize,
    pub(crate) parts: usize,
    pub(crate) groups: u32,
    pub(crate) lanes: u32,
    strips: Divisor,
    inner: Divisor,
}

/// A thread's place in a [`ColumnLayout`].
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub strip: usize,
    pub group: u32,
    pub lane: u32,
    /// Its first column, among those of all matrices.
    pub column: usize,
    /// Whether it has a group and columns.
    pub is_real: bool,
    pub part: usize,
    /// The rows of its block's part.
    pub rows: usize,
    /// Where that part starts in its first column.
    pub start: usize,
    /// Where the result of that part is, among those of all parts.
    pub partial: usize,
}

impl ColumnLayout {
    /// For blocks of `threads`, which are at least `groups`. Each takes `vector` columns, which divides `sizes.inner`.
    pub fn new(sizes: ColumnSizes, part: usize, groups: usize, threads: usize, vector: usize) -> Self {
        let (lanes, parts) = (threads / groups, sizes.in_parts(part).len);
        let (strips, inner) = (Divisor::new((sizes.columns() / vector).div_ceil(lanes)), Divisor::new(sizes.inner));
        Self { sizes, part, parts, groups: groups as u32, lanes: lanes as u32, strips, inner }
    }

    /// The blocks of the launch.
    pub fn blocks(&self) -> usize {
        self.strips.get() * self.parts
    }

    #[inline(always)]
    pub(crate) fn place(&self, thread: Thread<'_>, vector: usize) -> Place {
        let (part, strip) = self.strips.divide(thread.block());
        let index = thread.index() as u32;
        let group = index / self.lanes.max(1);
        let lane = index - group * self.lanes;
        let column = (strip * self.lanes as usize + lane as usize) * vector;
        let is_real = (group < self.groups) & (column < self.sizes.columns());
        let (matrix, across) = self.inner.divide(if is_real { column } else { 0 });
        Place {
            strip,
            group,
            lane,
            column,
            is_real,
            part,
            rows: self.part.min(self.sizes.len - part * self.part),
            start: self.sizes.start_of(matrix, part * self.part) + across,
            partial: (matrix * self.parts + part) * self.sizes.inner + across,
        }
    }

    /// The cell that is `rows` below `cell`. A debug build's checks for overflow would take registers for each row.
    #[inline(always)]
    pub(crate) fn below(&self, cell: usize, rows: usize) -> usize {
        cell.wrapping_add(rows.wrapping_mul(self.sizes.inner))
    }

    /// `vector` items from `start` on, and those below them in `rows` rows in all, of at most `batch`.
    ///
    /// # Safety
    /// The items are in bounds, and `batch * vector` fit in registers. If `vector` is over 1, they are aligned.
    #[inline(always)]
    pub(crate) unsafe fn read<S: Source>(
        &self,
        source: &S,
        start: usize,
        rows: usize,
        [batch, vector]: [usize; 2],
    ) -> Registers<S::Item> {
        let mut items = Registers::empty();
        let fit = if vector > 1 { Fit::Aligned } else { Fit::Anywhere };
        for row in 0..batch {
            if row < rows {
                // SAFETY: by this function's contract.
                unsafe {
                    let item = source.load(self.below(start, row), vector, fit);
                    for i in 0..vector {
                        items.set(row * vector + i, item(i));
                    }
                }
            }
        }
        items
    }
}
