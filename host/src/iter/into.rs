//! What can stand for an iterator as an argument.

use super::{IndexedDeviceIterator, Iter, KnownLength};
use crate::{DeviceSlice, DeviceSliceMut, DeviceVec, Item};

/// A `&DeviceVec`, a slice, an indexed iterator, or a tuple of two to eight of those, which [zips](super::zip) them.
///
/// ```
/// use warpline::prelude::*;
///
/// fn norm(x: impl IntoDeviceIterator<Item = f32>) -> warpline::Result<f32> {
///     Ok(x.into_device_iter().map(|x| x * x).sum()?.sqrt())
/// }
///
/// let x = Device::best()?.upload(&[3.0, 4.0])?;
/// assert_eq!((norm(&x)?, norm(x.slice(1..))?, norm(x.iter().map(|x| 2.0 * x))?), (5.0, 4.0, 10.0));
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this argument must be a `&DeviceVec`, a slice of one, or a chain whose items can be read by index",
    note = "after a filter or a scan, zip before the filter, or `.collect()?` first and pass a reference to the vector",
    note = "for the host's items, pass `&device.upload(&items)?`",
    note = "a tuple has two to eight inputs; nest more, as in `((a, b, c, d, e), (f, g, h, i))`"
)]
pub trait IntoDeviceIterator: IntoKnownLength<Element = <Self as IntoDeviceIterator>::Item> {
    /// What it yields.
    type Item: Item;
    /// The iterator.
    type Iter: IndexedDeviceIterator<Item = Self::Item>;

    /// The items, lazily.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let x = device.upload(&[1, 2, 3])?;
    /// assert_eq!(x.slice(1..).into_device_iter().sum()?, 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn into_device_iter(self) -> Self::Iter;
}

/// Whatever is [`IntoDeviceIterator`] or a [`KnownLength`]. It is what [`DeviceVec::update_with`] takes.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn add(x: &mut DeviceVec<i32>, other: impl warpline::iter::IntoKnownLength<Element = i32>) -> warpline::Result<()> {
///     x.update_with(other, |x, other| x + other)
/// }
///
/// let (mut x, y) = (device.upload(&[0, 0])?, device.upload(&[1, 2])?);
/// add(&mut x, &y)?;
/// add(&mut x, y.iter().inclusive_scan(|a, b| a + b))?;
/// assert_eq!(x.to_vec()?, [2, 5]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this argument must be a `&DeviceVec`, a slice of one, or a chain whose length is known before it runs",
    note = "after a filter, `.collect()?` first and pass a reference to the vector",
    note = "a tuple has two to eight inputs; nest more, as in `((a, b, c, d, e), (f, g, h, i))`"
)]
pub trait IntoKnownLength: Sized {
    /// What it yields.
    type Element: Item;

    /// The items, lazily.
    fn into_known_length(self) -> impl KnownLength<Item = Self::Element>;
}

pub(super) mod sealed {
    /// Only `usize`. As a second bound it changes nothing, but gives other types a message.
    #[diagnostic::on_unimplemented(
        message = "indices and offsets are `usize`, and these are `{Self}`",
        note = "for `u32`, write `.iter().widen()`, which costs nothing; for other types, `.map(|index| index as usize)`"
    )]
    #[expect(unnameable_types, reason = "it is a seal")]
    pub trait IsUsize {}

    #[diagnostic::do_not_recommend]
    impl IsUsize for usize {}
}

#[diagnostic::do_not_recommend]
impl<I: KnownLength> IntoKnownLength for I {
    type Element = I::Item;

    fn into_known_length(self) -> impl KnownLength<Item = I::Item> {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<I: IndexedDeviceIterator> IntoDeviceIterator for I {
    type Item = I::Item;
    type Iter = I;

    fn into_device_iter(self) -> I {
        self
    }
}

macro_rules! stored {
    ($($type:ty),*) => {$(
        impl<'a, T: Item + 'static> IntoKnownLength for $type {
            type Element = T;

            fn into_known_length(self) -> impl KnownLength<Item = T> {
                self.iter()
            }
        }

        impl<'a, T: Item + 'static> IntoDeviceIterator for $type {
            type Item = T;
            type Iter = Iter<'a, T>;

            fn into_device_iter(self) -> Iter<'a, T> {
                self.iter()
            }
        }
    )*};
}

stored!(&'a DeviceVec<T>, DeviceSlice<'a, T>, &'a DeviceSlice<'a, T>, &'a DeviceSliceMut<'_, T>);
