use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::{JoinGroups, ReduceGroups};
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{Kernel, Shape, WARP};

/// The largest item that [`reduce_groups`] takes. Each passes through several shuffles.
pub(crate) const LARGEST_GROUPED: usize = 256;

/// The most groups that [`reduce_groups`] takes.
pub(crate) fn most_groups<T>(job: &Job) -> usize {
    with_shape!(ReduceGroups<T>, job, 0, |shape| tuning::most_groups(
        job.limits(),
        shape.threads() / WARP * (size_of::<T>() + 1)
    ))
}

/// Puts the fold of each group's items, in order, at the group's index. Each item's group is below `groups`.
pub(crate) unsafe fn reduce_groups<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = Option<(u32, T)>>>,
    groups: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("ReduceGroups", len, move || cpu::reduce_groups(source, len, groups, op, sink));
        }
        with_shape!(ReduceGroups<T>, job, len, |shape| launch(shape, job, input, groups, op, sink))
    }
}

unsafe fn launch<H: Shape, T: Item, S: Source<Item = Option<(u32, T)>>, F: Fn(T, T) -> T + Item>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    groups: usize,
    op: F,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    let kernel = ReduceGroups { shape, source, len, groups: groups as u32, op, share: 0, partials: job.temporary(0)? };
    let (warps, batch) = (H::THREADS / WARP, ReduceGroups::<T, S, F, H>::BATCH);
    // Heavy items take unequal times, which several waves of blocks even out.
    let waves = if job.costs::<ReduceGroups<T, S, F, H>>().source.is_heavy::<S>() { 4 } else { 1 };
    let at_once = waves * tuning::group_blocks(job.limits(), kernel.shared_bytes());
    // A warp needs an item for each of its folds to repay them.
    let share = len.div_ceil(at_once * warps).max(groups).max(1).next_multiple_of(batch);
    let each = len.div_ceil(share * warps);
    let partials = job.temporary(each * groups)?;
    // SAFETY: by this module's contract; the shares cover the items, and each block has a partial for each group.
    unsafe {
        job.launch(ReduceGroups { share, partials, ..kernel }, each)?;
        job.launch(JoinGroups { shape, partials, each, op, sink }, groups)
    }
}
