use super::{Dense, ReducedSegments};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::grid::Divisor;
use warpline_device::kernels::ReduceChunks;
use warpline_device::segments::Chunks;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP};

/// The fold of each piece of each chunk. They take no room if a chunk is one piece, whose fold goes to the sink.
type Partials<T> = (DevicePtr<T>, Chunks);

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> ReducedSegments<S, Chunks, F> {
    /// Puts the fold of each chunk, whose grouping depends on that chunk alone. There are items, and the size is at most
    /// those. A launch folds pieces of each, and the pieces' folds are chunks in turn.
    pub(super) unsafe fn fold_chunks(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Chunks { size, len, .. } = self.segments.bounds;
        // SAFETY: by this module's contract, and the job owns the partials.
        unsafe {
            let (partials, pieces) = if job.is_on_cpu() {
                let piece = cpu::chunk_piece(len);
                let (partials, pieces) = self.partials(job, piece)?;
                let cut = [size, piece, pieces.len];
                let work = move || cpu::reduce_chunks((self.input.source, len), cut, self.op, sink, partials);
                job.on_cpu("ReduceChunks", len, work).map(|()| (partials, pieces))
            } else {
                with_shape!(ReduceChunks<T>, job, len, |shape| self.launch(shape, job, sink))
            }?;
            if pieces.size == 1 {
                return Ok(());
            }
            let partials = Dense { source: Slice(partials), len: pieces.len };
            ReducedSegments::of_chunks(partials, pieces.size, self.op).fold_chunks(job, sink)
        }
    }

    /// Room for the folds of pieces of `piece` items.
    fn partials(self, job: &Job, piece: usize) -> Result<Partials<T>> {
        let Chunks { size, len, .. } = self.segments.bounds;
        let each = size.div_ceil(piece);
        let pieces = len / size * each + (len % size).div_ceil(piece);
        Ok((job.temporary(if each > 1 { pieces } else { 0 })?, Chunks::new(each, pieces)))
    }

    unsafe fn launch<H: Shape, K: Sink<T>>(self, shape: H, job: &Job, sink: K) -> Result<Partials<T>> {
        let Self { input: Dense { source, len }, segments, op } = self;
        let size = segments.bounds.size;
        let strip = ReduceChunks::<S, F, K, H>::strip(job.costs::<ReduceChunks<S, F, K, H>>()?, size);
        let piece = size.clamp(strip, tuning::longest_piece(job.limits(), len, WARP * strip)).next_power_of_two();
        let folds @ (partials, Chunks { size: each, len: pieces, .. }) = self.partials(job, piece)?;
        let team_bits = (piece / strip).min(WARP).ilog2();
        let chunk_pieces = Divisor::new(each);
        let strip = strip as u32;
        let kernel = ReduceChunks {
            shape,
            source,
            len,
            size,
            piece,
            chunk_pieces,
            pieces,
            strip,
            team_bits,
            op,
            sink,
            partials,
        };
        // SAFETY: by this module's contract; each piece has a team, and a partial if its chunk has several.
        unsafe { job.launch(kernel, pieces.div_ceil(H::THREADS >> team_bits)) }.map(|()| folds)
    }
}
