//! A scan and the steps that follow it. A fold or a filter among them joins the scan's kernel, so that the scan is not stored.

use super::collect::{SAMPLE_STEP, fill_from_estimate, fill_from_sample};
use super::{Count, Filtered, Output, Plan};
use crate::primitives::{self, Dense, First, Scanned, TiledScan};
use crate::runtime::Job;
use crate::{Item, Result};
use std::convert::identity;
use warpline_device::sink::{Clipped, Mapped, Present, Sink, Store};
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
        kept(self.scan, self.steps.map(Some)).partial_folds(job, op)
    }

    fn filtered<U: Item>(self, _: &Job, step: impl Fn(Option<T>) -> Option<U> + Item) -> Result<impl Plan<Item = U>> {
        Ok(kept(self.scan, self.steps.map(move |item| step(Some(item)))))
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        AfterScan { scan: self.scan, steps: self.steps.map(function) }
    }

    unsafe fn zip<S: Source>(self, other: S) -> impl Plan<Item = (T, S::Item)> {
        AfterScan { scan: self.scan, steps: self.steps.zip(other) }
    }
}

/// A scan, then steps that keep some items, and then maps.
#[derive(Clone, Copy)]
struct FilteredScan<P, O, F, G> {
    scan: P,
    /// A filter that packs may run them more than once for an item.
    steps: Steps<O, F>,
    /// Runs once for each kept item that has room, so it may have effects.
    finish: G,
    /// It packs only the tiles that hold so many items of the scan.
    taken: usize,
    room: usize,
}

/// What `steps` keep of a scan.
fn kept<T: Item, P: TiledScan, O: Source>(
    scan: P,
    steps: Steps<O, impl Fn(P::Item, O::Item) -> Option<T> + Item>,
) -> impl Plan<Item = T> {
    FilteredScan { scan, steps, finish: identity, taken: scan.len(), room: usize::MAX }
}

impl<U: Item, V: Item, P: TiledScan, O: Source, F, G> Plan for FilteredScan<P, O, F, G>
where
    F: Fn(P::Item, O::Item) -> Option<U> + Item,
    G: Fn(U) -> V + Item,
{
    type Item = V;

    fn count(&self) -> Count {
        Count::AtMost(self.scan.len())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<V>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            if const { P::HAS_TILES } {
                let sink = Clipped { len: self.room, inner: Mapped { function: self.finish, inner: sink } };
                self.scan.filter_tiles(job, self.taken, self.steps, (sink, count))
            } else {
                Filtered::new(self.sparse(job)?).clipped(self.room).drive(job, sink, count)
            }
        }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<V>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.scan.run(job, self.steps.before(Present(Mapped { function: self.finish, inner: sink }))) }
    }

    /// A tile needs all before it, so the sample is the scan's start.
    fn fill<R: Output<V>>(self, job: &Job, output: &mut R) -> Result<usize> {
        if const { !P::HAS_TILES } {
            Filtered::new(self.sparse(job)?).fill(job, output)
        } else if self.taken <= R::SPARE {
            fill_from_estimate(self, job, output, self.taken)
        } else if job.is_pure() {
            fill_from_sample(self, Self { taken: self.taken / SAMPLE_STEP, ..self }, job, output)
        } else {
            // Closures after the filter may have effects. A run without room counts the items, and calls none of those.
            fill_from_estimate(self, job, output, 0)
        }
    }

    fn sparse(self, job: &Job) -> Result<Dense<impl Source<Item = Option<V>>>> {
        let Dense { source, len } = scan(self.scan).stored(job)?;
        let finish = self.finish;
        Ok(Dense { source: self.steps.after(source), len }.mapped(move |item| item.map(finish)))
    }

    fn partial_folds(self, job: &Job, op: impl Fn(V, V) -> V + Item) -> Result<Dense<impl Source<Item = Option<V>>>> {
        let finish = self.finish;
        if const { P::HAS_TILES && size_of::<V>() <= LARGEST_FUSED_FOLD } {
            // SAFETY: the steps are this plan's own.
            return unsafe { self.scan.fold_tiles(job, self.steps.map(move |item| item.map(finish)), op) };
        }
        let total = job.temporary(1)?;
        // SAFETY: the job owns room for the one fold.
        unsafe { primitives::reduce(job, self.sparse(job)?, op, Store(total)) }?;
        Ok(Dense { source: Slice(total), len: 1 })
    }

    fn filtered<W: Item>(self, _: &Job, step: impl Fn(Option<V>) -> Option<W> + Item) -> Result<impl Plan<Item = W>> {
        let finish = self.finish;
        Ok(kept(self.scan, self.steps.map(move |item| step(item.map(finish)))))
    }

    fn map<W: Item>(self, function: impl Fn(V) -> W + Item) -> impl Plan<Item = W> {
        let Self { scan, steps, finish, taken, room } = self;
        FilteredScan { scan, steps, finish: move |item| function(finish(item)), taken, room }
    }

    fn clipped(self, room: usize) -> impl Plan<Item = V> {
        Self { room, ..self }
    }
}
