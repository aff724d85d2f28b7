use crate::backend::{Transfer::Download, prefer_huge_pages};
use crate::runtime::{Access, Job, RawSlice};
use crate::{Device, Error, Item, Result};
use std::ops::RangeBounds;

/// Gives the same methods to vectors and to both kinds of slice, all of which have `raw()`.
macro_rules! readable_methods {
    (where T: $bound:ident $(+ $lifetime:lifetime)?; $($method:item)*) => {
        impl<T: $bound $(+ $lifetime)?> super::DeviceVec<T> { $($method)* }
        impl<T: $bound $(+ $lifetime)?> DeviceSlice<'_, T> { $($method)* }
        impl<T: $bound $(+ $lifetime)?> super::DeviceSliceMut<'_, T> { $($method)* }
    };
}

/// Borrowed items of a [`DeviceVec`](crate::DeviceVec).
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
    /// The stream that made the vector.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).device().kind(), device.kind());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn device(&self) -> &'a Device {
        &self.0.buffer.home
    }

    /// The items in `range`. Panics if that is out of bounds.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).slice(..1).to_vec()?, [2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[track_caller]
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        Self(self.0.slice(range))
    }
}

impl<T> DeviceSlice<'_, T> {
    fn raw(&self) -> RawSlice<'_, T> {
        self.0
    }
}

readable_methods! {
    where T: Sized;

    /// The number of items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 5])?.len(), 2);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn len(&self) -> usize {
        self.raw().len
    }

    /// Whether there are no items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.upload::<f32>(&[])?.is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

readable_methods! {
    where T: Item + 'static;

    /// Copies the items to the host.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).to_vec()?, [2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut items, bytes) = (Vec::<T>::new(), self.len() * size_of::<T>());
        items.try_reserve_exact(self.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        prefer_huge_pages(items.as_mut_ptr().cast(), bytes);
        Job::run(self.device(), |job| {
            let start = job.needs_host().and_then(|()| self.raw().bind(job, Access::Read))?;
            // SAFETY: both sides hold `bytes`.
            unsafe { job.device().backend().copy(Download, items.as_mut_ptr().cast(), start.as_ptr().cast(), bytes) }?;
            job.wait()
        })?;
        // SAFETY: they are copied, and the wait found that no failure left them half-written.
        unsafe { items.set_len(self.len()) };
        Ok(items)
    }

    /// Copies the items to a new vector on `device`, which may be another GPU or the CPU. It waits for the copy.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// let on_cpu = Device::best()?.upload(&[1, 2, 3])?.to_device(&Device::cpu())?;
    /// assert_eq!(on_cpu.iter().sum()?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn to_device(&self, device: &Device) -> Result<super::DeviceVec<T>> {
        Job::run(self.device(), |job| {
            let from = job.needs_host().and_then(|()| self.raw().bind(job, Access::Read))?;
            job.wait()?;
            // SAFETY: the copy fills it, or else it is dropped.
            let copy = unsafe { super::DeviceVec::<T>::uninit(device, self.len()) }?;
            Job::run(device, |arrival| {
                let (to, bytes) = (copy.raw().bind(arrival, Access::Overwrite)?, self.len() * size_of::<T>());
                // SAFETY: both sides hold `bytes`, and the wait found that no failure left the items half-written.
                unsafe { device.backend().copy_from(to.as_ptr().cast(), job.device().backend(), from.as_ptr().cast(), bytes) }
            })?;
            Ok(copy)
        })
    }

    /// Copies the items over `items`, which must be as many. Unlike `to_vec`, it need not wait for fresh pages.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut tail = [0; 2];
    /// device.upload(&[1, 2, 3])?.slice(1..).copy_to_host(&mut tail)?;
    /// assert_eq!(tail, [2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn copy_to_host(&self, items: &mut [T]) -> Result<()> {
        Error::unless_equal(self.len(), items.len())?;
        Job::run(self.device(), |job| {
            let start = self.raw().bind(job, Access::Read)?;
            job.wait()?;
            // SAFETY: the lengths are equal, and the wait found that no failure left the items half-written.
            unsafe {
                job.device().backend().copy(Download, items.as_mut_ptr().cast(), start.as_ptr().cast(), size_of_val(items))
            }
        })
    }

    /// Copies item `index` to the host.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 2, 3])?.slice(1..).get(0)?, 2);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn get(&self, index: usize) -> Result<T> {
        if index >= self.len() {
            return Err(Error::IndexOutOfRange { index, len: self.len() });
        }
        Ok(self.slice(index..=index).to_vec()?[0])
    }
}

debug!([T] DeviceSlice<'_, T>, |items| len: items.0.len, device: items.0.buffer.home);
