use super::milestones::milestones;
use super::scan_wide::{is_wide, stored_scan};
use super::{Dense, filter, put_one};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::kernels::ReduceRuns;
use warpline_device::sink::{Discard, Mapped, Sink};
use warpline_device::source::Source;

/// Puts the key, first index and fold of each run, and their number at index 0 of `count`. An item marked true ends the
/// run before it, and has a key at its index.
pub(crate) unsafe fn reduce_runs<T: Item, Q: Source>(
    job: &Job,
    input: Dense<impl Source<Item = (bool, T)>>,
    keys: Q,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<(Q::Item, usize, T)>,
    count: impl Sink<usize>,
) -> Result<()> {
    let len = input.len;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let numbered = input.enumerated().mapped(|(index, (is_marked, item))| (is_marked, (index, item))).source;
            let op = move |(start, left), (_, right)| (start, op(left, right));
            let sink = Mapped { function: move |(start, fold)| (keys.get(start), start, fold), inner: sink };
            job.on_cpu("ReduceRuns", len, move || {
                cpu::reduce_runs(numbered, len, op, sink).map(|runs| count.put(0, runs))
            })
        } else if len == 0 {
            put_one(job, 0, count)
        } else if const { is_wide::<T>() } {
            let numbered =
                input.enumerated().mapped(|(index, (is_marked, item))| (u32::from(is_marked), (index, item)));
            let scanned = stored_scan(job, numbered, move |(start, left), (_, right)| (start, op(left, right)))?;
            let start_of = move |index: usize| (*scanned.offset(index).as_ptr()).0;
            let last =
                move |index| (index + 1 == len || start_of(index + 1) != start_of(index)).then_some((true, index));
            let run = move |last| (keys.get(start_of(last)), start_of(last), scanned.read(last).1);
            let count = Mapped { function: |[count]: [usize; 1]| count, inner: count };
            filter(job, Dense::indices(len).mapped(last), (Mapped { function: run, inner: sink }, Discard), count)
        } else {
            with_shape!(ReduceRuns<T>, job, len, |shape| launch(shape, job, input, keys, op, sink, count))
        }
    }
}

unsafe fn launch<H, T, S, Q, F, K, C>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    keys: Q,
    op: F,
    sink: K,
    count: C,
) -> Result<()>
where
    H: Shape,
    T: Item,
    S: Source<Item = (bool, T)>,
    Q: Source,
    F: Fn(T, T) -> T + Item,
    K: Sink<(Q::Item, usize, T)>,
    C: Sink<usize>,
{
    let tiling = ReduceRuns::<T, S, Q, F, K, C, H>::TILING;
    let (mut queue, tiles) = (job.queue(), len.div_ceil(tiling.tile()));
    let (look_back, milestones) = (queue.look_back(tiles)?, milestones(job, tiling, tiles)?);
    let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        queue.launch(ReduceRuns { shape, source, keys, len, op, sink, count, look_back, milestones, ahead }, tiles)
    }
}
