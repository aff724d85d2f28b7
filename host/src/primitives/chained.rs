//! The primitives whose tiles look back on earlier ones: scan, select, and the fold of runs.

use super::tuning::{knob, shape};
use super::{SegmentBounds, put_one};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{Item, Result, cpu};
use warpline_device::collective::{Mark, Shape};
use warpline_device::kernels::{RunFold, Scan, Select};
use warpline_device::segments::{MaybeBounds, NoBounds};
use warpline_device::sink::{Mapped, Sink};
use warpline_device::source::Source;

/// How many tiles ahead a block fetches its source into the L2 cache, if it keeps items of type `T`.
///
/// Where a tile loads more than it keeps, the resident tiles' unread input alone outgrows the cache.
fn tiles_ahead<S: Source, T>(shape: Shape, len: usize) -> usize {
    let bytes = knob("ahead_kib", 2048) << 10;
    let is_useful = S::BYTES <= size_of::<T>() && len.saturating_mul(S::BYTES) > 4 * bytes;
    if is_useful { bytes / (shape.tile() * S::BYTES) } else { 0 }
}

/// Where a scan restarts, besides where its items' marks, of type `M`, say so.
pub trait Restarts<M>: Copy {
    /// Gets them ready for tiles of `tile` items.
    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds>;
}

impl<M> Restarts<M> for NoBounds {
    fn prepare(self, _: &Job, _: usize, _: usize) -> Result<impl MaybeBounds> {
        Ok(self)
    }
}

impl<B: SegmentBounds> Restarts<bool> for B {
    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds> {
        // SAFETY: the sink has room for anything.
        unsafe { self.check(job, len, warpline_device::sink::Discard) }?;
        self.for_tiles(job, len, tile)
    }
}

/// Puts for each item `output(before, through)`, of the folds by `op` of its group before it and through it. The sink
/// may be the source's own memory.
pub(crate) unsafe fn scan<M: Mark, T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = (M, T)>>,
    restarts: impl Restarts<M>,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    shape!("scan", (THREADS, BYTES) in [(192, 256), (128, 256), (416, 128)], {
        // SAFETY: by this module's contract.
        unsafe { scan_shaped::<THREADS, BYTES, _, _, _, _, _, _>(job, input, restarts, functions, sink) }
    })
}

/// [`scan`], in tiles of a given shape.
pub(super) unsafe fn scan_shaped<const THREADS: usize, const BYTES: usize, M, T, S, F, G, K>(
    job: &Job,
    Dense { source, len }: Dense<S>,
    restarts: impl Restarts<M>,
    (op, output): (F, G),
    sink: K,
) -> Result<()>
where
    M: Mark,
    T: Item,
    S: Source<Item = (M, T)>,
    F: Fn(T, T) -> T + Item,
    G: Fn(Option<T>, T) -> T + Item,
    K: Sink<T>,
{
    let shape = Scan::<M, T, S, (), F, G, K, THREADS, BYTES>::SHAPE;
    let (bounds, tiles) = (restarts.prepare(job, len, shape.tile())?, len.div_ceil(shape.tile()));
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Scan", len, || cpu::scan(source, len, bounds, (op, output), sink));
        }
        let mut queue = job.queue();
        let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S, T>(shape, len));
        let kernel =
            Scan::<M, T, S, _, F, G, K, THREADS, BYTES> { source, len, bounds, op, output, sink, look_back, ahead };
        queue.launch(kernel, tiles)
    }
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
        shape!("select", (THREADS, BYTES) in [(288, 256), (192, 256), (384, 128)], {
            let mut shape = Select::<S, K, R, C, WAYS, THREADS, BYTES>::SHAPE;
            let is_too_large = 2 * shape.tile() * size_of::<T>() > job.device().max_shared_bytes();
            // Small inputs finish sooner in more blocks.
            let can_halve = Select::<S, K, R, C, WAYS, THREADS, BYTES>::CAN_HALVE;
            if can_halve && (is_too_large || len < shape.tile() * job.multiprocessors()) {
                shape.items /= 2;
            }
            let (mut queue, tiles) = (job.queue(), len.div_ceil(shape.tile()));
            let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S, T>(shape, len));
            let items = shape.items;
            let kernel = Select::<S, K, R, C, WAYS, THREADS, BYTES> { source, len, kept, rest, counts, items, look_back, ahead };
            queue.launch(kernel, tiles)
        })
    }
}

/// Puts the key, first index and fold of each run, and their number at index 0 of `count`. An item marked true ends the
/// run before it, and has a key at its index.
pub(crate) unsafe fn fold_runs<T, S, Q, F, K, C>(
    job: &Job,
    input: Dense<S>,
    keys: Q,
    op: F,
    sink: K,
    count: C,
) -> Result<()>
where
    T: Item,
    S: Source<Item = (bool, T)>,
    Q: Source,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Q::Item, usize, T)>,
    C: Sink<usize>,
{
    let Dense { source, len } = input;
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        if job.is_on_cpu() {
            let numbered = input.enumerated().mapped(|(index, (is_marked, item))| (is_marked, (index, item))).source;
            let op = move |(start, left), (_, right)| (start, op(left, right));
            let sink = Mapped { function: move |(start, fold)| (keys.get(start), start, fold), inner: sink };
            return job
                .on_cpu("RunFold", len, || cpu::fold_runs(numbered, len, op, sink).map(|runs| count.put(0, runs)));
        } else if len == 0 {
            return put_one(job, 0, count);
        }
        shape!("runs", (THREADS, BYTES) in [(192, 256), (128, 256), (384, 128)], {
            let shape = RunFold::<T, S, Q, F, K, C, THREADS, BYTES>::SHAPE;
            let (mut queue, tiles) = (job.queue(), len.div_ceil(shape.tile()));
            let (look_back, ahead) = (queue.look_back(tiles)?, tiles_ahead::<S, T>(shape, len));
            let kernel = RunFold::<T, S, Q, F, K, C, THREADS, BYTES> { source, keys, len, op, sink, count, look_back, ahead };
            queue.launch(kernel, tiles)
        })
    }
}
