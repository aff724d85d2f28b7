use crate::runtime::{Access, Job, RawSlice, Scratch};
use crate::{Error, Item, Result, tuning};
use warpline_device::grid::Positions;
use warpline_device::source::{Adjacent, Counter, Map, Skip, Slice, Source, Zip};

/// A source with its length.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Dense<S> {
    pub(crate) source: S,
    pub(crate) len: usize,
}

impl Dense<Counter> {
    pub(crate) fn indices(len: usize) -> Self {
        Self { source: Counter, len }
    }
}

impl<T: Item> Scratch<'_, T> {
    /// The items, as the source of a later launch.
    pub(crate) fn items(self) -> Dense<Slice<T>> {
        Dense { source: Slice(self.start()), len: self.len() }
    }
}

impl<T: Item> RawSlice<'_, T> {
    /// Binds the items for reading.
    pub fn items(self, job: &Job) -> Result<Dense<Slice<T>>> {
        Ok(Dense { source: Slice(self.bind(job, Access::Read)?), len: self.len })
    }
}

impl<S: Source> Dense<S> {
    /// The length by which to choose a tile. Heavy items get the small tiles of a short input, however many they are. So do
    /// items with look-ups, if large tiles would leave too few threads to wait for those.
    pub(super) fn len_for_tiles(self, job: &Job) -> usize {
        let cost = job.cost_of(self.source);
        let lacks_threads = cost.looks_up() && !tuning::do_large_tiles_fill_gpu(job.limits(), self.len);
        if cost.is_heavy::<S>() || lacks_threads { 0 } else { self.len }
    }

    /// Whether the items are looked up by position, at a cost that needs many threads.
    pub(crate) fn are_heavy(self, job: &Job) -> bool {
        if const { S::WIDEST == 0 } { job.cost_of(self.source).is_heavy::<S>() } else { false }
    }

    pub(crate) fn mapped<U: Item, F: Fn(S::Item) -> U + Item>(self, function: F) -> Dense<Map<S, F>> {
        Dense { source: self.source.map(function), len: self.len }
    }

    pub(crate) fn enumerated(self) -> Dense<Zip<Counter, S>> {
        Dense { source: Counter.zip(self.source), len: self.len }
    }

    /// Each item with the one before it.
    pub(crate) fn adjacent(self) -> Dense<Adjacent<S>> {
        Dense { source: Adjacent(self.source), len: self.len }
    }

    /// Pairs with `other`, which must be as long.
    pub(crate) fn zipped<B: Source>(self, other: Dense<B>) -> Result<Dense<Zip<S, B>>> {
        Error::unless_equal(self.len, other.len)?;
        Ok(Dense { source: self.source.zip(other.source), len: self.len })
    }

    /// At most `len` items from `start` on.
    pub(crate) fn window(self, start: usize, len: usize) -> Dense<Skip<S>> {
        let skipped = start.min(self.len);
        Dense { source: Skip { base: self.source, origin: skipped }, len: len.min(self.len - skipped) }
    }

    /// Item `index`, if there is one. Only the job's own work may call it.
    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> Option<S::Item> {
        // SAFETY: the index is checked first.
        (index < self.len).then(|| unsafe { self.source.get(index) })
    }

    /// The item at each of `indices`.
    ///
    /// # Safety
    /// Each is in bounds.
    pub(crate) unsafe fn at(self, indices: Dense<impl Source<Item = usize>>) -> Dense<impl Source<Item = S::Item>> {
        let source = self.source;
        // SAFETY: by this method's contract.
        indices.mapped(move |index| unsafe { source.get(index) })
    }

    /// Every `step`th item.
    pub(crate) fn step_by(self, step: usize) -> Dense<impl Source<Item = S::Item>> {
        // SAFETY: the last multiple is below the length.
        unsafe { self.at(Dense::indices(self.len.div_ceil(step)).mapped(move |index| index.wrapping_mul(step))) }
    }

    /// These items, and then those of `next`.
    pub(crate) fn chained(
        self,
        next: Dense<impl Source<Item = S::Item>>,
    ) -> Result<Dense<impl Source<Item = S::Item>>> {
        let len = self.len.checked_add(next.len).ok_or(Error::TooLong)?;
        let next = next.source;
        // SAFETY: each index is below the sum of the lengths.
        Ok(Dense::indices(len).mapped(move |index| unsafe {
            match index.checked_sub(self.len) {
                None => self.source.get(index),
                Some(index) => next.get(index),
            }
        }))
    }

    /// The cells of so many matrices, rows and columns, column by column.
    pub(crate) fn transposed(self, [matrices, rows, columns]: [usize; 3]) -> Dense<impl Source<Item = S::Item>> {
        assert!(self.len == 0 || self.len == matrices * rows * columns);
        let positions = Positions::new([matrices, columns, rows]);
        let origin = move |index| {
            let [matrix, column, row] = positions.of::<usize>(index);
            let [_, columns, rows] = positions.shape();
            (matrix * rows + row) * columns + column
        };
        // SAFETY: the items fill the matrices.
        unsafe { self.at(Dense::indices(self.len).mapped(origin)) }
    }
}
