//! What the operations along a tensor's last axis share.

use crate::{Error, Result};
use candle_core::{D, Tensor};

/// The length of the last axis, whose indices must fit in `u32`.
pub(crate) fn row_length(tensor: &Tensor) -> Result<usize> {
    let length = tensor.dim(D::Minus1)?;
    check_u32(length)?;
    Ok(length)
}

/// Fails unless `count` fits in `u32`, which is the type of candle's indices.
pub(crate) fn check_u32(count: usize) -> Result<()> {
    let too_many = |_| Error::InvalidArgument(format!("{count} elements are too many for indices of type u32"));
    u32::try_from(count).map(drop).map_err(too_many)
}

/// The elements at `indices` of each row. If autograd tracks `tensor`, candle gathers them, which gives them a gradient.
/// Otherwise `untracked` makes them.
pub(crate) fn values_at(
    tensor: &Tensor,
    indices: &Tensor,
    untracked: impl FnOnce() -> Result<Tensor>,
) -> Result<Tensor> {
    if tensor.track_op() && indices.elem_count() > 0 {
        Ok(tensor.contiguous()?.gather(indices, D::Minus1)?)
    } else {
        untracked()
    }
}
