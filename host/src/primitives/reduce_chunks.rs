use super::Dense;
use crate::backend::cpu;
use crate::runtime::Job;
use crate::tuning::{self, with_shape};
use crate::{Item, Result};
use warpline_device::grid::Divisor;
use warpline_device::kernels::ReduceChunks;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};
use warpline_device::{Shape, WARP};

/// The folds of the pieces of chunks, and how many a whole chunk has. If that is one, the sink has got them instead.
type Partials<T> = (Dense<Slice<T>>, usize);

/// Puts the fold of each `size` items at their chunk's index. Its grouping depends on the chunk alone.
pub(super) unsafe fn reduce_chunks<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    size: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<T>,
) -> Result<()> {
    if input.len == 0 {
        return Ok(());
    }
    // SAFETY: by this module's contract, and the job owns the partials.
    unsafe {
        let (mut rest, mut size) = reduce_pieces(job, input, size.min(input.len), op, sink)?;
        while size > 1 {
            (rest, size) = reduce_pieces(job, rest, size, op, sink)?;
        }
    }
    Ok(())
}

unsafe fn reduce_pieces<T: Item>(
    job: &Job,
    input: Dense<impl Source<Item = T>>,
    size: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<T>,
) -> Result<Partials<T>> {
    let Dense { source, len } = input;
    // SAFETY: by this module's contract.
    unsafe {
        if job.is_on_cpu() {
            let piece = cpu::chunk_piece(len);
            let partials @ (Dense { source: Slice(start), len: pieces }, _) = partials(job, len, size, piece)?;
            let work = move || cpu::reduce_chunks((source, len), [size, piece, pieces], op, sink, start);
            return job.on_cpu("ReduceChunks", len, work).map(|()| partials);
        }
        with_shape!(ReduceChunks<T>, job, len, |shape| launch(shape, job, input, size, op, sink))
    }
}

/// Room for the folds of pieces of `piece` items.
fn partials<T: Item>(job: &Job, len: usize, size: usize, piece: usize) -> Result<Partials<T>> {
    let each = size.div_ceil(piece);
    let pieces = len / size * each + (len % size).div_ceil(piece);
    Ok((Dense { source: Slice(job.temporary(if each > 1 { pieces } else { 0 })?), len: pieces }, each))
}

unsafe fn launch<H, T, S, F, K>(
    shape: H,
    job: &Job,
    Dense { source, len }: Dense<S>,
    size: usize,
    op: F,
    sink: K,
) -> Result<Partials<T>>
where
    H: Shape,
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<T>,
{
    let strip = ReduceChunks::<S, F, K, H>::strip(job.costs::<ReduceChunks<S, F, K, H>>()?, size);
    let piece = size.clamp(strip, tuning::longest_piece(job.limits(), len, WARP * strip)).next_power_of_two();
    let folds @ (Dense { source: Slice(partials), len: pieces }, each) = partials(job, len, size, piece)?;
    let (team_bits, strip, chunk_pieces) = ((piece / strip).min(WARP).ilog2(), strip as u32, Divisor::new(each));
    let kernel =
        ReduceChunks { shape, source, len, size, piece, chunk_pieces, pieces, strip, team_bits, op, sink, partials };
    // SAFETY: by this module's contract; each piece has a team, and a partial if its chunk has several.
    unsafe { job.launch(kernel, pieces.div_ceil(H::THREADS >> team_bits)) }.map(|()| folds)
}
