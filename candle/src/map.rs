//! A closure on each element.

use crate::{Element, Result, collect, read};
use candle_core::Tensor;
use warpline::{Closure, prelude::*};

/// Applies `function` to each element in one kernel, and gives a tensor of the same shape.
///
/// A tensor that autograd tracks gives [`Error::NoGradient`](crate::Error::NoGradient).
pub fn map<T: Element, U: Element>(tensor: &Tensor, function: impl Fn(T) -> U + Closure) -> Result<Tensor> {
    read(tensor, |items| collect(tensor.device(), tensor.shape(), items.iter().map(function)))
}
