use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::share_items;
use warpline_device::kernels::{Find, NEWS_SLOTS};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::Source;

/// Waits for the first item that is `Some`. It stops soon after that one.
pub(crate) fn find<T: Item>(job: &Job, input: Dense<impl Source<Item = Option<T>>>) -> Result<Option<T>> {
    let Dense { source, len } = input;
    let slot = job.slot()?;
    let sink = slot.sink();
    // SAFETY: the slot has room for the one result, which is always put.
    unsafe {
        if job.is_on_cpu() {
            job.on_cpu("Find", len, move || cpu::find(source, len).map(|first| sink.put(0, first)))?;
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
    let items = H::THREADS * share_items(job.costs::<Find<T, S, Store<Option<T>>, H>>().source);
    let blocks = len.div_ceil(items).clamp(1, tuning::resident_blocks::<H>(job.limits()));
    let mut queue = job.queue();
    let (partials, news) = queue.boards(blocks, NEWS_SLOTS)?;
    // SAFETY: by this module's contract; each block has a partial.
    unsafe { queue.launch(Find { shape, source, len, sink, news, unasked: blocks * items, partials }, blocks) }
}
