use super::collect::{SAMPLE_STEP, fill_by_parts, fill_from_sample};
use super::{Count, Output, Plan};
use crate::primitives::{Dense, Portion};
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
        // SAFETY: by this method's contract.
        unsafe {
            FilteredPortion { source: self.0.source, portion: Portion::all(0..self.0.len) }.drive(job, sink, count)
        }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::apply_present(job, self.0, sink) }
    }

    /// A sample says how much room a long input needs. Closures with effects may run only once, so they get none.
    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        let Dense { source, len } = self.0;
        let plan_of = |portion| FilteredPortion { source, portion };
        if len <= O::SPARE || !job.is_pure() {
            // Clipping drops nothing here, but gives this plan the same kernel as those below.
            return fill_by_parts(job, len, output, |range| plan_of(Portion::all(range)).clipped(len));
        }
        let sample = plan_of(Portion::sample(len, SAMPLE_STEP));
        fill_from_sample(plan_of(Portion::all(0..len)), sample, job, output)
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

/// The items that are `Some`, of a portion of a source.
#[derive(Clone, Copy)]
struct FilteredPortion<S> {
    source: S,
    portion: Portion,
}

impl<T: Item, S: Source<Item = Option<T>>> Plan for FilteredPortion<S> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.portion.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let kept = self.source.map(|item| item.map(|item| (true, item)));
        let count = Mapped { function: |[count]: [usize; 1]| count, inner: count };
        // SAFETY: by this method's contract.
        unsafe { primitives::filter_portion(job, kept, self.portion, (sink, Discard), count) }
    }
}
