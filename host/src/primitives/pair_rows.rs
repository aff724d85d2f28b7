use super::{Dense, Primitive, apply};
use crate::runtime::Job;
use crate::tuning::with_shape;
use crate::{Item, Result};
use warpline_device::Shape;
use warpline_device::grid::{Divisor, Positions, RowPairs};
use warpline_device::kernels::{LARGEST_PAIRED, PairRows};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The fold of each pair, by the left row and then the right. A `usize` counts them, and cells may be made again.
#[derive(Clone, Copy)]
pub(crate) struct PairedRows<L, R, A, F> {
    pairs: RowPairs<L, R, A, F>,
    /// Tiles fold some pairs twice, which an atomic view in the chain so far could tell.
    may_tile: bool,
}

impl<L, R, A, F> PairedRows<L, R, A, F> {
    pub fn new(job: &Job, pairs: RowPairs<L, R, A, F>) -> Self {
        Self { pairs, may_tile: !job.is_on_cpu() && job.is_pure() }
    }
}

impl<L: Source, R: Source, A: Item, F: Fn(A, L::Item, R::Item) -> A + Item> Primitive for PairedRows<L, R, A, F> {
    type Item = A;

    fn len(&self) -> usize {
        self.pairs.rows[0] * self.pairs.rows[1]
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<A>) -> Result<()> {
        let (pairs, len) = (self.pairs, self.len());
        // SAFETY: by this module's contract; each position is that of a pair.
        unsafe {
            if const { is_small::<A>() && is_small::<L::Item>() && is_small::<R::Item>() } && len > 0 && self.may_tile {
                return with_shape!(PairRows<A>, job, len, |shape| self.by_tiles(shape, job, sink));
            }
            apply(job, Dense { source: Positions::new(pairs.rows).map(move |rows| pairs.fold(rows)), len }, sink)
        }
    }
}

const fn is_small<T>() -> bool {
    size_of::<T>() <= LARGEST_PAIRED
}

impl<L: Source, R: Source, A: Item, F: Fn(A, L::Item, R::Item) -> A + Item> PairedRows<L, R, A, F> {
    unsafe fn by_tiles<H: Shape, K: Sink<A>>(self, shape: H, job: &Job, sink: K) -> Result<()> {
        let [down, across] = self.pairs.rows.map(|rows| rows.div_ceil(PairRows::<L, R, A, F, K, H>::TILE));
        // SAFETY: by this module's contract; there is a block for each tile.
        unsafe {
            job.launch(PairRows { shape, pairs: self.pairs, tiles_across: Divisor::new(across), sink }, down * across)
        }
    }
}
