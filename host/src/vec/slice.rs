use super::RawSlice;
use crate::iter::Iter;
use crate::runtime::{Access, Job, prefer_huge_pages};
use crate::{Device, Error, Item, Result};
use std::fmt;
use std::ops::RangeBounds;

/// Borrowed items of a [`DeviceVec`](crate::DeviceVec). Its methods are the vector's, which have examples.
///
/// ```
/// use warpline::prelude::*;
///
/// let x = Device::best()?.upload(&[1, 2, 3, 4])?;
/// let tail: DeviceSlice<'_, i32> = x.slice(1..);
/// assert_eq!(tail.slice(..2).iter().sum()?, 5);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct DeviceSlice<'a, T>(pub(crate) RawSlice<'a, T>);

impl<'a, T: Item + 'static> DeviceSlice<'a, T> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The stream that made the vector.
    pub fn device(&self) -> &'a Device {
        &self.0.buffer.home
    }

    /// The items in `range`. Panics if that is out of bounds.
    #[track_caller]
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self(self.0.slice(range))
    }

    /// The items, lazily.
    pub fn iter(&self) -> Iter<'a, T> {
        self.iter_on(self.device())
    }

    /// The items, lazily, for work on `stream`.
    pub fn iter_on(&self, stream: &Device) -> Iter<'a, T> {
        Iter { device: stream.clone(), items: *self }
    }

    /// Copies the items to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut items, bytes) = (Vec::<T>::new(), self.len() * size_of::<T>());
        items.try_reserve_exact(self.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        prefer_huge_pages(items.as_mut_ptr().cast(), bytes);
        Job::run(self.device(), |job| {
            let start = self.0.bind(job, Access::Read)?;
            // SAFETY: both sides hold `bytes`.
            unsafe { job.device().backend().download(items.as_mut_ptr().cast(), start.as_ptr().cast(), bytes) }?;
            job.wait()
        })?;
        // SAFETY: they are copied, and the wait found that no failure left them half-written.
        unsafe { items.set_len(self.len()) };
        Ok(items)
    }

    /// Copies the items over `items`, which must be as many.
    pub fn copy_to_host(&self, items: &mut [T]) -> Result<()> {
        Error::unless_equal(self.len(), items.len())?;
        Job::run(self.device(), |job| {
            let start = self.0.bind(job, Access::Read)?;
            job.wait()?;
            // SAFETY: the lengths are equal, and the wait found that no failure left the items half-written.
            unsafe {
                job.device().backend().download(items.as_mut_ptr().cast(), start.as_ptr().cast(), size_of_val(items))
            }
        })
    }

    /// Copies item `index` to the host.
    pub fn get(&self, index: usize) -> Result<T> {
        if index >= self.len() {
            return Err(Error::IndexOutOfRange { index, len: self.len() });
        }
        Ok(self.slice(index..=index).to_vec()?[0])
    }
}

impl<T> fmt::Debug for DeviceSlice<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("DeviceSlice", formatter)
    }
}
