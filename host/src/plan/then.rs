//! Steps that follow a kernel, and run in its sink.

use super::{Count, Output, Plan};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::{self, Sink};
use warpline_device::source::{Source, Steps};

/// Maps and zips after a plan, or in front of an output.
#[derive(Clone, Copy)]
pub struct Then<P, O, F> {
    pub(super) base: P,
    /// They have an item for each that may come.
    pub(super) steps: Steps<O, F>,
}

impl<P: Plan, O: Source, U: Item, F: Fn(P::Item, O::Item) -> U + Item> Plan for Then<P, O, F> {
    type Item = U;

    fn count(&self) -> Count {
        self.base.count()
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<U>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract and that of `Plan::zip`.
        unsafe { self.base.drive(job, self.steps.before(sink), count) }
    }

    fn fill<R: Output<U>>(self, job: &Job, output: &mut R) -> Result<usize> {
        self.base.fill(job, &mut Then { base: output, steps: self.steps })
    }
}

impl<T, U, R: Output<U>, O: Source, F: Fn(T, O::Item) -> U + Item> Output<T> for Then<&mut R, O, F> {
    const ITEM_BYTES: usize = R::ITEM_BYTES;

    fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()> {
        self.base.reserve(job, kept, room)
    }

    fn sink(&self, start: usize) -> impl Sink<T> {
        self.steps.skip(start).before(self.base.sink(start))
    }
}

#[derive(Clone, Copy)]
pub struct Clipped<P> {
    pub(super) base: P,
    pub(super) room: usize,
}

impl<P: Plan> Plan for Clipped<P> {
    type Item = P::Item;

    fn count(&self) -> Count {
        self.base.count()
    }

    unsafe fn drive(self, job: &Job, inner: impl Sink<P::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract and that of `Plan::clipped`.
        unsafe { self.base.drive(job, sink::Clipped { len: self.room, inner }, count) }
    }
}
