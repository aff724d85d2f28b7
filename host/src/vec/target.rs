use crate::primitives::{self, Dense};
use crate::runtime::{Access, Job, Scratch};
use crate::{DeviceSliceMut, DeviceValue, DeviceVec, Error, Item, Result};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

/// Keeps other crates from implementing [`Target`], and tells them what to write instead.
#[diagnostic::on_unimplemented(
    message = "`Target` is sealed, so `{Self}` cannot implement it",
    note = "`map` the items to tuples, and write them to a tuple of the vectors that your type holds"
)]
#[expect(unnameable_types, reason = "it is a seal")]
pub trait SealedTarget {}

/// Where items can be written: a `&mut DeviceVec`, a [`DeviceSliceMut`] (also by `&mut`), a `&mut DeviceValue`, or a tuple of up to eight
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
#[diagnostic::on_unimplemented(
    message = "items of type `{T}` cannot be written to `{Self}`",
    note = "pass `&mut vector`, `vector.slice_mut(range)` or `&mut value` with items of that type, or a tuple of those",
    note = "a tuple has two to eight targets; nest more, as in `((a, b, c, d, e), (f, g, h, i))`, and the items alike"
)]
pub trait Target<T>: SealedTarget {
    /// The items that it has room for.
    #[doc(hidden)]
    fn room(&self) -> usize;

    /// Fails unless each of its vectors has `len` items.
    #[doc(hidden)]
    fn expect_len(&self, len: usize) -> Result<()> {
        Error::unless_equal(len, self.room())
    }

    /// `written` is how many items from the first on are certain to be replaced.
    #[doc(hidden)]
    fn sink(&self, job: &Job, written: usize) -> Result<impl Sink<T>>;

    /// What it holds now, for a job that has made the sink.
    #[doc(hidden)]
    fn items(&self, job: &Job) -> impl Source<Item = T>;

    /// Lets `body` change the items in one array. Several vectors are zipped into a copy for that, and unzipped afterwards.
    #[doc(hidden)]
    fn change(&self, job: &Job, body: impl FnOnce(Scratch<T>) -> Result<()>) -> Result<()>
    where
        T: Item,
    {
        let sink = self.sink(job, 0)?;
        let rows = Dense { source: self.items(job), len: self.room() }.copied(job)?;
        body(rows)?;
        // SAFETY: the sink has room for as many.
        unsafe { primitives::apply(job, rows.items(), sink) }
    }
}

macro_rules! targets {
    ($($type:ty),*) => {$(
        impl<T: Item + 'static> SealedTarget for $type {}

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

            fn change(&self, job: &Job, body: impl FnOnce(Scratch<T>) -> Result<()>) -> Result<()> {
                body(self.raw().scratch(job)?)
            }
        }
    )*};
}

targets!(&mut DeviceVec<T>, DeviceSliceMut<'_, T>, &mut DeviceSliceMut<'_, T>, &mut DeviceValue<T>);

/// The pattern `((a, b), c)` for `a b c`.
macro_rules! nested {
    ($all:tt) => { $all };
    ($first:tt $second:tt $($rest:tt)*) => { nested!(($first, $second) $($rest)*) };
}
pub(crate) use nested;

macro_rules! tuples {
    ($(($($field:tt $name:ident $target:ident $item:ident),*))*) => {$(
        impl<$($target),*> SealedTarget for ($($target,)*) {}

        impl<$($item: Item, $target: Target<$item>),*> Target<($($item,)*)> for ($($target,)*) {
            fn room(&self) -> usize {
                usize::MAX$(.min(self.$field.room()))*
            }

            fn expect_len(&self, len: usize) -> Result<()> {
                Ok(())$(.and(self.$field.expect_len(len)))*
            }

            fn sink(&self, job: &Job, written: usize) -> Result<impl Sink<($($item,)*)>> {
                Ok(($(self.$field.sink(job, written)?,)*))
            }

            fn items(&self, job: &Job) -> impl Source<Item = ($($item,)*)> {
                $(let $name = self.$field.items(job);)*
                tuples!(@zipped $($name)*).map(|nested!($($name)*)| ($($name,)*))
            }
        }
    )*};
    (@zipped $first:ident $($rest:ident)*) => { $first$(.zip($rest))* };
}

warpline_device::for_tuples!(tuples);
