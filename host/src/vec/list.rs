//! What texts and lists have in common.

use super::{DeviceLists, DeviceTexts};
use crate::{Item, Text, View};

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`List` is sealed, so `{Self}` cannot implement it",
        note = "`map` the items to the `View` or `Text` that they hold"
    )]
    #[expect(unnameable_types, reason = "it is a seal")]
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

    #[doc(hidden)]
    fn elements<'a>(self) -> View<'a, Self::Element>
    where
        Self: 'a;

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
    fn elements<'a>(self) -> View<'a, T>
    where
        Self: 'a,
    {
        self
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
    fn elements<'a>(self) -> View<'a, u8>
    where
        Self: 'a,
    {
        self.into_bytes()
    }

    unsafe fn owned(lists: DeviceLists<u8>) -> DeviceTexts {
        DeviceTexts(lists)
    }
}
