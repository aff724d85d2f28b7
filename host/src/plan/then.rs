//! Steps that follow a kernel, and run in its sink.

use super::{Count, Output, Plan};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::{self, Sink};
use warpline_device::source::{Skip, Source};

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

    fn fill<O: Output<U>>(self, job: &Job, output: &mut O) -> Result<usize> {
        self.base.fill(job, &mut Mapped { base: output, function: self.function })
    }
}

/// The same step in front of an output.
impl<T, U, O: Output<U>, F: Fn(T) -> U + Item> Output<T> for Mapped<&mut O, F> {
    const ITEM_BYTES: usize = O::ITEM_BYTES;

    fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()> {
        self.base.reserve(job, kept, room)
    }

    fn sink(&self, start: usize) -> impl Sink<T> {
        sink::Mapped { function: self.function, inner: self.base.sink(start) }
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

    fn fill<O: Output<Self::Item>>(self, job: &Job, output: &mut O) -> Result<usize> {
        self.base.fill(job, &mut Zipped { base: output, other: self.other })
    }
}

impl<T, S: Source, O: Output<(T, S::Item)>> Output<T> for Zipped<&mut O, S> {
    const ITEM_BYTES: usize = O::ITEM_BYTES;

    fn reserve(&mut self, job: &Job, kept: usize, room: usize) -> Result<()> {
        self.base.reserve(job, kept, room)
    }

    fn sink(&self, start: usize) -> impl Sink<T> {
        sink::Zipped { other: Skip { base: self.other, origin: start }, inner: self.base.sink(start) }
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
