use super::scan_chunks::scan_chunks;
use super::{Dense, First, Primitive, ReducedColumns};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::grid::{ColumnLayout, ColumnSizes, Divisor};
use warpline_device::kernels::ScanColumns;
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// The scan of each line of a grid along one axis.
#[derive(Clone, Copy)]
pub struct ScannedLines<S, F, E> {
    pub(crate) cells: S,
    pub(crate) sizes: ColumnSizes,
    /// Whether the axis is the last, whose lines are chunks. The sizes must not choose the kernel: a grid's only column
    /// is grouped as it would be beside others.
    pub(crate) are_rows: bool,
    pub(crate) op: F,
    pub(crate) first: E,
}

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item, E: First<T>> Primitive for ScannedLines<S, F, E> {
    type Item = T;

    fn len(&self) -> usize {
        self.sizes.cells()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Self { cells, sizes, are_rows, op, first } = self;
        let output = move |before, through| first.result(op, before, through);
        // SAFETY: by this module's contract.
        unsafe {
            if are_rows {
                return scan_chunks(job, Dense { source: cells, len: self.len() }, sizes.len, (op, output), sink);
            }
            let sink = Mapped { function: move |(above, through)| output(above, through), inner: sink };
            ScannedColumns { cells, sizes, op }.run(job, sink)
        }
    }
}

/// For each cell, the fold of those above it and the fold through it. A column's grouping does not depend on the others.
#[derive(Clone, Copy)]
struct ScannedColumns<S, F> {
    cells: S,
    sizes: ColumnSizes,
    op: F,
}

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> ScannedColumns<S, F> {
    unsafe fn run(self, job: &Job, sink: impl Sink<(Option<T>, T)>) -> Result<()> {
        // SAFETY: by this module's contract.
        unsafe {
            match self.sizes.cells() {
                0 => Ok(()),
                _ if job.is_on_cpu() => self.on_cpu(job, sink),
                len => with_shape!(ScanColumns<T>, job, len, |shape| self.launch(shape, job, sink)),
            }
        }
    }

    /// Long columns are cut into parts, whose folds are scanned first. That makes each cell twice.
    unsafe fn on_cpu(self, job: &Job, sink: impl Sink<(Option<T>, T)>) -> Result<()> {
        let Self { cells, sizes, op } = self;
        let part = if job.is_pure() { cpu::SCANNED_PART } else { sizes.len };
        let mut carries = DevicePtr::new(std::ptr::null_mut());
        // SAFETY: by this module's contract, and the job owns a fold and a carry for each of several parts.
        unsafe {
            if part < sizes.len {
                let (folds, sizes) = ReducedColumns { cells, sizes, op }.fold_parts_on_cpu(job, part, Discard)?;
                carries = job.temporary(sizes.cells())?;
                let sink = Mapped { function: through, inner: Store(carries) };
                ScannedColumns { cells: Slice(folds), sizes, op }.on_cpu(job, sink)?;
            }
            job.on_cpu("ScanColumns", sizes.cells(), move || cpu::scan_columns(cells, sizes, part, op, sink, carries))
        }
    }

    unsafe fn launch<H: Shape, K: Sink<(Option<T>, T)>>(self, shape: H, job: &Job, sink: K) -> Result<()> {
        let Self { cells: source, sizes, op } = self;
        let batch = ScanColumns::<S, F, K, H>::batch(job.costs::<ScanColumns<S, F, K, H>>());
        let [groups, lanes] = tuning::cut_for_scan::<T>(sizes, H::THREADS, batch);
        let layout = ColumnLayout::new(sizes, groups * batch, groups, groups * lanes, 1);
        let parts = sizes.in_parts(groups * batch);
        let group_cells = Divisor::new(batch * lanes);
        let mut queue = job.queue();
        let subtrees = queue.board(if parts.len > 1 { parts.cells() } else { 0 })?;
        // SAFETY: by this module's contract; the layout is the kernel's, and each of several parts has a slot.
        unsafe { queue.launch(ScanColumns { shape, source, op, layout, group_cells, sink, subtrees }, layout.blocks()) }
    }
}

/// A closure here would have a new type at each depth of the recursion.
#[inline(always)]
fn through<T>((_, through): (Option<T>, T)) -> T {
    through
}
