//! The plan of a scan.

use super::after_scan::{AfterScan, ScanPlan};
use super::{Count, Plan};
use crate::primitives::Dense;
use crate::primitives::{self, Restarts};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::collective::Mark;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source, Steps, no_steps};

/// A scan that starts afresh at each item that is marked or at a restart. With a `first` it is exclusive.
#[derive(Clone, Copy)]
pub struct Scanned<S, B, F, E> {
    pub(crate) input: Dense<S>,
    pub(crate) restarts: B,
    pub(crate) op: F,
    pub(crate) first: E,
}

/// What a scan's groups start from: nothing if it is [`Inclusive`], or the value of an [`Exclusive`] one.
pub trait First<T>: Item {
    fn get(self) -> Option<T>;
}

#[derive(Clone, Copy)]
pub struct Inclusive;

impl<T> First<T> for Inclusive {
    #[inline(always)]
    fn get(self) -> Option<T> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Exclusive<T>(pub(crate) T);

impl<T: Item> First<T> for Exclusive<T> {
    #[inline(always)]
    fn get(self) -> Option<T> {
        Some(self.0)
    }
}

impl<S, B, F, E> Scanned<S, B, F, E> {
    /// The operator, and what makes an item's result from the folds before it and through it.
    fn functions<T: Item>(&self) -> (F, impl Fn(Option<T>, T) -> T + Item + use<T, S, B, F, E>)
    where
        F: Fn(T, T) -> T + Item,
        E: First<T>,
    {
        let Self { op, first, .. } = *self;
        let output = move |before: Option<T>, through| match first.get() {
            None => through,
            Some(first) => before.map_or(first, |before| op(first, before)),
        };
        (op, output)
    }
}

impl<M, T, S, B, F, E> Plan for Scanned<S, B, F, E>
where
    M: Mark,
    T: Item,
    S: Source<Item = (M, T)>,
    B: Restarts<M>,
    F: Fn(T, T) -> T + Item,
    E: First<T>,
{
    type Item = T;

    fn count(&self) -> Count {
        Count::Exact(self.input.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::scan(job, self.input, self.restarts, self.functions(), sink) }
    }

    fn partial_folds(self, job: &Job, op: impl Fn(T, T) -> T + Item) -> Result<Dense<impl Source<Item = Option<T>>>> {
        AfterScan { scan: self, steps: no_steps() }.partial_folds(job, op)
    }

    fn filtered<U: Item>(self, job: &Job, step: impl Fn(Option<T>) -> Option<U> + Item) -> Result<impl Plan<Item = U>> {
        AfterScan { scan: self, steps: no_steps() }.filtered(job, step)
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        AfterScan { scan: self, steps: no_steps().map(function) }
    }

    unsafe fn zip<O: Source>(self, other: O) -> impl Plan<Item = (T, O::Item)> {
        AfterScan { scan: self, steps: no_steps().zip(other) }
    }
}

impl<M, T, S, B, F, E> ScanPlan for Scanned<S, B, F, E>
where
    M: Mark,
    T: Item,
    S: Source<Item = (M, T)>,
    B: Restarts<M>,
    F: Fn(T, T) -> T + Item,
    E: First<T>,
{
    const HAS_TILES: bool = primitives::is_scanned_by_tiles::<M, T, B>();

    unsafe fn fold_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<Dense<Slice<Option<U>>>> {
        // SAFETY: by this method's contract.
        unsafe { primitives::scan_reduce(job, self.input, self.restarts, self.functions(), steps, op) }
    }

    unsafe fn filter_tiles<O: Source, U: Item>(
        self,
        job: &Job,
        taken: usize,
        steps: Steps<O, impl Fn(T, O::Item) -> Option<U> + Item>,
        sinks: (impl Sink<U>, impl Sink<usize>),
    ) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::scan_filter(job, self.input, taken, self.restarts, self.functions(), steps, sinks) }
    }
}

impl<S: Source> Dense<S> {
    /// The scan of all items as one group.
    pub(crate) fn scanned(
        self,
        first: impl First<S::Item>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> impl Plan<Item = S::Item> {
        Scanned { input: self.mapped(|item| ((), item)), restarts: warpline_device::segments::NoBounds, op, first }
    }
}
