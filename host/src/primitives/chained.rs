//! The primitives whose tiles look back on earlier ones: scan, select, and the fold of runs.

use super::tuning::{knob, shape};
use super::{SegmentBounds, put_one};
use crate::plan::Dense;
use crate::runtime::Job;
use crate::{DeviceKind, Item, Result, cpu};
use std::ptr::null_mut;
use warpline_device::DevicePtr;
use warpline_device::collective::{Board, Mark, Milestones, Shape};
use warpline_device::kernels::{RunFold, Scan, Select};
use warpline_device::registers::items_in;
use warpline_device::segments::{MaybeBounds, NoBounds};
use warpline_device::sink::{Mapped, Sink};
use warpline_device::source::Source;

/// The shape of tiles for short inputs, where a thread's own chain of steps decides the time.
const SHORT_THREADS: usize = 256;
const SHORT_BYTES: usize = 32;

/// Whether items of type `T` get a second kernel for short inputs. Larger ones have short chains anyway.
const fn has_short_shape<T>() -> bool {
    size_of::<T>() <= 8
}

/// Whether `len` items make few enough short tiles to all start at once.
fn is_short<T>(job: &Job, len: usize) -> bool {
    len <= 2 * job.multiprocessors() * SHORT_THREADS * items_in(SHORT_BYTES, size_of::<T>())
}

/// How many tiles ahead a block fetches its source into the L2 cache, if it keeps items of type `T`.
///
/// Where a tile loads more than it keeps, the resident tiles' unread input alone outgrows the cache.
fn tiles_ahead<S: Source, T>(shape: Shape, len: usize) -> usize {
    let bytes = knob("ahead_kib", 1024) << 10;
    let is_useful = S::BYTES <= size_of::<T>() && len.saturating_mul(S::BYTES) > 4 * bytes;
    if is_useful { bytes / (shape.tile() * S::BYTES) } else { 0 }
}

/// Empty milestones for `tiles` tiles of `shape`. Below 2^31 items they take no memory.
fn milestones<const N: usize>(job: &Job, shape: Shape, tiles: usize) -> Result<Milestones<N>> {
    // The emulator gets close ones, so that tests pass some.
    let is_emulated = job.device().kind() == DeviceKind::Emulator;
    let spacing_bits = if is_emulated { 1 } else { (u32::MAX as usize / shape.tile()).ilog2() };
    let slots = tiles >> spacing_bits;
    let words = if slots == 0 { DevicePtr::new(null_mut()) } else { job.zeroed(Board::<[usize; N]>::words(slots))? };
    // SAFETY: there are enough words, all zero.
    Ok(Milestones { board: unsafe { Board::new(words, slots, 1) }, spacing_bits })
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
    if const { has_short_shape::<T>() } && !job.is_on_cpu() && is_short::<T>(job, input.len) {
        // SAFETY: by this module's contract.
        return unsafe {
            scan_shaped::<SHORT_THREADS, SHORT_BYTES, _, _, _, _, _, _>(job, input, restarts, functions, sink)
        };
    }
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
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Select", len, || cpu::select(source, len, kept, rest).map(|all| counts.put(0, all)));
        } else if len == 0 {
            return put_one(job, [0; WAYS], counts);
        } else if const { has_short_shape::<T>() } && is_short::<T>(job, len) {
            return select_shaped::<SHORT_THREADS, SHORT_BYTES, WAYS, _, _, _, _, _>(job, input, (kept, rest), counts);
        }
        shape!("select", (THREADS, BYTES) in [(288, 256), (192, 256), (384, 128)], {
            select_shaped::<THREADS, BYTES, WAYS, _, _, _, _, _>(job, input, (kept, rest), counts)
        })
    }
}

/// [`select`] of at least one item by a kernel, in tiles of a given shape.
unsafe fn select_shaped<const THREADS: usize, const BYTES: usize, const WAYS: usize, T, S, K, R, C>(
    job: &Job,
    Dense { source, len }: Dense<S>,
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
    let mut shape = Select::<S, K, R, C, WAYS, THREADS, BYTES>::SHAPE;
    let is_too_large = 2 * shape.tile() * size_of::<T>() > job.device().max_shared_bytes();
    let leaves_some_idle = len < shape.tile() * job.multiprocessors();
    if Select::<S, K, R, C, WAYS, THREADS, BYTES>::CAN_HALVE && (is_too_large || leaves_some_idle) {
        shape.items /= 2;
    }
    let (mut queue, items, tiles) = (job.queue(), shape.items, len.div_ceil(shape.tile()));
    let (look_back, milestones) = (queue.look_back(tiles)?, milestones(job, shape, tiles)?);
    let ahead = tiles_ahead::<S, T>(shape, len);
    let kernel = Select::<S, K, R, C, WAYS, THREADS, BYTES> {
        source,
        len,
        kept,
        rest,
        counts,
        items,
        look_back,
        milestones,
        ahead,
    };
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe { queue.launch(kernel, tiles) }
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
            let milestones = milestones(job, shape, tiles)?;
            let kernel =
                RunFold::<T, S, Q, F, K, C, THREADS, BYTES> { source, keys, len, op, sink, count, look_back, milestones, ahead };
            queue.launch(kernel, tiles)
        })
    }
}
