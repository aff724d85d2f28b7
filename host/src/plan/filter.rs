use super::collect::fill_by_parts;
use super::{Count, Output, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result, primitives};
use warpline_device::sink::{Discard, Mapped, Sink};
use warpline_device::source::Source;

/// The items of a source that are `Some`: the plan of a filter.
#[derive(Clone, Copy)]
pub struct Filtered<S>(pub(crate) Dense<S>);

impl<T: Item, S: Source<Item = Option<T>>> Plan for Filtered<S> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.0.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let count = Mapped { function: |[count]: [usize; 1]| count, inner: count };
        // SAFETY: by this method's contract.
        unsafe { primitives::filter(job, self.0.mapped(|item| item.map(|item| (true, item))), (sink, Discard), count) }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::apply_present(job, self.0, sink) }
    }

    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        fill_by_parts(job, self.0.len, output, |range| Filtered(self.0.window(range.start, range.len())))
    }

    fn sparse(self, _: &Job) -> Result<Dense<impl Source<Item = Option<T>>>> {
        Ok(self.0)
    }

    fn sifted(self) -> impl Plan<Item = T> {
        super::Sifted(self.0)
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        Filtered(self.0.mapped(move |item| item.map(function)))
    }
}
