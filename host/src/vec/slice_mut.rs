use super::{DeviceSlice, DeviceVec};
use crate::backend::Transfer::Upload;
use crate::runtime::{Access, Job, RawSlice};
use crate::{Device, Error, Result};
use std::ops::RangeBounds;

/// Items of a [`DeviceVec`], borrowed for writing.
///
/// ```
/// use warpline::prelude::*;
///
/// let mut x = Device::best()?.upload(&[1, 2, 3, 4])?;
/// let mut tail: DeviceSliceMut<'_, i32> = x.slice_mut(2..);
/// tail.fill(0)?;
/// assert_eq!(x.to_vec()?, [1, 2, 0, 0]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct DeviceSliceMut<'a, T>(pub(crate) RawSlice<'a, T>);

impl<'a, T> DeviceSliceMut<'a, T> {
    pub(crate) fn raw(&self) -> RawSlice<'a, T> {
        self.0
    }
}

debug!([T] DeviceSliceMut<'_, T>, |items| len: items.0.len, device: items.0.buffer.home);

writable_methods! {
    /// The stream that made the vector. Its iterators and its methods work on that stream.
    ///
    /// ```
    /// let x = warpline::Device::cpu().upload(&[1])?;
    /// assert_eq!(x.device().kind(), warpline::DeviceKind::Cpu);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn device(&self) -> &Device {
        &self.raw().buffer.home
    }

    /// The items in `range`. Panics if that is out of bounds.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(..2).to_vec()?, [1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> DeviceSlice<'_, T> {
        DeviceSlice(self.raw().slice(range))
    }

    /// The items in `range`, for writing. Panics if that is out of bounds.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2, 3])?;
    /// x.slice_mut(..2).reverse()?;
    /// assert_eq!(x.to_vec()?, [2, 1, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> DeviceSliceMut<'_, T> {
        DeviceSliceMut(self.raw().slice(range))
    }

    /// The items before `index` and the rest, both for writing. Panics if `index` is past the end.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let mut x = Device::best()?.upload(&[1, 2, 0, 0])?;
    /// let (front, back) = x.split_at_mut(2);
    /// front.iter().write_to(back)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[track_caller]
    pub fn split_at_mut(&mut self, index: usize) -> (DeviceSliceMut<'_, T>, DeviceSliceMut<'_, T>) {
        (DeviceSliceMut(self.raw().slice(..index)), DeviceSliceMut(self.raw().slice(index..)))
    }

    /// Replaces the items by `items`, which must be as many.
    ///
    /// ```
    /// let mut x = warpline::Device::best()?.upload(&[0; 3])?;
    /// x.slice_mut(1..).copy_from_host(&[7, 8])?;
    /// assert_eq!(x.to_vec()?, [0, 7, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn copy_from_host(&mut self, items: &[T]) -> Result<()> {
        Error::unless_equal(self.len(), items.len())?;
        Job::run(self.device(), |job| {
            let start = job.needs_host().and_then(|()| self.raw().bind(job, Access::Overwrite))?;
            // SAFETY: the lengths are equal, and both sides are borrowed.
            unsafe { job.device().backend().copy(Upload, start.as_ptr().cast(), items.as_ptr().cast(), size_of_val(items)) }
        })
    }
}

impl<'a, T> From<&'a DeviceVec<T>> for DeviceSlice<'a, T> {
    fn from(items: &'a DeviceVec<T>) -> Self {
        Self(items.raw())
    }
}

impl<'a, T> From<&'a mut DeviceVec<T>> for DeviceSliceMut<'a, T> {
    fn from(items: &'a mut DeviceVec<T>) -> Self {
        Self(items.raw())
    }
}

impl<'a, T> From<&'a mut DeviceSliceMut<'_, T>> for DeviceSliceMut<'a, T> {
    fn from(items: &'a mut DeviceSliceMut<'_, T>) -> Self {
        Self(items.raw())
    }
}
