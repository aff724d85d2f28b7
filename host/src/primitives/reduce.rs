use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::Reduce;
use warpline_device::sink::{Mapped, Sink};
use warpline_device::source::Source;
use warpline_device::{Shape, WARP};

/// Folds the items that are `Some`, in order, and puts the result at index 0.
pub(crate) unsafe fn reduce<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = Option<T>>>,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Reduce", len, || cpu::reduce(source, len, op).map(|total| sink.put(0, total)));
        }
        with_shape!(Reduce<T>, job, len, |shape| launch(shape, job, input, op, sink))
    }
}

/// Waits for `finish` of the fold. `finish` runs on the device, so its panics are errors too.
pub(crate) fn reduce_to_host<T: Item, R: Item>(
    job: &Job,
    items: Dense<impl Source<Item = Option<T>>>,
    op: impl Fn(T, T) -> T + Item,
    finish: impl Fn(Option<T>) -> R + Item,
) -> Result<R> {
    let slot = job.slot()?;
    // SAFETY: the slot has room for the one result, which a reduce always puts.
    unsafe { reduce(job, items, op, Mapped { function: finish, inner: slot.sink() }).and_then(|()| slot.wait()) }
}

unsafe fn launch<H, T, S, F, K>(shape: H, job: &Job, Dense { source, len }: Dense<S>, op: F, sink: K) -> Result<()>
where
    H: Shape,
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let (costs, limits, held) = (job.costs::<Reduce<T, S, F, K, H>>()?, job.limits(), Reduce::<T, S, F, K, H>::HELD);
    let (strip, share) = if Reduce::<T, S, F, K, H>::IS_LARGE {
        let strip = tuning::whole_strip(limits, len, H::THREADS);
        (strip, WARP * strip)
    } else if let Some(strip) = Reduce::<T, S, F, K, H>::fixed_strip(costs) {
        (strip, tuning::reduce_share(limits, len, WARP * held))
    } else {
        // Strips save shuffles, but leave threads idle on a short input, and keep the lanes' loads apart.
        let wants_strips = Reduce::<T, S, F, K, H>::is_unrolled(costs) || costs.rest.is_slow();
        let strip = if wants_strips && tuning::fills_gpu(limits, len / held) { held } else { 1 };
        (strip, tuning::reduce_share(limits, len, WARP * strip))
    };
    let (mut queue, blocks) = (job.queue(), len.div_ceil(share * (H::THREADS / WARP)).max(1));
    let partials = queue.board(blocks)?;
    // SAFETY: by this module's contract; the warps' shares cover `len` items, and each block has a partial.
    unsafe { queue.launch(Reduce { shape, source, len, op, sink, share, strip, partials }, blocks) }
}
