//! The distinct values of a tensor.

use crate::rows::check_u32;
use crate::{Element, Result, collect, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// The distinct values of the whole tensor in ascending order, and how often each occurs, as `u32`.
///
/// Both zeros count as one value, and so do all NaNs, which come last. The call waits for the device, to learn the number
/// of values. A tensor that autograd tracks gives [`Error::NoGradient`](crate::Error::NoGradient).
pub fn unique<T: Element>(tensor: &Tensor) -> Result<(Tensor, Tensor)> {
    check_u32(tensor.elem_count())?;
    let mut keys = read::<T, _>(tensor, |items| Ok(items.iter().map(T::to_key).collect()?))?;
    keys.sort()?;
    let runs = keys.device().repeat(1u32, keys.len()).runs(&keys).reduce(u32::wrapping_add).collect()?;
    let values = collect(tensor.device(), runs.len(), runs.iter().map(|(key, _)| T::from_key(key)))?;
    let counts = collect(tensor.device(), runs.len(), runs.iter().map(|(_, count)| count))?;
    Ok((values, counts))
}
