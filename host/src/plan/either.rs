//! Items that can be made by index, or by a kernel of their own.

use super::{Count, Plan};
use crate::primitives::{Dense, Patched, TransposedTiles};
use crate::runtime::Job;
use crate::{Item, Result, tuning};
use warpline_device::grid::{MOST_PATCHED, Patches};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Two ways to the same items. Steps that follow join both.
///
/// The kernel, if there is one, serves where the items are written. `R` says how another kernel reads them.
#[derive(Clone, Copy)]
pub(super) struct Either<P, S, R> {
    pub kernel: Option<P>,
    pub by_index: Dense<S>,
    pub reading: R,
}

impl<S: Source, P: Plan<Item = S::Item>, R: Reading> Plan for Either<P, S, R> {
    type Item = S::Item;

    fn count(&self) -> Count {
        self.by_index.count()
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<S::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            match self.kernel {
                Some(kernel) => kernel.drive(job, sink, count),
                None => self.by_index.drive(job, sink, count),
            }
        }
    }

    fn dense(self, job: &Job) -> Result<Dense<impl Source<Item = S::Item>>> {
        R::dense(job, self.kernel, self.by_index)
    }

    fn map<U: Item>(self, function: impl Fn(S::Item) -> U + Item) -> impl Plan<Item = U> {
        let kernel = self.kernel.map(|kernel| kernel.map(function));
        Either { kernel, by_index: self.by_index.mapped(function), reading: self.reading }
    }

    fn clipped(self, _: usize) -> impl Plan<Item = S::Item> {
        self
    }

    unsafe fn zip<B: Source>(self, other: B) -> impl Plan<Item = (S::Item, B::Item)> {
        // SAFETY: by this method's contract.
        let kernel = self.kernel.map(|kernel| unsafe { kernel.zip(other) });
        let by_index = Dense { source: self.by_index.source.zip(other), len: self.by_index.len };
        Either { kernel, by_index, reading: self.reading }
    }
}

pub(super) trait Reading: Copy {
    /// By default the items are always made by index.
    fn dense<S: Source>(
        _: &Job,
        _kernel: Option<impl Plan<Item = S::Item>>,
        by_index: Dense<S>,
    ) -> Result<Dense<impl Source<Item = S::Item>>> {
        Ok(by_index)
    }
}

#[derive(Clone, Copy)]
struct ByIndex;

impl Reading for ByIndex {}

/// If there is a kernel, making the items by index is too slow, and what it makes is stored.
#[derive(Clone, Copy)]
pub(super) struct FromKernel;

impl Reading for FromKernel {
    fn dense<S: Source>(
        job: &Job,
        kernel: Option<impl Plan<Item = S::Item>>,
        by_index: Dense<S>,
    ) -> Result<Dense<impl Source<Item = S::Item>>> {
        let stored = kernel.map(|kernel| kernel.stored(job)).transpose()?.map(|stored| stored.source);
        let source = by_index.source;
        // SAFETY: both have as many items as there are indices.
        let get = move |index| unsafe { stored.map_or_else(|| source.get(index), |stored| stored.get(index)) };
        Ok(Dense::indices(by_index.len).mapped(get))
    }
}

/// The windows of a grid of `len` cells.
pub(crate) fn stencil<W: Patches>(windows: W, len: usize, is_on_cpu: bool) -> impl Plan<Item = W::Item> {
    let has_patches = (1..=MOST_PATCHED).contains(&len) && !is_on_cpu && tuning::has_patches(windows.sides());
    Either {
        kernel: has_patches.then_some(Patched(windows)),
        by_index: Dense { source: windows, len },
        reading: ByIndex,
    }
}

/// The cells of so many matrices, rows and columns, column by column.
pub(crate) fn transpose<S: Source>(cells: Dense<S>, sides: [usize; 3]) -> impl Plan<Item = S::Item> {
    let has_tiles = cells.len > 0 && tuning::has_tiles::<S::Item>(sides);
    let kernel = has_tiles.then_some(TransposedTiles { source: cells.source, sides });
    Either { kernel, by_index: cells.transposed(sides), reading: ByIndex }
}
