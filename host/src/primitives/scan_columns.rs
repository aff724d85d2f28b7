use super::reduce_columns::reduce_parts_on_cpu;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::grid::{ColumnLayout, ColumnSizes, Divisor};
use warpline_device::kernels::ScanColumns;
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// Puts for each cell the fold of those above it, and the fold through it.
///
/// A column's grouping does not depend on the others.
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
            return scan_on_cpu(job, source, sizes, op, sink);
        }
        with_shape!(ScanColumns<T>, job, len, |shape| launch(shape, job, source, sizes, op, sink))
    }
}

/// Long columns are cut into parts, whose folds are scanned first. That makes each cell twice.
unsafe fn scan_on_cpu<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(Option<T>, T)>,
) -> Result<()> {
    let part = if job.is_pure() { cpu::SCANNED_PART } else { sizes.len };
    // SAFETY: by this module's contract; each of several parts has a carry.
    unsafe {
        let carries = carries(job, source, sizes, part, op)?;
        let work = move || cpu::scan_columns(source, sizes, part, op, sink, carries);
        job.on_cpu("ScanColumns", sizes.columns() * sizes.len, work)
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
        let folds = reduce_parts_on_cpu(job, source, (sizes, part), op, Discard)?;
        let carries = job.temporary(folds.lines.columns() * folds.lines.len)?;
        scan_on_cpu(job, Slice(folds.start), folds.lines, op, Mapped { function: through, inner: Store(carries) })?;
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
    let batch = ScanColumns::<S, F, K, H>::batch(job.costs::<ScanColumns<S, F, K, H>>()?);
    let [groups, lanes] = tuning::cut_for_scan::<T>(sizes, H::THREADS, batch);
    let (layout, parts) =
        (ColumnLayout::new(sizes, groups * batch, groups, groups * lanes, 1), sizes.in_parts(groups * batch).len);
    let (mut queue, group_cells) = (job.queue(), Divisor::new(batch * lanes));
    let subtrees = queue.board(if parts > 1 { sizes.columns() * parts } else { 0 })?;
    // SAFETY: by this module's contract; the layout is the kernel's, and each of several parts has a slot.
    unsafe { queue.launch(ScanColumns { shape, source, op, layout, group_cells, sink, subtrees }, layout.blocks()) }
}
