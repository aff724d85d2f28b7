//! Gradient histograms: for each feature and bin, the sums of the gradients and hessians of the rows in it.
//!
//! Sums are in 64-bit fixed point, so they are the same on every device and in any order, and subtraction is exact.
//! Each is within 1e-9 times the sum of all rows' magnitudes of the true sum.
//!
//! ```
//! use warpline::prelude::*;
//! use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};
//!
//! let device = Device::best()?;
//! let bins = BinMatrix::new(&device.upload(&[7, 7, 9])?, 3, 1, 64)?;
//! let (gradients, hessians) = (device.upload(&[0.5, 1.0, -2.0])?, device.upload(&[1.0, 2.0, 4.0])?);
//! let gradients = Gradients::new(&gradients, &hessians)?;
//!
//! let mut histogram = Histogram::new(&device, &bins, &gradients, None, None)?;
//! assert_eq!(histogram.sums()?.get(7)?, [1.5, 3.0]);
//!
//! let leaf = device.upload(&[0, 2])?;
//! histogram.subtract(&Histogram::new(&device, &bins, &gradients, Some(leaf.slice(..)), None)?)?;
//! assert_eq!(histogram.sums()?.get(7)?, [1.0, 2.0]);
//! # Ok::<(), warpline_boost::Error>(())
//! ```

mod kernel;
mod launch;
mod matrix;
mod scale;

pub(crate) use kernel::Span;
pub(crate) use launch::Accumulation;
pub use matrix::BinMatrix;
pub(crate) use matrix::Shape;
pub(crate) use scale::{Scale, Sums, add, subtract};

use crate::error::expect_len;
use crate::{Alone, Error, GradientPair, Result};
use warpline::prelude::*;

/// Every row's gradient and hessian, with the fixed point in which to sum them. Make one for each tree.
///
/// ```
/// # use warpline::prelude::*;
/// use warpline_boost::histogram::Gradients;
///
/// let gradients = Device::best()?.upload(&[0.5, f32::NAN])?;
/// assert!(Gradients::with_constant_hessian(gradients.slice(..1), 1.0).is_ok());
/// assert!(Gradients::with_constant_hessian(&gradients, 1.0).is_err());
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Debug)]
pub struct Gradients {
    pairs: DeviceVec<GradientPair>,
    scale: Scale,
}

impl Gradients {
    /// Copies both, which must be finite. It waits for their stream, to learn their range.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// use warpline_boost::histogram::Gradients;
    ///
    /// let (gradients, hessians) = (device.upload(&[0.5, -1.0])?, device.upload(&[1.0, 2.0])?);
    /// assert!(Gradients::new(&gradients, &hessians).is_ok());
    /// assert!(Gradients::new(&gradients, hessians.slice(1..)).is_err());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new<'a>(
        gradients: impl Into<DeviceSlice<'a, f32>>,
        hessians: impl Into<DeviceSlice<'a, f32>>,
    ) -> Result<Self> {
        let (gradients, hessians) = (gradients.into(), hessians.into());
        expect_len("hessians", hessians.len(), gradients.len())?;
        Self::fit(
            gradients.iter().zip(hessians).map(|(gradient, hessian)| GradientPair { gradient, hessian }).collect()?,
            None,
        )
    }

    /// As [`new`](Self::new), for rows that all have one hessian. Their histograms are quicker.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// use warpline_boost::histogram::Gradients;
    ///
    /// assert!(Gradients::with_constant_hessian(&device.upload(&[0.5, -1.0])?, 1.0).is_ok());
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn with_constant_hessian<'a>(gradients: impl Into<DeviceSlice<'a, f32>>, hessian: f32) -> Result<Self> {
        Self::fit(
            gradients.into().iter().map(move |gradient| GradientPair { gradient, hessian }).collect()?,
            Some(hessian),
        )
    }

    fn fit(pairs: DeviceVec<GradientPair>, constant_hessian: Option<f32>) -> Result<Self> {
        Ok(Self { scale: Scale::fit(pairs.slice(..), constant_hessian, pairs.len(), &Alone)?, pairs })
    }
}

