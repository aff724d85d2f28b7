use super::{Atomic, DeviceVec, Pending, SealedTable, Table};
use crate::runtime::{Access, Job, RawSlice};
use crate::{Device, Item, Result, primitives};
use warpline_device::atomic::AtomicNumber;
use warpline_device::sink::Store;

/// One item in a device's memory, for a result that later steps need and the host does not.
///
/// `&mut value` is a [`Target`](crate::Target), and `with(&value)` gives a closure the item itself.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (x, mut total) = (device.upload(&[1.0, 3.0])?, device.value(0.0)?);
/// x.iter().sum_into(&mut total)?;
/// let shares = x.iter().with(&total).map(|(x, total)| x / total).collect()?; // nothing has waited
/// assert_eq!(shares.to_vec()?, [0.25, 0.75]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct DeviceValue<T>(pub(crate) DeviceVec<T>);

impl Device {
    /// Puts `item` on the device, without waiting.
    ///
    /// ```
    /// assert_eq!(warpline::Device::best()?.value((1, 2.5))?.get()?, (1, 2.5));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn value<T: Item + 'static>(&self, item: T) -> Result<DeviceValue<T>> {
        // SAFETY: it is set next.
        let mut value = DeviceValue(unsafe { DeviceVec::uninit(self, 1) }?);
        value.set(item).map(|()| value)
    }
}

impl<T: Item + 'static> DeviceValue<T> {
    /// Waits for the item.
    pub fn get(&self) -> Result<T> {
        self.0.get(0)
    }

    /// The item as it will be after the work so far, without waiting for it.
    ///
    /// ```
    /// let mut value = warpline::Device::best()?.value(1)?;
    /// let earlier = value.get_later()?;
    /// value.set(2)?;
    /// assert_eq!((earlier.wait()?, value.get()?), (1, 2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn get_later(&self) -> Result<Pending<T>> {
        // SAFETY: the copy fills it, or else it is never read.
        let room = unsafe { super::PinnedVec::uninit(self.0.device(), 1) }?;
        Ok(self.0.copy_to_pinned(room)?.map(|items| items[0]))
    }

    /// Replaces the item, without waiting.
    pub fn set(&mut self, item: T) -> Result<()> {
        // SAFETY: the job binds room for one item.
        Job::run(self.0.device(), |job| unsafe {
            primitives::put_one(job, item, Store(self.raw().bind(job, Access::Overwrite)?))
        })
    }

    /// The item as a table of one, which closures can update at index 0.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut calls = device.value(0u32)?;
    /// device.range(0..5).with(calls.atomic()).for_each(|(_, calls)| _ = calls.fetch_add(0, 1))?;
    /// assert_eq!(calls.get()?, 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn atomic(&mut self) -> Atomic<'_, T>
    where
        T: AtomicNumber,
    {
        self.0.atomic()
    }

    pub(super) fn len(&self) -> usize {
        1
    }

    pub(super) fn raw(&self) -> RawSlice<'_, T> {
        self.0.raw()
    }
}

impl<T: Item + 'static> SealedTable for &DeviceValue<T> {}

impl<T: Item + 'static> Table for &DeviceValue<T> {
    type View = T;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> T + Item> {
        let place = self.raw().bind(job, Access::Read)?;
        // SAFETY: the item is the job's device's, and stays borrowed.
        Ok(move || unsafe { place.read_fixed() })
    }
}

debug!([T] DeviceValue<T>, |value| device: value.0.raw().buffer.home);
