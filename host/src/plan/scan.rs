//! A scan and the steps that follow it. A fold or a filter among them joins the scan's kernel, so that the scan is not stored.

use super::collect::{SAMPLE_STEP, fill_from_estimate, fill_from_sample};
use super::{Count, Filtered, Output, Plan, then};
use crate::primitives::{self, Dense, First, Scanned, TiledScan};
use crate::runtime::Job;
use crate::{Item, Result};
use std::convert::identity;
use warpline_device::sink::{Present, Sink, Store};
use warpline_device::source::{Slice, Source, Steps, no_steps};

/// Larger folds are slow to shuffle, and have a kernel of their own.
const LARGEST_FUSED_FOLD: usize = 64;

/// The plan of a scan.
pub(crate) fn scan<P: TiledScan>(scan: P) -> impl Plan<Item = P::Item> {
    AfterScan { scan, steps: no_steps() }
}

impl<S: Source> Dense<S> {
    /// The scan of all items as one group.
    pub(crate) fn scanned(
        self,
        first: impl First<S::Item>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> impl Plan<Item = S::Item> {
        scan(Scanned::at_marks(self.mapped(|item| ((), item)), first, op))
    }
}

/// A scan, and then maps and zips.
#[derive(Clone, Copy)]
struct AfterScan<P, O, F> {
    scan: P,
    /// They have an item for each of the scan's.
    steps: Steps<O, F>,
}

impl<T: Item, P: TiledScan, O: Source, F: Fn(P::Item, O::Item) -> T + Item> Plan for AfterScan<P, O, F> {
    type Item = T;

    fn count(&self) -> Count {
        Count::Exact(self.scan.len())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.scan.run(job, self.steps.before(sink)) }
    }

    fn partial_folds(self, job: &Job, op: impl Fn(T, T) -> T + Item) -> Result<Dense<impl Source<Item = Option<T>>>> {
        FilteredScan { items: self, keep: identity, finish: identity }.partial_folds(job, op)
    }

    fn filtered<U: Item>(self, _: &Job, step: impl Fn(Option<T>) -> Option<U> + Item) -> Result<impl Plan<Item = U>> {
        Ok(FilteredScan { items: self, keep: step, finish: identity })
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        AfterScan { scan: self.scan, steps: self.steps.map(function) }
    }

    unsafe fn zip<S: Source>(self, other: S) -> impl Plan<Item = (T, S::Item)> {
        AfterScan { scan: self.scan, steps: self.steps.zip(other) }
    }
}

/// A scan with its steps, then a filter, and then maps.
#[derive(Clone, Copy)]
struct FilteredScan<A, K, G> {
    items: A,
    /// A filter that packs may run it, and all before it, more than once for an item.
    keep: K,
    /// Runs once for each kept item, so it may have effects.
    finish: G,
}

impl<T, U, V, P, O, F, K, G> FilteredScan<AfterScan<P, O, F>, K, G>
where
    P: TiledScan,
    O: Source,
    F: Fn(P::Item, O::Item) -> T + Item,
    K: Fn(Option<T>) -> Option<U> + Item,
    G: Fn(U) -> V + Item,
{
    /// The plan of a kernel that scans and packs, with `finish` in its sink.
    fn packed(self) -> impl Plan<Item = V>
    where
        U: Item,
        V: Item,
    {
        let Self { items: AfterScan { scan, steps }, keep, finish } = self;
        let steps = steps.map(move |item| keep(Some(item)));
        then::Mapped { base: PackedScan { scan, steps, taken: scan.len() }, function: finish }
    }

    /// All steps after the scan, for a kernel that runs them once.
    fn steps(self) -> Steps<O, impl Fn(P::Item, O::Item) -> Option<V> + Item> {
        let Self { items, keep, finish } = self;
        items.steps.map(move |item| keep(Some(item)).map(finish))
    }
}

impl<T, U, V, P, O, F, K, G> Plan for FilteredScan<AfterScan<P, O, F>, K, G>
where
    T: Item,
    U: Item,
    V: Item,
    P: TiledScan,
    O: Source,
    F: Fn(P::Item, O::Item) -> T + Item,
    K: Fn(Option<T>) -> Option<U> + Item,
    G: Fn(U) -> V + Item,
{
    type Item = V;

    fn count(&self) -> Count {
        Count::AtMost(self.items.scan.len())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<V>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            if const { P::HAS_TILES } {
                self.packed().drive(job, sink, count)
            } else {
                Filtered(self.sparse(job)?).drive(job, sink, count)
            }
        }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<V>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.items.scan.run(job, self.steps().before(Present(sink))) }
    }

    fn fill<R: Output<V>>(self, job: &Job, output: &mut R) -> Result<usize> {
        if const { P::HAS_TILES } {
            self.packed().fill(job, output)
        } else {
            Filtered(self.sparse(job)?).fill(job, output)
        }
    }

    fn sparse(self, job: &Job) -> Result<Dense<impl Source<Item = Option<V>>>> {
        let Self { items, keep, finish } = self;
        Ok(items.stored(job)?.mapped(move |item| keep(Some(item)).map(finish)))
    }

    fn partial_folds(self, job: &Job, op: impl Fn(V, V) -> V + Item) -> Result<Dense<impl Source<Item = Option<V>>>> {
        if const { P::HAS_TILES && size_of::<V>() <= LARGEST_FUSED_FOLD } {
            // SAFETY: the steps are this plan's own.
            return unsafe { self.items.scan.fold_tiles(job, self.steps(), op) };
        }
        let total = job.temporary(1)?;
        // SAFETY: the job owns room for the one fold.
        unsafe { primitives::reduce(job, self.sparse(job)?, op, Store(total)) }?;
        Ok(Dense { source: Slice(total), len: 1 })
    }

    fn filtered<W: Item>(self, _: &Job, step: impl Fn(Option<V>) -> Option<W> + Item) -> Result<impl Plan<Item = W>> {
        let Self { items, keep, finish } = self;
        Ok(FilteredScan { items, keep: move |item| step(keep(item).map(finish)), finish: identity })
    }

    fn map<W: Item>(self, function: impl Fn(V) -> W + Item) -> impl Plan<Item = W> {
        let Self { items, keep, finish } = self;
        FilteredScan { items, keep, finish: move |item| function(finish(item)) }
    }
}

/// What `steps` keep of the first `taken` items of a scan that has tiles. Neither has effects.
#[derive(Clone, Copy)]
struct PackedScan<P, O, F> {
    scan: P,
    steps: Steps<O, F>,
    taken: usize,
}

impl<T: Item, P: TiledScan, O: Source, F: Fn(P::Item, O::Item) -> Option<T> + Item> Plan for PackedScan<P, O, F> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.scan.len())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.scan.filter_tiles(job, self.taken, self.steps, (sink, count)) }
    }

    /// A tile needs all before it, so the sample is the scan's start.
    fn fill<R: Output<T>>(self, job: &Job, output: &mut R) -> Result<usize> {
        if self.taken <= R::SPARE {
            fill_from_estimate(self, job, output, self.taken)
        } else if job.is_pure() {
            fill_from_sample(self, Self { taken: self.taken / SAMPLE_STEP, ..self }, job, output)
        } else {
            // Closures in the output may have effects. A run without room counts the items, and calls none of those.
            fill_from_estimate(self, job, output, 0)
        }
    }
}
