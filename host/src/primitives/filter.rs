use super::milestones::milestones;
use super::{Dense, put_one};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::kernels::Filter;
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{Shape, WARP};

/// The part of a source that a filter takes. Every portion is served by the same kernel.
#[derive(Clone, Copy)]
pub(crate) struct Portion {
    /// The items before it, which are a multiple of `WARP`.
    skipped: usize,
    /// The items that are taken.
    pub len: usize,
    /// One tile in so many is taken.
    tile_step: usize,
}

impl Portion {
    /// The items of a `range` that starts at a multiple of `WARP`.
    pub fn all(range: Range<usize>) -> Self {
        assert!(range.start.is_multiple_of(WARP), "a portion starts with a row");
        Self { skipped: range.start, len: range.len(), tile_step: 1 }
    }

    /// One tile in every `tile_step`, of `len` items.
    pub fn sample(len: usize, tile_step: usize) -> Self {
        Self { skipped: 0, len: len / tile_step, tile_step }
    }
}

/// Packs the items that are `Some`: those marked true into the first sink and, with two `WAYS`, the others into the
/// second. Puts their numbers at index 0 of `counts`. With one way all are marked true, and the first sink may be the
/// source's own memory.
pub(crate) unsafe fn filter<const WAYS: usize, T: Item, S: Source<Item = Option<(bool, T)>>>(
    job: &Job,
    input: Dense<S>,
    sinks: (impl Sink<T>, impl Sink<T>),
    counts: impl Sink<[usize; WAYS]>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe { filter_portion(job, input.source, Portion::all(0..input.len), sinks, counts) }
}

/// [`filter`] on a portion of the source, which is in bounds.
pub(crate) unsafe fn filter_portion<const WAYS: usize, T: Item, S: Source<Item = Option<(bool, T)>>>(
    job: &Job,
    source: S,
    portion: Portion,
    sinks: (impl Sink<T>, impl Sink<T>),
    counts: impl Sink<[usize; WAYS]>,
) -> Result<()> {
    let Portion { skipped, len, tile_step } = portion;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            job.on_cpu("Filter", len, move || {
                cpu::filter(source, skipped, len, tile_step, sinks.0, sinks.1).map(|all| counts.put(0, all))
            })
        } else if len == 0 {
            put_one(job, [0; WAYS], counts)
        } else if const { S::HOLDS_NEIGHBOUR } {
            with_shape!(Dedup<T>, job, len, |shape| launch(shape, job, source, portion, sinks, counts))
        } else {
            let len = Dense { source, len }.len_for_tiles(job);
            with_shape!(Filter<T>, job, len, |shape| launch(shape, job, source, portion, sinks, counts))
        }
    }
}

unsafe fn launch<const WAYS: usize, H, T, S, K, R, C>(
    shape: H,
    job: &Job,
    source: S,
    Portion { skipped, len, tile_step }: Portion,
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
    let halved = Filter::<S, K, R, C, WAYS, H>::CAN_HALVE && (is_too_large || leaves_some_idle);
    tiling.items >>= u32::from(halved);
    let (mut queue, tiles) = (job.queue(), len.div_ceil(tiling.tile()));
    let (look_back, milestones) = (queue.look_back(tiles)?, milestones(job, tiling, tiles)?);
    let ahead = if tile_step == 1 { tuning::tiles_ahead::<S, T>(tiling, len) } else { 0 };
    let skipped_rows = skipped / WARP;
    let kernel = Filter {
        shape,
        source,
        skipped_rows,
        len,
        tile_step,
        kept,
        rest,
        counts,
        halved,
        look_back,
        milestones,
        ahead,
    };
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe { queue.launch(kernel, tiles) }
}
