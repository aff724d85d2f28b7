//! Buffers and streams shared with rust-cuda's [cust] 0.3, without a copy.
//!
//! cust does not track which stream uses a buffer, so each function is told. Its types for slices carry no lifetime, so
//! only whole buffers are borrowed, and ours are lent as pointers.
//!
//! ```
//! # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
//! # let Ok(device) = Device::cuda(0) else { return Ok(()) };
//! # let _context = cust::quick_init()?;
//! let (stream, theirs) = (Stream::new(StreamFlags::NON_BLOCKING, None)?, DeviceBuffer::from_slice(&[1, 2, 3])?);
//! assert_eq!(interop::cust::borrow(&device, &theirs, &stream, |x| x.get(2))?, 3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::loan;
use crate::backend::Backend;
use crate::backend::cuda::{ForeignStream, Gpu, Handle, driver};
use crate::runtime::Access;
use crate::{Device, DeviceSlice, DeviceSliceMut, DeviceVec, Error, Item, Result};
use ::cust::memory::{DeviceBuffer, DeviceCopy, DevicePointer};
use ::cust::stream::Stream;
use bytemuck::Pod;
use std::sync::Arc;

/// A device whose work runs on `stream`, which is of the primary context of GPU `index`.
///
/// ```
/// # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
/// let stream = std::sync::Arc::new(stream);
/// assert_eq!(interop::cust::device(0, &stream)?.cuda_stream(), Some(stream.as_inner().cast()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn device(index: usize, stream: &Arc<Stream>) -> Result<Device> {
    let gpu = Gpu::open(index)?;
    // SAFETY: the owner is the stream.
    Ok(Device::new(Backend::Cuda(unsafe { foreign(stream)?.adopt(gpu, Box::new(stream.clone())) }?)))
}

/// Gives `body` cust's `items` to read, after the work of `stream`. It waits for `device` at the end, since cust copies
/// and frees outside any stream's order.
///
/// ```
/// # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
/// let theirs = DeviceBuffer::from_slice(&[1, 2, 3])?;
/// assert_eq!(interop::cust::borrow(&device, &theirs, &stream, |x| x.to_vec())?, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn borrow<T: Item + Pod + DeviceCopy, R>(
    device: &Device,
    items: &DeviceBuffer<T>,
    stream: &Stream,
    body: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>,
) -> Result<R> {
    // SAFETY: `body` only reads.
    unsafe { borrow_as_vector(device, items, stream, |items| body(items.slice(..))) }
}

/// As [`borrow`], for `body` to change the items. After an error their values are unspecified.
///
/// ```
/// # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
/// let mut theirs = DeviceBuffer::from_slice(&[1, 2, 3])?;
/// interop::cust::borrow_mut(&device, &mut theirs, &stream, |mut x| x.copy_from_host(&[4, 5, 6]))?;
/// assert_eq!(theirs.as_host_vec()?, [4, 5, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn borrow_mut<T: Item + Pod + DeviceCopy, R>(
    device: &Device,
    items: &mut DeviceBuffer<T>,
    stream: &Stream,
    body: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<R>,
) -> Result<R> {
    // SAFETY: the borrow is exclusive, and whatever a failure leaves is a valid `Pod`.
    unsafe { borrow_as_vector(device, items, stream, |items| body(items.slice_mut(..))) }
}

/// Gives `body` the address of our `items`, for work that it queues on `stream` to read. It fails if an earlier failure
/// left them half-written.
///
/// ```
/// # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
/// let ours = device.upload(&[1u32, 2])?;
/// let first = interop::cust::lend(&ours, &stream, |x| x.as_raw())?;
/// assert_eq!(interop::cust::lend(ours.slice(1..), &stream, |x| x.as_raw())?, first + 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lend<'a, T: Item + Pod + DeviceCopy, R>(
    items: impl Into<DeviceSlice<'a, T>>,
    stream: &Stream,
    body: impl FnOnce(DevicePointer<T>) -> R,
) -> Result<R> {
    loan::lend(items.into().0, Access::Read, foreign(stream)?, |address| body(DevicePointer::from_raw(address)))
}

/// As [`lend`], for the work to change the items.
///
/// ```
/// # use {cust::prelude::*, warpline::interop, warpline::prelude::{Device, DeviceIterator}};
/// # let Ok(device) = Device::cuda(0) else { return Ok(()) };
/// # let _context = cust::quick_init()?;
/// let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
/// let mut ours = device.upload(&[1u32, 2])?;
/// // SAFETY: there are two items, and the work is on `stream`.
/// interop::cust::lend_mut(&mut ours, &stream, |x| unsafe {
///     cust::memory::DeviceSlice::from_raw_parts_mut(x, 2).set_32_async(7, &stream)
/// })??;
/// assert_eq!(ours.to_vec()?, [7, 7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn lend_mut<'a, T: Item + Pod + DeviceCopy, R>(
    items: impl Into<DeviceSliceMut<'a, T>>,
    stream: &Stream,
    body: impl FnOnce(DevicePointer<T>) -> R,
) -> Result<R> {
    loan::lend(items.into().0, Access::Change, foreign(stream)?, |address| body(DevicePointer::from_raw(address)))
}

/// # Safety
/// `body` leaves the vector in place, and writes only if `items` is borrowed exclusively.
unsafe fn borrow_as_vector<T: DeviceCopy, R>(
    device: &Device,
    items: &DeviceBuffer<T>,
    stream: &Stream,
    body: impl FnOnce(&mut DeviceVec<T>) -> Result<R>,
) -> Result<R> {
    let (ours, address) = (loan::stream_of(device)?, items.as_device_ptr().as_raw());
    // A blocking copy of cust's may still be under way on the default stream.
    ours.follow(Handle::NULL)?;
    if items.len() * size_of::<T>() > 0 {
        let index = ours.gpu_of(address)?;
        if index != ours.gpu.index {
            return Err(Error::DeviceMismatch { expected: device.name(), found: format!("cuda:{index}") });
        }
    }
    let _wait = WaitOnDrop(ours);
    // SAFETY: the buffer is on this GPU, and is borrowed until our work has ended.
    unsafe { loan::borrow(device, foreign(stream)?, (address, items.len()), body) }
}

struct WaitOnDrop<'a>(&'a crate::backend::cuda::Stream);

impl Drop for WaitOnDrop<'_> {
    fn drop(&mut self) {
        // The work has ended even if the wait fails.
        self.0.synchronize().ok();
    }
}

fn foreign(stream: &Stream) -> Result<ForeignStream<'_>> {
    let (handle, mut context) = (Handle(stream.as_inner().cast()), Handle::NULL);
    // SAFETY: the stream is borrowed, so the driver is loaded, and it names the stream's context.
    unsafe {
        driver!(cuStreamGetCtx(handle, &mut context))?;
        Ok(ForeignStream::new(handle, context))
    }
}
