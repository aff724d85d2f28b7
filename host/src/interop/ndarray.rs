//! Copies to and from [ndarray] 0.17. A vector holds an array's items in row-major order.
//!
//! ```
//! use warpline::{Device, interop};
//!
//! let mut x = interop::ndarray::upload(&Device::best()?, &ndarray::array![[1, 2], [3, 4]])?;
//! x.update(|x| 10 * x)?;
//! assert_eq!(interop::ndarray::download(&x, (2, 2))?, ndarray::array![[10, 20], [30, 40]]);
//! # Ok::<(), warpline::Error>(())
//! ```

use crate::{Device, DeviceSlice, DeviceVec, Error, Item, Result};
use ::ndarray::{Array, ArrayRef, Dimension, IntoDimension};

/// Copies `array`, of any layout, to the device. One that is not row-major is gathered on the host first.
///
/// ```
/// use warpline::{interop, prelude::*};
///
/// let matrix = ndarray::array![[1, 2], [3, 4]];
/// assert_eq!(interop::ndarray::upload(&Device::best()?, &matrix.t())?.to_vec()?, [1, 3, 2, 4]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn upload<T: Item + 'static, D: Dimension>(device: &Device, array: &ArrayRef<T, D>) -> Result<DeviceVec<T>> {
    if let Some(items) = array.as_slice() {
        return device.upload(items);
    }
    // A broadcast view can have far more items than memory holds.
    let (mut items, bytes) = (Vec::new(), array.len().saturating_mul(size_of::<T>()));
    items.try_reserve_exact(array.len()).map_err(|_| Error::OutOfMemory { bytes })?;
    array.iter().for_each(|&item| items.push(item));
    device.upload(&items)
}

/// Copies `items` to a new array of `shape`, which must have as many.
///
/// ```
/// use warpline::{interop, prelude::*};
///
/// let x = Device::best()?.range(0..6).collect()?;
/// assert_eq!(interop::ndarray::download(&x, (2, 3))?, ndarray::array![[0, 1, 2], [3, 4, 5]]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn download<'a, T: Item + 'static, S: IntoDimension>(
    items: impl Into<DeviceSlice<'a, T>>,
    shape: S,
) -> Result<Array<T, S::Dim>> {
    let (items, shape) = (items.into(), shape.into_dimension());
    Error::unless_equal(items.len(), shape.size_checked().ok_or(Error::TooLong)?)?;
    Array::from_shape_vec(shape, items.to_vec()?).map_err(|_| Error::TooLong)
}

/// Copies `items` over `array`, of any layout, which must have as many.
///
/// ```
/// use warpline::{interop, prelude::*};
///
/// let mut matrix = ndarray::Array2::zeros((2, 2));
/// interop::ndarray::download_to(&Device::best()?.upload(&[7, 8])?, &mut matrix.column_mut(1))?;
/// assert_eq!(matrix, ndarray::array![[0, 7], [0, 8]]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn download_to<'a, T: Item + 'static, D: Dimension>(
    items: impl Into<DeviceSlice<'a, T>>,
    array: &mut ArrayRef<T, D>,
) -> Result<()> {
    let items = items.into();
    match array.as_slice_mut() {
        Some(places) => items.copy_to_host(places),
        None => download(items, array.raw_dim()).map(|copy| array.assign(&copy)),
    }
}
