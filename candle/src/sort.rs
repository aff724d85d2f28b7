//! Stable sorts of rows of any length.

use crate::rows::{row_length, values_at};
use crate::{Element, Result, collect, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// The direction of a sort. Equal elements keep their order in both, and a NaN is the greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The least element comes first.
    Ascending,
    /// The greatest element comes first.
    Descending,
}

/// Sorts along the last axis, and gives the values and the `u32` index in its row that each came from.
///
/// The values have a gradient if autograd tracks `tensor`.
pub fn sort<T: Element>(tensor: &Tensor, order: Order) -> Result<(Tensor, Tensor)> {
    let (keys, indices) = sort_rows::<T>(tensor, order)?;
    let indices = unmirror(tensor, order, indices.iter())?;
    let values = values_at(tensor, &indices, || unmirror(tensor, order, keys.iter().map(T::from_key)))?;
    Ok((values, indices))
}

/// The indices that [`sort`] gives, without the values.
pub fn argsort<T: Element>(tensor: &Tensor, order: Order) -> Result<Tensor> {
    let (_keys, indices) = sort_rows::<T>(tensor, order)?;
    unmirror(tensor, order, indices.iter())
}

/// Sorts each row's keys in ascending order, with their indices.
///
/// For a descending order the whole tensor is mirrored first, and [`unmirror`] turns the result back. That keeps equal
/// elements in order, and lets both directions share their sort kernels.
fn sort_rows<T: Element>(tensor: &Tensor, order: Order) -> Result<(DeviceVec<T::Key>, DeviceVec<u32>)> {
    let width = row_length(tensor)?;
    read::<T, _>(&tensor.detach(), |items| {
        let rows = items.len() / width.max(1);
        let columns = items.device().grid_indices([rows, width]).map(|[_, column]| column as u32);
        let pairs = items.iter().map(T::to_key).zip(columns);
        let (mut keys, mut indices) = match order {
            Order::Ascending => pairs.unzip()?,
            Order::Descending => pairs.rev().unzip()?,
        };
        keys.chunks_mut(width.max(1)).sort_with(&mut indices)?;
        Ok((keys, indices))
    })
}

/// Stores a result of [`sort_rows`] in the shape of `like`.
fn unmirror<T: Element>(like: &Tensor, order: Order, items: impl IndexedDeviceIterator<Item = T>) -> Result<Tensor> {
    match order {
        Order::Ascending => collect(like.device(), like.shape(), items),
        Order::Descending => collect(like.device(), like.shape(), items.rev()),
    }
}
