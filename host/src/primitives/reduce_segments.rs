use super::partials::ReduceInParts;
use super::scan::scan_in;
use super::scan_wide::{self, is_offset, is_wide, stored_scan};
use super::segmentation::fill_index;
use super::{Dense, Segmentation, StoredOffsets, for_each, index_offsets};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::collective::{Tiling, join};
use warpline_device::kernels::{ReduceSegments, Seam};
use warpline_device::registers::opaque;
use warpline_device::segments::{Bounds, Chunks, NoBounds, Offsets};
use warpline_device::sink::{Mapped, Sink, Store, Zipped};
use warpline_device::source::{Counter, Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP, atomic};

/// Puts the first index of each segment, and its fold unless it is empty.
pub(crate) unsafe fn reduce_segments<T: Item, B: Segmentation>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    given: B,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe {
        if const { !B::IS_STORED } {
            let size = given.chunk_size().unwrap_or(input.len);
            let with_start =
                Mapped { function: move |(fold, chunk): (_, usize)| (chunk * size, Some(fold)), inner: sink };
            let sink = Zipped { other: Counter, inner: with_start };
            if input.len == 0 {
                Ok(())
            } else {
                Chunks::new(size.min(input.len), input.len).reduce(job, input.source, op, sink)
            }
        } else if job.is_on_cpu() {
            // The CPU's version searches the offsets by itself, so the index may have one tile.
            let (Dense { source, len }, offsets) = (input, given.offsets(job)?);
            let bounds = index_offsets(job, offsets, len, len.max(1))?;
            let crossings = job.temporary(cpu::segment_blocks(len))?;
            given.check(job, len, empty_ones(sink))?;
            job.on_cpu("ReduceSegments", len, move || cpu::reduce_segments((source, len), bounds, crossings, op, sink))
        } else if const { is_wide::<T>() } {
            reduce_wide(job, input, given, op, sink)
        } else {
            with_shape!(ReduceSegments<T>, job, input.len, |shape| reduce_in_tiles(shape, job, input, given, op, sink))
        }
    }
}

/// Takes the start of an empty segment.
fn empty_ones<T: Item>(sink: impl Sink<(usize, Option<T>)>) -> impl Sink<usize> {
    Mapped { function: |start| (start, None), inner: sink }
}

