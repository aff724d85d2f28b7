//! The positions of the elements that are not zero.

use crate::rows::check_u32;
use crate::{Element, Result, collect, read};
use candle_core::{Layout, Tensor};
use warpline::prelude::*;

/// The position of each element that is not zero, in row-major order, as a `u32` tensor of shape `(count, rank)`.
///
/// A NaN is not zero, and -0 is. The call waits for the device, to learn the count.
pub fn nonzero<T: Element>(tensor: &Tensor) -> Result<Tensor> {
    tensor.dims().iter().try_for_each(|&extent| check_u32(extent))?;
    let offsets = read::<T, _>(&tensor.detach(), |items| {
        Ok(items.iter().enumerate().filter_map(|(offset, item)| (item != T::zero()).then_some(offset)).collect()?)
    })?;

    let strides = Layout::contiguous(tensor.shape()).stride().to_vec();
    let axes: Vec<(usize, usize)> = strides.into_iter().zip(tensor.dims().iter().copied()).collect();
    let axes = offsets.device().upload(&axes)?;
    let shape = [offsets.len(), tensor.rank()];
    let cells = offsets.device().grid_indices(shape).with((&offsets, &axes));
    let coordinates = cells.map(|([found, axis], (offsets, axes))| {
        let (stride, extent) = axes[axis];
        (offsets[found] / stride % extent) as u32
    });
    collect(tensor.device(), &shape[..], coordinates)
}
