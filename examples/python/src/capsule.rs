//! The capsules in which Python passes DLPack's tensors. Whoever takes a tensor renames its capsule.

use dlpk::DLPackTensor;
use dlpk::sys::{DLManagedTensorVersioned, DLTensor};
use pyo3::{ffi, prelude::*};
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

const FULL: &CStr = c"dltensor_versioned";
const TAKEN: &CStr = c"used_dltensor_versioned";

/// Takes over the tensor in `capsule`.
pub fn take(capsule: &Bound<'_, PyAny>) -> PyResult<NonNull<c_void>> {
    // SAFETY: Python checks the object's type and name, and both names are static.
    unsafe {
        match NonNull::new(ffi::PyCapsule_GetPointer(capsule.as_ptr(), FULL.as_ptr())) {
            Some(tensor) if ffi::PyCapsule_SetName(capsule.as_ptr(), TAKEN.as_ptr()) == 0 => Ok(tensor),
            _ => Err(PyErr::fetch(capsule.py())),
        }
    }
}

/// Puts `tensor` in a capsule, which deletes it unless it is taken.
///
/// # Safety
/// The tensor is valid, and the caller's to give.
pub unsafe fn wrap(python: Python<'_>, tensor: NonNull<c_void>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: by this function's contract. If there is no capsule, the tensor is still ours.
    unsafe {
        Bound::from_owned_ptr_or_err(python, ffi::PyCapsule_New(tensor.as_ptr(), FULL.as_ptr(), Some(destroy)))
            .inspect_err(|_| drop(DLPackTensor::from_raw(tensor.cast())))
    }
}

unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that has kept its name still owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, FULL.as_ptr()) == 1 {
            drop(DLPackTensor::from_ptr(ffi::PyCapsule_GetPointer(capsule, FULL.as_ptr()).cast()));
        }
    }
}

/// A tensor as it was before DLPack 1, which is all that some libraries ask for. It holds on to the newer one.
#[repr(C)]
struct Unversioned {
    tensor: DLTensor,
    newer: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Self),
}

/// The tensor of `capsule` in a capsule of the older kind.
pub fn unversioned(capsule: Py<PyAny>) -> PyResult<Py<PyAny>> {
    const OLDER: &CStr = c"dltensor";

    unsafe extern "C" fn delete(older: *mut Unversioned) {
        // SAFETY: it is the box below, which owns the newer tensor.
        unsafe { drop(DLPackTensor::from_ptr(Box::from_raw(older).newer.cast())) }
    }

    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: a capsule that has kept its name still owns its tensor.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, OLDER.as_ptr()) == 1 {
                delete(ffi::PyCapsule_GetPointer(capsule, OLDER.as_ptr()).cast());
            }
        }
    }

    // SAFETY: the tensor is valid and ours once it is taken. If there is no capsule, it is still ours.
    Python::attach(|python| unsafe {
        let newer = take(capsule.bind(python))?;
        let tensor = newer.cast::<DLManagedTensorVersioned>().read().dl_tensor;
        let older = Box::into_raw(Box::new(Unversioned { tensor, newer: newer.as_ptr(), deleter: delete }));
        let capsule =
            Bound::from_owned_ptr_or_err(python, ffi::PyCapsule_New(older.cast(), OLDER.as_ptr(), Some(destroy)));
        capsule.map(Bound::unbind).inspect_err(|_| delete(older))
    })
}
