use super::{Count, Filtered, Output, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// A filter whose closures may read by index. If nobody can tell, it is stored by making the kept items a second time.
#[derive(Clone, Copy)]
pub struct Sifted<S>(pub(crate) Dense<S>);

impl<T: Item, S: Source<Item = Option<T>>> Plan for Sifted<S> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.0.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { Filtered(self.0).drive(job, sink, count) }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { Filtered(self.0).drive_unnumbered(job, sink) }
    }

    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        if !job.is_pure() {
            return Filtered(self.0).fill(job, output);
        }
        let kept = primitives::sift(job, self.0.mapped(|item| item.is_some()))?;
        output.reserve(job, 0, kept.count)?;
        let items = self.0.source.map(|item| item.expect("a filter gave two answers for one item"));
        // SAFETY: there is room for the kept items.
        unsafe { kept.pick(job, items, output.sink(0)) }.map(|()| kept.count)
    }

    fn sparse(self, _: &Job) -> Result<Dense<impl Source<Item = Option<T>>>> {
        Ok(self.0)
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        Sifted(self.0.mapped(move |item| item.map(function)))
    }
}
