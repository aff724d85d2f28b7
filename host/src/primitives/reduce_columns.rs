use super::Primitive;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, ColumnCut, with_shape};
use crate::{Item, Result};
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::ReduceColumns;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// Each column's fold in row order, unless it is empty. A launch folds parts of each, and the parts' folds are columns
/// in turn.
#[derive(Clone, Copy)]
pub struct ReducedColumns<S, F> {
    pub(crate) cells: S,
    pub(crate) sizes: ColumnSizes,
    pub(crate) op: F,
}

/// The fold of each part of each column. They take no room if a column is one part, whose fold goes to the sink.
type Partials<T> = (DevicePtr<T>, ColumnSizes);

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> Primitive for ReducedColumns<S, F> {
    type Item = Option<T>;

    fn len(&self) -> usize {
        self.sizes.columns()
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<Option<T>>) -> Result<()> {
        // SAFETY: by this module's contract, and the job owns the partials.
        unsafe {
            let (partials, sizes) = if self.len() == 0 {
                return Ok(());
            } else if job.is_on_cpu() {
                self.fold_parts_on_cpu(job, cpu::COLUMN_PART, sink)?
            } else {
                with_shape!(ReduceColumns<T>, job, self.sizes.cells(), |shape| self.fold_parts(shape, job, sink))?
            };
            if sizes.len > 1 {
                ReducedColumns { cells: Slice(partials), sizes, op: self.op }.run(job, sink)
            } else {
                Ok(())
            }
        }
    }
}

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> ReducedColumns<S, F> {
    /// Room for the folds of parts of `part` rows.
    fn partials(self, job: &Job, part: usize) -> Result<Partials<T>> {
        let parts = self.sizes.in_parts(part);
        Ok((job.temporary(if parts.len > 1 { parts.cells() } else { 0 })?, parts))
    }

    pub(super) unsafe fn fold_parts_on_cpu(
        self,
        job: &Job,
        part: usize,
        sink: impl Sink<Option<T>>,
    ) -> Result<Partials<T>> {
        let partials = self.partials(job, part)?;
        // SAFETY: by this module's contract; each of several parts has a partial.
        unsafe {
            let work = move || cpu::reduce_columns(self.cells, self.sizes, part, self.op, sink, partials.0);
            job.on_cpu("ReduceColumns", self.sizes.cells(), work).map(|()| partials)
        }
    }

    unsafe fn fold_parts<H: Shape, K: Sink<Option<T>>>(self, shape: H, job: &Job, sink: K) -> Result<Partials<T>> {
        let vector = ReduceColumns::<S, F, K, H, true>::VECTOR;
        let has_vectors = self.sizes.inner.is_multiple_of(vector) && self.cells.is_aligned(0, vector);
        // SAFETY: by this module's contract; the wide kernel gets whole, aligned vectors.
        unsafe {
            if const { ReduceColumns::<S, F, K, H, true>::VECTOR > 1 } && has_vectors {
                self.launch::<true, H, K>(shape, job, sink)
            } else {
                self.launch::<false, H, K>(shape, job, sink)
            }
        }
    }

    unsafe fn launch<const IS_WIDE: bool, H: Shape, K: Sink<Option<T>>>(
        self,
        shape: H,
        job: &Job,
        sink: K,
    ) -> Result<Partials<T>> {
        let Self { cells: source, sizes, op } = self;
        let vector = ReduceColumns::<S, F, K, H, IS_WIDE>::VECTOR;
        let costs = job.costs::<ReduceColumns<S, F, K, H, IS_WIDE>>();
        let most_share = ReduceColumns::<S, F, K, H, IS_WIDE>::longest_share(costs);
        let ColumnCut { share, groups } = tuning::cut_for_fold(job.limits(), sizes, H::THREADS, [vector, most_share]);
        let (partials, parts) = self.partials(job, share * groups)?;
        let layout = ColumnLayout::new(sizes, share * groups, groups, H::THREADS, vector);
        let kernel = ReduceColumns::<S, F, K, H, IS_WIDE> { shape, source, op, layout, share, sink, partials };
        // SAFETY: by this module's contract; the shares cover each part, and each of several parts has a partial.
        unsafe { job.launch(kernel, layout.blocks()) }.map(|()| (partials, parts))
    }
}
