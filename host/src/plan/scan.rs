//! The plan of a scan.

use super::{Count, Plan};
use crate::primitives::Dense;
use crate::primitives::{self, Restarts};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::collective::Mark;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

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
        let Self { input, restarts, op, first } = self;
        let output = move |before: Option<T>, through| match first.get() {
            None => through,
            Some(first) => before.map_or(first, |before| op(first, before)),
        };
        // SAFETY: by this method's contract.
        unsafe { primitives::scan(job, input, restarts, (op, output), sink) }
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
