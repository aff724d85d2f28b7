use super::{Count, Output, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The plan of a step that waits, or in a recording another one, whose items can only go to a sink.
#[derive(Clone, Copy)]
pub enum Recordable<W, R> {
    Waited(W),
    Recorded(R),
}

/// Applies a step to whichever plan it is.
macro_rules! then {
    ($self:ident, |$plan:ident| $step:expr) => {
        match $self {
            Recordable::Waited($plan) => Recordable::Waited($step),
            Recordable::Recorded($plan) => Recordable::Recorded($step),
        }
    };
}

impl<W, R> Recordable<W, R> {
    fn waited(self) -> Result<W> {
        match self {
            Self::Waited(plan) => Ok(plan),
            Self::Recorded(_) => Err(Error::WaitInRecording),
        }
    }
}

impl<T: Item, W: Plan<Item = T>, R: Plan<Item = T>> Plan for Recordable<W, R> {
    type Item = T;

    fn count(&self) -> Count {
        match self {
            Self::Waited(plan) => plan.count(),
            Self::Recorded(plan) => plan.count(),
        }
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            match self {
                Self::Waited(plan) => plan.drive(job, sink, count),
                Self::Recorded(plan) => plan.drive(job, sink, count),
            }
        }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe {
            match self {
                Self::Waited(plan) => plan.drive_unnumbered(job, sink),
                Self::Recorded(plan) => plan.drive_unnumbered(job, sink),
            }
        }
    }

    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        self.waited()?.fill(job, output)
    }

    fn dense(self, job: &Job) -> Result<Dense<impl Source<Item = T>>> {
        self.waited()?.dense(job)
    }

    fn sparse(self, job: &Job) -> Result<Dense<impl Source<Item = Option<T>>>> {
        self.waited()?.sparse(job)
    }

    fn filtered_once<U: Item>(
        self,
        job: &Job,
        step: impl Fn(Option<T>) -> Option<U> + Item,
    ) -> Result<impl Plan<Item = U>> {
        Ok(then!(self, |plan| plan.filtered_once(job, step)?))
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        then!(self, |plan| plan.map(function))
    }

    fn sifted(self) -> impl Plan<Item = T> {
        then!(self, |plan| plan.sifted())
    }

    fn clipped(self, room: usize) -> impl Plan<Item = T> {
        then!(self, |plan| plan.clipped(room))
    }

    unsafe fn zip<S: Source>(self, other: S) -> impl Plan<Item = (T, S::Item)> {
        // SAFETY: by this method's contract.
        then!(self, |plan| unsafe { plan.zip(other) })
    }
}
