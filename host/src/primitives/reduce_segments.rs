use super::reduce::{is_large, reduce_chunks};
use super::scan::scan_in;
use super::scan_wide::{self, is_offset, is_wide, stored_scan};
use super::{Dense, UncheckedBounds, apply, checked_segments};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use std::marker::PhantomData;
use warpline_device::collective::{Tiling, join};
use warpline_device::kernels::{ReduceSegments, Seam};
use warpline_device::registers::opaque;
use warpline_device::segments::{Bounds, NoBounds};
use warpline_device::sink::{Discard, Mapped, Sink, Store, Zipped};
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{Shape, atomic};

/// Puts the first index of each segment, and its fold unless it is empty.
pub(crate) unsafe fn reduce_segments<T: Item, B: UncheckedBounds>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    given: B,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let are_tiny =
        !job.is_on_cpu() && job.can_retry() && tuning::are_segments_tiny(job.limits(), given.segments(), input.len);
    let by_threads = given.stored().filter(|_| are_tiny);
    // SAFETY: by this module's contract; nothing more runs if the check fails.
    unsafe {
        if const { !B::IS_STORED && !is_large::<T>() }
            && let Some(size) = given
                .chunk_size()
                .filter(|&size| !job.is_on_cpu() && tuning::is_chunk_long(job.limits(), size.min(input.len)))
        {
            let with_start = Mapped { function: move |(fold, number): (_, usize)| (number * size, fold), inner: sink };
            let sink = Zipped { other: Counter, inner: with_start };
            return reduce_chunks(job, input.mapped(Some), size.min(input.len), op, sink);
        }
        if const { B::IS_STORED }
            && let Some(offsets) = by_threads
        {
            if !reduce_short(job, input, offsets, op, sink)? {
                return Ok(());
            }
        } else {
            given.check(job, input.len, Mapped { function: |start| (start, None), inner: sink })?;
        }
        let sink = LeftOver::<B, _> { offsets: by_threads.map(|offsets| offsets.source), inner: sink, of: PhantomData };
        with_shape!(ReduceSegments<T>, job, input.len, |shape| reduce_checked(shape, job, input, given, op, sink))
    }
}

/// The most items that one thread folds.
pub(crate) const LONGEST_SHORT: usize = 64;

/// One thread's fold of the items `start..end`, which are in bounds.
#[inline(always)]
unsafe fn fold_alone<S: Source>(
    source: S,
    (mut fold, [mut index, end]): (Option<S::Item>, [usize; 2]),
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
) -> Option<S::Item> {
    let step = opaque(1);
    while index < end {
        // SAFETY: by this function's contract.
        (fold, index) = (join(fold, Some(unsafe { source.get(index) }), op), index + step);
    }
    fold
}

/// The same, but it makes several small items before it folds any, so that their loads overlap.
#[inline(always)]
pub(crate) unsafe fn fold_in_batches<S: Source>(
    source: S,
    [mut start, end]: [usize; 2],
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
) -> Option<S::Item> {
    let mut fold = None;
    // SAFETY: by this function's contract.
    unsafe {
        while const { size_of::<S::Item>() <= 16 } && end - start >= 4 {
            let items = [0, 1, 2, 3].map(|i| source.get(start + i));
            (fold, start) = (items.into_iter().fold(fold, |fold, item| join(fold, Some(item), op)), start + opaque(4));
        }
        fold_alone(source, (fold, [start, end]), op)
    }
}

/// Checks the offsets, and gives each segment a thread. Waits, and tells whether any were too long and are left over.
unsafe fn reduce_short<T: Item>(
    job: &Job,
    Dense { source, len }: Dense<impl Source<Item = T>>,
    offsets: Dense<Slice<usize>>,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<bool> {
    let (has_long, told) = (job.slot()?.preset(false), job.zeroed::<u32>(1)?);
    let report = has_long.sink();
    // SAFETY: each segment is checked before it is read, and only the thread that wins the word writes the slot.
    unsafe {
        let fold = move |segment: Option<(usize, [usize; 2])>| match segment {
            Some((number, [start, end])) if end - start <= LONGEST_SHORT => {
                sink.put(number, (start, fold_alone(source, (None, [start, end]), op)));
            }
            Some(_) if atomic::load(told.as_ptr()) == 0 && atomic::swap(told.as_ptr(), 1) == 0 => report.put(0, true),
            _ => {}
        };
        apply(job, checked_segments(offsets, len).mapped(fold), Discard)?;
        has_long.wait()
    }
}

/// Drops the segments that [`reduce_short`] has put, if it has the offsets that it ran on.
#[derive(Clone, Copy)]
struct LeftOver<B, K> {
    offsets: Option<Slice<usize>>,
    inner: K,
    of: PhantomData<fn() -> B>,
}

impl<T, B: UncheckedBounds, K: Sink<T>> Sink<T> for LeftOver<B, K> {
    #[inline(always)]
    unsafe fn put(&self, segment: usize, item: T) {
        // SAFETY: by this method's contract; a segment has two offsets.
        unsafe {
            let is_long = |offsets: Slice<usize>| offsets.get(segment + 1) - offsets.get(segment) > LONGEST_SHORT;
            if !B::IS_STORED || self.offsets.is_none_or(is_long) {
                self.inner.put(segment, item);
            }
        }
    }
}

unsafe fn reduce_checked<H: Shape, T: Item, S: Source<Item = T>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    checked: impl UncheckedBounds,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let tile = if is_wide::<T>() { scan_wide::TILE } else { Tiling::new::<S, H>(size_of::<T>()).tile() };
    let (bounds, tiles) = (checked.for_tiles(job, len, tile)?, len.div_ceil(tile));
    // SAFETY: by this module's contract; there is a block and a seam for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("ReduceSegments", len, move || cpu::reduce_segments(source, len, bounds, op, sink));
        }
        if const { is_wide::<T>() } {
            let mark = move |(index, item)| (u32::from(is_offset(bounds, index)), item);
            let scanned = stored_scan(job, Dense { source, len }.enumerated().mapped(mark), op)?;
            let put = move |segment: usize| {
                let (start, end) = (bounds.offset(segment), bounds.offset(segment + 1));
                (start < end).then(|| sink.put(segment, (start, Some(scanned.read(end - 1)))));
            };
            apply(job, Dense::indices(checked.segments()).mapped(put), Discard)
        } else {
            let seams = job.temporary(tiles)?;
            job.launch(ReduceSegments { shape, source, len, bounds, op, sink, seams }, tiles)?;
            if checked.may_cross(tile) {
                stitch(job, Dense { source: Slice(seams), len: tiles }, op, sink)
            } else {
                Ok(())
            }
        }
    }
}

/// Puts the segments that cross tiles.
unsafe fn stitch<T: Item>(
    job: &Job,
    seams: Dense<Slice<Seam<T>>>,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let (open, scanned) =
        (seams.window(0, seams.len.saturating_sub(1)).mapped(|seam| seam.open), job.temporary(seams.len)?);
    let functions = (op, |_, through| through);
    // SAFETY: the scan leaves out the last tile, so each index has a next seam. A segment ends in one tile only.
    unsafe {
        let close = move |(earlier, tile): (T, usize)| {
            if let Some((segment, start, fold)) = seams.source.get(tile + 1).ending {
                sink.put(segment, (start, Some(op(earlier, fold))));
            }
        };
        with_shape!(Seams<T>, job, open.len, |shape| scan_in(shape, job, open, NoBounds, functions, Store(scanned)))?;
        apply(job, Dense { source: Slice(scanned).zip(Counter), len: open.len }.mapped(close), Discard)
    }
}
