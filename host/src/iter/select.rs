//! Steps whose number of items the data decides.

use super::{DeviceIterator, dense, sparse};
use crate::plan::{Count, Dense, Growing, Inclusive, Output, Plan, Sparse, fill_in_windows};
use crate::runtime::Job;
use crate::{Closure, Device, DeviceVec, Error, Item, Result, Target, primitives};
use warpline_device::segments::Expanded;
use warpline_device::sink::{Discard, Mirrored, Sink, Store};
use warpline_device::source::{Slice, Source};

lazy! {
    /// From [`DeviceIterator::filter`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let odd: warpline::iter::Filter<_, _> = device.range(0..6).filter(|i| i % 2 == 1);
    /// assert_eq!(odd.sum()?, 9);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Filter<I, F> { base: I, predicate: F }
}

flow!(Filter<I, F>, [I: DeviceIterator, F: Fn(I::Item) -> bool + Closure], Item = I::Item, |self, job| {
    let predicate = self.predicate;
    Sparse(sparse(&self.base, job)?.mapped(move |item| item.filter(|&item| predicate(item))))
});

lazy! {
    /// From [`DeviceIterator::filter_map`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let quotients: warpline::iter::FilterMap<_, _> = device.range(0..3).filter_map(|i| 6u32.checked_div(i));
    /// assert_eq!(quotients.collect()?.to_vec()?, [6, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    FilterMap<I, F> { base: I, function: F }
}

flow!(FilterMap<I, F>, [I: DeviceIterator, U: Item, F: Fn(I::Item) -> Option<U> + Closure], Item = U, |self, job| {
    let function = self.function;
    Sparse(sparse(&self.base, job)?.mapped(move |item| item.and_then(function)))
});

lazy! {
    /// From [`DeviceIterator::dedup`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let tens: warpline::iter::Dedup<_> = device.range(0..25).map(|i| i / 10).dedup();
    /// assert_eq!(tens.collect()?.to_vec()?, [0, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Dedup<I> { base: I }
}

flow!(Dedup<I>, [I: DeviceIterator<Item: PartialEq>], Item = I::Item, |self, job| {
    Sparse(dense(&self.base, job)?.adjacent().mapped(|(before, item)| (before != Some(item)).then_some(item)))
});

lazy! {
    /// From [`DeviceIterator::expand`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let places: warpline::iter::Expand<_> = device.range(1..3usize).expand();
    /// assert_eq!(places.collect()?.to_vec()?, [(0, 0), (1, 0), (1, 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Expand<I> { base: I }
}

flow!(Expand<I>, [I: DeviceIterator<Item = usize>], Item = (usize, usize), |self, job| {
    let counts = dense(&self.base, job)?;
    let count = counts.len.checked_add(1).ok_or(Error::TooLong)?;
    let (offsets, total) = (job.temporary(count)?, job.slot()?);
    // SAFETY: there is room for a zero and each running total, and the last of those goes to the slot.
    let len = unsafe {
        job.device().backend().zero(offsets.as_ptr() as *mut u8, size_of::<usize>())?;
        counts.scanned(Inclusive, usize::saturating_add).drive(job, Store(offsets.offset(1)), Discard)?;
        primitives::copy(job, Dense { source: Slice(offsets.offset(counts.len)), len: 1 }, total.sink().0)?;
        total.wait()?
    };
    if len == usize::MAX {
        return Err(Error::TooLong);
    }
    let offsets = Dense { source: Slice(offsets), len: count };
    Dense { source: Expanded(primitives::index_offsets(job, offsets, len, Expanded::TILE)?), len }
});

/// Sends each item one of two ways, and waits for how many went each.
unsafe fn split<T: Item>(
    job: &Job,
    items: Dense<impl Source<Item = Option<T>>>,
    predicate: impl Fn(T) -> bool + Item,
    sinks: (impl Sink<T>, impl Sink<T>),
) -> Result<[usize; 2]> {
    let (judged, counts) = (items.mapped(move |item| item.map(|item| (predicate(item), item))), job.slot()?);
    // SAFETY: the caller's sinks have room for all items, and a select always puts its counts.
    unsafe { primitives::select(job, judged, sinks, counts.sink()).and_then(|()| counts.wait()) }
}

pub(super) fn partition<T: Item>(
    iterator: impl DeviceIterator<Item = T>,
    predicate: impl Fn(T) -> bool + Item,
) -> Result<(DeviceVec<T>, DeviceVec<T>)> {
    Job::run(iterator.device(), |job| {
        let plan = iterator.plan(job)?;
        let (is_counted, items) = (matches!(plan.count(), Count::Exact(_)), plan.sparse(job)?);
        let (mut kept, mut rest) = (Growing::new(), Growing::new());
        // If the result is known to have all items, room for all on both sides is only twice that, and takes one pass.
        let fits_twice =
            is_counted && [&mut kept, &mut rest].iter_mut().all(|side| side.reserve(job, 0, items.len).is_ok());
        let first_room = if fits_twice { items.len } else { Growing::<T>::SPARE };
        // SAFETY: each side has room for all items of a window, and is cut to what came.
        unsafe {
            let [kept_len, rest_len] = fill_in_windows(
                job,
                (items.len, first_room),
                [&mut kept, &mut rest],
                |range, [kept, rest], counts| {
                    let sinks = (kept.sink(counts[0]), rest.sink(counts[1]));
                    split(job, items.window(range.start, range.len()), predicate, sinks)
                },
            )?;
            Ok((kept.finish(job, kept_len)?, rest.finish(job, rest_len)?))
        }
    })
}

/// The rest are written from the back and then turned round, which needs no scratch and tests each item once.
pub(super) fn partition_to<T: Item>(
    iterator: impl DeviceIterator<Item = T>,
    target: impl Target<T>,
    predicate: impl Fn(T) -> bool + Item,
) -> Result<usize> {
    Job::run(iterator.device(), |job| {
        let items = dense(&iterator, job)?;
        Error::unless_room(items.len, target.room())?;
        let (sink, len) = (target.sink(job, items.len)?, items.len);
        // SAFETY: the two sides fill the first `len` places from both ends, and do not meet.
        unsafe {
            let [kept, _] = split(job, items.mapped(Some), predicate, (sink, Mirrored { len, inner: sink }))?;
            target.reverse(job, kept..len).map(|()| kept)
        }
    })
}
