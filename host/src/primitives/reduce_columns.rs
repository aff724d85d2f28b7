use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, ColumnCut, with_shape};
use crate::{Item, Result};
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::ReduceColumns;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// The fold of each part of each column.
pub(super) struct Partials<T> {
    pub start: DevicePtr<T>,
    pub sizes: ColumnSizes,
}

/// Puts each column's fold, in row order, at the column's index.
pub(crate) unsafe fn reduce_columns<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    if sizes.columns() == 0 {
        return Ok(());
    }
    // SAFETY: by this module's contract, and the job owns the partials.
    unsafe {
        let mut rest = reduce_parts(job, source, sizes, None, op, sink)?;
        while rest.sizes.len > 1 {
            rest = reduce_parts(job, Slice(rest.start), rest.sizes, None, op, sink)?;
        }
    }
    Ok(())
}

/// Folds each `part` rows, or as many as is fastest. If that is all of them, the folds go to the sink instead.
pub(super) unsafe fn reduce_parts<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    part: Option<usize>,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<Partials<T>> {
    let len = sizes.columns() * sizes.len;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let part = part.unwrap_or(cpu::COLUMN_PART);
            let partials = Partials::new(job, sizes, part)?;
            job.on_cpu("ReduceColumns", len, move || {
                cpu::reduce_columns(source, sizes, part, op, sink, partials.start)
            })?;
            return Ok(partials);
        }
        with_shape!(ReduceColumns<T>, job, len, |shape| launch(shape, job, source, (sizes, part), op, sink))
    }
}

impl<T> Partials<T> {
    fn new(job: &Job, sizes: ColumnSizes, part: usize) -> Result<Self> {
        let sizes = sizes.in_parts(part);
        Ok(Self { start: job.temporary(if sizes.len > 1 { sizes.columns() * sizes.len } else { 0 })?, sizes })
    }
}

unsafe fn launch<H, T, S, F, K>(
    shape: H,
    job: &Job,
    source: S,
    (sizes, part): (ColumnSizes, Option<usize>),
    op: F,
    sink: K,
) -> Result<Partials<T>>
where
    H: Shape,
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let vector = ReduceColumns::<S, F, K, H, true>::VECTOR;
    let ColumnCut { part, groups } = match part {
        Some(part) => tuning::cut_at(part, sizes, H::THREADS, vector),
        None => tuning::cut_for_fold(job.limits(), sizes, H::THREADS, vector),
    };
    let (folds, share) = (Partials::new(job, sizes, part)?, part.div_ceil(groups));
    let (layout, partials) = (|vector| ColumnLayout::new(sizes, part, groups, H::THREADS, vector), folds.start);
    // SAFETY: by this module's contract; the shares cover each part, and each of several parts has a partial.
    unsafe {
        if const { ReduceColumns::<S, F, K, H, true>::VECTOR > 1 }
            && sizes.inner.is_multiple_of(vector)
            && source.is_aligned(0, vector)
        {
            let layout = layout(vector);
            job.launch(
                ReduceColumns::<S, F, K, H, true> { shape, source, op, layout, share, sink, partials },
                layout.blocks(),
            )?;
        } else {
            let layout = layout(1);
            job.launch(
                ReduceColumns::<S, F, K, H, false> { shape, source, op, layout, share, sink, partials },
                layout.blocks(),
            )?;
        }
    }
    Ok(folds)
}
