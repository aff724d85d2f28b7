//! Vectors in a device's memory, and their slices.

/// Gives the same methods to [`DeviceVec`] and [`DeviceSliceMut`], both of which have `raw()`.
macro_rules! writable_methods {
    ($($method:item)*) => {
        impl<T: $crate::Item + 'static> $crate::DeviceVec<T> {
            $($method)*
        }

        impl<T: $crate::Item + 'static> $crate::DeviceSliceMut<'_, T> {
            $($method)*
        }
    };
}

pub(crate) use writable_methods;

mod cast;
mod composite;
mod dictionary;
mod hashed;
mod list;
mod lists;
mod once;
mod pending;
mod pinned;
mod slice;
mod slice_mut;
mod table;
mod target;
mod texts;
mod value;

pub use composite::{Columns, CompositeTable};
pub use dictionary::{Dictionary, DictionaryView};
pub use hashed::{DeviceMap, DeviceMultiMap, DeviceSet};
pub use list::List;
pub use lists::{DeviceLists, ListsView};
pub use once::{AtomicOnce, OnceVec, Writer};
pub use pending::Pending;
pub use pinned::PinnedVec;
pub use slice::DeviceSlice;
pub use slice_mut::DeviceSliceMut;
pub(crate) use table::SealedTable;
pub use table::{Atomic, Table};
pub use target::Target;
pub(crate) use target::nested;
pub use texts::{DeviceString, DeviceTexts, TextsView};
pub use value::DeviceValue;

use crate::runtime::{Array, RawSlice};
use crate::{Device, Item, Result};

/// Items in a device's memory. Dropping it frees them after the work that is queued.
///
/// ```
/// use warpline::prelude::*;
///
/// let mut x = Device::best()?.upload(&[1, 2, 3])?;
/// x.update(|x| x * x)?;
/// assert_eq!(x.to_vec()?, [1, 4, 9]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct DeviceVec<T>(pub(crate) Array<T>);

impl<T> DeviceVec<T> {
    /// Room for `len` items, as the output of a [kernel](crate::kernel) of your own.
    ///
    /// # Safety
    /// Each item must be written before it is read.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// // SAFETY: `fill` writes every item.
    /// let mut x = unsafe { DeviceVec::uninit(&Device::best()?, 2) }?;
    /// x.fill(7)?;
    /// assert_eq!(x.to_vec()?, [7, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub unsafe fn uninit(device: &Device, len: usize) -> Result<Self> {
        // SAFETY: by this function's contract.
        unsafe { Array::uninit(device, len) }.map(Self)
    }

    /// Keeps only the first `len` items. The memory stays allocated.
    ///
    /// ```
    /// let mut x = warpline::Device::best()?.upload(&[1, 2, 3])?;
    /// x.truncate(2);
    /// assert_eq!(x.len(), 2);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    pub(crate) fn raw(&self) -> RawSlice<'_, T> {
        self.0.raw()
    }
}

debug!([T] DeviceVec<T>, |items| len: items.raw().len, device: items.raw().buffer.home);

impl Device {
    /// Copies `items` to the device. They may be changed as soon as this returns.
    ///
    /// ```
    /// let x = warpline::Device::best()?.upload(&[(1, 0.5), (2, 0.25)])?;
    /// assert_eq!(x.get(1)?, (2, 0.25));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn upload<T: Item + 'static>(&self, items: &[T]) -> Result<DeviceVec<T>> {
        // SAFETY: the copy fills it.
        let mut vector = unsafe { DeviceVec::uninit(self, items.len()) }?;
        vector.copy_from_host(items)?;
        Ok(vector)
    }
}
