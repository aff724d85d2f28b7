use super::Dense;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::kernels::{FEW_GROUPS, JoinGroups, ReduceFewGroups};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Whether [`reduce_few_groups`] takes so many groups.
pub(crate) fn are_groups_few<T>(job: &Job, groups: usize) -> bool {
    let most = with_shape!(ReduceFewGroups<T>, job, 0, |shape| tuning::most_groups(
        job.limits(),
        shape.threads() * size_of::<T>().max(1)
    ));
    !job.is_on_cpu() && groups <= most.min(FEW_GROUPS)
}

/// As [`reduce_groups`](super::reduce_groups), for an operator that commutes.
pub(crate) unsafe fn reduce_few_groups<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = Option<(u32, T)>>>,
    groups: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    with_shape!(ReduceFewGroups<T>, job, input.len, |shape| unsafe { launch(shape, job, input, groups, op, sink) })
}

unsafe fn launch<H: Shape, T: Item, S: Source<Item = Option<(u32, T)>>, F: Fn(T, T) -> T + Item>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    groups: usize,
    op: F,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    let kernel = ReduceFewGroups { shape, source, len, groups: groups as u32, op, partials: job.temporary(0)? };
    let each = len.div_ceil(ReduceFewGroups::<T, S, F, H>::TILE).min(job.queue().most_together(&kernel)?.max(1));
    let partials = job.temporary(each * groups)?;
    // SAFETY: by this module's contract; each block has a partial for each group.
    unsafe {
        job.launch(ReduceFewGroups { partials, ..kernel }, each)?;
        with_shape!(ReduceGroups<T>, job, len, |shape| job
            .launch(JoinGroups { shape, partials, each, op, sink }, groups))
    }
}
