use super::Dense;
use crate::Result;
use crate::backend::cpu;
use crate::runtime::{Job, Prepared};
use crate::tuning::with_shape;
use warpline_device::grid::Divisor;
use warpline_device::kernels::{Ordered, TOP_ROWS, TopRows, TopSegments, TopShortChunks};
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{Kernel, Shape, WARP};

/// The greatest `k` that [`top_segments`] takes for keys of this type. Ranking is quadratic in it.
pub(crate) const fn most_top<W>() -> usize {
    if size_of::<W>() <= 8 { 224 } else { 96 }
}

/// For each stretch that is `Some`, puts each rank below `k` with the index of the item that has it, greatest first. A
/// stretch is a start and a length, in bounds. `k` is not 0.
pub(crate) unsafe fn top_segments<W: Ordered>(
    job: &Job,
    Dense { source, len }: Dense<impl Source<Item = W>>,
    Dense { source: stretches, len: count }: Dense<impl Source<Item = Option<(usize, u32)>>>,
    k: usize,
    sink: impl Sink<(usize, Option<usize>)>,
) -> Result<()> {
    // SAFETY: by this module's contract; there is a warp for each stretch.
    unsafe {
        if job.is_on_cpu() {
            return job.on_cpu("TopSegments", len, move || cpu::top_segments(source, (stretches, count), k, sink));
        }
        with_shape!(TopSegments<W>, job, len, |shape| {
            let kernel = TopSegments { shape, source, len, stretches, count, k: k as u32, sink };
            job.launch(kernel, count.div_ceil(shape.threads() / WARP))
        })
    }
}

/// The same for each chunk of `size` items, if a warp can hold that and `k` is small.
pub(crate) unsafe fn choose_short_top<'a, W: Ordered + 'a, S: Source<Item = W> + 'a>(
    job: &'a Job,
    Dense { source, len }: Dense<S>,
    size: usize,
    k: usize,
    sink: impl Sink<(usize, Option<usize>)> + 'a,
) -> Option<Prepared<'a>> {
    /// Each rank is a pass over what the lanes hold.
    const MOST_RANKS: usize = 64;
    fn held<W: Ordered, S: Source<Item = W>, H: Shape>(_: H) -> usize {
        TopShortChunks::<S, (), H>::HELD
    }
    with_shape!(TopShortChunks<W>, job, len, |shape| {
        let lanes = size.div_ceil(held::<W, S, _>(shape));
        if job.is_on_cpu() || lanes > WARP || k > MOST_RANKS {
            return None;
        }
        let team_bits = lanes.next_power_of_two().ilog2();
        let kernel = TopShortChunks { shape, source, len, size: size as u32, team_bits, k: k as u32, sink };
        // SAFETY: by this module's contract; there is a team for each chunk.
        Some(unsafe { job.prepare(kernel, (len.div_ceil(size) << team_bits).div_ceil(shape.threads())) })
    })
}

/// The same for each of so many `pieces` of each row of `width` items, if the rows share what their cells look up.
pub(crate) unsafe fn choose_top_rows<'a, W: Ordered + 'a, S: Source<Item = W> + 'a>(
    job: &'a Job,
    Dense { source, len }: Dense<S>,
    width: usize,
    pieces: usize,
    k: usize,
    sink: impl Sink<(usize, Option<usize>)> + 'a,
) -> Option<Prepared<'a>> {
    let rows = len / width;
    if job.is_on_cpu() || rows < TOP_ROWS || !len.is_multiple_of(width) || !source.has_rows_of(width) {
        return None;
    }
    with_shape!(TopRows<W>, job, len, |shape| {
        let warps = rows.div_ceil(TOP_ROWS) * pieces;
        let piece = width / pieces;
        let kernel = TopRows { shape, source, rows, width, pieces: Divisor::new(pieces), piece, k: k as u32, sink };
        let suits = job.cost_of(source).looks_up() && kernel.shared_bytes() <= job.limits().shared_bytes;
        // SAFETY: by this module's contract; there is a warp for each piece of each band of rows.
        suits.then(|| unsafe { job.prepare(kernel, warps.div_ceil(shape.threads() / WARP)) })
    })
}
