use super::milestones::milestones;
use super::{Dense, put_one};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::kernels::Filter;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Packs the items that are `Some`: those marked true into the first sink and, with two `WAYS`, the others into the
/// second. Puts their numbers at index 0 of `counts`. With one way all are marked true, and the first sink may be the
/// source's own memory.
pub(crate) unsafe fn filter<const WAYS: usize, T: Item, S: Source<Item = Option<(bool, T)>>>(
    job: &Job,
    input: Dense<S>,
    sinks: (impl Sink<T>, impl Sink<T>),
    counts: impl Sink<[usize; WAYS]>,
) -> Result<()> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            job.on_cpu("Filter", len, move || cpu::filter(source, len, sinks.0, sinks.1).map(|all| counts.put(0, all)))
        } else if len == 0 {
            put_one(job, [0; WAYS], counts)
        } else if const { S::HOLDS_NEIGHBOUR } {
            with_shape!(Dedup<T>, job, len, |shape| launch(shape, job, input, sinks, counts))
        } else {
            with_shape!(Filter<T>, job, len, |shape| launch(shape, job, input, sinks, counts))
        }
    }
}

unsafe fn launch<const WAYS: usize, H, T, S, K, R, C>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    (kept, rest): (K, R),
    counts: C,
) -> Result<()>
where
    H: Shape,
    T: Item,
    S: Source<Item = Option<(bool, T)>>,
    K: Sink<T>,
    R: Sink<T>,
    C: Sink<[usize; WAYS]>,
{
    let (mut tiling, limits) = (Filter::<S, K, R, C, WAYS, H>::TILING, job.limits());
    let is_too_large = 2 * tiling.tile() * size_of::<T>() > limits.shared_bytes;
    let leaves_some_idle = len < tiling.tile() * limits.multiprocessors;
    if Filter::<S, K, R, C, WAYS, H>::CAN_HALVE && (is_too_large || leaves_some_idle) {
        tiling.items /= 2;
    }
    let (mut queue, items, tiles) = (job.queue(), tiling.items, len.div_ceil(tiling.tile()));
    let (look_back, milestones) = (queue.look_back(tiles)?, milestones(job, tiling, tiles)?);
    let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
    let kernel = Filter { shape, source, len, kept, rest, counts, items, look_back, milestones, ahead };
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe { queue.launch(kernel, tiles) }
}
