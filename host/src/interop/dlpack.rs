//! Tensors shared with PyTorch, NumPy, CuPy and others through DLPack 1, without a copy.
//!
//! A tensor is a pointer to a `DLManagedTensorVersioned`, so any binding of DLPack will do. `examples/python` takes
//! them from Python's capsules and back.
//!
//! ```
//! use warpline::{Device, interop::dlpack};
//!
//! let device = Device::best()?;
//! let tensor = dlpack::export(device.upload(&[1u8, 2, 3, 4])?, &[2, 2])?;
//! // SAFETY: the tensor is valid, ready and ours alone.
//! assert_eq!(unsafe { dlpack::import::<u8>(&device, tensor) }?.0.to_vec()?, [1, 2, 3, 4]);
//! # Ok::<(), warpline::Error>(())
//! ```

use super::foreign;
use crate::runtime::{Access, Job};
use crate::{Device, DeviceVec, Error, IndexedDeviceIterator, Item, Result};
use dlpk::sys::{self, DLManagedTensorVersioned as Managed, DLTensor};
use dlpk::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLPackVersion};
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::slice;

/// What a tensor can hold: integers of 8 to 64 bits, `f32`, `f64` and `bool`. The feature `half` adds the `half` crate's
/// `f16` and `bf16`.
///
/// ```
/// fn accepts<T: warpline::interop::dlpack::Element>() {}
/// accepts::<f32>();
/// ```
pub trait Element: Item + 'static + sealed::Typed {}

mod sealed {
    use crate::{DeviceVec, Result};

    pub trait Typed: Sized {
        const DATA_TYPE: dlpk::DLDataType;

        /// Fails unless another library's bytes are valid items. Any bytes are a valid number.
        fn check(_items: &DeviceVec<Self>) -> Result<()> {
            Ok(())
        }
    }
}

macro_rules! numbers {
    ($code:ident: $($type:ty),*) => {$(
        impl Element for $type {}

        impl sealed::Typed for $type {
            const DATA_TYPE: DLDataType =
                DLDataType { code: DLDataTypeCode::$code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }
    )*};
}

numbers!(kDLInt: i8, i16, i32, i64);
numbers!(kDLUInt: u8, u16, u32, u64);
numbers!(kDLFloat: f32, f64);
#[cfg(feature = "half")]
numbers!(kDLFloat: half::f16);
#[cfg(feature = "half")]
numbers!(kDLBfloat: half::bf16);

impl Element for bool {}

impl sealed::Typed for bool {
    const DATA_TYPE: DLDataType = DLDataType { code: DLDataTypeCode::kDLBool, bits: 8, lanes: 1 };

    // This is inlined so that only programs that import `bool`s get its kernel.
    #[inline(always)]
    fn check(items: &DeviceVec<bool>) -> Result<()> {
        let bytes = items.cast::<u8>()?;
        let Some(index) = bytes.iter().position(|byte| byte > 1)? else { return Ok(()) };
        let byte = bytes.get(index)?;
        Err(Error::invalid(format!("item {index} of the tensor is {byte}, but a bool must be 0 or 1")))
    }
}

/// Takes over `tensor`, and gives its items and its shape. It must be writable, row-major without gaps, of `T`, and on
/// `device`. Dropping the vector waits for its stream and calls the tensor's deleter; an error calls it at once.
///
/// A tensor of `bool`s is refused if any of its bytes is not 0 or 1. That check reads the tensor once, and waits.
///
/// # Safety
/// `tensor` is a valid `DLManagedTensorVersioned` that the caller owns, whose deleter may run on any thread. Its items
/// are ready for [`Device::cuda_stream`], which is what Python's `__dlpack__(stream=…)` arranges. Nothing else uses
/// them while Warpline's work on them is queued or running. While a vector of `bool`s lives, nothing else writes any
/// byte but 0 or 1 to it.
///
/// ```
/// use warpline::{interop::dlpack, prelude::*};
///
/// let device = Device::best()?;
/// let tensor = dlpack::export(device.upload(&[1.0f32, 2.0])?, &[2, 1])?;
/// // SAFETY: the tensor is valid, ready and ours alone.
/// let (items, shape) = unsafe { dlpack::import::<f32>(&device, tensor) }?;
/// assert_eq!((items.iter().sum()?, shape), (3.0, vec![2, 1]));
/// # Ok::<(), warpline::Error>(())
/// ```
pub unsafe fn import<T: Element>(device: &Device, tensor: NonNull<c_void>) -> Result<(DeviceVec<T>, Vec<usize>)> {
    let owner = Imported(tensor.cast());
    let tensor = owner.writable()?;
    if tensor.device != place_of(device) {
        return Err(Error::DeviceMismatch { expected: device.name(), found: tensor.device.to_string() });
    }
    if tensor.dtype != T::DATA_TYPE {
        return Err(Error::invalid(format!("the tensor holds {}, not {}", tensor.dtype, T::DATA_TYPE)));
    }
    // SAFETY: the tensor is valid.
    let shape = unsafe { row_major_shape(&tensor) }?;
    let (start, len) = (tensor.data.wrapping_byte_add(tensor.byte_offset as usize), count(&shape)?);
    // SAFETY: by this function's contract; the items are adjacent and on this device. Nothing reads them as `T` until
    // they have passed the check.
    let items = unsafe { foreign::vector(device, start.cast(), len, Some(Box::new(owner))) }?;
    T::check(&items)?;
    Ok((items, shape))
}

/// Turns `items` into a row-major `DLManagedTensorVersioned` of `shape`, which the caller owns.
///
/// It waits, so the tensor is ready for any stream. Its deleter waits for the whole GPU, as `cudaFree` does, since the
/// consumer may still have work queued.
///
/// ```
/// use warpline::{interop::dlpack, prelude::*};
///
/// let tensor = dlpack::export(Device::best()?.upload(&[0u8; 6])?, &[2, 3])?;
/// // SAFETY: the tensor is valid and ours.
/// assert_eq!(unsafe { dlpk::DLPackTensor::from_raw(tensor.cast()) }.shape(), [2, 3]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn export<T: Element>(items: DeviceVec<T>, shape: &[usize]) -> Result<NonNull<c_void>> {
    Error::unless_equal(items.len(), count(shape)?)?;
    let ndim = i32::try_from(shape.len()).map_err(|_| Error::TooLong)?;
    let start = Job::run(items.device(), |job| {
        let start = items.raw().bind(job, Access::Read)?;
        items.raw().prepare_untracked_write()?;
        job.wait().map(|()| start)
    })?;
    let mut shape: Vec<i64> = shape.iter().map(|&extent| extent as i64).collect();
    let mut strides = row_major_strides(&shape);
    let dl_tensor = DLTensor {
        data: if items.is_empty() { null_mut() } else { start.as_ptr().cast() },
        device: place_of(items.device()),
        ndim,
        dtype: T::DATA_TYPE,
        shape: shape.as_mut_ptr(),
        strides: strides.as_mut_ptr(),
        byte_offset: 0,
    };
    let (version, deleter) = (DLPackVersion::current(), Some(delete::<T> as _));
    let tensor = Managed { version, manager_ctx: null_mut(), deleter, flags: 0, dl_tensor };
    Ok(NonNull::from(Box::leak(Box::new(Exported { tensor, items, shape, strides }))).cast())
}