/// Whether each segment of up to [`LONGEST_SHORT`] items is folded by one thread, among so many `segments` of `len` items.
///
/// That decides how it is grouped, so it must not depend on whether the offsets were checked before.
pub(crate) fn are_short_ones_apart<T>(job: &Job, segments: usize, len: usize) -> bool {
    !is_wide::<T>() && job.is_pure() && tuning::are_segments_short(job.limits(), segments, len)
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

/// Checks the offsets, and gives each segment a thread. Tells whether any may be too long, and so left over.
///
/// `told` is a word of the job's scratch, which is free meanwhile.
unsafe fn reduce_short<T: Item>(
    job: &Job,
    Dense { source, len }: Dense<impl Source<Item = T>>,
    (given, told): (impl Segmentation, DevicePtr<u32>),
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<bool> {
    let (offsets, are_tiny) = (given.offsets(job)?, tuning::are_segments_tiny(job.limits(), given.segments(), len));
    let (known, waits) = (given.known_facts().map(|facts| facts.longest > LONGEST_SHORT), are_tiny && job.can_retry());
    let has_long = if waits && known.is_none() { Some(job.slot()?.preset(false)) } else { None };
    let report = has_long.as_ref().map(|slot| slot.sink());
    // SAFETY: each segment is checked before it is read, and only the thread that wins the word writes the slot.
    unsafe {
        let fold = move |segment: Option<(usize, [usize; 2])>| match segment {
            Some((number, [start, end])) if end - start <= LONGEST_SHORT => {
                sink.put(number, (start, fold_alone(source, (None, [start, end]), op)));
            }
            Some(_) => {
                let is_first = || atomic::load(told.as_ptr()) == 0 && atomic::swap(told.as_ptr(), 1) == 0;
                report.filter(|_| is_first()).inspect(|slot| slot.put(0, true));
            }
            None => {}
        };
        if report.is_some() {
            job.zero(told.cast(), size_of::<u32>())?;
        }
        // Where a pass over the offsets costs little, bad ones leave the target as it was.
        if !are_tiny && known.is_none() {
            given.verify(job, len)?;
        }
        for_each(job, StoredOffsets::made(offsets).checked_ends(len), fold)?;
        has_long.map_or(Ok(known.unwrap_or(true)), |slot| slot.wait())
    }
}

/// Drops the segments that [`reduce_short`] has put, if it has the offsets that it ran on.
#[derive(Clone, Copy)]
struct LeftOver<K> {
    offsets: Option<Slice<usize>>,
    inner: K,
}

impl<T, K: Sink<T>> Sink<T> for LeftOver<K> {
    #[inline(always)]
    unsafe fn put(&self, segment: usize, item: T) {
        // SAFETY: by this method's contract; a segment has two offsets.
        unsafe {
            let is_long = |offsets: Slice<usize>| offsets.get(segment + 1) - offsets.get(segment) > LONGEST_SHORT;
            if self.offsets.is_none_or(is_long) {
                self.inner.put(segment, item);
            }
        }
    }
}

/// Reads the folds off a scan, which takes all its memory before anything is put.
unsafe fn reduce_wide<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    given: impl Segmentation,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    // SAFETY: by this module's contract; nothing more runs if the check fails.
    unsafe {
        given.verify(job, input.len)?;
        let bounds = given.for_tiles(job, input.len, scan_wide::TILE)?;
        let mark = move |(index, item)| (u32::from(is_offset(bounds, index)), item);
        let scanned = stored_scan(job, input.enumerated().mapped(mark), op)?;
        let put = move |segment: usize| {
            let (start, end) = (bounds.offset(segment), bounds.offset(segment + 1));
            sink.put(segment, (start, (start < end).then(|| scanned.read(end - 1))));
        };
        for_each(job, Dense::indices(given.segments()), put)
    }
}

unsafe fn reduce_in_tiles<H: Shape, T: Item, S: Source<Item = T>>(
    shape: H,
    job: &Job,
    input: Dense<S>,
    given: impl Segmentation,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let (Dense { source, len }, tile) = (input, Tiling::new::<S, H>(size_of::<T>()).tile());
    let (offsets, tiles) = (given.offsets(job)?, len.div_ceil(tile));
    // The check already puts some segments, so all memory is taken before it. No tile of the seams' scan is under a warp.
    let (seams, scanned, by_tile) = scratch::<T>(job, tiles + 1)?;
    let bounds = Offsets { offsets: offsets.source.0, count: offsets.len, by_tile };
    job.queue().look_back::<(u32, T)>(tiles.div_ceil(WARP))?;

    let by_threads = are_short_ones_apart::<T>(job, given.segments(), len).then_some(offsets.source);
    // SAFETY: by this module's contract. Nothing more runs if the check fails, and each tile has a block and a seam.
    unsafe {
        if by_threads.is_none() {
            given.check(job, len, empty_ones(sink))?;
        } else if !reduce_short(job, input, (given, by_tile.cast()), op, sink)? {
            return Ok(());
        }
        fill_index(job, bounds, len, tile)?;
        let sink = LeftOver { offsets: by_threads, inner: sink };
        job.launch(ReduceSegments { shape, source, len, bounds, op, sink, seams }, tiles)?;
        stitch(job, (Dense { source: Slice(seams), len: tiles }, scanned), op, sink)
    }
}

type Room<T> = (DevicePtr<Seam<T>>, DevicePtr<T>, DevicePtr<usize>);

/// Room for `len` seams, folds and indices. The device is idle meanwhile, so it is one allocation.
fn scratch<T>(job: &Job, len: usize) -> Result<Room<T>> {
    // A seam is aligned for a fold, and the end of the whole for an index.
    let all = job.temporary::<(Seam<T>, T, usize)>(len)?;
    let indices = all.offset(len).cast::<usize>().as_ptr().wrapping_sub(len);
    Ok((all.cast(), all.cast::<Seam<T>>().offset(len).cast(), DevicePtr::new(indices)))
}

/// Puts the segments that cross tiles. `scanned` has room for a fold for each seam.
unsafe fn stitch<T: Item>(
    job: &Job,
    (seams, scanned): (Dense<Slice<Seam<T>>>, DevicePtr<T>),
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    let open = seams.window(0, seams.len.saturating_sub(1)).mapped(|seam| seam.open);
    let functions = (op, |_, through| through);
    // SAFETY: the scan leaves out the last tile, so each index has a next seam. A segment ends in one tile only.
    unsafe {
        let close = move |(earlier, tile): (T, usize)| {
            if let Some((segment, start, fold)) = seams.source.get(tile + 1).ending {
                sink.put(segment, (start, Some(op(earlier, fold))));
            }
        };
        with_shape!(Seams<T>, job, open.len, |shape| scan_in(shape, job, open, NoBounds, functions, Store(scanned)))?;
        for_each(job, Dense { source: Slice(scanned).zip(Counter), len: open.len }, close)
    }
}
