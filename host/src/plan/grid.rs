//! The plans of stencils, transposes, and folds and scans down columns.

use super::{Count, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result, tuning};
use warpline_device::grid::{ColumnSizes, MOST_PATCHED, Patches};
use warpline_device::sink::Sink;
use warpline_device::source::{Source, Transposed};

/// Items that can be made by index, and perhaps faster by a kernel that takes them in tiles.
///
/// Steps that follow join both. The tiles serve where the items are written, and the index where another kernel
/// reads them.
#[derive(Clone, Copy)]
struct Tiled<P, S> {
    tiles: Option<P>,
    items: Dense<S>,
}

impl<S: Source, P: Plan<Item = S::Item>> Plan for Tiled<P, S> {
    type Item = S::Item;

    fn count(&self) -> Count {
        self.items.count()
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<S::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            match self.tiles {
                Some(tiles) => tiles.drive(job, sink, count),
                None => self.items.drive(job, sink, count),
            }
        }
    }

    fn dense(self, _: &Job) -> Result<Dense<impl Source<Item = S::Item>>> {
        Ok(self.items)
    }

    fn map<U: Item>(self, function: impl Fn(S::Item) -> U + Item) -> impl Plan<Item = U> {
        Tiled { tiles: self.tiles.map(|tiles| tiles.map(function)), items: self.items.mapped(function) }
    }

    fn clipped(self, _: usize) -> impl Plan<Item = S::Item> {
        self
    }

    unsafe fn zip<B: Source>(self, other: B) -> impl Plan<Item = (S::Item, B::Item)> {
        let items = Dense { source: self.items.source.zip(other), len: self.items.len };
        // SAFETY: by this method's contract.
        Tiled { tiles: self.tiles.map(|tiles| unsafe { tiles.zip(other) }), items }
    }
}

/// The windows of a grid of `len` cells.
pub(crate) fn stencil<W: Patches>(windows: W, len: usize, is_on_cpu: bool) -> impl Plan<Item = W::Item> {
    let has_patches = (1..=MOST_PATCHED).contains(&len) && !is_on_cpu && tuning::has_patches(windows.sides());
    Tiled { tiles: has_patches.then_some(Patched(windows)), items: Dense { source: windows, len } }
}

#[derive(Clone, Copy)]
struct Patched<W>(W);

impl<W: Patches> Plan for Patched<W> {
    type Item = W::Item;

    fn count(&self) -> Count {
        Count::Exact(self.0.sides().iter().product())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::stencil(job, self.0, sink) }
    }
}

/// The cells of so many matrices, rows and columns, column by column.
pub(crate) fn transpose<S: Source>(cells: Dense<S>, sides: [usize; 3]) -> impl Plan<Item = S::Item> {
    let has_tiles = cells.len > 0 && tuning::has_tiles::<S::Item>(sides);
    let items = Dense { source: Transposed::new(cells.source, sides), len: cells.len };
    Tiled { tiles: has_tiles.then_some(TransposedTiles { cells, sides }), items }
}

#[derive(Clone, Copy)]
struct TransposedTiles<S> {
    cells: Dense<S>,
    sides: [usize; 3],
}

impl<S: Source> Plan for TransposedTiles<S> {
    type Item = S::Item;

    fn count(&self) -> Count {
        self.cells.count()
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<S::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::transpose(job, self.cells.source, self.sides, sink) }
    }
}

/// Each column's fold, unless it is empty.
#[derive(Clone, Copy)]
pub struct ReducedColumns<S, F> {
    pub(crate) cells: S,
    pub(crate) sizes: ColumnSizes,
    pub(crate) op: F,
}

impl<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item> Plan for ReducedColumns<S, F> {
    type Item = Option<S::Item>;

    fn count(&self) -> Count {
        Count::Exact(self.sizes.columns())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::reduce_columns(job, self.cells, self.sizes, self.op, sink) }
    }
}

/// For each cell, the fold of those above it and the fold through it.
#[derive(Clone, Copy)]
pub struct ScannedColumns<S, F> {
    pub(crate) cells: S,
    pub(crate) sizes: ColumnSizes,
    pub(crate) op: F,
}

impl<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item> Plan for ScannedColumns<S, F> {
    type Item = (Option<S::Item>, S::Item);

    fn count(&self) -> Count {
        Count::Exact(self.sizes.columns() * self.sizes.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::scan_columns(job, self.cells, self.sizes, self.op, sink) }
    }
}