/// A tensor of ours, followed by all that it points to.
#[repr(C)]
struct Exported<T> {
    tensor: Managed,
    items: DeviceVec<T>,
    shape: Vec<i64>,
    strides: Vec<i64>,
}

unsafe extern "C" fn delete<T: Element>(tensor: *mut Managed) {
    // SAFETY: `export` leaked this box, which starts with the tensor, and a deleter is called once.
    let exported = unsafe { Box::from_raw(tensor.cast::<Exported<T>>()) };
    if let Some(stream) = exported.items.device().backend().cuda() {
        stream.gpu.synchronize();
    }
}

/// A valid tensor of another library's. Until it is checked, only the version and the deleter may be read.
struct Imported(NonNull<Managed>);

// SAFETY: the deleter may run on any thread.
unsafe impl Send for Imported {}
// SAFETY: a shared reference only reads.
unsafe impl Sync for Imported {}

impl Imported {
    fn writable(&self) -> Result<DLTensor> {
        let managed = self.0.as_ptr();
        // SAFETY: the tensor is valid. Its enums are read as numbers first, since later minor versions add to them.
        unsafe {
            let major = (*managed).version.major;
            if major != sys::DLPACK_MAJOR_VERSION {
                return Err(Error::invalid(format!("the tensor is of DLPack {major}, not 1")));
            }
            if (*managed).flags & sys::DLPACK_FLAG_BITMASK_READ_ONLY != 0 {
                return Err(Error::invalid("the tensor is read-only: pass a copy"));
            }
            let place = (&raw const (*managed).dl_tensor.device.device_type).cast::<u32>().read();
            if place != DLDeviceType::kDLCPU as u32 && place != DLDeviceType::kDLCUDA as u32 {
                return Err(Error::invalid(format!("the tensor's device is of type {place}, neither CPU nor CUDA")));
            }
            let code = (&raw const (*managed).dl_tensor.dtype.code).cast::<u8>().read();
            if code > DLDataTypeCode::kDLFloat4_e2m1fn as u8 {
                return Err(Error::invalid(format!("the tensor holds an unknown type, of code {code}")));
            }
            Ok((*managed).dl_tensor)
        }
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: we own the tensor, and every version has its deleter here.
        unsafe {
            if let Some(deleter) = (*self.0.as_ptr()).deleter {
                deleter(self.0.as_ptr());
            }
        }
    }
}

fn place_of(device: &Device) -> DLDevice {
    device.backend().cuda().map_or(DLDevice::cpu(), |stream| DLDevice::cuda(stream.gpu.index as i32))
}

/// The items in `shape`. It fails unless every extent and stride fits an `i64`.
fn count(shape: &[usize]) -> Result<usize> {
    let span = shape.iter().try_fold(1i64, |span, &extent| span.checked_mul(extent.max(1).try_into().ok()?));
    span.map(|_| shape.iter().product()).ok_or(Error::TooLong)
}

/// `shape` has passed [`count`].
fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
}

/// # Safety
/// The tensor's shape and strides are null or hold `ndim` numbers.
unsafe fn row_major_shape(tensor: &DLTensor) -> Result<Vec<usize>> {
    let negative = |_| Error::invalid("the tensor's shape is negative");
    let axes = usize::try_from(tensor.ndim).map_err(negative)?;
    // SAFETY: by this function's contract.
    let read = |list: *mut i64| if list.is_null() { &[] } else { unsafe { slice::from_raw_parts(list, axes) } };
    let (extents, strides) = (read(tensor.shape), read(tensor.strides));
    Error::unless_equal(extents.len(), axes)?;
    let shape = extents.iter().map(|&extent| extent.try_into().map_err(negative)).collect::<Result<Vec<_>>>()?;
    // A stride that is never taken may be anything, and none at all means row-major.
    if count(&shape)? > 0
        && strides.iter().zip(row_major_strides(extents)).zip(extents).any(|((&is, ought), &n)| n > 1 && is != ought)
    {
        return Err(Error::invalid(format!(
            "the tensor is not contiguous in row-major order: its shape is {shape:?} and its strides are {strides:?}"
        )));
    }
    Ok(shape)
}
