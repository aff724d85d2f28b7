//! The greatest elements of each row.

use crate::rows::{row_length, values_at};
use crate::{Element, Error, Result, collect, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// The `k` greatest values along the last axis, and their `u32` indices. `k` must be from 1 to the length of that axis.
///
/// The greatest value comes first, equal values come in the order of their indices, and a NaN is the greatest value. The
/// values have a gradient if autograd tracks `tensor`.
pub fn top_k<T: Element>(tensor: &Tensor, k: usize) -> Result<(Tensor, Tensor)> {
    let width = row_length(tensor)?;
    if !(1..=width).contains(&k) {
        return Err(Error::InvalidArgument(format!("k is {k}, but must be from 1 to the row's length of {width}")));
    }
    let shape = [&tensor.dims()[..tensor.rank() - 1], &[k]].concat();
    let best =
        read::<T, _>(&tensor.detach(), |items| Ok(items.iter().map(T::to_key).chunks(width).top_k(k).collect()?))?;

    // Every row has `k` elements, so no entry is `None`. A closure that could panic would make the host wait.
    let indices = best.iter().map(|entry| entry.map_or(0, |(index, _)| index as u32));
    let values = best.iter().map(|entry| entry.map_or(T::zero(), |(_, key)| T::from_key(key)));
    let indices = collect(tensor.device(), shape, indices)?;
    let values = values_at(tensor, &indices, || collect(tensor.device(), indices.shape(), values))?;
    Ok((values, indices))
}
