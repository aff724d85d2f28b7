//! Flat tuples of inputs, and of the vectors that they unzip into.

use super::{DeviceIterator, IndexedDeviceIterator, IntoDeviceIterator, IntoKnownLength, KnownLength, dense};
use crate::plan::{Effects, Growing, Plan, Pure};
use crate::runtime::Job;
use crate::vec::nested;
use crate::{Device, DeviceVec, Item, Result};

/// Flat tuples of the items of two to eight `inputs`, which must be as many. It runs on the first one's stream.
///
/// Where an argument is [`IntoDeviceIterator`], the tuple of inputs can be passed as it is.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (a, x, y) = (device.upload(&[2, 3])?, device.upload(&[10, 20])?, device.upload(&[1, 1])?);
/// assert_eq!(warpline::zip((&a, &x, &y)).map(|(a, x, y)| a * x + y).sum()?, 82);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn zip<T: IntoDeviceIterator>(inputs: T) -> T::Iter {
    inputs.into_device_iter()
}

lazy! {
    /// From [`zip`], or a tuple's [`into_device_iter`](IntoDeviceIterator::into_device_iter).
    MultiZip<T> { inputs: T }
}

/// What [`unzip`](DeviceIterator::unzip) takes apart: a tuple of two to eight items.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn columns<T: warpline::iter::Unzip>(rows: &DeviceVec<T>) -> warpline::Result<T::Vectors> {
///     rows.iter().unzip()
/// }
///
/// let (_, letters, _) = columns(&device.upload(&[(1, 'a', 0.5)])?)?;
/// assert_eq!(letters.to_vec()?, ['a']);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`unzip` takes tuples of two to eight fields, and these items are `{Self}`",
    note = "for more fields, nest the tuples and `write_to` vectors that are nested alike"
)]
pub trait Unzip: Item + 'static {
    /// A tuple with a [`DeviceVec`] for each field.
    type Vectors;

    #[doc(hidden)]
    fn unzip_plan(job: &Job, plan: impl Plan<Item = Self>) -> Result<Self::Vectors>;
}

macro_rules! tuples {
    ($(($($field:tt $name:ident $type:ident $other:ident),*))*) => {$(
        impl<$($type: IntoDeviceIterator),*> IntoKnownLength for ($($type,)*) {
            type Element = ($($type::Item,)*);

            fn into_known_length(self) -> impl KnownLength<Item = Self::Element> {
                self.into_device_iter()
            }
        }

        impl<$($type: IntoDeviceIterator),*> IntoDeviceIterator for ($($type,)*) {
            type Item = ($($type::Item,)*);
            type Iter = MultiZip<($($type::Iter,)*)>;

            fn into_device_iter(self) -> Self::Iter {
                MultiZip { inputs: ($(self.$field.into_device_iter(),)*) }
            }
        }

        impl<$($type: IndexedDeviceIterator),*> DeviceIterator for MultiZip<($($type,)*)> {
            type Item = ($($type::Item,)*);

            fn device(&self) -> &Device {
                self.inputs.0.device()
            }

            fn plan(&self, job: &Job) -> Result<impl Plan<Item = Self::Item>> {
                $(let $name = dense(&self.inputs.$field, job)?;)*
                Ok(tuples!(@zipped $($name)*).mapped(|nested!($($name)*)| ($($name,)*)))
            }

            fn effects(&self) -> impl Effects {
                Pure$(.and(self.inputs.$field.effects()))*
            }
        }

        impl<$($type: IndexedDeviceIterator),*> KnownLength for MultiZip<($($type,)*)> {}

        impl<$($type: IndexedDeviceIterator),*> IndexedDeviceIterator for MultiZip<($($type,)*)> {
            fn len(&self) -> usize {
                self.inputs.0.len()
            }
        }

        impl<$($type: Item + 'static),*> Unzip for ($($type,)*) {
            type Vectors = ($(DeviceVec<$type>,)*);

            fn unzip_plan(job: &Job, plan: impl Plan<Item = Self>) -> Result<Self::Vectors> {
                let mut columns = ($(Growing::<$type>::new(),)*);
                let len = plan.fill(job, &mut columns)?;
                // SAFETY: the plan has put them.
                unsafe { Ok(($(DeviceVec(columns.$field.finish(job, len)?),)*)) }
            }
        }
    )*};
    (@zipped $first:ident $($rest:ident)*) => { $first$(.zipped($rest)?)* };
}

warpline_device::for_tuples!(tuples);
