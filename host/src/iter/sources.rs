//! Where chains start.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength};
use crate::plan::{Dense, Plan};
use crate::runtime::{Access, Job};
use crate::{Device, DeviceSlice, Error, Integer, Item, Number, Result};
use std::ops;
use warpline_device::source::Slice;

/// A source's traits, from its bound, length and plan.
macro_rules! source {
    ($name:ty, T: ($($bound:tt)*), |$self:ident, $job:ident| len: $len:expr, plan: $plan:expr) => {
        impl<T: $($bound)*> DeviceIterator for $name {
            type Item = T;

            fn device(&self) -> &Device {
                &self.device
            }

            fn plan(&$self, $job: &Job) -> Result<impl Plan<Item = T>> {
                $job.accept(&$self.device)?;
                Ok($plan)
            }
        }

        impl<T: $($bound)*> KnownLength for $name {}

        impl<T: $($bound)*> IndexedDeviceIterator for $name {
            fn len(&$self) -> usize {
                $len
            }
        }
    };
}

lazy! {
    /// The items of a vector or slice.
    Iter<'a, T> { device: Device, items: DeviceSlice<'a, T> }
}

source!(Iter<'_, T>, T: (Item + 'static), |self, job| len: self.items.len(), plan: {
    Dense { source: Slice(self.items.0.bind(job, Access::Read)?), len: self.len() }
});

lazy! {
    /// From [`Device::range`].
    Range<T> { device: Device, range: ops::Range<T> }
}

source!(Range<T>, T: (Integer), |self, job| len: self.checked_len().unwrap_or(usize::MAX), plan: {
    let start = self.range.start;
    Dense::indices(self.checked_len().ok_or(Error::TooLong)?).mapped(move |i| T::in_sequence(start, T::one(), i))
});

impl<T: Integer> Range<T> {
    fn checked_len(&self) -> Option<usize> {
        T::distance(self.range.start, self.range.end)
    }
}

lazy! {
    /// From [`Device::repeat`].
    Repeat<T> { device: Device, item: T, len: usize }
}

source!(Repeat<T>, T: (Item + 'static), |self, job| len: self.len, plan: {
    let item = self.item;
    Dense::indices(self.len).mapped(move |_| item)
});

lazy! {
    /// From [`Device::sequence`].
    Sequence<T> { device: Device, first: T, step: T, len: usize }
}

source!(Sequence<T>, T: (Number), |self, job| len: self.len, plan: {
    let Self { first, step, .. } = *self;
    Dense::indices(self.len).mapped(move |i| T::in_sequence(first, step, i))
});
