//! Host memory as Warpline's slices. DLPack is the one way to share such memory without a copy.

use crate::{Element, Error, Result};
use dlpk::sys::{DLManagedTensorVersioned, DLTensor};
use dlpk::{DLDataType, DLDevice, DLPackVersion};
use std::ptr::{NonNull, null_mut};
use warpline::{interop::dlpack, prelude::*};

thread_local! {
    /// Each thread has its own device, so that a closure's panic is reported to the thread that ran the closure.
    static DEVICE: std::cell::OnceCell<Device> = const { std::cell::OnceCell::new() };
}

/// The CPU device, or the emulator if `WARPLINE_DEVICE` asks for that.
fn device() -> Result<Device> {
    DEVICE.with(|opened| {
        if let Some(device) = opened.get() {
            return Ok(device.clone());
        }
        let is_emulated = std::env::var("WARPLINE_DEVICE").is_ok_and(|name| name.starts_with("emulator"));
        let device = if is_emulated { Device::best()? } else { Device::cpu() };
        Ok(opened.get_or_init(|| device).clone())
    })
}

pub(super) fn read<T: Element, R>(items: &[T], body: impl FnOnce(DeviceSlice<'_, T>) -> Result<R>) -> Result<R> {
    // SAFETY: the vector is dropped while `items` is borrowed, and `body` gets a slice that cannot write.
    let vector = unsafe { vector_over(&device()?, items.as_ptr().cast_mut(), items.len()) }?;
    body(vector.slice(..))
}

/// Allocates `len` elements, and has `fill` write them on `device`.
pub(super) fn create<T: Element>(
    device: &Device,
    len: usize,
    fill: impl FnOnce(DeviceSliceMut<'_, T>) -> Result<()>,
) -> Result<Vec<T>> {
    let out_of_memory = |()| Error::InvalidArgument(format!("the host has no room for a tensor of {len} elements"));
    let mut items = bytemuck::allocation::try_zeroed_vec(len).map_err(out_of_memory)?;
    // SAFETY: nothing else uses `items` until the vector is dropped. Whatever a failure leaves is a valid `Pod`.
    let mut vector = unsafe { vector_over(device, items.as_mut_ptr(), len) }?;
    fill(vector.slice_mut(..))?;
    device.synchronize()?;
    drop(vector);
    Ok(items)
}

/// A DLPack tensor of one axis, with the extent that it points to.
#[repr(C)]
struct Description {
    tensor: DLManagedTensorVersioned,
    extent: i64,
}

/// A vector over the `len` elements at `start`. Dropping the vector waits for the work on them.
///
/// # Safety
/// Until the vector is dropped, the elements stay in place and nothing else makes a conflicting access.
unsafe fn vector_over<T: Element>(device: &Device, start: *mut T, len: usize) -> Result<DeviceVec<T>> {
    unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
        // SAFETY: the tensor is the first field of a boxed description, and DLPack deletes a tensor once.
        drop(unsafe { Box::from_raw(tensor.cast::<Description>()) });
    }

    let dl_tensor = DLTensor {
        data: start.cast(),
        device: DLDevice::cpu(),
        ndim: 1,
        dtype: DLDataType { code: T::DLPACK_CODE, bits: 8 * size_of::<T>() as u8, lanes: 1 },
        shape: null_mut(),
        strides: null_mut(),
        byte_offset: 0,
    };
    let version = DLPackVersion::current();
    let tensor =
        DLManagedTensorVersioned { version, manager_ctx: null_mut(), deleter: Some(delete), flags: 0, dl_tensor };
    let description = Box::into_raw(Box::new(Description { tensor, extent: len as i64 }));
    // SAFETY: the description was just allocated, and `import` takes it over. The caller vouches for the elements.
    let (vector, _shape) = unsafe {
        (*description).tensor.dl_tensor.shape = &raw mut (*description).extent;
        dlpack::import(device, NonNull::new_unchecked(description).cast())
    }?;
    Ok(vector)
}
