//! The distinct values of a tensor.

use crate::rows::check_u32;
use crate::{Element, Result, collect, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// The distinct values of the whole tensor in ascending order, and how often each occurs, as `u32`.
///
/// Both zeros count as +0, and all NaNs as one, which comes last. The call waits for the device, to learn the number of
/// values. A tensor that autograd tracks gives [`Error::NoGradient`](crate::Error::NoGradient).
pub fn unique<T: Element>(tensor: &Tensor) -> Result<(Tensor, Tensor)> {
    check_u32(tensor.elem_count())?;
    let mut keys = read::<T, _>(tensor, |items| Ok(items.iter().map(T::to_ordinal).collect()?))?;
    keys.sort()?;
    let len = keys.len();
    let runs = keys.iter().enumerate().map(|(index, key)| Run { key, start: index as u32 }).dedup().collect()?;
    let values = collect(tensor.device(), runs.len(), runs.iter().map(|run| T::from_ordinal(run.key)))?;
    let counts = runs.iter().enumerate().with(&runs).map(move |((number, run), runs)| {
        runs.get(number + 1).map_or(len as u32, |next| next.start).wrapping_sub(run.start)
    });
    Ok((values, collect(tensor.device(), runs.len(), counts)?))
}

/// The sorted keys from `start` on that equal `key`. Runs are compared by their keys, so `dedup` keeps the earliest start.
#[derive(Clone, Copy)]
struct Run<K> {
    key: K,
    start: u32,
}

impl<K: PartialEq> PartialEq for Run<K> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}
