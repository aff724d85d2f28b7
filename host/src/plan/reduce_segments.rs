use super::{Count, Plan};
use crate::primitives::{self, Dense, Segmentation};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Each segment's first index, and its fold unless it is empty.
#[derive(Clone, Copy)]
pub struct ReducedSegments<S, B, F> {
    pub(crate) input: Dense<S>,
    pub(crate) segments: B,
    pub(crate) op: F,
}

impl<S: Source, B: Segmentation, F: Fn(S::Item, S::Item) -> S::Item + Item> Plan for ReducedSegments<S, B, F> {
    type Item = (usize, Option<S::Item>);

    fn count(&self) -> Count {
        Count::Exact(self.segments.segments())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::reduce_segments(job, self.input, self.segments, self.op, sink) }
    }
}
