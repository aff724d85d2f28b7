//! Vectors over memory that another library allocated.

use crate::backend::cuda::Owner;
use crate::runtime::{Array, Buffer, ForeignMemory};
use crate::{Device, DeviceVec, Error, Result};
use std::ptr;
use warpline_device::{DevicePtr, registers};

/// The `len` items at `start`, as a vector. `owner` is dropped once the work on them has ended.
///
/// # Safety
/// The items are in the memory of `device`, ready for its stream. They stay there, and nothing else makes a conflicting
/// access, until the vector is dropped and its work has ended.
pub(super) unsafe fn vector<T>(
    device: &Device,
    start: *mut T,
    len: usize,
    owner: Option<Owner>,
) -> Result<DeviceVec<T>> {
    let start =
        if len == 0 || size_of::<T>() == 0 { ptr::without_provenance_mut(align_of::<T>().max(16)) } else { start };
    // Every item of our own vectors can move by its widest access, and kernels may count on that.
    if start.is_null() || !start.is_aligned() || !registers::is_aligned(start, 1) {
        let size = size_of::<T>();
        return Err(Error::invalid(format!("the address {start:p} is null or not aligned for items of {size} bytes")));
    }
    let memory = ForeignMemory { start: DevicePtr::new(start.cast()), backend: device.backend().clone(), owner };
    // SAFETY: by this function's contract.
    Ok(DeviceVec(unsafe { Array::over(Buffer::foreign(device, memory), len) }))
}
