//! Steps that pick items by index.

use super::grid::cells_of;
use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, dense};
use crate::Error;
use crate::plan::Trust;
use crate::primitives::Dense;
use warpline_device::grid::{GatheredRows, Positions};
use warpline_device::source::{Counter, Shifted, Source};

/// `$base` is the base's `Dense`.
macro_rules! reorder {
    ($name:ty, [$($parameters:tt)*], |$self:ident, $job:ident, $base:ident| len: $len:expr, plan: $plan:expr $(, also $other:ident)?) => {
        flow!($name, [I: IndexedDeviceIterator, $($parameters)*], Item = I::Item, |$self, $job| {
            let $base = dense(&$self.base, $job)?;
            $plan
        } $(, also $other)?);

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
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let countdown: warpline::iter::Rev<_> = device.range(0..4).rev();
    /// assert_eq!(countdown.get(0)?, 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Rev<I> { base: I }
}

reorder!(Rev<I>, [], |self, job, base| len: self.base.len(), plan: {
    Dense { source: Shifted::<_, true> { base: base.source, origin: base.len }, len: base.len }
});

lazy! {
    /// From [`IndexedDeviceIterator::skip`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let tail: warpline::iter::Skip<_> = device.range(0..4).skip(1);
    /// assert_eq!(tail.get(0)?, 1);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Skip<I> { base: I, count: usize }
}

reorder!(Skip<I>, [], |self, job, base| len: self.base.len().saturating_sub(self.count), plan: {
    base.window(self.count, usize::MAX)
});

lazy! {
    /// From [`IndexedDeviceIterator::take`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let head: warpline::iter::Take<_> = device.range(0..4).take(3);
    /// assert_eq!(head.max()?, Some(2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Take<I> { base: I, count: usize }
}

reorder!(Take<I>, [], |self, job, base| len: self.base.len().min(self.count), plan: {
    Dense { source: base.source, len: self.len() }
});

lazy! {
    /// From [`IndexedDeviceIterator::step_by`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let evens: warpline::iter::StepBy<_> = device.range(0..10).step_by(2);
    /// assert_eq!(evens.get(3)?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    StepBy<I> { base: I, step: usize }
}

reorder!(StepBy<I>, [], |self, job, base| len: self.base.len().div_ceil(self.step.max(1)), plan: {
    if self.step == 0 {
        return Err(Error::invalid("the step of `step_by` must not be 0"));
    }
    base.step_by(self.step)
});

lazy! {
    /// From [`IndexedDeviceIterator::chain`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let both: warpline::iter::Chain<_, _> = device.range(0..2).chain(device.range(7..9));
    /// assert_eq!(both.get(2)?, 7);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Chain<I, J> { base: I, next: J }
}

reorder!(Chain<I, J>, [J: IndexedDeviceIterator<Item = I::Item>], |self, job, base|
    len: self.base.len().saturating_add(self.next.len()),
    plan: base.chained(dense(&self.next, job)?)?,
    also next
);

lazy! {
    /// From [`IndexedDeviceIterator::cycle`].
    Cycle<I> { base: I, times: usize }
}

reorder!(Cycle<I>, [], |self, job, base| len: self.base.len().saturating_mul(self.times), plan: {
    let shape = [self.times, base.len];
    let source = GatheredRows { cells: base.source, rows: Counter.map(|_| 0), positions: Positions::new(shape) };
    Dense { source, len: cells_of(&shape)? }
});

lazy! {
    /// From [`IndexedDeviceIterator::gather`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let picked: warpline::iter::Gather<_, _> = device.range(10..20).gather(device.repeat(4, 2));
    /// assert_eq!(picked.sum()?, 28);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Gather<I, J> { base: I, indices: J }
}

reorder!(Gather<I, J>, [J: IndexedDeviceIterator<Item = usize>], |self, job, base| len: self.indices.len(), plan: {
    self.indices.trust_in_items().gather(job, base, dense(&self.indices, job)?)?
}, also indices);
