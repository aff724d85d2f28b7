use crate::plan::{Effects, Pure, Writes};
use crate::runtime::{Access, Job, RawSlice};
use crate::{AtomicView, DeviceSlice, DeviceSliceMut, DeviceVec, Item, Result, View};
use warpline_device::atomic::AtomicNumber;
use warpline_device::instruction::gpu;
use warpline_device::view::{atomic_view, view};

/// Keeps other crates from implementing [`Table`], and tells them what to write instead.
#[diagnostic::on_unimplemented(
    message = "`Table` is sealed, so `{Self}` cannot implement it",
    note = "implement `warpline::CompositeTable`, which builds a table of yours from vectors and other tables"
)]
#[expect(unnameable_types, reason = "it is a seal")]
pub trait SealedTable {}

/// Device data that [`with`](crate::DeviceIterator::with) lends to a closure: a vector or slice as a [`View`], an
/// [`Atomic`] as an [`AtomicView`], or a tuple of two to eight tables as the tuple of their views.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn ends<'a>(device: &Device, table: impl warpline::Table<View = warpline::View<'a, u8>>) -> warpline::Result<(u8, u8)> {
///     device.repeat((), 1).with(table).map(|((), table)| (table[0], table[table.len() - 1])).get(0)
/// }
///
/// let x = device.upload(&[1, 2, 3])?;
/// assert_eq!([ends(&device, &x)?, ends(&device, x.slice(1..))?], [(1, 3), (2, 3)]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no table on a device",
    note = "pass `&vector`, `vector.atomic()`, `&value`, or a tuple of those",
    note = "for the host's items, make a vector with `device.upload(&items)?`, or capture a small array by `move`",
    note = "a tuple has two to eight tables; nest more, as in `((a, b, c, d, e), (f, g, h, i))`"
)]
pub trait Table: Copy + SealedTable {
    /// What the closure gets.
    type View: Item;

    /// What makes the view, which only the job's own work may call. Made there, its check of the device folds away.
    #[doc(hidden)]
    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item>;

    /// Whether a closure can write through the view.
    #[doc(hidden)]
    fn effects(self) -> impl Effects {
        Pure
    }
}

impl<T: Item + 'static> SealedTable for DeviceSlice<'_, T> {}

impl<'a, T: Item + 'static> Table for DeviceSlice<'a, T> {
    type View = View<'a, T>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        let (start, len) = (self.0.bind(job, Access::Read)?, self.0.len);
        job.note_table(len * size_of::<T>());
        // SAFETY: the items are the job's device's, and stay borrowed for as long as the view lives.
        Ok(move || unsafe { view(start, len, gpu()) })
    }
}

macro_rules! borrowed_tables {
    ($($type:ty),*) => {$(
        impl<'a, T: Item + 'static> SealedTable for &'a $type {}

        impl<'a, T: Item + 'static> Table for &'a $type {
            type View = View<'a, T>;

            fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
                self.slice(..).viewer(job)
            }
        }
    )*};
}

borrowed_tables!(DeviceVec<T>, DeviceSlice<'a, T>, DeviceSliceMut<'_, T>);

macro_rules! tuples {
    ($(($($field:tt $name:ident $table:ident $other:ident),*))*) => {$(
        impl<$($table),*> SealedTable for ($($table,)*) {}

        impl<$($table: Table),*> Table for ($($table,)*) {
            type View = ($($table::View,)*);

            fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
                let viewers = ($(self.$field.viewer(job)?,)*);
                Ok(move || ($(viewers.$field(),)*))
            }

            fn effects(self) -> impl Effects {
                Pure$(.and(self.$field.effects()))*
            }
        }
    )*};
}

warpline_device::for_tuples!(tuples);

/// Numbers borrowed for atomic updates.
///
/// ```
/// use warpline::prelude::*;
///
/// let device = Device::best()?;
/// let mut counts = device.upload(&[0u32; 3])?;
/// device.range(0..10usize).with(counts.atomic()).for_each(|(i, counts)| _ = counts.fetch_add(i % 3, 1))?;
/// assert_eq!(counts.to_vec()?, [4, 3, 3]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Atomic<'a, T>(RawSlice<'a, T>);

impl<T: Item + 'static> SealedTable for Atomic<'_, T> {}

impl<'a, T: Item + 'static> Table for Atomic<'a, T> {
    type View = AtomicView<'a, T>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        let (start, len) = (self.0.bind(job, Access::Change)?, self.0.len);
        job.note_effects();
        // SAFETY: the items are the job's device's, and the exclusive borrow leaves only atomic accesses.
        Ok(move || unsafe { atomic_view(start, len, gpu()) })
    }

    fn effects(self) -> impl Effects {
        Writes
    }
}

debug!([T] Atomic<'_, T>, |items| len: items.0.len, device: items.0.buffer.home);

writable_methods! {
    /// The items as a table that closures can update, through [`with`](crate::DeviceIterator::with).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut total = device.upload(&[0])?;
    /// device.range(1..4).with(total.atomic()).for_each(|(i, total)| _ = total.fetch_add(0, i))?;
    /// assert_eq!(total.get(0)?, 6);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn atomic(&mut self) -> Atomic<'_, T>
    where
        T: AtomicNumber,
    {
        Atomic(self.raw())
    }
}
