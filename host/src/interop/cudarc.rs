//! Buffers and streams shared with [cudarc] 0.19, without a copy.
//!
//! A loan orders the two streams by events. The host waits only for a write by a closure that can panic.
//!
//! ```
//! # use warpline::{interop, prelude::*};
//! # let Ok(device) = Device::cuda(0) else { return Ok(()) };
//! let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
//! let theirs = stream.clone_htod(&[1, 2, 3])?;
//! assert_eq!(interop::cudarc::borrow(&device, theirs.as_view(), |x| x.to_vec())?, [1, 2, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::loan;
use crate::backend::Backend;
use crate::backend::cuda::{ForeignStream, Gpu, Handle};
use crate::runtime::{Access, RawSlice};
use crate::{Device, DeviceSlice, DeviceSliceMut, Item, Result};
use ::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice as _};
use bytemuck::Pod;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// A device whose work runs on `stream`, which is of a GPU's primary context.
///
/// ```
/// # use warpline::{interop, prelude::*};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let device = interop::cudarc::device(&stream)?;
/// assert_eq!(device.cuda_stream(), Some(stream.cu_stream().cast()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn device(stream: &Arc<CudaStream>) -> Result<Device> {
    let (gpu, owner) = (Gpu::open(stream.context().ordinal())?, Box::new(AssertUnwindSafe(stream.clone())));
    // SAFETY: the owner is the stream.
    Ok(Device::new(Backend::Cuda(unsafe { foreign(stream).adopt(gpu, owner) }?)))
}

/// Gives `body` cudarc's `items` to read, as a slice of `device`.
///
/// ```
/// # use warpline::{interop, prelude::*};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let theirs = stream.clone_htod(&[1, 2, 3])?;
/// assert_eq!(interop::cudarc::borrow(&device, theirs.as_view(), |x| x.iter().sum())?, 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn borrow<T: Item + Pod, R>(
    device: &Device,
    items: CudaView<'_, T>,
    body: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>,
) -> Result<R> {
    let stream = items.stream();
    let (address, _records_read) = items.device_ptr(stream);
    // SAFETY: cudarc orders all writes, and the freeing, with what is queued on `stream` while the guard lives.
    unsafe { loan::borrow(device, foreign(stream), (address, items.len()), |items| body(items.slice(..))) }
}

/// Gives `body` cudarc's `items` to change. After an error their values are unspecified.
///
/// ```
/// # use warpline::{interop, prelude::*};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let mut theirs = stream.clone_htod(&[3, 1, 2])?;
/// interop::cudarc::borrow_mut(&device, theirs.as_view_mut(), |mut x| x.copy_from_host(&[4, 5, 6]))?;
/// assert_eq!(stream.clone_dtoh(&theirs)?, [4, 5, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn borrow_mut<T: Item + Pod, R>(
    device: &Device,
    mut items: CudaViewMut<'_, T>,
    body: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<R>,
) -> Result<R> {
    let (stream, len) = (items.stream().clone(), items.len());
    let (address, _records_write) = items.device_ptr_mut(&stream);
    // SAFETY: cudarc orders all other uses with what is queued on `stream` while the guard lives. Whatever a failure
    // leaves is a valid `Pod`.
    unsafe { loan::borrow(device, foreign(&stream), (address, len), |items| body(items.slice_mut(..))) }
}

/// Gives `body` our `items` to read, as a view on `stream`. It fails if an earlier failure left them half-written.
///
/// ```
/// # use warpline::{interop, prelude::*};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let ours = device.upload(&[1, 2, 3])?;
/// assert_eq!(interop::cudarc::lend(&ours, &stream, |x| stream.clone_dtoh(&x))??, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lend<'a, T: Item + Pod, R>(
    items: impl Into<DeviceSlice<'a, T>>,
    stream: &Arc<CudaStream>,
    body: impl FnOnce(CudaView<'_, T>) -> R,
) -> Result<R> {
    lend_as_slice(items.into().0, Access::Read, stream, |slice| body(slice.as_view()))
}

/// As [`lend`], for `body` to change the items.
///
/// ```
/// # use warpline::{interop, prelude::*};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
/// let mut ours = device.upload(&[1, 2, 3])?;
/// interop::cudarc::lend_mut(&mut ours, &stream, |mut x| stream.memset_zeros(&mut x))??;
/// assert_eq!(ours.to_vec()?, [0; 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lend_mut<'a, T: Item + Pod, R>(
    items: impl Into<DeviceSliceMut<'a, T>>,
    stream: &Arc<CudaStream>,
    body: impl FnOnce(CudaViewMut<'_, T>) -> R,
) -> Result<R> {
    lend_as_slice(items.into().0, Access::Change, stream, |slice| body(slice.as_view_mut()))
}

fn lend_as_slice<T, R>(
    items: RawSlice<'_, T>,
    access: Access,
    stream: &Arc<CudaStream>,
    body: impl FnOnce(&mut CudaSlice<T>) -> R,
) -> Result<R> {
    loan::lend(items, access, foreign(stream), |address| {
        let mut lent = Lent(None);
        // SAFETY: the items are there and written, and `Lent` keeps cudarc from freeing them.
        let slice = lent.0.insert(unsafe { stream.upgrade_device_ptr(address, items.len) });
        // Recording a write makes cudarc's other streams wait for our work too.
        drop(slice.device_ptr_mut(stream));
        body(slice)
    })
}

/// Our memory in cudarc's type.
struct Lent<T>(Option<CudaSlice<T>>);

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        // This also makes its stream wait for any other that used it.
        self.0.take().map(CudaSlice::leak);
    }
}

fn foreign(stream: &CudaStream) -> ForeignStream<'_> {
    // SAFETY: the stream is borrowed, and knows its context.
    unsafe { ForeignStream::new(Handle(stream.cu_stream().cast()), Handle(stream.context().cu_ctx().cast())) }
}
