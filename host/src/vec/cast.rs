//! The same bytes as other plain items.

use super::{DeviceSlice, DeviceSliceMut, DeviceVec};
use crate::runtime::RawSlice;
use crate::{Error, Item, Result};
use bytemuck::{AnyBitPattern, NoUninit};
use std::any::type_name;

/// The bytes of `items` as whole ones of another type, each aligned as a vector's would be.
fn recast<T, U>(items: RawSlice<'_, T>) -> Result<RawSlice<'_, U>> {
    const { assert!(size_of::<U>() > 0, "bytes cannot be cast to items of no size") };
    const { assert!(align_of::<U>() <= 16, "bytes cannot be cast to items that are aligned to more than 16") };
    let (name, size) = (type_name::<U>(), size_of::<U>());
    let bytes = items.len * size_of::<T>();
    if !bytes.is_multiple_of(size) {
        return Err(Error::invalid(format!("{bytes} bytes are no whole number of `{name}`, which takes {size}")));
    }
    let align = 1 << (size | 16).trailing_zeros();
    let past = items.start.as_ptr().addr() % align;
    if past > 0 {
        let reason =
            format!("items of `{name}` start at a multiple of {align} bytes, and this slice starts {past} past one");
        return Err(Error::invalid(reason));
    }
    Ok(RawSlice { buffer: items.buffer, start: items.start.cast(), len: bytes / size, is_whole: items.is_whole })
}

impl<'a, T: Item + NoUninit> DeviceSlice<'a, T> {
    /// The same bytes as items of another type, with no copy. The traits are those of the `bytemuck` crate.
    ///
    /// The bytes must make whole items. They must start at a multiple of the largest power of two, up to 16, that divides
    /// an item's size, as a whole vector's do.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let file = device.upload(&[9, 9, 1, 0, 0, 1u8])?;
    /// assert_eq!(file.slice(2..).cast::<u16>()?.to_vec()?, [1, 256]);
    /// assert!(file.slice(1..5).cast::<u16>().is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn cast<U: Item + AnyBitPattern>(&self) -> Result<DeviceSlice<'a, U>> {
        recast(self.0).map(DeviceSlice)
    }
}

writable_methods! {
    /// As [`DeviceSlice::cast`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let channels = device.upload(&[10, 20, 30, 1, 2, 3u8])?;
    /// assert_eq!(channels.cast::<[u8; 3]>()?.iter().map(|[_, green, _]| green).sum()?, 22);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn cast<U: Item + AnyBitPattern>(&self) -> Result<DeviceSlice<'_, U>>
    where
        T: NoUninit,
    {
        self.slice(..).cast()
    }

    /// As [`DeviceSlice::cast`], for writing.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
    /// x.cast_mut::<[f32; 2]>()?.update(|[a, b]| [b, a])?;
    /// assert_eq!(x.to_vec()?, [2.0, 1.0, 4.0, 3.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn cast_mut<U: Item + NoUninit + AnyBitPattern>(&mut self) -> Result<DeviceSliceMut<'_, U>>
    where
        T: NoUninit + AnyBitPattern,
    {
        recast(self.raw()).map(DeviceSliceMut)
    }
}

impl<T: Item + NoUninit> DeviceVec<T> {
    /// As [`DeviceSlice::cast`], for the whole vector. It fails, and drops the vector, just where [`cast`](Self::cast) fails.
    ///
    /// ```
    /// let bits = warpline::Device::best()?.upload(&[1.0f32])?.into_cast::<u32>()?;
    /// assert_eq!(bits.to_vec()?, [0x3F80_0000]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn into_cast<U: Item + AnyBitPattern>(self) -> Result<DeviceVec<U>> {
        let len = recast::<T, U>(self.raw())?.len;
        // SAFETY: that has checked the length and the alignment. All bytes are set, and any make an item.
        Ok(DeviceVec(unsafe { self.0.cast(len) }))
    }
}
