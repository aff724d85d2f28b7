//! The values of features, wherever they are, and bringing them to a device a part at a time.

use crate::sparse::Sparse;
use crate::{Error, Result};
use rayon::prelude::*;
use std::fmt;
use std::ops::Range;
use warpline::prelude::*;
use warpline::{DeviceKind, Item, Sortable};

/// The most cells that are copied at once on the host. Within its caches, that is quicker than all at once.
const STAGED_CELLS: usize = 1 << 22;
/// The cells that one of the host's threads fills at a time.
const TASK_CELLS: usize = 1 << 14;

/// The values of features, `[row][feature]`, with NaN for a missing one.
///
/// It is made by `into` from a slice, array or `Vec` of `f32` or `f64`, or from a [`DeviceVec`] or [`DeviceSlice`] of
/// them; or by [`from_sparse`](Self::from_sparse) or [`from_fn`](Self::from_fn). An `f32` counts exactly as the `f64`
/// that it converts to.
///
/// ```
/// use warpline_boost::{Dataset, Rows};
///
/// let on_device = warpline::Device::best()?.upload(&[1f32, 2.0])?;
/// for rows in [Rows::from(&[1f64, 2.0]), Rows::from(&on_device)] {
///     assert!(Dataset::from_rows(rows, &[0.0, 1.0]).is_ok());
/// }
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Rows<'a>(pub(crate) Typed<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Typed<'a> {
    Single(Cells<'a, f32>),
    Double(Cells<'a, f64>),
}

/// Evaluates `$body` with `$cells` as the [`Cells`] of `$rows`, whichever their type.
macro_rules! with_cells {
    ($rows:expr, $cells:ident => $body:expr) => {
        match $rows.0 {
            $crate::rows::Typed::Single($cells) => $body,
            $crate::rows::Typed::Double($cells) => $body,
        }
    };
}
pub(crate) use with_cells;

type Fill<'a, V> = dyn Fn(Range<usize>, Range<usize>, &mut [V]) + Sync + 'a;

#[derive(Clone, Copy)]
pub(crate) enum Cells<'a, V> {
    Host(&'a [V]),
    Device(DeviceSlice<'a, V>),
    Sparse(Sparse<'a, V>),
    Computed { rows: usize, features: usize, fill: &'a Fill<'a, V> },
}

/// `f32` or `f64`.
pub(crate) trait Value: Item + Sortable + num_traits::Float + Into<f64> + 'static {
    /// The greatest that is not above `bound`, so that a value is above both or neither.
    fn at_most(bound: f64) -> Self;

    /// As `trunc` within the range of categories, but with no call into the C library.
    fn code(self) -> Self;
}

impl Value for f64 {
    fn at_most(bound: f64) -> Self {
        bound
    }

    #[inline(always)]
    fn code(self) -> Self {
        (self as i32).into()
    }
}

impl Value for f32 {
    fn at_most(bound: f64) -> Self {
        let nearest = bound as f32;
        if f64::from(nearest) > bound { nearest.next_down() } else { nearest }
    }

    #[inline(always)]
    fn code(self) -> Self {
        self as i32 as Self
    }
}

macro_rules! conversions {
    ($($value:ty: $variant:ident),*) => {$(
        impl<'a> From<&'a [$value]> for Rows<'a> {
            fn from(values: &'a [$value]) -> Self {
                Self(Typed::$variant(Cells::Host(values)))
            }
        }

        impl<'a, const N: usize> From<&'a [$value; N]> for Rows<'a> {
            fn from(values: &'a [$value; N]) -> Self {
                values.as_slice().into()
            }
        }

        impl<'a> From<&'a Vec<$value>> for Rows<'a> {
            fn from(values: &'a Vec<$value>) -> Self {
                values.as_slice().into()
            }
        }

        impl<'a> From<DeviceSlice<'a, $value>> for Rows<'a> {
            fn from(values: DeviceSlice<'a, $value>) -> Self {
                Self(Typed::$variant(Cells::Device(values)))
            }
        }

        impl<'a> From<&'a DeviceVec<$value>> for Rows<'a> {
            fn from(values: &'a DeviceVec<$value>) -> Self {
                values.slice(..).into()
            }
        }
    )*};
}

