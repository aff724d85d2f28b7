//! Tables that are made of other tables.

use super::{DeviceSlice, DeviceVec, SealedTable, Table};
use crate::plan::{Effects, Plan};
use crate::runtime::Job;
use crate::{Closure, Device, Item, Result, View};
use warpline_device::instruction::gpu;
use warpline_device::view::view;

/// Makes a type of yours a [`Table`], whose view is a type of yours too. Implement it for a reference.
///
/// ```
/// use warpline::{Closure, CompositeTable, View, prelude::*};
///
/// struct Matrix {
///     cells: DeviceVec<f32>,
///     width: usize,
/// }
///
/// #[derive(Clone, Copy)]
/// struct MatrixView<'a> {
///     cells: View<'a, f32>,
///     width: usize,
/// }
///
/// impl<'a> CompositeTable for &'a Matrix {
///     type Parts = &'a DeviceVec<f32>;
///     type View = MatrixView<'a>;
///
///     fn parts(self) -> Self::Parts {
///         &self.cells
///     }
///
///     fn assemble(self) -> impl Fn(View<'a, f32>) -> MatrixView<'a> + Closure {
///         let width = self.width;
///         move |cells| MatrixView { cells, width }
///     }
/// }
///
/// let device = Device::best()?;
/// let matrix = Matrix { cells: device.upload(&[1.0, 2.0, 3.0, 4.0])?, width: 2 };
/// assert_eq!(device.range(0..2).with(&matrix).map(|(i, m)| m.cells[i * m.width + i]).sum()?, 5.0);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait CompositeTable: Copy {
    /// The tables that it is made of: one, or a tuple.
    type Parts: Table;
    /// What a closure gets.
    type View: Item;

    /// Those tables.
    fn parts(self) -> Self::Parts;

    /// The closure that makes the view from those of the parts. It runs on the device.
    fn assemble(self) -> impl Fn(<Self::Parts as Table>::View) -> Self::View + Closure;
}

#[diagnostic::do_not_recommend]
impl<C: CompositeTable> SealedTable for C {}

#[diagnostic::do_not_recommend]
impl<C: CompositeTable> Table for C {
    type View = C::View;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> C::View + Item> {
        let (parts, assemble) = (self.parts().viewer(job)?, self.assemble());
        Ok(move || assemble(parts()))
    }

    fn effects(self) -> impl Effects {
        self.parts().effects()
    }
}

/// Any number of vectors or slices as one table, from [`Device::columns`]. A closure gets a [`View`] of their views.
#[derive(Debug)]
pub struct Columns<'a, T> {
    columns: Vec<DeviceSlice<'a, T>>,
    views: DeviceVec<View<'a, T>>,
}

impl Device {
    /// One table of `columns` whose number is known only at run time. Their lengths may differ, and none is copied.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let months = vec![device.upload(&[1, 2])?, device.upload(&[10, 20])?, device.upload(&[100, 200])?];
    /// let months = device.columns(&months)?;
    /// let totals = device.range(0..2).with(&months).map(|(row, months)| months.iter().map(|month| month[row]).sum::<i32>());
    /// assert_eq!(totals.collect()?.to_vec()?, [111, 222]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn columns<'a, T: Item + 'static>(
        &self,
        columns: impl IntoIterator<Item: Into<DeviceSlice<'a, T>>>,
    ) -> Result<Columns<'a, T>> {
        let columns: Vec<DeviceSlice<T>> = columns.into_iter().map(Into::into).collect();
        columns.iter().try_for_each(|column| self.accept(column.device()))?;
        let spans = self.upload(&Vec::from_iter(columns.iter().map(|column| (column.0.start, column.0.len))))?;
        // SAFETY: the items are this device's. They stay borrowed, and each job that gets the views binds them.
        let to_view = |(start, len)| unsafe { view(start, len, gpu()) };
        let views = Job::run(self, |job| spans.raw().items(job)?.mapped(to_view).collect(job))?;
        Ok(Columns { columns, views: DeviceVec(views) })
    }
}

impl<T: Item + 'static> SealedTable for &Columns<'_, T> {}

impl<'a, T: Item + 'static> Table for &'a Columns<'_, T> {
    type View = View<'a, View<'a, T>>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        self.columns.iter().try_for_each(|column| column.viewer(job).map(drop))?;
        let views = self.views.raw().items(job)?;
        let (start, len) = (views.source.0.cast(), views.len);
        // SAFETY: the views are the job's device's, and stay borrowed for as long as this one lives.
        Ok(move || unsafe { view(start, len, gpu()) })
    }
}
