//! The kernels that read items once for all their folds. Each is chosen only if it suits. The job is not on the CPU, and
//! nobody can tell how often a term is made.

use super::Dense;
use crate::Result;
use crate::runtime::{Job, Prepared};
use crate::tuning::{self, with_shape};
use std::num::NonZeroU32;
use std::ptr::null_mut;
use warpline_device::collective::Board;
use warpline_device::grid::{ColumnLayout, ColumnSizes};
use warpline_device::kernels::{Folds, Teams, ZipFold, ZipFoldColumns, ZipFoldShort};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;
use warpline_device::{DevicePtr, Kernel, Shape, WARP};

/// To put each of the items, which are some, with the folds of its row or column.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct ZipFolding<'a, S, G, K> {
    pub job: &'a Job<'a>,
    pub items: Dense<S>,
    pub folds: G,
    pub sink: K,
}

impl<'a, S: Source + 'a, G: Folds<S::Item> + 'a, K: Sink<G::Zipped> + 'a> ZipFolding<'a, S, G, K> {
    /// If registers can hold the rows. The bounds are checked and cover the items, and each row has from 1 to `longest`.
    pub unsafe fn choose_held_rows<B: Bounds + 'a>(self, bounds: B, longest: usize) -> Result<Option<Prepared<'a>>> {
        let (job, len) = (self.job, self.items.len);
        // SAFETY: by this method's contract.
        unsafe {
            if const { B::ARE_CHUNKS }
                && longest > with_shape!(ZipFold<S::Item>, job, len, |shape| Self::block_holds::<B, _>(shape))
                && let Some(long) =
                    with_shape!(ZipFoldLong<S::Item>, job, len, |shape| self.rows_in(shape, bounds, longest))?
            {
                return Ok(Some(long));
            }
            with_shape!(ZipFold<S::Item>, job, len, |shape| self.rows_in(shape, bounds, longest))
        }
    }

    fn block_holds<B: Bounds, H: Shape>(_: H) -> usize {
        H::THREADS * ZipFold::<S, B, G, K, false, H>::HELD
    }

    unsafe fn rows_in<H: Shape + 'a, B: Bounds + 'a>(
        self,
        shape: H,
        bounds: B,
        longest: usize,
    ) -> Result<Option<Prepared<'a>>> {
        let (len, vector) = (self.items.len, ZipFold::<S, B, G, K, false, H>::VECTOR);
        // SAFETY: by the caller's contract; each chunk has a whole vector.
        unsafe {
            if const { ZipFold::<S, B, G, K, false, H>::VECTOR > 1 } && !(longest | len).is_multiple_of(vector) {
                let shortest = (len - 1) % longest + 1;
                return if shortest >= vector { self.rows_as::<true, H, B>(shape, bounds, longest) } else { Ok(None) };
            }
            self.rows_as::<false, H, B>(shape, bounds, longest)
        }
    }

    unsafe fn rows_as<const HAS_TAILS: bool, H: Shape + 'a, B: Bounds + 'a>(
        self,
        shape: H,
        bounds: B,
        longest: usize,
    ) -> Result<Option<Prepared<'a>>> {
        let Self { job, items: Dense { source, len }, folds, sink } = self;
        let (rows, held) = (bounds.count() - 1, ZipFold::<S, B, G, K, HAS_TAILS, H>::HELD);
        let least_threads = if HAS_TAILS { ZipFold::<S, B, G, K, HAS_TAILS, H>::VECTOR } else { 1 };
        let threads = longest.div_ceil(held).max(least_threads);
        let (team, parts) = (threads.min(H::THREADS).next_power_of_two(), threads.div_ceil(H::THREADS));
        // A team works as long on a short row as on the longest that it could hold.
        let is_busy = rows.saturating_mul(team * parts * held) / 5 <= len;
        if !is_busy
            || parts > Teams::MOST_BLOCKS
            || !ZipFold::<S, B, G, K, HAS_TAILS, H>::can_unroll(job.costs::<ZipFold<S, B, G, K, HAS_TAILS, H>>())
        {
            return Ok(None);
        }
        let teams =
            Teams { thread_bits: team.ilog2(), blocks: NonZeroU32::new(parts as u32).expect("a row has items") };
        let slots = if parts > 1 { (rows * parts).next_multiple_of(4) } else { 0 };
        // SAFETY: this board has no slots. The launch gets one of its own.
        let board = unsafe { Board::new(DevicePtr::new(null_mut()), 0) };
        let kernel =
            ZipFold::<S, B, G, K, HAS_TAILS, H> { shape, source, bounds, folds, sink, teams, board, slots, ahead: 0 };
        if !self.fits(&kernel) {
            return Ok(None);
        }
        let blocks = match parts {
            1 => rows.div_ceil(H::THREADS / team),
            _ => rows.min(job.queue().most_together(&kernel)? / parts) * parts,
        };
        let ahead = tuning::rows_ahead::<S>(job.limits(), longest, (parts > 1).then_some(blocks / parts));
        let launch = move || {
            let mut queue = job.queue();
            let kernel = ZipFold { board: queue.board(G::WORDS * slots)?, ahead, ..kernel };
            // SAFETY: each row fits its team, and has a slot for each block. Blocks that wait for each other run at once.
            unsafe { if parts == 1 { queue.launch(kernel, blocks) } else { queue.launch_together(kernel, blocks) } }
        };
        Ok((blocks > 0).then(|| Prepared::new(launch)))
    }

    /// If columns are short and close together. The last matrix may lack rows.
    pub unsafe fn choose_short_columns(self, sizes: ColumnSizes) -> Result<Option<Prepared<'a>>> {
        if !tuning::are_columns_short(sizes) {
            return Ok(None);
        }
        // SAFETY: by this module's contract.
        with_shape!(ZipFoldShort<S::Item>, self.job, self.items.len, |shape| unsafe { self.short_in(shape, sizes) })
    }

    unsafe fn short_in<H: Shape + 'a>(self, shape: H, sizes: ColumnSizes) -> Result<Option<Prepared<'a>>> {
        let Self { job, items: Dense { source, len }, folds, sink } = self;
        let Some((kernel, blocks)) = ZipFoldShort::new(shape, (source, len), sizes, folds, sink) else {
            return Ok(None);
        };
        let suits =
            self.fits(&kernel) && ZipFoldShort::<S, G, K, H>::can_unroll(job.costs::<ZipFoldShort<S, G, K, H>>());
        // SAFETY: by this module's contract; the blocks are the kernel's own.
        Ok(suits.then(|| unsafe { job.prepare(kernel, blocks) }))
    }

    /// If a block's registers can hold a strip of columns.
    pub unsafe fn choose_held_columns(self, sizes: ColumnSizes) -> Result<Option<Prepared<'a>>> {
        /// Narrower strips would waste most of what they fetch.
        const LEAST_LANES: usize = 8;
        let (job, len) = (self.job, self.items.len);
        // SAFETY: by this module's contract.
        unsafe {
            match with_shape!(ZipFoldColumns<S::Item>, job, len, |shape| self.columns_in(shape, sizes, WARP))? {
                None => with_shape!(ZipFoldTall<S::Item>, job, len, |shape| self.columns_in(shape, sizes, LEAST_LANES)),
                wide => Ok(wide),
            }
        }
    }

    unsafe fn columns_in<H: Shape + 'a>(
        self,
        shape: H,
        sizes: ColumnSizes,
        least_lanes: usize,
    ) -> Result<Option<Prepared<'a>>> {
        let Self { job, items: Dense { source, .. }, folds, sink } = self;
        let held = ZipFoldColumns::<S, G, K, H>::HELD;
        let Some(groups) = tuning::groups_to_hold(sizes, [H::THREADS, held], least_lanes) else { return Ok(None) };
        if (sizes.len.min(held) * sizes.inner) >> 32 > 0
            || !ZipFoldColumns::<S, G, K, H>::can_unroll(job.costs::<ZipFoldColumns<S, G, K, H>>())
        {
            return Ok(None);
        }
        let layout = ColumnLayout::new(sizes, sizes.len, groups, H::THREADS, 1);
        let kernel = ZipFoldColumns { shape, source, folds, sink, layout };
        // SAFETY: by this module's contract; the groups hold each column.
        Ok(self.fits(&kernel).then(|| unsafe { job.prepare(kernel, layout.blocks()) }))
    }

    /// Whether the device has the shared memory for the kernel's folds, which may be wider than their results.
    fn fits(self, kernel: &impl Kernel) -> bool {
        kernel.shared_bytes() <= self.job.limits().shared_bytes
    }
}
