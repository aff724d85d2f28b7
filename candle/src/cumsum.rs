//! Running sums along an axis, and their gradient.

use crate::{Float, Result, collect, read};
use candle_core::{CpuStorage, CudaStorage, CustomOp1, Layout, Shape, Storage, Tensor, bail};
use candle_core::{backend::BackendStorage, shape::Dim};
use warpline::prelude::*;

/// The running sums along `axis`, by a scan. `f16` and `bf16` accumulate in `f32`, and each result is rounded once.
///
/// The result has a gradient if autograd tracks `tensor`.
pub fn cumsum<T: Float>(tensor: &Tensor, axis: impl Dim) -> Result<Tensor> {
    let axis = axis.to_index(tensor.shape(), "cumsum")?;
    running_sums::<T>(tensor, axis)
}

fn running_sums<T: Float>(tensor: &Tensor, axis: usize) -> Result<Tensor> {
    let dims = tensor.dims();
    let outer = dims[..axis].iter().product();
    let (grid, grid_axis) = match dims[axis + 1..].iter().product() {
        // Lines whose elements are adjacent are rows.
        1 => ([outer, 1, dims[axis]], 2),
        inner => ([outer, dims[axis], inner], 1),
    };
    let sums = read::<T, _>(&tensor.detach(), |items| {
        if items.is_empty() {
            return Ok(tensor.detach());
        }
        let sums = items.iter().map(T::widen).into_grid(grid).along(grid_axis).inclusive_scan(|a, b| a + b);
        collect(tensor.device(), dims, sums.map(T::narrow))
    })?;
    if !tensor.track_op() || tensor.elem_count() == 0 {
        return Ok(sums);
    }
    Ok(tensor.apply_op1(TrackedSums { sums, axis, running_sums: running_sums::<T> })?)
}

/// Enters finished sums in autograd's graph. candle's forward pass must return storage of its own, so it copies them.
struct TrackedSums {
    sums: Tensor,
    axis: usize,
    running_sums: fn(&Tensor, usize) -> Result<Tensor>,
}

impl CustomOp1 for TrackedSums {
    fn name(&self) -> &'static str {
        "warpline-cumsum"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let (storage, layout) = self.sums.storage_and_layout();
        let Storage::Cpu(sums) = &*storage else { bail!("the sums are not on the CPU") };
        Ok((sums.try_clone(layout)?, layout.shape().clone()))
    }

    fn cuda_fwd(&self, _: &CudaStorage, _: &Layout) -> candle_core::Result<(CudaStorage, Shape)> {
        let (storage, layout) = self.sums.storage_and_layout();
        let Storage::Cuda(sums) = &*storage else { bail!("the sums are not on a GPU") };
        Ok((sums.try_clone(layout)?, layout.shape().clone()))
    }

    /// An element is part of its own sum and of all later ones, so its gradient is a running sum from the far end.
    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> candle_core::Result<Option<Tensor>> {
        let reversed = gradient.contiguous()?.flip(&[self.axis])?;
        Ok(Some((self.running_sums)(&reversed, self.axis)?.flip(&[self.axis])?))
    }
}
