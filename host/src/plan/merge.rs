use super::{Count, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::order::Less;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The items of two sorted inputs, in order.
#[derive(Clone, Copy)]
pub struct Merged<A, B, L> {
    pub(crate) first: Dense<A>,
    pub(crate) second: Dense<B>,
    pub(crate) less: L,
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> Plan for Merged<A, B, L> {
    type Item = T;

    fn count(&self) -> Count {
        Count::Exact(self.first.len.saturating_add(self.second.len))
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::merge(job, self.first, self.second, self.less, sink) }
    }
}
