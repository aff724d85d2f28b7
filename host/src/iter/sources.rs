//! Where chains start.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength};
use crate::primitives::Dense;
use crate::vec::writable_methods;
use crate::{Device, DeviceSlice, DeviceValue, DeviceVec, Error, Integer, Item, Number};
use std::ops;
use std::sync::Arc;

lazy! {
    /// The items of a vector or slice.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let x = device.upload(&[1, 2, 3])?;
    /// let items: warpline::iter::Iter<'_, i32> = x.iter();
    /// assert_eq!(items.sum()?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Iter<'a, T> { device: Device, items: DeviceSlice<'a, T> }
}

source!(Iter<'_, T>, [T: Item + 'static], Item = T, |self, job| device: &self.device, len: self.items.len(), plan: {
    self.items.0.items(job)?
});

lazy! {
    /// From [`DeviceVec::into_iter`].
    IntoIter<T> { items: Arc<DeviceVec<T>> }
}

source!(IntoIter<T>, [T: Item + 'static], Item = T, |self, job|
    device: self.items.device(), len: self.items.len(), plan: self.items.raw().items(job)?
);

impl<T: Item + 'static> DeviceVec<T> {
    /// The items, lazily, in a chain that owns the vector. A function can return that, and its clones share the vector.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// fn gaps(times: &DeviceVec<u32>) -> warpline::Result<impl DeviceIterator<Item = u32> + use<>> {
    ///     let mut sorted = times.iter().collect()?;
    ///     sorted.sort()?;
    ///     Ok(sorted.into_iter().adjacent_difference(u32::abs_diff).skip(1))
    /// }
    ///
    /// assert_eq!(gaps(&device.upload(&[9, 1, 4])?)?.max()?, Some(5));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[expect(clippy::should_implement_trait, reason = "like `iter`, it gives a device's iterator and not the host's")]
    pub fn into_iter(self) -> IntoIter<T> {
        Arc::new(self).into()
    }
}

/// A chain that shares the vector with its other owners.
impl<T> From<Arc<DeviceVec<T>>> for IntoIter<T> {
    fn from(items: Arc<DeviceVec<T>>) -> Self {
        Self { items }
    }
}

lazy! {
    /// From [`Device::range`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let digits: warpline::iter::Range<u8> = device.range(0..10);
    /// assert_eq!(digits.sum()?, 45);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Range<T> { device: Device, range: ops::Range<T> }
}

source!(Range<T>, [T: Integer], Item = T, |self, job|
    device: &self.device, len: self.checked_len().unwrap_or(usize::MAX), plan: {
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
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let halves: warpline::iter::Repeat<f32> = device.repeat(0.5, 4);
    /// assert_eq!(halves.sum()?, 2.0);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Repeat<T> { device: Device, item: T, len: usize }
}

source!(Repeat<T>, [T: Item + 'static], Item = T, |self, job| device: &self.device, len: self.len, plan: {
    let item = self.item;
    Dense::indices(self.len).mapped(move |_| item)
});

lazy! {
    /// From [`Device::sequence`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let countdown: warpline::iter::Sequence<i32> = device.sequence(10, -2, 4);
    /// assert_eq!(countdown.get(3)?, 4);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Sequence<T> { device: Device, first: T, step: T, len: usize }
}

source!(Sequence<T>, [T: Number], Item = T, |self, job| device: &self.device, len: self.len, plan: {
    let Self { first, step, .. } = *self;
    Dense::indices(self.len).mapped(move |i| T::in_sequence(first, step, i))
});

impl Device {
    /// The integers of `range`, lazily.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// assert_eq!(Device::best()?.range(-1..2).collect()?.to_vec()?, [-1, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn range<T: Integer>(&self, range: ops::Range<T>) -> Range<T> {
        Range { device: self.clone(), range }
    }

    /// `item`, `len` times, lazily.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// assert_eq!(Device::best()?.repeat('a', 2).collect()?.to_vec()?, ['a', 'a']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn repeat<T: Item + 'static>(&self, item: T, len: usize) -> Repeat<T> {
        Repeat { device: self.clone(), item, len }
    }

    /// `first + step * i` for each `i` below `len`, lazily. Integers wrap.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// assert_eq!(Device::best()?.sequence(1.0, 0.5, 3).collect()?.to_vec()?, [1.0, 1.5, 2.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn sequence<T: Number>(&self, first: T, step: T, len: usize) -> Sequence<T> {
        Sequence { device: self.clone(), first, step, len }
    }
}

impl<'a, T: Item + 'static> DeviceSlice<'a, T> {
    /// The items, lazily.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).iter().sum()?, 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn iter(&self) -> Iter<'a, T> {
        self.iter_on(self.device())
    }

    /// The items, lazily, for work on `stream`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).iter_on(&device.new_stream()?).sum()?, 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn iter_on(&self, stream: &Device) -> Iter<'a, T> {
        Iter { device: stream.clone(), items: *self }
    }
}

impl<T: Item + 'static> DeviceValue<T> {
    /// The item as a chain of one, for arithmetic on the device.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (square, mut root) = (device.value(9.0)?, device.value(0.0)?);
    /// square.iter().map(f64::sqrt).write_to(&mut root)?;
    /// assert_eq!(root.get()?, 3.0);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn iter(&self) -> Iter<'_, T> {
        self.0.iter()
    }
}

writable_methods! {
    /// The items, lazily.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.iter().max()?, Some(3));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn iter(&self) -> Iter<'_, T> {
        self.slice(..).iter()
    }

    /// The items, lazily, for work on `stream`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, other_stream) = (device.upload(&[1, 2, 3])?, device.new_stream()?);
    /// assert_eq!(x.iter_on(&other_stream).sum()?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn iter_on(&self, stream: &Device) -> Iter<'_, T> {
        self.slice(..).iter_on(stream)
    }
}
