//! Bitmaps, whose words hold 32 `bool`s each, lowest bit first.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength};
use crate::primitives::Dense;
use crate::{DeviceSlice, DeviceSliceMut, DeviceVec, Error};
use warpline_device::source;

const BITS: usize = u32::BITS as usize;

lazy! {
    /// From [`DeviceSlice::bits`].
    Bits<'a,> { words: DeviceSlice<'a, u32>, len: usize }
}

source!(Bits<'_>, [], Item = bool, |self, job| device: self.words.device(), len: self.len, plan: {
    let words = self.words.0.items(job)?;
    if self.len.div_ceil(BITS) > words.len {
        return Err(Error::invalid(format!("a bitmap of {} words does not have {} bits", words.len, self.len)));
    }
    Dense { source: source::Bits(words.source.0), len: self.len }
});

impl<'a> DeviceSlice<'a, u32> {
    /// The first `len` bits of these words, lazily and lowest first, as in Arrow's bitmaps. If there are fewer, the step
    /// that runs it fails. [`pack_bits`](DeviceIterator::pack_bits) makes such words.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (prices, is_known) = (device.upload(&[30, 99, 12])?, device.upload(&[0b101])?);
    /// let known = prices.iter().zip(is_known.slice(..).bits(3)).filter_map(|(price, is_known)| is_known.then_some(price));
    /// assert_eq!(known.sum()?, 42);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn bits(&self, len: usize) -> Bits<'a> {
        Bits { words: *self, len }
    }
}

macro_rules! owners {
    ($($type:ty),*) => {$(
        impl $type {
            /// As [`DeviceSlice::bits`].
            pub fn bits(&self, len: usize) -> Bits<'_> {
                self.slice(..).bits(len)
            }
        }
    )*};
}

owners!(DeviceVec<u32>, DeviceSliceMut<'_, u32>);

pub(super) fn pack(flags: impl KnownLength<Item = bool>) -> impl KnownLength<Item = u32> {
    flags.enumerate().map(|(index, flag)| u32::from(flag) << (index % BITS)).chunks(BITS).fold(0, |a, b| a | b)
}
