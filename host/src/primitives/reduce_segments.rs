use super::apply::OneByOne;
use super::scan::scan_in;
use super::{Dense, UncheckedBounds, apply};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::Tiling;
use warpline_device::kernels::{ReduceSegments, Seam};
use warpline_device::segments::NoBounds;
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::{Counter, Slice, Source};

/// Puts the first index of each segment, and its fold unless it is empty.
pub(crate) unsafe fn reduce_segments<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    given: impl UncheckedBounds,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(usize, Option<T>)>,
) -> Result<()> {
    // SAFETY: by this module's contract; nothing more runs if the check fails.
    unsafe {
        given.check(job, input.len, Mapped { function: |start| (start, None), inner: sink })?;
        with_shape!(ReduceSegments<T>, job, input.len, |shape| reduce_checked(shape, job, input, given, op, sink))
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
    let tile = Tiling::new::<S, H>(size_of::<T>()).tile();
    let (bounds, tiles) = (checked.for_tiles(job, len, tile)?, len.div_ceil(tile));
    // SAFETY: by this module's contract; there is a block and a seam for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("ReduceSegments", len, || cpu::reduce_segments(source, len, bounds, op, sink));
        }
        let seams = job.temporary(tiles)?;
        job.launch(ReduceSegments { shape, source, len, bounds, op, sink, seams }, tiles)?;
        stitch(job, Dense { source: Slice(seams), len: tiles }, op, sink)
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
        apply(job, Dense { source: Slice(scanned).zip(Counter), len: open.len }.mapped(close), OneByOne(Discard))
    }
}
