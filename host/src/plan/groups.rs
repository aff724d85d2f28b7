//! The plans that fold groups of items.

use super::{Count, Dense, Plan};
use crate::primitives::{self, SegmentBounds};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Each segment's first index, and its fold unless it is empty.
#[derive(Clone, Copy)]
pub struct FoldedSegments<S, B, F> {
    pub(crate) input: Dense<S>,
    pub(crate) bounds: B,
    pub(crate) op: F,
}

impl<S: Source, B: SegmentBounds, F: Fn(S::Item, S::Item) -> S::Item + Item> Plan for FoldedSegments<S, B, F> {
    type Item = (usize, Option<S::Item>);

    fn count(&self) -> Count {
        Count::Exact(self.bounds.segments())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::fold_segments(job, self.input, self.bounds, self.op, sink) }
    }
}

/// Each run's key, first index and fold. An item marked true ends the run before it, so the first item is not.
#[derive(Clone, Copy)]
pub struct FoldedRuns<S, Q, F> {
    pub(crate) input: Dense<S>,
    /// As many as the items.
    pub(crate) keys: Q,
    pub(crate) op: F,
}

impl<T: Item, S: Source<Item = (bool, T)>, Q: Source, F: Fn(T, T) -> T + Item> Plan for FoldedRuns<S, Q, F> {
    type Item = (Q::Item, usize, T);

    fn count(&self) -> Count {
        Count::AtMost(self.input.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::fold_runs(job, self.input, self.keys, self.op, sink, count) }
    }
}
