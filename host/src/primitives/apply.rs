use super::Dense;
use crate::backend::cpu;
use crate::runtime::{Job, Scratch};
use crate::tuning::{self, with_shape};
use crate::{Error, Item, Result};
use std::ops::Range;
use warpline_device::kernels::{Apply, Sharing};
use warpline_device::loops::rolled_by;
use warpline_device::sink::{Discard, Present, Sink, Store};
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{DevicePtr, Shape};

/// A lazy input may have more items than fit in any memory. A count past this is more likely a mistake.
const MOST_ITEMS: usize = 1 << 44;
/// The most blocks of one launch, which CUDA limits to 2^31 - 1. Unit tests get few, so that they take several launches.
const LAUNCH_BLOCKS: usize = if cfg!(test) { 3 } else { 1 << 30 };

/// Hands each item to the sink.
pub(crate) unsafe fn apply<S: Source, K: Sink<S::Item>>(job: &Job, input: Dense<S>, sink: K) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Apply", len, move || cpu::apply(source, len, sink));
        }
        if len == 0 { Ok(()) } else { with_shape!(Apply<S::Item>, job, len, |shape| launch(shape, job, input, sink)) }
    }
}

unsafe fn launch<H: Shape, S: Source, K: Sink<S::Item>>(shape: H, job: &Job, input: Dense<S>, sink: K) -> Result<()> {
    if input.len > MOST_ITEMS {
        return Err(Error::TooLong);
    }
    let costs = job.costs::<Apply<S, K, H>>();
    // The lanes of a loop over atomics drift apart, and would take their later items alone.
    let can_drift = costs.source.is_slow() && !job.is_pure();
    let is_walking = costs.source.is_slow() && costs.source.looks_up();
    let sharing = Sharing {
        rows: if can_drift { 1 } else { tuning::apply_rows(job.limits(), input.len) },
        block_threads: tuning::slow_block_threads(job.limits(), input.len),
        all_threads: if is_walking {
            tuning::walking_threads(job.limits(), job.table_bytes(), input.len)
        } else {
            usize::MAX
        },
    };
    let (kernel, blocks) = Apply::new(shape, input.source, sink, input.len, costs, sharing);
    // SAFETY: by this module's contract; the launches have each of the kernel's blocks once.
    let launch_from = |first: usize| unsafe { job.launch(kernel.skipping(first), (blocks - first).min(LAUNCH_BLOCKS)) };
    (0..blocks).step_by(LAUNCH_BLOCKS).try_for_each(launch_from)
}

/// Calls `function` on each item.
pub(crate) fn for_each<S: Source>(job: &Job, input: Dense<S>, function: impl Fn(S::Item) + Item) -> Result<()> {
    // SAFETY: the sink has room for anything.
    unsafe { apply(job, input.mapped(function), Discard) }
}

impl<S: Source> Dense<S> {
    /// The items in a temporary of their own.
    pub(crate) fn copied<'a>(self, job: &'a Job) -> Result<Scratch<'a, S::Item>> {
        // SAFETY: each item has a place, and each place is written.
        unsafe {
            let copy = job.uninit(self.len)?;
            apply(job, self, Store(copy.start())).map(|()| copy)
        }
    }
}

/// Hands the items that are `Some` to the sink, under the indices that they came with.
pub(crate) unsafe fn apply_present<T: Item, S: Source<Item = Option<T>>>(
    job: &Job,
    input: Dense<S>,
    sink: impl Sink<T>,
) -> Result<()> {
    let Dense { source, len } = input;
    let sink = Present(sink);
    // SAFETY: by this module's contract; each index below the source's end belongs to one thread.
    unsafe {
        if const { !S::IS_COUNTED } {
            apply(job, input, sink)
        } else if job.is_on_cpu() {
            job.on_cpu("Apply", len, move || cpu::apply(source, source.end(len), sink))
        } else {
            let threads = tuning::counted_threads(job.limits(), len);
            let take_share = move |first: usize| {
                rolled_by(first..source.end(len), threads).for_each(|index| sink.put(index, source.get(index)));
            };
            for_each(job, Dense::indices(threads), take_share)
        }
    }
}

/// Puts `item` at index 0.
pub(crate) unsafe fn put_one<T: Item>(job: &Job, item: T, sink: impl Sink<T>) -> Result<()> {
    /// A closure written in `put_one` itself would have the sink's type in its own type's name.
    fn always<T: Item>(item: T) -> impl Fn(usize) -> T + Item {
        move |_| item
    }
    // SAFETY: by this module's contract.
    unsafe { apply(job, Dense { source: Counter.map(always(item)), len: 1 }, sink) }
}

/// Copies stored items to `to`, which does not overlap them. It goes by bytes, so all types share one kernel.
pub(crate) unsafe fn copy<T: Item>(job: &Job, items: Dense<Slice<T>>, to: DevicePtr<T>) -> Result<()> {
    type Byte = std::mem::MaybeUninit<u8>;
    let bytes = Dense { source: Slice(items.source.0.cast::<Byte>()), len: items.len * size_of::<T>() };
    // SAFETY: by this module's contract.
    unsafe { apply(job, bytes, Store(to.cast::<Byte>())) }
}

/// Turns round these `places` of the sink, which the source reads.
pub(crate) unsafe fn reverse<S: Source>(
    job: &Job,
    source: S,
    sink: impl Sink<S::Item>,
    places: Range<usize>,
) -> Result<()> {
    let Range { start, end } = places;
    // SAFETY: each index in the first half owns its item and the mirrored one.
    for_each(job, Dense::indices((end - start) / 2), move |number| unsafe {
        let (front, back) = (start + number, end - 1 - number);
        let (first, last) = (source.get(front), source.get(back));
        sink.put(front, last);
        sink.put(back, first);
    })
}

#[cfg(all(test, feature = "emulator"))]
mod tests {
    use super::*;
    use crate::tuning::{Slot, tables};
    use warpline_device::{Cost, Costs};

    fn cost_of<S: Source<Item = u32>>(source: S) -> Cost {
        let shape = Slot::<tables::Apply, u32, 0>::SHAPE;
        let (sink, sharing) =
            (Store(DevicePtr::new(std::ptr::null_mut())), Sharing { rows: 1, block_threads: 32, all_threads: 32 });
        let (kernel, _) = Apply::new(shape, source, sink, 0, Costs::default(), sharing);
        Costs::new(crate::backend::costs_of(crate::backend::KernelCall::new(&kernel, 0).key)).source
    }

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "needs the compile step")]
    fn the_compile_step_sees_loops_and_look_ups() {
        let words = Slice(DevicePtr::<u32>::new(std::ptr::null_mut()));
        let kind = |cost: Cost| (cost.is_slow(), cost.looks_up());
        assert_eq!(kind(cost_of(words.zip(words).map(|(a, b)| a ^ b))), (false, false));
        assert_eq!(kind(cost_of(words.map(|x| (0..4).fold(x, |x, turn| x ^ x >> turn)))), (false, false));
        assert_eq!(kind(cost_of(words.map(|x| (0..x).fold(x, |x, _| x ^ x >> 3)))), (true, false));
        assert_eq!(kind(cost_of(Dense { source: words, len: 0 }.step_by(2).source)), (false, true));
    }
}
