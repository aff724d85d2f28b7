//! The plan of an indexed iterator, whose items need no kernel of their own.

use super::{Count, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};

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
