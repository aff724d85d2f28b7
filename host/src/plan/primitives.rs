//! The plans that only run a primitive.

use super::collect::fill_by_parts;
use super::{Count, Output, Plan};
use crate::primitives::{self, Dense, Primitive, SetOperation};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::order::Less;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};

impl<P: Primitive> Plan for P {
    type Item = P::Item;

    fn count(&self) -> Count {
        Count::Exact(self.len())
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<P::Item>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.run(job, sink) }
    }
}

/// The items of an indexed iterator need no kernel of their own.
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
        match self.source.stored() {
            Some(start) => Ok(Dense { source: Slice(start), len: self.len }),
            None => Ok(self.copied(job)?.items()),
        }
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

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> Plan for SetOperation<A, B, L> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.run(job, sink, count) }
    }

    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        fill_by_parts(job, self.len, output, |range| Self { start: range.start, len: range.len(), ..self })
    }
}
