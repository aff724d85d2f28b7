use super::partials::{Partials, ReduceInParts};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, ColumnCut, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::ReduceColumns;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Puts each column's fold, in row order, at the column's index.
pub(crate) unsafe fn reduce_columns<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    sizes: ColumnSizes,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    if sizes.columns() == 0 { Ok(()) } else { unsafe { sizes.reduce(job, source, op, sink) } }
}

impl<T: Item, K: Sink<Option<T>>> ReduceInParts<T, K> for ColumnSizes {
    unsafe fn reduce_parts(
        self,
        job: &Job,
        source: impl Source<Item = T>,
        op: impl Fn(T, T) -> T + Item,
        sink: K,
    ) -> Result<Partials<T, Self>> {
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                return reduce_parts_on_cpu(job, source, (self, cpu::COLUMN_PART), op, sink);
            }
            with_shape!(ReduceColumns<T>, job, self.columns() * self.len, |shape| launch(
                shape, job, source, self, op, sink
            ))
        }
    }
}

/// Folds parts of so many rows on the CPU.
pub(super) unsafe fn reduce_parts_on_cpu<T: Item>(
    job: &Job,
    source: impl Source<Item = T>,
    (sizes, part): (ColumnSizes, usize),
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<Partials<T, ColumnSizes>> {
    let partials = partials(job, sizes, part)?;
    // SAFETY: by this module's contract; each of several parts has a partial.
    unsafe {
        let work = move || cpu::reduce_columns(source, sizes, part, op, sink, partials.start);
        job.on_cpu("ReduceColumns", sizes.columns() * sizes.len, work).map(|()| partials)
    }
}

/// Room for the folds of parts of `part` rows.
fn partials<T>(job: &Job, sizes: ColumnSizes, part: usize) -> Result<Partials<T, ColumnSizes>> {
    let parts = sizes.in_parts(part);
    Partials::new(job, parts, parts.columns() * parts.len, parts.len)
}

unsafe fn launch<H, T, S, F, K>(
    shape: H,
    job: &Job,
    source: S,
    sizes: ColumnSizes,
    op: F,
    sink: K,
) -> Result<Partials<T, ColumnSizes>>
where
    H: Shape,
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let vector = ReduceColumns::<S, F, K, H, true>::VECTOR;
    // SAFETY: by this module's contract; the wide kernel gets whole, aligned vectors.
    unsafe {
        if const { ReduceColumns::<S, F, K, H, true>::VECTOR > 1 }
            && sizes.inner.is_multiple_of(vector)
            && source.is_aligned(0, vector)
        {
            launch_as::<true, _, _, _, _, _>(shape, job, source, sizes, op, sink)
        } else {
            launch_as::<false, _, _, _, _, _>(shape, job, source, sizes, op, sink)
        }
    }
}

unsafe fn launch_as<const IS_WIDE: bool, H, T, S, F, K>(
    shape: H,
    job: &Job,
    source: S,
    sizes: ColumnSizes,
    op: F,
    sink: K,
) -> Result<Partials<T, ColumnSizes>>
where
    H: Shape,
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let (vector, costs) =
        (ReduceColumns::<S, F, K, H, IS_WIDE>::VECTOR, job.costs::<ReduceColumns<S, F, K, H, IS_WIDE>>()?);
    let most_share = ReduceColumns::<S, F, K, H, IS_WIDE>::longest_share(costs);
    let ColumnCut { share, groups } = tuning::cut_for_fold(job.limits(), sizes, H::THREADS, [vector, most_share]);
    let folds = partials(job, sizes, share * groups)?;
    let (layout, partials) = (ColumnLayout::new(sizes, share * groups, groups, H::THREADS, vector), folds.start);
    let kernel = ReduceColumns::<S, F, K, H, IS_WIDE> { shape, source, op, layout, share, sink, partials };
    // SAFETY: by this module's contract; the shares cover each part, and each of several parts has a partial.
    unsafe { job.launch(kernel, layout.blocks()) }.map(|()| folds)
}
