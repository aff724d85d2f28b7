use super::{Count, Plan};
use crate::runtime::Job;
use crate::{Item, Result, primitives};
use warpline_device::sink::Sink;
use warpline_device::source::{Adjacent, Counter, Map, Skip, Slice, Source, Zip};

/// A source with its length: the plan of an indexed iterator.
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

impl<S: Source> Dense<S> {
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

impl<S: Source> Plan for Dense<S> {
    type Item = S::Item;

    fn count(&self) -> Count {
        Count::Exact(self.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<S::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::apply(job, self, sink) }
    }

    fn dense(self, _: &Job) -> Result<Dense<impl Source<Item = S::Item>>> {
        Ok(self)
    }

    fn stored(self, job: &Job) -> Result<Dense<Slice<S::Item>>> {
        let start = match self.source.stored() {
            Some(start) => start,
            None => {
                let start = job.temporary(self.len)?;
                // SAFETY: the job owns room for all items.
                unsafe { primitives::apply(job, self, warpline_device::sink::Store(start)) }?;
                start
            }
        };
        Ok(Dense { source: Slice(start), len: self.len })
    }

    fn map<U: Item>(self, function: impl Fn(S::Item) -> U + Item) -> impl Plan<Item = U> {
        self.mapped(function)
    }

    fn clipped(self, _: usize) -> impl Plan<Item = S::Item> {
        self
    }

    unsafe fn zip<B: Source>(self, other: B) -> impl Plan<Item = (S::Item, B::Item)> {
        Dense { source: self.source.zip(other), len: self.len }
    }
}
