use super::{Dense, ReducedSegments};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::kernels::ReduceChunks;
use warpline_device::segments::{ChunkPieces, Chunks};
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{DevicePtr, Shape, WARP};

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item> ReducedSegments<S, Chunks, F> {
    /// Puts the fold of each chunk, whose grouping depends on that chunk alone. There are items, and the size is at most
    /// those. A launch folds pieces of each, and the pieces' folds are chunks in turn.
    pub(super) unsafe fn fold_chunks(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        let Self { input: Dense { source, len }, op, .. } = self;
        // SAFETY: by this module's contract, and the job owns the partials.
        unsafe {
            let (pieces, partials) = if job.is_on_cpu() {
                let cut @ (pieces, partials) = self.cut(job, cpu::block_len(len))?;
                job.on_cpu("ReduceChunks", len, move || cpu::reduce_chunks(source, pieces, op, sink, partials))?;
                cut
            } else {
                with_shape!(ReduceChunks<T>, job, len, |shape| self.launch(shape, job, sink))?
            };
            let partials = Dense { source: Slice(partials), len: pieces.count };
            match pieces.each.get() {
                1 => Ok(()),
                each => ReducedSegments::of_chunks(partials, each, op).fold_chunks(job, sink),
            }
        }
    }

    /// Pieces of so many items, with room for their folds. A chunk of one piece needs none, since its fold goes to the sink.
    fn cut(self, job: &Job, piece: usize) -> Result<(ChunkPieces, DevicePtr<T>)> {
        let pieces = ChunkPieces::new(self.input.len, self.segments.bounds.size, piece);
        Ok((pieces, job.temporary(if pieces.each.get() > 1 { pieces.count } else { 0 })?))
    }

    unsafe fn launch<H: Shape, K: Sink<T>>(self, shape: H, job: &Job, sink: K) -> Result<(ChunkPieces, DevicePtr<T>)> {
        let Self { input: Dense { source, len }, segments, op } = self;
        let size = segments.bounds.size;
        let strip = ReduceChunks::<S, F, K, H>::strip(job.costs::<ReduceChunks<S, F, K, H>>(), size);
        let piece = size.clamp(strip, tuning::longest_piece(job.limits(), len, WARP * strip)).next_power_of_two();
        let cut @ (pieces, partials) = self.cut(job, piece)?;
        let team_bits = (piece / strip).min(WARP).ilog2();
        let kernel = ReduceChunks { shape, source, pieces, strip: strip as u32, team_bits, op, sink, partials };
        // SAFETY: by this module's contract; each piece has a team, and a partial if its chunk has several.
        unsafe { job.launch(kernel, pieces.count.div_ceil(H::THREADS >> team_bits)) }.map(|()| cut)
    }
}
