//! Steps that pick items by index.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::plan::{Dense, Plan};
use crate::runtime::Job;
use crate::{Device, Error, Result};
use warpline_device::source;

/// `$base` is the base's `Dense`.
macro_rules! reorder {
    ($name:ty, [$($parameters:tt)*], |$self:ident, $job:ident, $base:ident| len: $len:expr, plan: $plan:expr) => {
        flow!($name, [I: IndexedDeviceIterator, $($parameters)*], Item = I::Item, |$self, $job| {
            let $base = dense(&$self.base, $job)?;
            $plan
        });

        impl<I: IndexedDeviceIterator, $($parameters)*> KnownLength for $name {}

        impl<I: IndexedDeviceIterator, $($parameters)*> IndexedDeviceIterator for $name {
            fn len(&$self) -> usize {
                $len
            }
        }
    };
}

lazy! {
    /// From [`IndexedDeviceIterator::rev`].
    Rev<I> { base: I }
}

reorder!(Rev<I>, [], |self, job, base| len: self.base.len(), plan: {
    Dense { source: source::Rev { base: base.source, len: base.len }, len: base.len }
});

lazy! {
    /// From [`IndexedDeviceIterator::skip`].
    Skip<I> { base: I, count: usize }
}

reorder!(Skip<I>, [], |self, job, base| len: self.base.len().saturating_sub(self.count), plan: {
    base.window(self.count, usize::MAX)
});

lazy! {
    /// From [`IndexedDeviceIterator::take`].
    Take<I> { base: I, count: usize }
}

reorder!(Take<I>, [], |self, job, base| len: self.base.len().min(self.count), plan: {
    Dense { source: base.source, len: self.len() }
});

lazy! {
    /// From [`IndexedDeviceIterator::step_by`].
    StepBy<I> { base: I, step: usize }
}

reorder!(StepBy<I>, [], |self, job, base| len: self.base.len().div_ceil(self.step.max(1)), plan: {
    if self.step == 0 {
        return Err(Error::invalid("the step of `step_by` must not be 0"));
    }
    Dense { source: source::StepBy { base: base.source, step: self.step }, len: self.len() }
});

lazy! {
    /// From [`IndexedDeviceIterator::chain`].
    Chain<I, J> { base: I, next: J }
}

reorder!(Chain<I, J>, [J: IndexedDeviceIterator<Item = I::Item>], |self, job, base|
    len: self.base.len().saturating_add(self.next.len()),
    plan: {
        let next = dense(&self.next, job)?;
        let len = base.len.checked_add(next.len).ok_or(Error::TooLong)?;
        Dense { source: source::Chain { first: base.source, second: next.source, split: base.len }, len }
    }
);

lazy! {
    /// From [`IndexedDeviceIterator::gather`].
    Gather<I, J> { base: I, indices: J }
}

reorder!(Gather<I, J>, [J: IndexedDeviceIterator<Item = usize>], |self, job, base| len: self.indices.len(), plan: {
    let indices = dense(&self.indices, job)?;
    job.checks_input();
    Dense { source: source::Gather { table: base.source, len: base.len, indices: indices.source }, len: indices.len }
});
