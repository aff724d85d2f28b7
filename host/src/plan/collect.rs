//! From a plan to vectors, whose memory follows the number of items and not its bound.

use super::{Count, Plan};
use crate::primitives::Dense;
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result, primitives};
use std::ops::Range;
use warpline_device::registers::larger;
use warpline_device::sink::{Sink, Store};
use warpline_device::source::Slice;
use warpline_device::{DevicePtr, WARP};

/// The most that is reserved for items that may never come, before any have.
const SPARE_BYTES: usize = 128 << 20;

/// A sample takes one input in so many. It is a prime, so that it falls in step with few patterns.
pub(super) const SAMPLE_STEP: usize = 61;

/// Room for a plan's items, which can grow as they come.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Output<T> {
    /// The memory that an item takes.
    const ITEM_BYTES: usize;
    /// The items that fit in `SPARE_BYTES`. Half of them are at least a row of `WARP`.
    const SPARE: usize = larger(SPARE_BYTES / larger(Self::ITEM_BYTES, 1), 2 * WARP);

    /// Makes room for `room` items, and keeps the first `kept`, which are at most that many.
    fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()>;

    /// What fills the room from item `start` on, until the next `reserve`.
    fn sink(&self, start: usize) -> impl Sink<T>;
}

/// An [`Output`] that ends as one vector.
pub(crate) struct Growing<T>(Option<Array<T>>);

impl<T: Item> Growing<T> {
    pub fn new() -> Self {
        Self(None)
    }

    /// The first `len` items, moved to a smaller allocation if that frees much.
    ///
    /// # Safety
    /// Room was reserved, and the job has put that many items.
    pub unsafe fn finish(mut self, job: &Job, len: usize) -> Result<Array<T>> {
        const NEGLIGIBLE_BYTES: usize = 64 << 10;
        let room = self.0.as_ref().map_or(0, Array::len);
        if len < room / 4 && room * size_of::<T>() > NEGLIGIBLE_BYTES {
            self.reserve(job, len, len)?;
        }
        let mut items = self.0.expect("room was reserved");
        items.truncate(len);
        items.raw().bind(job, Access::Overwrite).map(|_| items)
    }
}

impl<T: Item> Output<T> for Growing<T> {
    const ITEM_BYTES: usize = size_of::<T>();

    fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()> {
        if self.0.as_ref().is_some_and(|items| items.len() == room) {
            return Ok(());
        }
        let old = self.0.take().filter(|_| kept > 0);
        // SAFETY: only `finish` hands the vector out, and both have room for the items that are kept.
        unsafe {
            let start = self.0.insert(Array::uninit(job.device(), room)?).start();
            old.map_or(Ok(()), |old| primitives::copy(job, Dense { source: Slice(old.start()), len: kept }, start))
        }
    }

    fn sink(&self, start: usize) -> impl Sink<T> {
        Store(self.0.as_ref().expect("room was reserved").start().offset(start))
    }
}

/// A tuple of outputs unzips.
macro_rules! unzip {
    ($(($($field:tt $name:ident $output:ident $item:ident),*))*) => {$(
        impl<$($item: Copy, $output: Output<$item>),*> Output<($($item,)*)> for ($($output,)*) {
            const ITEM_BYTES: usize = 0 $(+ $output::ITEM_BYTES)*;

            fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()> {
                $(self.$field.reserve(job, kept, room)?;)*
                Ok(())
            }

            fn sink(&self, start: usize) -> impl Sink<($($item,)*)> {
                ($(self.$field.sink(start),)*)
            }
        }
    )*};
}

warpline_device::for_tuples!(unzip);

/// Drives `plan` into `sink`, and gives the number of items. It waits only if the data decides that.
///
/// # Safety
/// As for [`Plan::drive`].
pub(crate) unsafe fn collect_counted<P: Plan>(plan: P, job: &Job, sink: impl Sink<P::Item>) -> Result<usize> {
    let (count, slot) = match plan.count() {
        Count::Exact(count) => (count, None),
        Count::AtMost(bound) => (bound, Some(job.slot()?)),
    };
    // One call for both cases compiles one kernel. A plan whose count is exact never puts it.
    let count_sink = slot.as_ref().map_or(Store(DevicePtr::new(std::ptr::null_mut())), |slot| slot.sink());
    // SAFETY: by this function's contract, and a plan whose count is not exact puts it.
    unsafe {
        plan.drive(job, sink, count_sink)?;
        slot.map_or(Ok(count), |slot| slot.wait())
    }
}

