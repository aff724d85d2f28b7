use crate::runtime::{Access, Job};
use crate::{DeviceSliceMut, DeviceVec, Item, Result, primitives};
use std::ops::Range;
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Counter, Slice, Source};

/// Where items can be written: a `&mut DeviceVec`, a [`DeviceSliceMut`] (also by `&mut`), or a tuple of up to eight
/// targets, which unzips.
///
/// ```
/// use warpline::prelude::*;
///
/// let device = Device::best()?;
/// let (mut numbers, mut flags) = (device.upload(&[0; 3])?, device.upload(&[false; 2])?);
/// device.range(1..3).map(|i| (i, i > 1)).write_to((numbers.slice_mut(1..), &mut flags))?;
/// assert_eq!((numbers.to_vec()?, flags.to_vec()?), (vec![0, 1, 2], vec![false, true]));
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Target<T> {
    /// The items that it has room for.
    #[doc(hidden)]
    fn room(&self) -> usize;

    /// `written` is how many items from the first on are certain to be replaced.
    #[doc(hidden)]
    fn sink(&self, job: &Job, written: usize) -> Result<impl Sink<T>>;

    /// What it holds now, for a job that has made the sink.
    #[doc(hidden)]
    fn items(&self, job: &Job) -> impl Source<Item = T>;

    /// # Safety
    /// The job has made the sink, and `range` is within its room.
    #[doc(hidden)]
    unsafe fn reverse(&self, job: &Job, range: Range<usize>) -> Result<()>;
}

macro_rules! targets {
    ($($type:ty),*) => {$(
        impl<T: Item + 'static> Target<T> for $type {
            fn room(&self) -> usize {
                self.len()
            }

            fn sink(&self, job: &Job, written: usize) -> Result<impl Sink<T>> {
                let access = if written == self.len() { Access::Overwrite } else { Access::Change };
                self.raw().bind(job, access).map(Store)
            }

            fn items(&self, _: &Job) -> impl Source<Item = T> {
                Slice(self.raw().start)
            }

            unsafe fn reverse(&self, job: &Job, range: Range<usize>) -> Result<()> {
                // SAFETY: by this method's contract.
                unsafe { primitives::reverse(job, self.raw().start.offset(range.start), range.len()) }
            }
        }
    )*};
}

targets!(&mut DeviceVec<T>, DeviceSliceMut<'_, T>, &mut DeviceSliceMut<'_, T>);

macro_rules! tuples {
    ($(($($field:tt $target:ident $item:ident),*))*) => {$(
        impl<$($item: Item, $target: Target<$item>),*> Target<($($item,)*)> for ($($target,)*) {
            fn room(&self) -> usize {
                usize::MAX$(.min(self.$field.room()))*
            }

            fn sink(&self, job: &Job, written: usize) -> Result<impl Sink<($($item,)*)>> {
                Ok(($(self.$field.sink(job, written)?,)*))
            }

            fn items(&self, job: &Job) -> impl Source<Item = ($($item,)*)> {
                let fields = ($(self.$field.items(job),)*);
                // SAFETY: an index in bounds of the tuple is in bounds of each field.
                Counter.map(move |index| unsafe { ($(fields.$field.get(index),)*) })
            }

            unsafe fn reverse(&self, job: &Job, range: Range<usize>) -> Result<()> {
                // SAFETY: by this method's contract.
                $(unsafe { self.$field.reverse(job, range.clone()) }?;)*
                Ok(())
            }
        }
    )*};
}

tuples! {
    (0 A TA, 1 B TB)
    (0 A TA, 1 B TB, 2 C TC)
    (0 A TA, 1 B TB, 2 C TC, 3 D TD)
    (0 A TA, 1 B TB, 2 C TC, 3 D TD, 4 E TE)
    (0 A TA, 1 B TB, 2 C TC, 3 D TD, 4 E TE, 5 F TF)
    (0 A TA, 1 B TB, 2 C TC, 3 D TD, 4 E TE, 5 F TF, 6 G TG)
    (0 A TA, 1 B TB, 2 C TC, 3 D TD, 4 E TE, 5 F TF, 6 G TG, 7 H TH)
}