/// The sums of some rows, by feature and bin.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// # use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};
/// let bins = BinMatrix::new(&device.upload(&[7, 7, 9])?, 3, 1, 64)?;
/// let gradients = Gradients::with_constant_hessian(&device.upload(&[0.5, 1.0, -2.0])?, 1.0)?;
/// assert_eq!(Histogram::new(&device, &bins, &gradients, None, None)?.sums()?.get(9)?, [-2.0, 1.0]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Debug)]
pub struct Histogram {
    cells: DeviceVec<Sums>,
    shape: Shape,
    scale: Scale,
}

impl Histogram {
    /// Queues the sums on `stream`, without waiting.
    ///
    /// `rows` lists the rows to sum, or is `None` for all; it is no longer than the matrix. A row that the matrix lacks is
    /// an error, here or from the next call that waits. `features` says which to sum; the others are all zeros.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};
    /// let bins = BinMatrix::new(&device.upload(&[7, 7, 9])?, 3, 1, 64)?;
    /// let gradients = Gradients::with_constant_hessian(&device.upload(&[0.5, 1.0, -2.0])?, 1.0)?;
    /// let rows = device.upload(&[1, 2])?;
    /// let leaf = Histogram::new(&device, &bins, &gradients, Some(rows.slice(..)), Some(&[true]))?;
    /// assert_eq!(leaf.sums()?.get(7)?, [1.0, 1.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new(
        stream: &Device,
        bins: &BinMatrix,
        gradients: &Gradients,
        rows: Option<DeviceSlice<u32>>,
        features: Option<&[bool]>,
    ) -> Result<Self> {
        let (shape, scale) = (bins.shape, gradients.scale);
        expect_len("gradients", gradients.pairs.len(), shape.rows)?;
        expect_len("entries of the feature mask", features.map_or(shape.features, <[_]>::len), shape.features)?;
        let len = rows.map_or(shape.rows, |rows| rows.len());
        if len > shape.rows {
            return Err(Error::input(format!("{len} rows are listed, but the matrix has {}", shape.rows)));
        }
        let mask = features.map(|features| stream.upload(features)).transpose()?;
        let mut cells = stream.repeat([0; 2], shape.cells()).collect()?;
        let accumulation =
            Accumulation { stream, bins, pairs: gradients.pairs.slice(..), scale, row_list: rows, mask: mask.as_ref() };
        accumulation.add(&[Span { start: 0, len, slot: 0 }], &mut cells)?;
        Ok(Self { cells, shape, scale })
    }

    /// Takes out the rows of `part`, as when a parent and one child give the other child. Both must come from one
    /// matrix and one [`Gradients`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};
    /// let bins = BinMatrix::new(&device.upload(&[7, 7, 9])?, 3, 1, 64)?;
    /// let gradients = Gradients::with_constant_hessian(&device.upload(&[0.5, 1.0, -2.0])?, 1.0)?;
    /// let (mut parent, rows) = (Histogram::new(&device, &bins, &gradients, None, None)?, device.upload(&[1])?);
    /// parent.subtract(&Histogram::new(&device, &bins, &gradients, Some(rows.slice(..)), None)?)?;
    /// assert_eq!(parent.sums()?.get(7)?, [0.5, 1.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn subtract(&mut self, part: &Self) -> Result<()> {
        if (self.shape, self.scale) != (part.shape, part.scale) {
            return Err(Error::input("histograms of different matrices or gradients cannot be subtracted"));
        }
        Ok(self.cells.update_with(&part.cells, subtract)?)
    }

    /// The sum of gradients and the sum of hessians, `[feature][bin]`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};
    /// let bins = BinMatrix::new(&device.upload(&[7, 7, 9])?, 3, 1, 64)?;
    /// let gradients = Gradients::with_constant_hessian(&device.upload(&[0.5, 1.0, -2.0])?, 1.0)?;
    /// let sums = Histogram::new(&device, &bins, &gradients, None, None)?.sums()?;
    /// assert_eq!(sums.slice(7..10).to_vec()?, [[1.5, 2.0], [0.0, 0.0], [-2.0, 1.0]]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn sums(&self) -> Result<DeviceVec<[f64; 2]>> {
        let (Shape { bins, features, .. }, scale) = (self.shape, self.scale);
        let places = self.cells.device().range(0..self.cells.len()).with(&self.cells);
        Ok(places.map(move |(place, cells)| scale.decode(cells[place % bins * features + place / bins])).collect()?)
    }
}