conversions!(f32: Single, f64: Double);

impl<'a> Rows<'a> {
    /// Compressed sparse rows of `width` features. Row `r` has the cells at `starts[r]..starts[r + 1]` of `features`
    /// and `values`, in rising order of their features. Its other cells are 0.
    ///
    /// Finding the bins takes time only for the cells that are held. The bin numbers are dense all the same.
    ///
    /// ```
    /// use warpline_boost::{Dataset, Rows};
    ///
    /// // The rows are [0, 0, 7] and [5, 6, 0].
    /// let rows = Rows::from_sparse(3, &[0, 1, 3], &[2, 0, 1], &[7.0, 5.0, 6.0])?;
    /// assert!(Dataset::from_rows(rows, &[0.0, 1.0]).is_ok());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn from_sparse(width: usize, starts: &'a [usize], features: &'a [u16], values: &'a [f64]) -> Result<Self> {
        let sparse = Sparse { width, starts, features, values };
        sparse.check()?;
        Ok(Self(Typed::Double(Cells::Sparse(sparse))))
    }

    /// Rows that are kept in another form, such as columns.
    ///
    /// `fill` gets a range of rows and one of features, and writes all their values, `[row][feature]`. It is called on
    /// several threads, and more than once for a value.
    ///
    /// ```
    /// use std::ops::Range;
    /// use warpline_boost::{Dataset, Rows};
    ///
    /// let columns = [[1u8, 2, 3], [10, 20, 30]];
    /// let fill = |rows: Range<usize>, features: Range<usize>, values: &mut [f64]| {
    ///     let cells = rows.flat_map(|row| features.clone().map(move |feature| columns[feature][row]));
    ///     values.iter_mut().zip(cells).for_each(|(value, cell)| *value = cell.into());
    /// };
    /// let data = Dataset::from_rows(Rows::from_fn(3, 2, &fill), &[0.0, 1.0, 1.0])?;
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn from_fn(
        rows: usize,
        features: usize,
        fill: &'a (impl Fn(Range<usize>, Range<usize>, &mut [f64]) + Sync),
    ) -> Self {
        Self(Typed::Double(Cells::Computed { rows, features, fill }))
    }

    pub(crate) fn cells(self) -> usize {
        with_cells!(self, cells => cells.len())
    }

    /// How many rows there are, if they have `width` features.
    pub(crate) fn count(self, width: usize) -> Result<usize> {
        let cells = self.cells();
        match self.0 {
            Typed::Double(Cells::Computed { features, .. } | Cells::Sparse(Sparse { width: features, .. }))
                if cells > 0 && features != width =>
            {
                let rows = cells / features;
                Err(Error::input(format!("expected rows of {width} features, found {rows} rows of {features}")))
            }
            _ if cells.is_multiple_of(width) => Ok(cells / width),
            _ => Err(Error::input(format!("{cells} values do not make rows of the model's {width} features"))),
        }
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Rows({} values)", self.cells())
    }
}

