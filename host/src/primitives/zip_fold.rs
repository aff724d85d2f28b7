use super::Dense;
use crate::Result;
use crate::runtime::Job;
use crate::tuning::with_shape;
use warpline_device::Shape;
use warpline_device::kernels::{Folds, Teams, ZipFold};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Puts each item with its row's folds if registers can hold the rows, and tells whether it did. The bounds are checked
/// and cover the items, and each row has from 1 to `longest`. The job is not on the CPU.
pub(crate) unsafe fn zip_fold_if_held<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    job: &Job,
    items: Dense<S>,
    (bounds, longest): (B, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    // SAFETY: by this function's contract.
    with_shape!(ZipFold<S::Item>, job, items.len, |shape| unsafe {
        fn vector<H: Shape, S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(_: H) -> usize {
            ZipFold::<S, B, G, K, true, H>::VECTOR
        }
        if const { B::ARE_CHUNKS } && (longest | items.len).is_multiple_of(vector::<_, S, B, G, K>(shape)) {
            launch::<true, _, _, _, _, _>(shape, job, items, (bounds, longest), folds, sink)
        } else {
            launch::<false, _, _, _, _, _>(shape, job, items, (bounds, longest), folds, sink)
        }
    })
}

unsafe fn launch<const IS_WIDE: bool, H: Shape, S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    (bounds, longest): (B, usize),
    folds: G,
    sink: K,
) -> Result<bool> {
    let (rows, held) = (bounds.count() - 1, ZipFold::<S, B, G, K, IS_WIDE, H>::HELD);
    let threads = longest.div_ceil(held);
    let (team, parts) = (threads.min(H::THREADS).next_power_of_two(), threads.div_ceil(H::THREADS));
    // A team works as long on a short row as on the longest that it could hold.
    let is_busy = rows.saturating_mul(team * parts * held) / 5 <= len;
    if !is_busy
        || longest >> 31 > 0
        || !ZipFold::<S, B, G, K, IS_WIDE, H>::can_unroll(job.costs::<ZipFold<S, B, G, K, IS_WIDE, H>>()?)
    {
        return Ok(false);
    }
    let (teams, slots) = (
        Teams { thread_bits: team.ilog2(), blocks: parts as u32 },
        if parts > 1 { (rows * parts).next_multiple_of(4) } else { 0 },
    );
    let mut queue = job.queue();
    let kernel = ZipFold::<S, B, G, K, IS_WIDE, H> {
        shape,
        source,
        bounds,
        folds,
        sink,
        teams,
        board: queue.board(G::WORDS * slots)?,
        slots,
    };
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
