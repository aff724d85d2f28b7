//! The positions of the elements that are not zero.

use crate::bridge::create;
use crate::rows::check_u32;
use crate::{Element, Result, read};
use candle_core::Tensor;
use warpline::prelude::*;

/// The position of each element that is not zero, in row-major order, as a `u32` tensor of shape `(count, rank)`.
///
/// A NaN is not zero, and -0 is. The call waits for the device, to learn the count.
pub fn nonzero<T: Element>(tensor: &Tensor) -> Result<Tensor> {
    tensor.dims().iter().try_for_each(|&extent| check_u32(extent))?;
    let extents = Vec::from_iter(tensor.dims().iter().map(|&extent| Divisor::new(extent)));
    read::<T, _>(&tensor.detach(), |items| {
        let extents = items.device().upload(&extents)?;
        let offsets =
            items.iter().enumerate().filter_map(|(offset, item)| (item != T::zero()).then_some(offset)).collect()?;
        create::<u32>(tensor.device(), (offsets.len(), tensor.rank()).into(), items.device(), |mut positions| {
            let found = offsets.iter().enumerate().with((&extents, positions.atomic()));
            Ok(found.for_each(|((number, offset), (extents, positions))| {
                let Some(last_axis) = extents.len().checked_sub(1) else { return };
                let first = number * extents.len();
                let mut rest = offset as u64;
                for axis in (0..last_axis).rev() {
                    let (quotient, coordinate) = extents[axis + 1].divide(rest);
                    positions.store(first + axis + 1, coordinate as u32);
                    rest = quotient;
                }
                positions.store(first, rest as u32);
            })?)
        })
    })
}

/// A number to divide by. A GPU multiplies by its reciprocal several times as fast.
#[derive(Clone, Copy)]
struct Divisor {
    value: u64,
    reciprocal: u64,
}

impl Divisor {
    /// A `value` of 0 divides nothing, but may be the extent of an empty tensor.
    fn new(value: usize) -> Self {
        Self { value: value as u64, reciprocal: u64::MAX / value.max(1) as u64 }
    }

    /// The quotient and the remainder.
    #[inline]
    fn divide(self, number: u64) -> (u64, u64) {
        // This is the quotient or one less.
        let low = ((u128::from(number) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = number - low * self.value;
        if rest < self.value { (low, rest) } else { (low + 1, rest - self.value) }
    }
}
