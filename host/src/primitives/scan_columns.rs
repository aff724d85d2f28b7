use super::reduce_columns::reduce_parts;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, ColumnCut, with_shape};
use crate::{Item, Result};
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::ScanColumns;
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// Puts for each cell the fold of those above it, and the fold through it.
///
/// Long columns that are few are cut into parts, whose folds are scanned first. That makes each cell twice.
pub(crate) unsafe fn scan_columns<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(Option<T>, T)>,
) -> Result<()> {
    let len = sizes.columns() * sizes.len;
    if len == 0 {
        return Ok(());
    }
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let part = if job.is_pure() { cpu::scanned_part(sizes) } else { sizes.len };
            let carries = carries(job, source, sizes, part, op)?;
            return job.on_cpu("ScanColumns", len, move || cpu::scan_columns(source, sizes, part, op, sink, carries));
        }
        with_shape!(ScanColumns<T>, job, len, |shape| launch(shape, job, source, sizes, op, sink))
    }
}

/// The fold through each `part` rows of each column, unless that is all of them.
unsafe fn carries<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    part: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<DevicePtr<T>> {
    if part >= sizes.len {
        return Ok(DevicePtr::new(std::ptr::null_mut()));
    }
    // SAFETY: by this module's contract, and the job owns room for a fold and a carry for each part.
    unsafe {
        let folds = reduce_parts(job, source, sizes, Some(part), op, Discard)?;
        let carries = job.temporary(folds.sizes.columns() * folds.sizes.len)?;
        scan_columns(job, Slice(folds.start), folds.sizes, op, Mapped { function: through, inner: Store(carries) })?;
        Ok(carries)
    }
}

/// A closure here would have a new type at each depth of the recursion.
#[inline(always)]
fn through<T>((_, through): (Option<T>, T)) -> T {
    through
}

unsafe fn launch<H, T, S, F, K>(shape: H, job: &Job, source: S, sizes: ColumnSizes, op: F, sink: K) -> Result<()>
where
    H: Shape,
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Option<T>, T)>,
{
    let ColumnCut { part, groups } =
        tuning::cut_for_scan(job.limits(), sizes, H::THREADS, ScanColumns::<S, F, K, H>::BATCH);
    let part = if job.is_pure() { part } else { sizes.len };
    let layout = ColumnLayout::new(sizes, part, groups, H::THREADS, 1);
    // SAFETY: by this module's contract; the layout is the kernel's, and each of several parts has a carry.
    unsafe {
        let carries = carries(job, source, sizes, part, op)?;
        job.launch(ScanColumns { shape, source, op, layout, sink, carries }, layout.blocks())
    }
}
