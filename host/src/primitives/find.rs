use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::SHARE_ITEMS;
use warpline_device::kernels::{Find, NEWS_WORDS};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::Source;

/// Waits for the first item that is `Some`. It stops soon after that one.
pub(crate) fn find<T: Item>(job: &Job, input: Dense<impl Source<Item = Option<T>>>) -> Result<Option<T>> {
    let (Dense { source, len }, slot) = (input, job.slot()?);
    let sink = slot.sink();
    // SAFETY: the slot has room for the one result, which is always put.
    unsafe {
        if job.is_on_cpu() {
            job.on_cpu("Find", len, || cpu::find(source, len).map(|first| sink.put(0, first)))?;
        } else {
            with_shape!(Reduce<(usize, T)>, job, len, |shape| launch(shape, job, input, sink))?;
        }
        slot.wait()
    }
}

unsafe fn launch<H: Shape, T: Item, S: Source<Item = Option<T>>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    sink: Store<Option<T>>,
) -> Result<()> {
    let is_slow = job.costs::<Find<T, S, Store<Option<T>>, H>>()?.source.is_slow();
    let wanted = len.div_ceil(H::THREADS * if is_slow { 1 } else { SHARE_ITEMS });
    let blocks = wanted.clamp(1, tuning::resident_blocks::<H>(job.limits()));
    // The news comes too late to spare the first two rounds.
    let news = (wanted > 2 * blocks).then(|| job.zeroed(NEWS_WORDS)).transpose()?;
    let mut queue = job.queue();
    let partials = queue.board(blocks)?;
    // SAFETY: by this module's contract; each block has a partial.
    unsafe { queue.launch(Find { shape, source, len, sink, news, partials }, blocks) }
}
