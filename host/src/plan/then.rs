//! Steps that follow a kernel, and run in its sink.

use super::{Count, Plan};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::{self, Sink};
use warpline_device::source::Source;

#[derive(Clone, Copy)]
pub struct Mapped<P, F> {
    pub(super) base: P,
    pub(super) function: F,
}

impl<P: Plan, U: Item, F: Fn(P::Item) -> U + Item> Plan for Mapped<P, F> {
    type Item = U;

    fn count(&self) -> Count {
        self.base.count()
    }

    unsafe fn drive(self, job: &Job, inner: impl Sink<U>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.base.drive(job, sink::Mapped { function: self.function, inner }, count) }
    }
}

#[derive(Clone, Copy)]
pub struct Zipped<P, S> {
    pub(super) base: P,
    pub(super) other: S,
}

impl<P: Plan, S: Source> Plan for Zipped<P, S> {
    type Item = (P::Item, S::Item);

    fn count(&self) -> Count {
        self.base.count()
    }

    unsafe fn drive(self, job: &Job, inner: impl Sink<Self::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract and that of `Plan::zip`.
        unsafe { self.base.drive(job, sink::Zipped { other: self.other, inner }, count) }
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
