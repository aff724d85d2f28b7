//! Merging two sorted inputs.

use super::{DeviceIterator, KnownLength, dense};
use crate::plan::{Count, Dense, Plan};
use crate::runtime::Job;
use crate::{Device, Item, Result, primitives};
use warpline_device::order::Less;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

#[derive(Clone)]
pub(super) struct Merge<I, J, L> {
    pub base: I,
    pub other: J,
    pub less: L,
}

flow!(Merge<I, J, L>, [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, L: Less<I::Item>], Item = I::Item, |self, job| {
    Merged { first: dense(&self.base, job)?, second: dense(&self.other, job)?, less: self.less }
});

impl<I: KnownLength, J: KnownLength<Item = I::Item>, L: Less<I::Item>> KnownLength for Merge<I, J, L> {}

#[derive(Clone, Copy)]
pub(super) struct Merged<A, B, L> {
    pub first: Dense<A>,
    pub second: Dense<B>,
    pub less: L,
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
