//! Binary searches of a sorted tensor.

use crate::rows::check_u32;
use crate::{Element, Error, Result, collect, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// Where [`searchsorted`] puts a query among elements that equal it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

/// For each query, the `u32` index at which inserting it would keep `sorted` in order. The result has the queries' shape.
///
/// `sorted` must have one axis. Unless it is in ascending order with any NaNs last, the indices are unspecified.
pub fn searchsorted<T: Element>(sorted: &Tensor, queries: &Tensor, side: Side) -> Result<Tensor> {
    check_u32(sorted.dims1()?)?;
    let (device, shape) = (queries.device(), queries.shape());
    if !sorted.device().same_device(device) {
        return Err(Error::InvalidArgument("the sorted tensor and the queries are on different devices".into()));
    }
    read::<T, _>(&sorted.detach(), |sorted| {
        read::<T, _>(&queries.detach(), |queries| {
            let sorted = sorted.iter().map(T::to_key);
            let queries = queries.iter().map(T::to_key);
            match side {
                Side::Left => collect(device, shape, sorted.lower_bound(queries).map(|index| index as u32)),
                Side::Right => collect(device, shape, sorted.upper_bound(queries).map(|index| index as u32)),
            }
        })
    })
}
