use super::collect::{SAMPLE_STEP, fill_by_parts, fill_from_sample};
use super::{Count, Output, Plan};
use crate::primitives::{Dense, Portion};
use crate::runtime::Job;
use crate::{Item, Result, primitives};
use warpline_device::sink::{Discard, Mapped, Sink};
use warpline_device::source::Source;

/// The items of a source that are `Some`: the plan of a filter.
///
/// One that `SIFTS` suits closures that read by index. If nobody can tell, it is stored by making the kept items a second
/// time.
#[derive(Clone, Copy)]
pub struct Filtered<S, const SIFTS: bool> {
    items: Dense<S>,
    /// All of the items, except in the plans that [`fill`](Plan::fill) drives.
    portion: Portion,
}

impl<S> Filtered<S, false> {
    pub(crate) fn new(items: Dense<S>) -> Self {
        Self { portion: Portion::all(0..items.len), items }
    }
}

impl<T: Item, S: Source<Item = Option<T>>, const SIFTS: bool> Plan for Filtered<S, SIFTS> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.portion.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let kept = self.items.source.map(where_present(flagged()));
        let count = Mapped { function: only_count(), inner: count };
        // SAFETY: by this method's contract.
        unsafe { primitives::filter_portion(job, kept, self.portion, (sink, Discard), count) }
    }

    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<T>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::apply_present(job, self.items, sink) }
    }

    /// A sample says how much room a long input needs. Closures with effects may run only once, so they get none.
    fn fill<O: Output<T>>(self, job: &Job, output: &mut O) -> Result<usize> {
        let Dense { source, len } = self.items;
        if const { SIFTS } && job.is_pure() {
            let kept = primitives::sift(job, self.items.mapped(is_present()))?;
            output.reserve(job, 0, kept.count)?;
            let items = source.map(present_again());
            // SAFETY: there is room for the kept items.
            return unsafe { kept.pick(job, items, output.sink(0)) }.map(|()| kept.count);
        }
        let plan_of = |portion| Self { portion, ..self };
        if len <= O::SPARE || !job.is_pure() {
            // Clipping drops nothing here, but gives this plan the same kernel as those below.
            return fill_by_parts(job, len, output, |range| plan_of(Portion::all(range)).clipped(len));
        }
        fill_from_sample(self, plan_of(Portion::sample(len, SAMPLE_STEP)), job, output)
    }

    fn sparse(self, _: &Job) -> Result<Dense<impl Source<Item = Option<T>>>> {
        Ok(self.items)
    }

    fn sifted(self) -> impl Plan<Item = T> {
        Filtered::<S, true> { items: self.items, portion: self.portion }
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        Filtered::<_, SIFTS> { items: self.items.mapped(where_present(function)), portion: self.portion }
    }
}

// A closure's type names every type parameter of its function. These functions keep the chain's long type out of theirs.

fn where_present<T, U>(function: impl Fn(T) -> U + Item) -> impl Fn(Option<T>) -> Option<U> + Item {
    move |item| item.map(function)
}

fn flagged<T>() -> impl Fn(T) -> (bool, T) + Item {
    |item| (true, item)
}

fn only_count() -> impl Fn([usize; 1]) -> usize + Item {
    |[count]| count
}

fn is_present<T>() -> impl Fn(Option<T>) -> bool + Item {
    |item| item.is_some()
}

fn present_again<T>() -> impl Fn(Option<T>) -> T + Item {
    |item| item.expect("a filter gave two answers for one item")
}
