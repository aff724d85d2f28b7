use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::ApplyReduce;
use warpline_device::sink::Sink;
use warpline_device::source::{Counter, Source};
use warpline_device::{Shape, WARP};

/// Hands the first of each pair to `sink`, and puts the fold of the seconds at index 0 of `total`. Each pair is made once.
pub(crate) unsafe fn apply_reduce<A: Item, T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = (A, T)>>,
    (sink, total): (impl Sink<A>, impl Sink<Option<T>>),
    op: impl Fn(T, T) -> T + Item,
) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; the CPU's fold makes each item once.
    unsafe {
        if job.is_on_cpu() {
            let terms = source.zip(Counter).map(move |((item, term), index)| {
                sink.put(index, item);
                Some(term)
            });
            return job.on_cpu("ApplyReduce", len, move || cpu::reduce(terms, len, op).map(|fold| total.put(0, fold)));
        }
        with_shape!(ApplyReduce<T>, job, len, |shape| launch(shape, job, input, (sink, total), op))
    }
}

unsafe fn launch<H, A, T, S, K, F, R>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    (sink, total): (K, R),
    op: F,
) -> Result<()>
where
    H: Shape,
    A: Item,
    T: Item,
    S: Source<Item = (A, T)>,
    K: Sink<A>,
    F: Fn(T, T) -> T + Item,
    R: Sink<Option<T>>,
{
    let vector = ApplyReduce::<T, S, K, F, R, H>::vector(job.costs::<ApplyReduce<T, S, K, F, R, H>>());
    let share = tuning::reduce_share(job.limits(), len, WARP * vector);
    let mut queue = job.queue();
    let blocks = len.div_ceil(share * (H::THREADS / WARP)).max(1);
    let partials = queue.board(blocks)?;
    // SAFETY: by this module's contract; the warps' shares cover all items, and each block has a partial.
    unsafe { queue.launch(ApplyReduce { shape, source, len, sink, op, total, share, partials }, blocks) }
}
