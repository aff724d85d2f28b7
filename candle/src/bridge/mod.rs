//! The two ways between tensors and chains, on which the rest of the crate is built.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;

use crate::{Element, Error, Result};
use candle_core::{Shape, Storage, Tensor, op::BackpropOp};
use warpline::prelude::*;

/// Calls `body` with the tensor's elements in row-major order, as a slice that can start a chain.
///
/// A contiguous tensor is not copied, whatever its offset. Any other is first made contiguous by candle. Nest calls to
/// read several tensors. `body` must not change the tensor in place, which would wait for this call to end.
///
/// A tensor that autograd tracks gives [`Error::NoGradient`], because no gradient flows through a chain.
///
/// ```
/// # use warpline::prelude::*;
/// # use warpline_candle::candle_core::{self, Tensor};
/// let x = Tensor::new(&[1f32, -2.0, 3.0], &candle_core::Device::Cpu)?;
/// let greatest = warpline_candle::read::<f32, _>(&x, |x| Ok(x.iter().fold(f32::MIN, f32::max)?))?;
/// assert_eq!(greatest, 3.0);
/// # Ok::<(), warpline_candle::Error>(())
/// ```
pub fn read<T: Element, R>(tensor: &Tensor, body: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>) -> Result<R> {
    if tensor.dtype() != T::DTYPE {
        return Err(Error::WrongType { expected: T::DTYPE, found: tensor.dtype() });
    }
    if tensor.track_op() {
        return Err(Error::NoGradient);
    }
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    // An empty view may start past the end of its storage.
    let start = if tensor.elem_count() == 0 { 0 } else { layout.start_offset() };
    let range = start..start + tensor.elem_count();
    match &*storage {
        Storage::Cpu(storage) => cpu::read(&storage.as_slice()?[range], body),
        #[cfg(feature = "cuda")]
        Storage::Cuda(storage) => cuda::read(storage, range, body),
        _ => Err(Error::UnsupportedDevice(tensor.device().location())),
    }
}

/// Runs `chain`, and writes its items in row-major order straight into a new tensor on `device`.
///
/// The chain must start from a slice that [`read`] gave for the same device, or from a source on that slice's `device()`.
/// It must yield exactly as many items as `shape` has elements.
///
/// ```
/// # use warpline::prelude::*;
/// # use warpline_candle::{candle_core::{self, Tensor}, collect, read};
/// let x = Tensor::new(&[1f32, 2.0, 3.0], &candle_core::Device::Cpu)?;
/// let reversed = read::<f32, _>(&x, |items| collect(x.device(), x.shape(), items.iter().rev()))?;
/// assert_eq!(reversed.to_vec1::<f32>()?, [3.0, 2.0, 1.0]);
/// # Ok::<(), warpline_candle::Error>(())
/// ```
pub fn collect<T: Element>(
    device: &candle_core::Device,
    shape: impl Into<Shape>,
    chain: impl DeviceIterator<Item = T>,
) -> Result<Tensor> {
    create(device, shape.into(), &chain.device().clone(), |target| {
        let len = target.len();
        match chain.write_to(target)? {
            written if written == len => Ok(()),
            written => Err(Error::InvalidArgument(format!("the chain has {written} items, but the shape needs {len}"))),
        }
    })
}

/// A new tensor on `device`. `fill` writes all of its elements, by chains on `chain_device`.
pub(crate) fn create<T: Element>(
    device: &candle_core::Device,
    shape: Shape,
    chain_device: &Device,
    fill: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>,
) -> Result<Tensor> {
    let len = shape.dims().iter().try_fold(1usize, |len, &extent| len.checked_mul(extent));
    let len = len.ok_or_else(|| Error::InvalidArgument(format!("the shape {shape:?} has too many elements")))?;
    let storage = match device {
        candle_core::Device::Cpu => Storage::Cpu(T::to_cpu_storage_owned(cpu::create(chain_device, len, fill)?)),
        #[cfg(feature = "cuda")]
        candle_core::Device::Cuda(gpu) => Storage::Cuda(cuda::create(gpu, chain_device, len, fill)?),
        _ => return Err(Error::UnsupportedDevice(device.location())),
    };
    Ok(Tensor::from_storage(storage, shape, BackpropOp::none(), false))
}