impl<V: Value> Cells<'_, V> {
    fn len(self) -> usize {
        match self {
            Self::Host(values) => values.len(),
            Self::Device(values) => values.len(),
            Self::Sparse(sparse) => sparse.rows().saturating_mul(sparse.width),
            Self::Computed { rows, features, .. } => rows.saturating_mul(features),
        }
    }

    /// Writes the values of some `rows` and `features`, `[row][feature]`, if they are not held in that form.
    fn fill(self, rows: Range<usize>, features: Range<usize>, out: &mut [V]) {
        match self {
            Self::Sparse(sparse) => sparse.fill(rows, features, out),
            Self::Computed { fill, .. } => fill(rows, features, out),
            Self::Host(_) | Self::Device(_) => unreachable!("dense rows are copied as they are"),
        }
    }

    /// The rows of a batch, if a copy may have `most_cells`. It is a power of two.
    pub fn batch_rows(self, device: &Device, width: usize, most_cells: usize) -> usize {
        let is_staged = device.kind() == DeviceKind::Cpu || matches!(self, Self::Sparse(_) | Self::Computed { .. });
        let cells = if is_staged { most_cells.min(STAGED_CELLS / 2) } else { most_cells };
        match (self, self.len() / width) {
            (Self::Device(_), rows) => rows.next_power_of_two(),
            (_, rows) if rows * width <= cells => rows.next_power_of_two(),
            _ => 1 << (cells / width).max(1).ilog2(),
        }
    }

    /// Shows `visit` the first row and the values of each batch.
    pub fn for_batches(
        self,
        device: &Device,
        width: usize,
        batch_rows: usize,
        mut visit: impl FnMut(usize, DeviceSlice<V>) -> Result<()>,
    ) -> Result<()> {
        let (rows, mut staged) = (self.len() / width, Vec::new());
        for first in (0..rows).step_by(batch_rows) {
            let cells = first * width..rows.min(first + batch_rows) * width;
            match self {
                Self::Host(values) => visit(first, device.upload(&values[cells])?.slice(..))?,
                Self::Device(values) => visit(first, values.slice(cells))?,
                Self::Sparse(_) | Self::Computed { .. } => {
                    staged.resize(cells.len(), V::zero());
                    let task_rows = TASK_CELLS.div_ceil(width);
                    staged.par_chunks_mut(task_rows * width).enumerate().for_each(|(task, values)| {
                        let start = first + task * task_rows;
                        self.fill(start..start + values.len() / width, 0..width, values);
                    });
                    visit(first, device.upload(&staged)?.slice(..))?;
                }
            }
        }
        Ok(())
    }

    /// The values of some `features` in the rising `rows`, `[row][feature]`.
    pub fn pick(self, device: &Device, width: usize, rows: &[u32], features: Range<usize>) -> Result<DeviceVec<V>> {
        let (first, len) = (features.start, features.len());
        match self {
            Self::Host(values) if rows.len() * len == values.len() => Ok(device.upload(values)?),
            Self::Host(values) => stage(device, rows, len, |run, picked| {
                for (row, picked) in run.zip(picked.chunks_mut(len)) {
                    picked.copy_from_slice(&values[row * width + first..][..len]);
                }
            }),
            Self::Sparse(_) | Self::Computed { .. } => {
                stage(device, rows, len, |run, picked| self.fill(run, features.clone(), picked))
            }
            Self::Device(values) => {
                let listed = device.upload(rows)?;
                let places = device.grid_indices([rows.len(), len]).with((values, &listed));
                let picked = places.map(move |([place, column], (values, listed))| {
                    values[listed[place] as usize * width + first + column]
                });
                Ok(picked.collect()?)
            }
        }
    }
}

/// Uploads `len` values for each of `rows`. `fill` writes those of a run of adjacent rows.
fn stage<V: Value>(
    device: &Device,
    rows: &[u32],
    len: usize,
    fill: impl Fn(Range<usize>, &mut [V]) + Sync,
) -> Result<DeviceVec<V>> {
    let mut picked = device.repeat(V::zero(), rows.len() * len).collect()?;
    let (part_rows, task_rows, mut staged) = (STAGED_CELLS.div_ceil(len), TASK_CELLS.div_ceil(len), Vec::new());
    for (index, part) in rows.chunks(part_rows).enumerate() {
        staged.resize(part.len() * len, V::zero());
        staged.par_chunks_mut(task_rows * len).zip(part.par_chunks(task_rows)).for_each(|(values, rows)| {
            let mut start = 0;
            for run in rows.chunk_by(|&row, &next| row + 1 == next) {
                fill(run[0] as usize..run[0] as usize + run.len(), &mut values[start..][..run.len() * len]);
                start += run.len() * len;
            }
        });
        let start = index * part_rows * len;
        picked.slice_mut(start..start + staged.len()).copy_from_host(&staged)?;
    }
    Ok(picked)
}
