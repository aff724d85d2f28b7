use super::Dense;
use crate::Result;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::{Folds, Teams, ZipFold, ZipFoldColumns, ZipFoldShort};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{Kernel, Shape, WARP};

/// Puts each item with its row's folds if registers can hold the rows, and tells whether it did. The bounds are checked
/// and cover the items, and each row has from 1 to `longest`. The job is not on the CPU.
pub(crate) unsafe fn zip_fold_if_held<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    job: &Job,
    items: Dense<S>,
    (bounds, longest): (B, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    fn block_holds<H: Shape, S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(_: H) -> usize {
        H::THREADS * ZipFold::<S, B, G, K, false, H>::HELD
    }
    let rows = (bounds, longest);
    // SAFETY: by this function's contract.
    with_shape!(ZipFold<S::Item>, job, items.len, |shape| unsafe {
        let is_done = const { B::ARE_CHUNKS }
            && longest > block_holds::<_, S, B, G, K>(shape)
            && with_shape!(ZipFoldLong<S::Item>, job, items.len, |shape| in_shape(
                shape, job, items, rows, folds, sink
            ))?;
        Ok(is_done || in_shape(shape, job, items, rows, folds, sink)?)
    })
}

unsafe fn in_shape<H: Shape, S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    shape: H,
    job: &Job,
    items: Dense<S>,
    rows @ (_, longest): (B, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    let vector = ZipFold::<S, B, G, K, false, H>::VECTOR;
    // SAFETY: by the caller's contract; each chunk has a whole vector.
    unsafe {
        if const { ZipFold::<S, B, G, K, false, H>::VECTOR > 1 } && !(longest | items.len).is_multiple_of(vector) {
            let shortest = (items.len - 1) % longest + 1;
            return Ok(shortest >= vector && launch::<true, _, _, _, _, _>(shape, job, items, rows, folds, sink)?);
        }
        launch::<false, _, _, _, _, _>(shape, job, items, rows, folds, sink)
    }
}

unsafe fn launch<const HAS_TAILS: bool, H: Shape, S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    (bounds, longest): (B, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    let (rows, held) = (bounds.count() - 1, ZipFold::<S, B, G, K, HAS_TAILS, H>::HELD);
    let threads = longest.div_ceil(held).max(if HAS_TAILS { ZipFold::<S, B, G, K, HAS_TAILS, H>::VECTOR } else { 1 });
    let (team, parts) = (threads.min(H::THREADS).next_power_of_two(), threads.div_ceil(H::THREADS));
    // A team works as long on a short row as on the longest that it could hold.
    let is_busy = rows.saturating_mul(team * parts * held) / 5 <= len;
    if !is_busy
        || parts > Teams::MOST_BLOCKS
        || !ZipFold::<S, B, G, K, HAS_TAILS, H>::can_unroll(job.costs::<ZipFold<S, B, G, K, HAS_TAILS, H>>()?)
    {
        return Ok(false);
    }
    let (teams, slots) = (
        Teams { thread_bits: team.ilog2(), blocks: parts as u32 },
        if parts > 1 { (rows * parts).next_multiple_of(4) } else { 0 },
    );
    let mut queue = job.queue();
    let kernel = ZipFold::<S, B, G, K, HAS_TAILS, H> {
        shape,
        source,
        bounds,
        folds,
        sink,
        teams,
        board: queue.board(G::WORDS * slots)?,
        slots,
    };
    if !fits(job, &kernel) {
        return Ok(false);
    }
    // SAFETY: each row fits its team, and has a slot for each block. Blocks that wait for each other run at once.
    unsafe {
        if parts == 1 {
            return queue.launch(kernel, rows.div_ceil(H::THREADS / team)).map(|()| true);
        }
        match rows.min(queue.most_together(&kernel)? / parts) {
            0 => Ok(false),
            at_once => queue.launch_together(kernel, at_once * parts).map(|()| true),
        }
    }
}

/// Puts each of the cells, which are some, with its column's folds if columns are short and close together, and tells
/// whether it did. The last matrix may lack rows. The job is not on the CPU.
pub(crate) unsafe fn zip_fold_if_short<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    job: &Job,
    Dense { source, len }: Dense<S>,
    sizes: ColumnSizes,
    folds: G,
    sink: K,
) -> Result<bool> {
    fn can_unroll<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>, H: Shape>(job: &Job, _: H) -> Result<bool> {
        job.costs::<ZipFoldShort<S, G, K, H>>().map(ZipFoldShort::<S, G, K, H>::can_unroll)
    }
    if !tuning::are_columns_short(sizes) {
        return Ok(false);
    }
    with_shape!(ZipFoldShort<S::Item>, job, len, |shape| {
        let Some((kernel, blocks)) = ZipFoldShort::new(shape, (source, len), sizes, folds, sink) else {
            return Ok(false);
        };
        if !fits(job, &kernel) || !can_unroll::<S, G, K, _>(job, shape)? {
            return Ok(false);
        }
        // SAFETY: by this module's contract; the blocks are the kernel's own.
        unsafe { job.launch(kernel, blocks) }.map(|()| true)
    })
}

/// Puts each of the cells, which are some, with its column's folds if a block's registers can hold a strip of columns, and
/// tells whether it did. The job is not on the CPU.
pub(crate) unsafe fn zip_fold_if_columns_fit<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    job: &Job,
    Dense { source, len }: Dense<S>,
    sizes: ColumnSizes,
    folds: G,
    sink: K,
) -> Result<bool> {
    /// Narrower strips would waste most of what they fetch.
    const LEAST_LANES: usize = 8;
    // SAFETY: by this module's contract.
    unsafe {
        Ok(with_shape!(ZipFoldColumns<S::Item>, job, len, |shape| launch_columns(
            shape,
            job,
            source,
            (sizes, WARP),
            folds,
            sink
        ))? || with_shape!(ZipFoldTall<S::Item>, job, len, |shape| launch_columns(
            shape,
            job,
            source,
            (sizes, LEAST_LANES),
            folds,
            sink
        ))?)
    }
}

unsafe fn launch_columns<H: Shape, S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    shape: H,
    job: &Job,
    source: S,
    (sizes, least_lanes): (ColumnSizes, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    let Some(groups) = tuning::groups_to_hold(sizes, [H::THREADS, ZipFoldColumns::<S, G, K, H>::HELD], least_lanes)
    else {
        return Ok(false);
    };
    if (sizes.len.min(ZipFoldColumns::<S, G, K, H>::HELD) * sizes.inner) >> 32 > 0
        || !ZipFoldColumns::<S, G, K, H>::can_unroll(job.costs::<ZipFoldColumns<S, G, K, H>>()?)
    {
        return Ok(false);
    }
    let layout = ColumnLayout::new(sizes, sizes.len, groups, H::THREADS, 1);
    let kernel = ZipFoldColumns { shape, source, folds, sink, layout };
    // SAFETY: by this module's contract; the groups hold each column.
    if fits(job, &kernel) { unsafe { job.launch(kernel, layout.blocks()) }.map(|()| true) } else { Ok(false) }
}

/// Whether the device has the shared memory for the kernel's folds, which may be wider than their results.
fn fits(job: &Job, kernel: &impl Kernel) -> bool {
    kernel.shared_bytes() <= job.limits().shared_bytes
}
