//! What texts and lists have in common.

use super::{DeviceLists, DeviceTexts};
use crate::{Item, Text, View};
use std::mem::transmute;

mod sealed {
    pub trait Sealed {}
}

/// An item that lies in a table and borrows it: a [`View`] or a [`Text`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn backwards<L: warpline::List>(lists: impl IndexedDeviceIterator<Item = L>) -> warpline::Result<L::Owned> {
///     lists.rev().collect_owned()
/// }
///
/// assert_eq!(backwards(device.upload_texts(["a", "b"])?.iter())?.to_vec()?, ["b", "a"]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no `Text` or `View`",
    note = "turn a `&str` or a slice back into one by `slice_ref` of the text or view that it came from",
    note = "for items that borrow nothing, use `collect` or `unzip`"
)]
pub trait List: Item + sealed::Sealed {
    /// What it is a list of.
    type Element: Item + 'static;
    /// What holds copies of such items: [`DeviceLists`] or [`DeviceTexts`].
    type Owned;

    /// Its elements, as a key for steps that take no borrowed ones.
    ///
    /// # Safety
    /// The view is not used once the table's borrow ends.
    #[doc(hidden)]
    unsafe fn unbound(self) -> View<'static, Self::Element>;

    /// # Safety
    /// Each list has the elements of such an item.
    #[doc(hidden)]
    unsafe fn owned(lists: DeviceLists<Self::Element>) -> Self::Owned;
}

impl<T> sealed::Sealed for View<'_, T> {}

impl<T: Item + 'static> List for View<'_, T> {
    type Element = T;
    type Owned = DeviceLists<T>;

    #[inline(always)]
    unsafe fn unbound(self) -> View<'static, T> {
        // SAFETY: only the lifetime changes, which this method's contract answers for.
        unsafe { transmute(self) }
    }

    unsafe fn owned(lists: DeviceLists<T>) -> DeviceLists<T> {
        lists
    }
}

impl sealed::Sealed for Text<'_> {}

impl List for Text<'_> {
    type Element = u8;
    type Owned = DeviceTexts;

    #[inline(always)]
    unsafe fn unbound(self) -> View<'static, u8> {
        // SAFETY: by this method's contract.
        unsafe { self.into_bytes().unbound() }
    }

    unsafe fn owned(lists: DeviceLists<u8>) -> DeviceTexts {
        DeviceTexts(lists)
    }
}
