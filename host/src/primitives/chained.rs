//! The primitives whose tiles look back on earlier ones: scan, select, and the fold of runs.

use super::tuning::{knob, shape};
use super::{SegmentBounds, put_one};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Item, Result, cpu};
use warpline_device::collective::Shape;
use warpline_device::kernels::{MaybeBounds, NoBounds, RunFold, Scan, ScanRule, Select};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// How many tiles ahead a block fetches its source into the L2 cache.
pub(super) fn tiles_ahead<S: Source>(shape: Shape, len: usize) -> usize {
    let bytes = knob("ahead_kib", 4096) << 10;
    if len.saturating_mul(S::BYTES) <= 2 * bytes { 0 } else { bytes / (shape.tile() * S::BYTES) }
}

/// Where a scan restarts, besides where its items say so.
pub trait Restarts: Copy {
    /// Gets them ready for tiles of `tile` items.
    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds>;
}

impl Restarts for NoBounds {
    fn prepare(self, _: &Job, _: usize, _: usize) -> Result<impl MaybeBounds> {
        Ok(self)
    }
}

impl<B: SegmentBounds> Restarts for B {
    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds> {
        // SAFETY: the sink has room for anything.
        unsafe { self.check(job, len, warpline_device::sink::Discard) }?;
        self.for_tiles(job, len, tile)
    }
}

/// Puts what `rule` makes of each item and the fold of those before it. The sink may be the source's own memory.
pub(crate) unsafe fn scan<S, R, K>(job: &Job, input: Dense<S>, rule: R, restarts: impl Restarts, sink: K) -> Result<()>
where
    S: Source,
    R: ScanRule<S::Item>,
    K: Sink<R::Output>,
{
    let Dense { source, len } = input;
    shape!("scan", (THREADS, BYTES) in [(512, 64), (256, 64), (384, 64), (1024, 64), (256, 128), (512, 128)], {
        let shape = Scan::<S, R, (), K, THREADS, BYTES>::SHAPE;
        let (bounds, tiles) = (restarts.prepare(job, len, shape.tile())?, len.div_ceil(shape.tile()));
        // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
        unsafe {
            if job.is_on_cpu() {
                return job.on_cpu("Scan", len, || cpu::scan(source, len, rule, bounds, sink));
            }
            let mut queue = job.queue();
            let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S>(shape, len));
            queue.launch(Scan::<S, R, _, K, THREADS, BYTES> { source, len, rule, bounds, sink, look_back, ahead }, tiles)
        }
    })
}

/// Packs the items that are `Some`: those marked true into `kept` and, with two `WAYS`, the others into `rest`. Puts
/// their numbers at index 0 of `counts`. With one way all are marked true, and `kept` may be the source's own memory.
pub(crate) unsafe fn select<const WAYS: usize, T, S, K, R, C>(
    job: &Job,
    input: Dense<S>,
    (kept, rest): (K, R),
    counts: C,
) -> Result<()>
where
    T: Item,
    S: Source<Item = Option<(bool, T)>>,
    K: Sink<T>,
    R: Sink<T>,
    C: Sink<[usize; WAYS]>,
{
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Select", len, || cpu::select(source, len, kept, rest).map(|all| counts.put(0, all)));
        } else if len == 0 {
            return put_one(job, [0; WAYS], counts);
        }
        shape!("select", (THREADS, BYTES) in [(512, 64), (256, 64), (384, 64), (1024, 64), (256, 128), (512, 128)], {
            let shape = Select::<S, K, R, C, WAYS, THREADS, BYTES>::SHAPE;
            let (mut queue, tiles) = (job.queue(), len.div_ceil(shape.tile()));
            let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S>(shape, len));
            queue.launch(Select::<S, K, R, C, WAYS, THREADS, BYTES> { source, len, kept, rest, counts, look_back, ahead }, tiles)
        })
    }
}

/// Puts the fold of each run, and their number at index 0 of `count`. An item marked true ends the run before it.
pub(crate) unsafe fn fold_runs<T, S, F, K, C>(job: &Job, input: Dense<S>, op: F, sink: K, count: C) -> Result<()>
where
    T: Item,
    S: Source<Item = (bool, T)>,
    F: Fn(T, T) -> T + Item,
    K: Sink<T>,
    C: Sink<usize>,
{
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("RunFold", len, || cpu::fold_runs(source, len, op, sink).map(|runs| count.put(0, runs)));
        } else if len == 0 {
            return put_one(job, 0, count);
        }
        shape!("runs", (THREADS, BYTES) in [(512, 64), (256, 64), (384, 64), (1024, 64), (256, 128), (512, 128)], {
            let shape = RunFold::<T, S, F, K, C, THREADS, BYTES>::SHAPE;
            let (mut queue, tiles) = (job.queue(), len.div_ceil(shape.tile()));
            let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S>(shape, len));
            queue.launch(RunFold::<T, S, F, K, C, THREADS, BYTES> { source, len, op, sink, count, look_back, ahead }, tiles)
        })
    }
}
