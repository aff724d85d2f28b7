use super::partials::{Partials, ReduceInParts};
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::grid::Divisor;
use warpline_device::kernels::ReduceChunks;
use warpline_device::segments::Chunks;
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{Shape, WARP};

/// They have items, and the size is at most those. A fold's grouping depends on its chunk alone.
impl<T: Item, K: Sink<T>> ReduceInParts<T, K> for Chunks {
    unsafe fn reduce_parts(
        self,
        job: &Job,
        source: impl Source<Item = T>,
        op: impl Fn(T, T) -> T + Item,
        sink: K,
    ) -> Result<Partials<T, Self>> {
        let Self { size, len, .. } = self;
        // SAFETY: by this module's contract.
        unsafe {
            if job.is_on_cpu() {
                let piece = cpu::chunk_piece(len);
                let folds @ Partials { start, lines: pieces, .. } = partials(job, self, piece)?;
                let work = move || cpu::reduce_chunks((source, len), [size, piece, pieces.len], op, sink, start);
                return job.on_cpu("ReduceChunks", len, work).map(|()| folds);
            }
            with_shape!(ReduceChunks<T>, job, len, |shape| launch(shape, job, source, self, op, sink))
        }
    }
}

/// Room for the folds of pieces of `piece` items.
fn partials<T>(job: &Job, Chunks { size, len, .. }: Chunks, piece: usize) -> Result<Partials<T, Chunks>> {
    let each = size.div_ceil(piece);
    let pieces = len / size * each + (len % size).div_ceil(piece);
    Partials::new(job, Chunks::new(each, pieces), pieces, each)
}

unsafe fn launch<H: Shape, T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item, K: Sink<T>>(
    shape: H,
    job: &Job,
    source: S,
    chunks @ Chunks { size, len, .. }: Chunks,
    op: F,
    sink: K,
) -> Result<Partials<T, Chunks>> {
    let strip = ReduceChunks::<S, F, K, H>::strip(job.costs::<ReduceChunks<S, F, K, H>>()?, size);
    let piece = size.clamp(strip, tuning::longest_piece(job.limits(), len, WARP * strip)).next_power_of_two();
    let folds @ Partials { start: partials, lines: Chunks { size: each, len: pieces, .. }, .. } =
        partials(job, chunks, piece)?;
    let (team_bits, strip, chunk_pieces) = ((piece / strip).min(WARP).ilog2(), strip as u32, Divisor::new(each));
    let kernel =
        ReduceChunks { shape, source, len, size, piece, chunk_pieces, pieces, strip, team_bits, op, sink, partials };
    // SAFETY: by this module's contract; each piece has a team, and a partial if its chunk has several.
    unsafe { job.launch(kernel, pieces.div_ceil(H::THREADS >> team_bits)) }.map(|()| folds)
}
