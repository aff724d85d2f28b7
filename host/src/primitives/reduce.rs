use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::{Reduce, ReduceLarge};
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
            return job.on_cpu("Reduce", len, move || cpu::reduce(source, len, op).map(|total| sink.put(0, total)));
        }
        if const { is_large::<T>() } {
            with_shape!(ReduceLarge<T>, job, len, |shape| launch_large(shape, job, input, op, sink))
        } else {
            with_shape!(Reduce<T>, job, len, |shape| launch(shape, job, input, op, sink))
        }
    }
}

/// Whether such items are too slow to shuffle.
const fn is_large<T>() -> bool {
    size_of::<T>() > 64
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
    let (costs, limits, held) = (job.costs::<Reduce<T, S, F, K, H>>(), job.limits(), Reduce::<T, S, F, K, H>::HELD);
    let (strip, row) = if let Some(strip) = Reduce::<T, S, F, K, H>::fixed_strip(costs) {
        (strip, WARP * held)
    } else {
        // Strips save shuffles, but leave threads idle on a short input, and keep the lanes' loads apart.
        let wants_strips = Reduce::<T, S, F, K, H>::is_unrolled(costs) || costs.rest.is_slow();
        let strip = if wants_strips && tuning::fills_gpu(limits, len / held) { held } else { 1 };
        (strip, WARP * strip)
    };
    let share = tuning::reduce_share(limits, len, row);
    // Slow items are worth a multiprocessor for as few warps as can be.
    let warps = if costs.source.is_slow() {
        len.div_ceil(share * limits.multiprocessors).clamp(1, H::THREADS / WARP)
    } else {
        H::THREADS / WARP
    };
    let (mut queue, blocks) = (job.queue(), len.div_ceil(share * warps).max(1));
    let (partials, warps) = (queue.board(blocks)?, warps as u32);
    // SAFETY: by this module's contract; the warps' shares cover all items, and each block has a partial.
    unsafe { queue.launch(Reduce { shape, source, len, warps, op, sink, share, strip, partials }, blocks) }
}

unsafe fn launch_large<H, T, S, F, K>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    op: F,
    sink: K,
) -> Result<()>
where
    H: Shape,
    T: Item,
    S: Source<Item = Option<T>>,
    F: Fn(T, T) -> T + Item,
    K: Sink<Option<T>>,
{
    let folders = ReduceLarge::<T, S, F, K, H>::FOLDERS;
    let strip = tuning::whole_strip(job.limits(), len, folders);
    let blocks = len.div_ceil(strip * folders).max(1);
    let partials = job.temporary(if blocks > 1 { blocks } else { 0 })?;
    let mut queue = job.queue();
    let written = queue.board(blocks)?;
    // SAFETY: by this module's contract; the strips cover `len` items, and each of several blocks has a partial.
    unsafe { queue.launch(ReduceLarge { shape, source, len, op, sink, strip, partials, written }, blocks) }
}