/// Fills `outputs` from `len` inputs, each of which gives at most one item, and returns how many each got.
///
/// `run` gets as many inputs at a time as all outputs have room for, with the counts so far, and returns what it added.
/// The outputs start with `first_room`, and grow by what has passed so far. So each item is made once.
/// Every window starts at a multiple of `WARP`.
pub(crate) fn fill_in_windows<T, O: Output<T>, const WAYS: usize>(
    job: &Job,
    (len, first_room): (usize, usize),
    mut outputs: [&mut O; WAYS],
    run: impl Fn(Range<usize>, &[&mut O; WAYS], [usize; WAYS]) -> Result<[usize; WAYS]>,
) -> Result<[usize; WAYS]> {
    let (mut seen, mut counts, mut rooms) = (0, [0; WAYS], [len.min(first_room); WAYS]);
    outputs.iter_mut().try_for_each(|output| output.reserve(job, 0, rooms[0]))?;
    loop {
        let free = (0..WAYS).fold(usize::MAX, |least, way| least.min(rooms[way] - counts[way]));
        let end = if free >= len - seen { len } else { seen + free / WARP * WARP };
        let added = run(seen..end, &outputs, counts)?;
        (seen, counts) = (end, std::array::from_fn(|way| counts[way] + added[way]));
        if seen == len {
            return Ok(counts);
        }
        for (way, count) in counts.into_iter().enumerate() {
            if rooms[way] - count < (len - seen).min(O::SPARE.div_ceil(2)) {
                let expected = (count as f64 / seen as f64 * (len - seen) as f64) as usize;
                rooms[way] = count + expected.min(count.saturating_mul(8)).saturating_add(O::SPARE).min(len - seen);
                outputs[way].reserve(job, count, rooms[way])?;
            }
        }
    }
}

/// [`Plan::fill`] for a plan that may run again. Its `sample` takes one input in [`SAMPLE_STEP`].
pub(super) fn fill_from_sample<P: Plan, O: Output<P::Item>>(
    plan: P,
    sample: P,
    job: &Job,
    output: &mut O,
) -> Result<usize> {
    output.reserve(job, 0, 0)?;
    // SAFETY: the sample is clipped to no room, so it only counts.
    let sampled = unsafe { collect_counted(sample.clipped(0), job, output.sink(0)) }?;
    let expected = sampled.saturating_mul(SAMPLE_STEP);
    // The margin is for items that come in clusters, which a sample of whole tiles can miss.
    let margin = expected / 8 + O::SPARE / 4;
    fill_from_estimate(plan, job, output, expected.saturating_add(margin))
}

/// [`Plan::fill`] for a plan whose items will probably fit in `estimate` places. If they do not, it runs again.
pub(super) fn fill_from_estimate<P: Plan, O: Output<P::Item>>(
    plan: P,
    job: &Job,
    output: &mut O,
    estimate: usize,
) -> Result<usize> {
    let bound = plan.count().bound();
    let mut room = estimate.min(bound);
    // The items may fit where their estimate does not. A run without room counts them.
    if !reserve_if_possible(job, output, room)? {
        room = 0;
    }
    loop {
        output.reserve(job, 0, room)?;
        // SAFETY: the plan is clipped to the room.
        let count = unsafe { collect_counted(plan.clipped(room), job, output.sink(0)) }?;
        if count <= room {
            return Ok(count);
        }
        // Closures may give another count each time, so the room grows by at least an eighth.
        room = count.max(room + room / 8).min(bound);
    }
}

/// Reserves `room` in an output that has no items yet, and tells whether there was enough memory.
fn reserve_if_possible<T>(job: &Job, output: &mut impl Output<T>, room: usize) -> Result<bool> {
    match output.reserve(job, 0, room) {
        Ok(()) => Ok(true),
        Err(Error::OutOfMemory { .. }) => output.reserve(job, 0, 0).map(|()| false),
        Err(error) => Err(error),
    }
}

/// [`Plan::fill`] for a plan of `len` inputs, where `window` gives the plan of some of them. It makes each item once.
///
/// One window takes all inputs if room for them at most doubles the memory in use.
pub(super) fn fill_by_parts<P: Plan, O: Output<P::Item>>(
    job: &Job,
    len: usize,
    output: &mut O,
    window: impl Fn(Range<usize>) -> P,
) -> Result<usize> {
    let (bytes_in_use, _) = job.device().backend().ledger().read();
    let is_affordable = len.saturating_mul(O::ITEM_BYTES) <= bytes_in_use;
    let first_room = if is_affordable && reserve_if_possible(job, output, len)? { len } else { O::SPARE };
    let counts = fill_in_windows(job, (len, first_room), [output], |range, [output], [count]| {
        // SAFETY: the output has room for an item from each input.
        unsafe { collect_counted(window(range), job, output.sink(count)) }.map(|added| [added])
    });
    counts.map(|[count]| count)
}
