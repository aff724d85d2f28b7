//! The plan of an operation on two sorted multisets.

use super::collect::fill_by_parts;
use super::{Count, Output, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Error, Item, Result, primitives};
use warpline_device::order::{Keeps, Less, SortedSets};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// What stays of the places `start..end` of the merged sets.
#[derive(Clone, Copy)]
pub struct SetOperation<A, B, L> {
    sets: SortedSets<A, B, L>,
    start: usize,
    end: usize,
}

impl<A, B, L> SetOperation<A, B, L> {
    pub(crate) fn new(first: Dense<A>, second: Dense<B>, less: L, keeps: Keeps) -> Result<Self> {
        let end = first.len.checked_add(second.len).filter(|&len| len <= usize::MAX / 4).ok_or(Error::TooLong)?;
        let sets =
            SortedSets { first: first.source, second: second.source, lens: [first.len, second.len], less, keeps };
        Ok(Self { sets, start: 0, end })
    }
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> Plan for SetOperation<A, B, L> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.end - self.start)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::set_operation(job, self.sets, self.start..self.end, sink, count) }
    }

    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        fill_by_parts(job, self.end, output, |range| Self { start: range.start, end: range.end, ..self })
    }
}
