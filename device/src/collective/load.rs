//! Loads that keep the memory busy while closures run.

use crate::instruction;
use crate::loops::unrolled;
use crate::source::{Fit, Source};

/// The bytes of a line of the cache.
pub(crate) const LINE_BYTES: usize = 128;

/// What a thread loads at once: a vector of adjacent items in each of up to `MOST_ROWS` rows.
///
/// A closure may branch, and no load moves up past a branch. So all loads start before any item is made, and their
/// waits overlap. All fields are constants on the GPU.
#[derive(Clone, Copy)]
pub(crate) struct Batch<const MOST_ROWS: usize> {
    pub rows: usize,
    /// The items in each row.
    pub vector: usize,
    pub fit: Fit,
}

impl<const MOST_ROWS: usize> Batch<MOST_ROWS> {
    /// A batch of one item in each row.
    #[inline(always)]
    pub const fn of_items(rows: usize) -> Self {
        Self { rows, vector: 1, fit: Fit::Anywhere }
    }

    /// Starts the load of each row's vector, in order, at the index `start(row)`. It runs no closure of the source.
    ///
    /// # Safety
    /// There are at most `MOST_ROWS` rows, and each vector is as [`Source::load`] needs it.
    #[inline(always)]
    pub unsafe fn load<S: Source>(
        self,
        source: &S,
        mut start: impl FnMut(usize) -> usize,
    ) -> Loaded<impl Fn(usize) -> S::Item, MOST_ROWS> {
        // SAFETY: by this method's contract.
        let load = |row| (row < self.rows).then(|| unsafe { source.load(start(row), self.vector, self.fit) });
        Loaded(core::array::from_fn(load))
    }

    /// [`load`](Self::load)s the batch. Then it makes each item in order, and visits it after its number
    /// `row * vector + i`. That may run a caller's closure, so it belongs in a guard.
    ///
    /// # Safety
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn for_each<S: Source>(
        self,
        source: &S,
        start: impl FnMut(usize) -> usize,
        mut visit: impl FnMut(usize, S::Item),
    ) {
        // SAFETY: by this method's contract.
        let loaded = unsafe { self.load(source, start) };
        loaded.for_each_row(self.rows, |row, item| {
            for i in 0..self.vector {
                visit(row * self.vector + i, item(i));
            }
        });
    }
}

/// The vectors of a batch whose loads have started.
///
/// It does not count its rows. A count beside the array would stay in memory, and no loop over it could be unrolled.
pub(crate) struct Loaded<V, const MOST_ROWS: usize>([Option<V>; MOST_ROWS]);

impl<V, const MOST_ROWS: usize> Loaded<V, MOST_ROWS> {
    /// Visits each of the batch's `rows` with what makes item `i` of its vector. That belongs in a guard.
    #[inline(always)]
    pub fn for_each_row(&self, rows: usize, mut visit: impl FnMut(usize, &V)) {
        for row in unrolled(rows) {
            // Without this branch, the host's optimiser could give two batches one last step, and so an address each.
            if let Some(item) = &self.0[row] {
                visit(row, item);
            }
        }
    }
}

/// Item `index`, by the widest loads that its address allows.
///
/// # Safety
/// `index` is in bounds.
#[inline(always)]
pub(crate) unsafe fn load_item<S: Source>(source: &S, index: usize) -> S::Item {
    // SAFETY: by this function's contract.
    unsafe { source.load(index, 1, Fit::Anywhere)(0) }
}

/// Asks the L2 cache for item `index`, which need not be in bounds, or for the first four lines of a large one.
#[inline(always)]
pub(crate) fn prefetch_item(source: &impl Source, index: usize) {
    source.spans(index, 1, &mut |address, bytes| {
        for line in 0..bytes.div_ceil(LINE_BYTES).min(4) {
            // SAFETY: a prefetch takes any address.
            unsafe { instruction::prefetch(address.wrapping_add(line * LINE_BYTES)) };
        }
    });
}
