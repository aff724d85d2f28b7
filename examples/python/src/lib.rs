//! A Python module that runs Rust closures on the tensors of PyTorch, or of any library that speaks DLPack 1.

mod capsule;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpline::interop::dlpack;
use warpline::{Error, prelude::*};

/// Runs `work` on a tensor's own memory. The caller keeps other threads off the tensor, as for any of its operations.
fn with_items<R>(
    tensor: &Bound<'_, PyAny>,
    work: impl FnOnce(&mut DeviceVec<f32>, &[usize]) -> warpline::Result<R>,
) -> PyResult<R> {
    let device = match tensor.call_method0("__dlpack_device__")?.extract::<(u32, usize)>()? {
        (kind, index) if kind == dlpk::DLDeviceType::kDLCUDA as u32 => Device::cuda(index).map_err(to_python)?,
        _ => Device::cpu(),
    };
    let request = PyDict::new(tensor.py());
    request.set_item("stream", device.cuda_stream().map(|stream| stream.addr()))?;
    request.set_item("max_version", (1, 0))?;
    request.set_item("copy", false)?;
    let managed = capsule::take(&tensor.call_method("__dlpack__", (), Some(&request))?)?;
    // SAFETY: the tensor is ours and ready for the stream, and the work has ended before Python runs again.
    let (mut items, shape) = unsafe { dlpack::import(&device, managed) }.map_err(to_python)?;
    let result = work(&mut items, &shape).map_err(to_python)?;
    device.synchronize().map_err(to_python)?;
    Ok(result)
}

fn to_python(error: Error) -> PyErr {
    match error {
        Error::InvalidArgument { .. } | Error::DeviceMismatch { .. } => PyValueError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// Moves each number of a float32 tensor towards zero by `amount`, in place.
#[pyfunction]
fn shrink_(tensor: &Bound<'_, PyAny>, amount: f32) -> PyResult<()> {
    with_items(tensor, |items, _| items.update(move |x| (x.abs() - amount).max(0.0).copysign(x)))
}

/// The squares of a float32 tensor, in Warpline's memory, as a capsule for `torch.from_dlpack`.
#[pyfunction]
fn squares<'py>(tensor: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let managed = with_items(tensor, |items, shape| dlpack::export(items.iter().map(|x| x * x).collect()?, shape))?;
    // SAFETY: `export` has just made it.
    unsafe { capsule::wrap(tensor.py(), managed) }
}

#[pymodule]
mod warpline_torch {
    #[pymodule_export]
    use super::{shrink_, squares};
}
