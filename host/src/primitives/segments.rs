//! Segments: checking their offsets, and folding each.

use super::apply;
use super::chained::scan_shaped;
use super::tuning::shape;
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Item, Result, cpu};
use warpline_device::fault::{Failure, fail};
use warpline_device::kernels::{Seam, SegmentFold};
use warpline_device::segments::{Bounds, Chunks, NoBounds, Offsets};
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::{Counter, Slice, Source};

/// Segments as the caller gave them.
pub trait SegmentBounds: Copy {
    fn segments(&self) -> usize;

    /// Cancels the rest of the job unless they suit `len` items. Puts the offset of each empty segment at its index.
    ///
    /// # Safety
    /// The sink has room for all segments.
    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()>;

    /// The bounds for a kernel with tiles of `tile` items.
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds>;
}

impl SegmentBounds for Chunks {
    fn segments(&self) -> usize {
        self.chunks
    }

    unsafe fn check(self, _: &Job, _: usize, _: impl Sink<usize>) -> Result<()> {
        Ok(())
    }

    fn for_tiles(self, _: &Job, _: usize, _: usize) -> Result<impl Bounds> {
        Ok(self)
    }
}

/// At least one offset. They are stored, so that what is checked is what is used.
impl SegmentBounds for Dense<Slice<usize>> {
    fn segments(&self) -> usize {
        self.len - 1
    }

    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        let pairs = self.adjacent().enumerated();
        let check = move |(index, (before, offset)): (usize, (Option<usize>, usize))| match before {
            _ if offset > len => fail(Failure::OFFSET_PAST_END, offset, len),
            Some(before) if offset < before => fail(Failure::OFFSET_DECREASES, index, offset),
            // SAFETY: an offset with one before it ends a segment, for which the sink has room.
            Some(before) if offset == before => unsafe { empty.put(index - 1, offset) },
            _ => {}
        };
        // SAFETY: the sink has room for anything.
        unsafe { apply(job, pairs.mapped(check), Discard) }
    }

    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds> {
        index_offsets(job, self, len, tile)
    }
}

/// Finds where each tile of `len` items starts among the offsets.
pub(crate) fn index_offsets(job: &Job, offsets: Dense<Slice<usize>>, len: usize, tile: usize) -> Result<Offsets> {
    let entries = len.div_ceil(tile) + 1;
    let bounds = Offsets { offsets: offsets.source.0, count: offsets.len, by_tile: job.temporary(entries)? };
    // SAFETY: the search stays among the offsets, and the job owns room for the entries.
    unsafe {
        let search = move |entry: usize| bounds.first_past(0..bounds.count, entry.saturating_mul(tile));
        apply(job, Dense::indices(entries).mapped(search), OneByOne(Store(bounds.by_tile)))?;
    }
    Ok(bounds)
}

/// Gives each item a thread of its own, for items that take long to make.
#[derive(Clone, Copy)]
pub(super) struct OneByOne<K>(pub K);

impl<T, K: Sink<T>> Sink<T> for OneByOne<K> {
    unsafe fn put(&self, index: usize, item: T) {
        // SAFETY: by this method's contract.
        unsafe { self.0.put(index, item) }
    }
}

/// Puts the first index of each segment, and its fold unless it is empty.
pub(crate) unsafe fn fold_segments<S, F, K>(
    job: &Job,
    input: Dense<S>,
    given: impl SegmentBounds,
    op: F,
    sink: K,
) -> Result<()>
where
    S: Source,
    F: Fn(S::Item, S::Item) -> S::Item + Item,
    K: Sink<(usize, Option<S::Item>)>,
{
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; the bounds are checked, and there is a block and a seam for each tile.
    unsafe {
        given.check(job, len, Mapped { function: |start| (start, None), inner: sink })?;
        shape!("segments", (THREADS, BYTES) in [(128, 128), (256, 128), (256, 64)], {
            let shape = SegmentFold::<S, (), F, K, THREADS, BYTES>::SHAPE;
            let (bounds, tiles) = (given.for_tiles(job, len, shape.tile())?, len.div_ceil(shape.tile()));
            if job.is_on_cpu() {
                return job.on_cpu("SegmentFold", len, || cpu::fold_segments(source, len, bounds, op, sink));
            }
            let seams = job.temporary(tiles)?;
            job.launch(SegmentFold::<S, _, F, K, THREADS, BYTES> { source, len, bounds, op, sink, seams }, tiles)?;
            stitch(job, Dense { source: Slice(seams), len: tiles }, op, sink)
        })
    }
}

/// Puts the segments that cross tiles.
unsafe fn stitch<T: Item>(
    job: &Job,
    seams: Dense<Slice<Seam<T>>>,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    // SAFETY: the scan leaves out the last tile, so each index has a next seam. A segment ends in one tile only.
    unsafe {
        let close = move |(earlier, tile): (T, usize)| {
            if let Some((segment, start, fold)) = seams.source.get(tile + 1).ending {
                sink.put(segment, (start, Some(op(earlier, fold))));
            }
        };
        let (open, scanned) =
            (seams.window(0, seams.len.saturating_sub(1)).mapped(|seam| seam.open), job.temporary(seams.len)?);
        // Seams are few, so small tiles spread them over more blocks.
        scan_shaped::<128, 16, _, _, _, _, _, _>(job, open, NoBounds, (op, |_, through| through), Store(scanned))?;
        apply(job, Dense { source: Slice(scanned).zip(Counter), len: open.len }.mapped(close), OneByOne(Discard))
    }
}
