//! Any number of outputs for each item, where the host cannot wait for their total.

use super::{Count, Output, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::fault::{Failure, fail};
use warpline_device::kernels::LARGEST_WAVE;
use warpline_device::order::partition_point;
use warpline_device::sink::{Calling, Mapped, Sink, Store};
use warpline_device::source::{Counted, Source};

/// For each item, `function` of it and each rank below its `count`. Each item is made once.
///
/// The total stays on the device and has no bound, so the outputs can go to a sink, but not to new memory.
#[derive(Clone, Copy)]
pub struct Expanded<S, C, F, const IS_FILTERED: bool> {
    items: Dense<S>,
    count: C,
    /// It gives `None` only if it `IS_FILTERED`.
    function: F,
}

/// A number of `outputs`, which fails if it is over `most`.
#[inline(always)]
fn at_most(outputs: usize, most: usize) -> usize {
    if outputs <= most { outputs } else { fail(Failure::TOO_LONG, 0, 0) }
}

/// The plan of an [`Expanded`], for items with gaps.
pub(crate) fn expanded<T: Item, U: Item>(
    items: Dense<impl Source<Item = Option<T>>>,
    count: impl Fn(T) -> usize + Item,
    function: impl Fn(T, usize) -> U + Item,
) -> impl Plan<Item = U> {
    Expanded::<_, _, _, false> { items, count, function: move |item, rank| Some(function(item, rank)) }
}

impl<T, U, S, C, F, const IS_FILTERED: bool> Expanded<S, C, F, IS_FILTERED>
where
    T: Item,
    U: Item,
    S: Source<Item = Option<T>>,
    C: Fn(T) -> usize + Item,
    F: Fn(T, usize) -> Option<U> + Item,
{
    /// Stores each item with the index of its first output. Gives the outputs by index, up to their total.
    fn outputs(self, job: &Job) -> Result<Counted<impl Source<Item = Option<U>>>> {
        let Self { items: Dense { source, len }, count, function } = self;
        let (starts, items, total) = (job.temporary(len)?, job.temporary(len)?, job.temporary(1)?);
        // SAFETY: each index below the source's end gets a start, and an item unless it is a gap. The last item that starts by
        // an output's index has outputs, so it is no gap.
        unsafe {
            let end = move || source.end(len);
            let counted = Dense::indices(len).mapped(move |index| {
                let item = source.get(index).inspect(|&item| items.write(index, item));
                Some((at_most(item.map_or(0, count), usize::MAX / LARGEST_WAVE), index))
            });
            let check = |total| at_most(total, usize::MAX / 2);
            let put_start = Calling(move |start, index| starts.write(index, start));
            primitives::scan_waves(job, counted, end, put_start, Mapped { function: check, inner: Store(total) })?;

            let output = move |output| {
                let index = partition_point(1, end(), |index| starts.read(index) <= output) - 1;
                function(items.read(index), output - starts.read(index))
            };
            Ok(Counted { base: Dense::indices(usize::MAX).mapped(output).source, count: total })
        }
    }
}

impl<T, U, S, C, F, const IS_FILTERED: bool> Plan for Expanded<S, C, F, IS_FILTERED>
where
    T: Item,
    U: Item,
    S: Source<Item = Option<T>>,
    C: Fn(T) -> usize + Item,
    F: Fn(T, usize) -> Option<U> + Item,
{
    type Item = U;

    fn count(&self) -> Count {
        Count::AtMost(usize::MAX)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<U>, count: impl Sink<usize>) -> Result<()> {
        let outputs = self.outputs(job)?;
        let total = outputs.count;
        // SAFETY: by this method's contract, and only outputs below the total are made.
        unsafe {
            if const { IS_FILTERED } {
                let kept = Dense { source: outputs.base, len: usize::MAX }.mapped(|output| Some((1u32, output?)));
                return primitives::scan_waves(job, kept, move || total.read_fixed(), sink, count);
            }
            primitives::apply_present(job, Dense { source: outputs.map(Option::flatten), len: usize::MAX }, sink)?;
            primitives::apply(job, Dense::indices(1).mapped(move |_| total.read_fixed()), count)
        }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<U>) -> Result<()> {
        let outputs = Dense { source: self.outputs(job)?.map(Option::flatten), len: usize::MAX };
        // SAFETY: by this method's contract.
        unsafe { primitives::apply_present(job, outputs, sink) }
    }

    fn fill<O: Output<U>>(self, _: &Job, _: &mut O) -> Result<usize> {
        Err(Error::WaitInRecording)
    }

    fn filtered_once<V: Item>(
        self,
        _: &Job,
        step: impl Fn(Option<U>) -> Option<V> + Item,
    ) -> Result<impl Plan<Item = V>> {
        let Self { items, count, function } = self;
        Ok(Expanded::<_, _, _, true> { items, count, function: move |item, rank| step(function(item, rank)) })
    }

    fn map<V: Item>(self, step: impl Fn(U) -> V + Item) -> impl Plan<Item = V> {
        let Self { items, count, function } = self;
        Expanded::<_, _, _, IS_FILTERED> { items, count, function: move |item, rank| function(item, rank).map(step) }
    }
}
