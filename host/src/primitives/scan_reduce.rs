use super::{Dense, Restarts};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::{Mark, Tiling};
use warpline_device::kernels::{LookBackScan, ScanReduce};
use warpline_device::source::{Slice, Source, Steps};

/// Scans as [`scan`](super::scan) does, and gives the folds by `fold` of what `steps` keep of each tile. They last as
/// long as the job. The scan [goes by tiles](super::is_scanned_by_tiles).
pub(crate) unsafe fn scan_reduce<M: Mark, T: Item, O: Source, U: Item>(
    job: &Job,
    input: Dense<impl Source<Item = (M, T)>>,
    restarts: impl Restarts<M>,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
    fold: impl Fn(U, U) -> U + Item,
) -> Result<Dense<Slice<Option<U>>>> {
    // SAFETY: by this module's contract.
    unsafe {
        with_shape!(Scan<T>, job, input.len_for_tiles(job), |shape| launch(
            shape, job, input, restarts, functions, steps, fold
        ))
    }
}

unsafe fn launch<H: Shape, M: Mark, T: Item, S: Source<Item = (M, T)>, O: Source, U: Item>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    restarts: impl Restarts<M>,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
    fold: impl Fn(U, U) -> U + Item,
) -> Result<Dense<Slice<Option<U>>>> {
    let tiling = Tiling::new::<S, H>(size_of::<T>());
    let bounds = restarts.prepare(job, len, tiling.tile())?;
    let tiles = if job.is_on_cpu() { 1 } else { len.div_ceil(tiling.tile()) };
    let partials = job.temporary(tiles)?;
    // SAFETY: by this module's contract; there is a block, a look-back slot and a partial for each tile.
    unsafe {
        if job.is_on_cpu() {
            job.on_cpu("ScanReduce", len, move || {
                let fold_block = |kept: Vec<U>| cpu::fold_in_pairs(&kept, fold);
                let folds = cpu::scan_and_keep(source, len, bounds, (op, output), steps, fold_block)?;
                partials.write(0, fold_block(folds.into_iter().flatten().collect()));
                Ok(())
            })?;
        } else {
            let mut queue = job.queue();
            let look_back = queue.look_back(tiles)?;
            let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
            let scan = LookBackScan { shape, source, len, bounds, op, output, look_back, ahead };
            queue.launch(ScanReduce { scan, steps, op: fold, partials }, tiles)?;
        }
    }
    Ok(Dense { source: Slice(partials), len: tiles })
}
