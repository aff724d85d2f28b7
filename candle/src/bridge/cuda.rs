//! candle's GPU memory as Warpline's slices, through the cudarc buffers that hold it.

use crate::{Element, Result};
use candle_core::cuda::{CudaDevice, CudaStorage, DeviceId, cudarc};
use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use warpline::{interop, prelude::*};

thread_local! {
    /// A device is too costly to open in every call. Each thread has its own, as each has its own stream by default.
    static DEVICES: RefCell<HashMap<DeviceId, Device>> = RefCell::default();
}

fn device(gpu: &CudaDevice) -> Result<Device> {
    DEVICES.with_borrow_mut(|devices| match devices.entry(gpu.id()) {
        Entry::Occupied(entry) => Ok(entry.get().clone()),
        Entry::Vacant(entry) => Ok(entry.insert(open(gpu)?).clone()),
    })
}

fn open(gpu: &CudaDevice) -> warpline::Result<Device> {
    let stream = gpu.cuda_stream();
    let per_thread = stream.context().per_thread_stream();
    if stream.cu_stream() == per_thread.cu_stream() {
        // Warpline cannot run on the per-thread stream. Each borrow orders the two streams by events instead.
        Device::cuda(stream.context().ordinal())
    } else {
        interop::cudarc::device(&stream)
    }
}

pub(super) fn read<T: Element, R>(
    storage: &CudaStorage,
    range: Range<usize>,
    body: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>,
) -> Result<R> {
    let items = T::as_cuda_slice(storage)?.slice(range);
    interop::cudarc::borrow(&device(&storage.device)?, items, |items| Ok(body(items)))?
}

/// Allocates `len` elements on `gpu`, and has `fill` write all of them on `device`.
pub(super) fn create<T: Element>(
    gpu: &CudaDevice,
    device: &Device,
    len: usize,
    fill: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>,
) -> Result<CudaStorage> {
    // SAFETY: the buffer is returned only if `fill` has written every element, and any bits are a valid `Pod`.
    let mut items: cudarc::driver::CudaSlice<T> = unsafe { gpu.alloc(len) }?;
    interop::cudarc::borrow_mut(device, items.as_view_mut(), |items| Ok(fill(items)))??;
    Ok(T::wrap_cuda_slice(items, gpu.clone()))
}
