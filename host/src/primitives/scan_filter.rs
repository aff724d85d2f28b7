use super::{Dense, Restarts, put_one};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Error, Item, Result};
use warpline_device::Shape;
use warpline_device::collective::{LookBack, Mark, Tiling};
use warpline_device::kernels::{LookBackScan, ScanFilter};
use warpline_device::sink::Sink;
use warpline_device::source::{Source, Steps};

/// Scans as [`scan`](super::scan) does, and packs what `steps` keep of the tiles that hold the first `taken` items into the
/// first sink. Puts their number at index 0 of the second.
///
/// The scan [goes by tiles](super::is_scanned_by_tiles). The steps may run twice for an item.
pub(crate) unsafe fn scan_filter<M: Mark, T: Item, O: Source, U: Item>(
    job: &Job,
    input: Dense<impl Source<Item = (M, T)>>,
    taken: usize,
    restarts: impl Restarts<M>,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
    sinks: (impl Sink<U>, impl Sink<usize>),
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe {
        with_shape!(Scan<T>, job, input.len_for_tiles(job), |shape| launch(
            shape,
            job,
            (input, taken),
            restarts,
            functions,
            steps,
            sinks
        ))
    }
}

unsafe fn launch<H: Shape, M: Mark, T: Item, S: Source<Item = (M, T)>, O: Source, U: Item>(
    shape: H,
    job: &Job,
    (input, taken): (Dense<S>, usize),
    restarts: impl Restarts<M>,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
    (sink, count): (impl Sink<U>, impl Sink<usize>),
) -> Result<()> {
    let tiling = Tiling::new::<S, H>(size_of::<T>());
    let Dense { source, len } = input;
    let bounds = restarts.prepare(job, len, tiling.tile())?;
    // SAFETY: by this module's contract; there is a block for each tile, with a slot in both look-backs.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("ScanFilter", taken, move || {
                let blocks = cpu::scan_and_keep(source, taken, bounds, (op, output), steps, |kept| kept)?;
                cpu::put_blocks(blocks, sink).map(|kept| count.put(0, kept))
            });
        }
        // The bounds are made for whole tiles, so the last one that is taken is not cut short.
        let tiles = taken.div_ceil(tiling.tile());
        if tiles == 0 {
            return put_one(job, 0, count);
        }
        if tiles > i32::MAX as usize {
            return Err(Error::TooLong);
        }
        let mut queue = job.queue();
        let slots = LookBack::<usize>::slots(tiles);
        let (folds, counts) = queue.boards(slots, slots)?;
        let ahead = tuning::tiles_ahead::<S, T>(tiling, len);
        let scan = LookBackScan { shape, source, len, bounds, op, output, look_back: LookBack(folds), ahead };
        queue.launch(ScanFilter { scan, steps, sink, count, look_back: LookBack(counts) }, tiles)
    }
}
