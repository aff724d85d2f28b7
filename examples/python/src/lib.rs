//! A Python module that runs Rust closures on the tensors of PyTorch, or of any library that speaks DLPack 1.

mod capsule;

use pyo3::exceptions::{PyBufferError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpline::interop::dlpack;
use warpline::{Error, prelude::*};

/// Runs `work` on a tensor's own memory. The caller keeps other threads off the tensor, as for any of its operations.
fn with_items<R: Send>(
    tensor: &Bound<'_, PyAny>,
    work: impl FnOnce(&mut DeviceVec<f32>, &[usize]) -> warpline::Result<R> + Send,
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
    // SAFETY: the tensor is ours and ready for the stream, and the work has ended before this call returns.
    let (mut items, shape) = unsafe { dlpack::import(&device, managed) }.map_err(to_python)?;
    let work_and_wait = || work(&mut items, &shape).and_then(|result| device.synchronize().map(|()| result));
    tensor.py().detach(work_and_wait).map_err(to_python)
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

/// Replaces each number of a float32 tensor by its cosine, `rounds` times over. On a GPU the rounds run as a CUDA graph.
#[pyfunction]
fn repeat_cos_(tensor: &Bound<'_, PyAny>, rounds: usize) -> PyResult<()> {
    with_items(tensor, |items, _| {
        let device = items.device().clone();
        device.record(items, |items, _| items.update(f32::cos))?.replay(rounds).map(drop)
    })
}

/// A tensor in Warpline's memory, which any library's `from_dlpack` takes over.
#[pyclass]
struct Tensor {
    capsule: Option<Py<PyAny>>,
    device: (u32, usize),
}

#[pymethods]
impl Tensor {
    /// Its work has ended, so it is ready for any `stream`.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &mut self,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, usize)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let _ = stream;
        if copy == Some(true) || dl_device.is_some_and(|device| device != self.device) {
            return Err(PyBufferError::new_err("the tensor can be taken over, but not copied"));
        }
        let capsule = self.capsule.take().ok_or_else(|| PyBufferError::new_err("the tensor has been taken over"))?;
        if max_version.is_some_and(|(major, _)| major >= 1) { Ok(capsule) } else { capsule::unversioned(capsule) }
    }

    fn __dlpack_device__(&self) -> (u32, usize) {
        self.device
    }
}

/// The squares of a float32 tensor.
#[pyfunction]
fn squares(tensor: &Bound<'_, PyAny>) -> PyResult<Tensor> {
    let device = tensor.call_method0("__dlpack_device__")?.extract()?;
    let (squares, shape) =
        with_items(tensor, |items, shape| Ok((items.iter().map(|x| x * x).collect()?, shape.to_vec())))?;
    let managed = dlpack::export(squares, &shape).map_err(to_python)?;
    // SAFETY: `export` has just made it.
    Ok(Tensor { capsule: Some(unsafe { capsule::wrap(tensor.py(), managed) }?.unbind()), device })
}

#[pymodule]
mod warpline_torch {
    #[pymodule_export]
    use super::{repeat_cos_, shrink_, squares};
}
