use super::scan_chunks::scan_chunks;
use super::scan_wide::{self, is_offset, is_wide, scan_wide};
use super::{Dense, Segmentation};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::collective::{Mark, Tiling};
use warpline_device::kernels::{LookBackScan, Scan};
use warpline_device::segments::{MaybeBounds, NoBounds};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Where a scan restarts, besides where its items' marks, of type `M`, say so.
pub trait Restarts<M>: Copy {
    /// Whether they are chunks, in which no item is marked.
    const ARE_CHUNKS: bool = false;

    /// The items of each chunk, if they are chunks.
    fn period(&self) -> Option<usize> {
        None
    }

    /// Gets them ready for tiles of `tile` items.
    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds>;
}

impl<M> Restarts<M> for NoBounds {
    fn prepare(self, _: &Job, _: usize, _: usize) -> Result<impl MaybeBounds> {
        Ok(self)
    }
}

impl<B: Segmentation> Restarts<bool> for B {
    const ARE_CHUNKS: bool = !B::IS_STORED;

    fn period(&self) -> Option<usize> {
        self.chunk_size()
    }

    fn prepare(self, job: &Job, len: usize, tile: usize) -> Result<impl MaybeBounds> {
        // SAFETY: the sink has room for anything.
        unsafe { self.check(job, len, warpline_device::sink::Discard) }?;
        self.for_tiles(job, len, tile)
    }
}

/// Whether a scan goes by the tiles of [`LookBackScan`], to which a fold or a filter can be joined.
pub(crate) const fn is_scanned_by_tiles<M, T, R: Restarts<M>>() -> bool {
    !R::ARE_CHUNKS && !is_wide::<T>()
}

/// Puts for each item `output(before, through)`, of the folds by `op` of its group before it and through it. The sink
/// may be the source's own memory.
pub(crate) unsafe fn scan<M: Mark, T: Item, R: Restarts<M>>(
    job: &Job,
    input: Dense<impl Source<Item = (M, T)>>,
    restarts: R,
    functions: (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: by this module's contract.
    unsafe {
        if const { R::ARE_CHUNKS } {
            scan_chunks(job, input.mapped(|(_, item)| item), restarts.period().unwrap_or(input.len), functions, sink)
        } else {
            with_shape!(Scan<T>, job, input.len_for_tiles(job), |shape| scan_in(
                shape, job, input, restarts, functions, sink
            ))
        }
    }
}

/// [`scan`], in a given shape.
pub(super) unsafe fn scan_in<H: Shape, M: Mark, T: Item, S: Source<Item = (M, T)>>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    restarts: impl Restarts<M>,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    let tiling = Tiling::new::<S, H>(size_of::<T>());
    let tile = if is_wide::<T>() { scan_wide::TILE } else { tiling.tile() };
    let (bounds, tiles) = (restarts.prepare(job, len, tile)?, len.div_ceil(tile));
    // SAFETY: by this module's contract; there is a block and a look-back slot for each tile.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("Scan", len, move || cpu::scan(source, len, bounds, (op, output), sink));
        }
        if const { is_wide::<T>() } {
            let mark = move |(index, (mark, item)): (usize, (M, T))| {
                (u32::from(mark.is_set() || bounds.get().is_some_and(|bounds| is_offset(bounds, index))), item)
            };
            scan_wide(job, Dense { source, len }.enumerated().mapped(mark), len, (op, output), sink)
        } else {
            let mut queue = job.queue();
            let (look_back, ahead) = (queue.look_back(tiles)?, tuning::tiles_ahead::<S, T>(tiling, len));
            let scan = LookBackScan { shape, source, len, bounds, op, output, look_back, ahead };
            queue.launch(Scan { scan, sink }, tiles)
        }
    }
}
