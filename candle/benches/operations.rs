//! Times each operation on `f32`, beside candle's where candle has one. `operations.py` times PyTorch on the same shapes.
//!
//! It uses GPU 0 with the feature `cuda`. Otherwise it uses the CPU, with shorter tensors. With `DEFAULT_POOL` set, it
//! leaves the driver's memory pool as it is.

use candle_core::{D, Device, Tensor};
use std::time::Instant;
use warpline_candle::{Order, Result, Sampling, Side};

const WARM_UPS: usize = 3;
const RUNS: usize = 21;
/// candle's `cumsum` makes a square matrix of the row's length.
const CANDLE_LONGEST_SUM: usize = 1 << 14;
/// candle's sort on a GPU holds a row's indices in 48 KB of shared memory, padded to a power of two.
const CANDLE_LONGEST_SORT: usize = 1 << 13;

/// Prints the median time of a call, with the wait for the device.
fn time<R, E>(x: &Tensor, operation: &str, library: &str, call: impl Fn() -> Result<R, E>) -> Result<()>
where
    warpline_candle::Error: From<E>,
{
    let mut times = Vec::new();
    for _ in 0..WARM_UPS + RUNS {
        x.device().synchronize()?;
        let start = Instant::now();
        let result = call()?;
        x.device().synchronize()?;
        times.push(start.elapsed());
        drop(result);
    }
    let times = &mut times[WARM_UPS..];
    times.sort();
    let (rows, width) = x.dims2()?;
    println!("{operation},{rows},{width},{library},{:.1}", times[RUNS / 2].as_secs_f64() * 1e6);
    Ok(())
}

fn time_all(x: &Tensor) -> Result<()> {
    let width = x.dim(D::Minus1)?;
    time(x, "map", "warpline", || warpline_candle::map(x, |x: f32| (x * 2.0 + 1.0).max(0.0)))?;
    time(x, "map", "candle", || x.affine(2.0, 1.0)?.relu())?;

    time(x, "cumsum", "warpline", || warpline_candle::cumsum::<f32>(x, D::Minus1))?;
    if width <= CANDLE_LONGEST_SUM {
        time(x, "cumsum", "candle", || x.cumsum(D::Minus1))?;
    }

    time(x, "sort", "warpline", || warpline_candle::sort::<f32>(x, Order::Ascending))?;
    time(x, "argsort", "warpline", || warpline_candle::argsort::<f32>(x, Order::Ascending))?;
    if width <= CANDLE_LONGEST_SORT {
        time(x, "sort", "candle", || x.sort_last_dim(true))?;
        time(x, "argsort", "candle", || x.arg_sort_last_dim(true))?;
    }
    time(x, "top_k", "warpline", || warpline_candle::top_k::<f32>(x, 50))?;

    let half_zeros = x.relu()?;
    time(x, "nonzero", "warpline", || warpline_candle::nonzero::<f32>(&half_zeros))?;
    let rounded = (x * 1000.0)?.round()?;
    time(x, "unique", "warpline", || warpline_candle::unique::<f32>(&rounded))?;
    let (sorted, _) = warpline_candle::sort::<f32>(&x.get(0)?, Order::Ascending)?;
    time(x, "searchsorted", "warpline", || warpline_candle::searchsorted::<f32>(&sorted, x, Side::Left))?;

    let top_k = Sampling { top_k: Some(50), ..Sampling::default() };
    time(x, "sample_top_k", "warpline", || warpline_candle::sample::<f32>(x, top_k, 1))?;
    let top_p = Sampling { top_p: Some(0.9), ..Sampling::default() };
    time(x, "sample_top_p", "warpline", || warpline_candle::sample::<f32>(x, top_p, 1))
}

/// Makes the pool that candle allocates from keep freed memory, as PyTorch's does. By default the driver takes it back at
/// each synchronization, so each timed call of either library would map its result's memory anew.
#[cfg(feature = "cuda")]
fn keep_freed_memory(device: &Device) -> candle_core::Result<()> {
    use candle_core::cuda::WrapErr;
    use candle_core::cuda::cudarc::driver::{result, sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD};

    let gpu = device.as_cuda_device()?.cuda_stream().context().cu_device();
    let mut bytes = u64::MAX;
    // SAFETY: the GPU is open, and this attribute is a `u64`.
    unsafe {
        let pool = result::device::get_mem_pool(gpu).w()?;
        result::mem_pool::set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut bytes).cast()).w()
    }
}

fn main() -> Result<()> {
    let (device, shapes) = if cfg!(feature = "cuda") {
        (Device::new_cuda_with_stream(0)?, &[(16_384, 1024), (64, 131_072), (1, 131_072), (1, 1 << 24)][..])
    } else {
        (Device::Cpu, &[(16, 128), (1, 1024)][..])
    };
    #[cfg(feature = "cuda")]
    if std::env::var_os("DEFAULT_POOL").is_none() {
        keep_freed_memory(&device)?;
    }
    println!("operation,rows,width,library,microseconds");
    shapes.iter().try_for_each(|&shape| time_all(&Tensor::randn(0f32, 1.0, shape, &device)?))
}
