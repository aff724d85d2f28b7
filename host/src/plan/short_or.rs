use super::{Count, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Two ways to the same items. If each is `short` work for one thread, they need no kernel of their own.
#[derive(Clone, Copy)]
pub struct ShortOr<S, P> {
    pub(super) short: Dense<S>,
    pub(super) general: P,
    pub(super) is_short: bool,
}

impl<S: Source, P: Plan<Item = S::Item>> Plan for ShortOr<S, P> {
    type Item = S::Item;

    fn count(&self) -> Count {
        self.short.count()
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<S::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { if self.is_short { self.short.drive(job, sink, count) } else { self.general.drive(job, sink, count) } }
    }

    fn dense(self, job: &Job) -> Result<Dense<impl Source<Item = S::Item>>> {
        let stored = if self.is_short { None } else { Some(self.general.stored(job)?.source) };
        let short = self.short.source;
        // SAFETY: both have as many items as there are indices.
        let get = move |index| unsafe { stored.map_or_else(|| short.get(index), |stored| stored.get(index)) };
        Ok(Dense::indices(self.short.len).mapped(get))
    }

    fn map<U: Item>(self, function: impl Fn(S::Item) -> U + Item) -> impl Plan<Item = U> {
        ShortOr { short: self.short.mapped(function), general: self.general.map(function), is_short: self.is_short }
    }

    fn clipped(self, _: usize) -> impl Plan<Item = S::Item> {
        self
    }

    unsafe fn zip<B: Source>(self, other: B) -> impl Plan<Item = (S::Item, B::Item)> {
        let short = Dense { source: self.short.source.zip(other), len: self.short.len };
        // SAFETY: by this method's contract.
        ShortOr { short, general: unsafe { self.general.zip(other) }, is_short: self.is_short }
    }
}
