use crate::runtime::Job;
use crate::runtime::Scratch;
use crate::{Item, Result};
use warpline_device::source::{Adjacent, Counter, Map, Skip, Slice, Source, Zip};

/// A source with its length.
#[derive(Clone, Copy)]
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

impl<S: Source> Dense<S> {
    /// The length by which to choose a tile. Heavy items get the small tiles of a short input, however many they are.
    pub(super) fn len_for_tiles(self, job: &Job) -> usize {
        if job.cost_of(self.source).is_heavy::<S>() { 0 } else { self.len }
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
        crate::Error::unless_equal(self.len, other.len)?;
        Ok(Dense { source: self.source.zip(other.source), len: self.len })
    }

    /// At most `len` items from `start` on.
    pub(crate) fn window(self, start: usize, len: usize) -> Dense<Skip<S>> {
        let skipped = start.min(self.len);
        Dense { source: Skip { base: self.source, skipped }, len: len.min(self.len - skipped) }
    }
}
