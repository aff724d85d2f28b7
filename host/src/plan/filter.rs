use super::collect::{fill_by_parts, fill_from_estimate};
use super::{Count, Output, Plan, collect_counted};
use crate::primitives::{Dense, Portion};
use crate::runtime::Job;
use crate::{Item, Result, primitives};
use warpline_device::sink::{Discard, Mapped, Sink};
use warpline_device::source::Source;

/// A sample takes one tile in so many. It is a prime, so that it falls in step with few patterns.
const SAMPLE_STEP: usize = 61;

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
        // Each plan below is clipped, so that all have one type and share a kernel.
        let plan_of = |portion| FilteredPortion { source, portion };
        if len <= O::SPARE || !job.is_pure() {
            return fill_by_parts(job, len, output, |range| plan_of(Portion::all(range)).clipped(len));
        }
        let sample = plan_of(Portion::sample(len, SAMPLE_STEP)).clipped(0);
        output.reserve(job, 0, 0)?;
        // SAFETY: the plan is clipped to no room, so it only counts.
        let expected = SAMPLE_STEP * unsafe { collect_counted(sample, job, output.sink(0)) }?;
        // The margin is for kept items that lie in clusters, which a sample of whole tiles can miss.
        let margin = expected / 8 + O::SPARE / 4;
        fill_from_estimate(plan_of(Portion::all(0..len)), job, output, expected.saturating_add(margin))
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
