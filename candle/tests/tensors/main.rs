//! The operations against candle's own results on the CPU, or against serial Rust where candle has no such operation.
//!
//! With the feature `cuda` and `WARPLINE_DEVICE=cuda`, the tensors under test are on the GPU. They are on a stream of
//! their own if `CANDLE_OWN_STREAM` is set, and otherwise on candle's default stream.

mod bridge;
mod cumsum;
mod ordering;
mod sample;
mod search;
mod types;

use candle_core::{Device, Shape, Tensor, WithDType};
use std::sync::LazyLock;
use warpline_candle::Result;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    if !std::env::var("WARPLINE_DEVICE").is_ok_and(|name| name.starts_with("cuda")) {
        Device::Cpu
    } else if std::env::var_os("CANDLE_OWN_STREAM").is_some() {
        Device::new_cuda_with_stream(0).unwrap()
    } else {
        Device::new_cuda(0).unwrap()
    }
});

/// Scattered whole numbers from -50 to 50 on the device under test. They repeat, and their sums are exact.
fn scattered(shape: impl Into<Shape>) -> Result<Tensor> {
    let shape = shape.into();
    let values = (0..shape.elem_count() as u32).map(|i| ((i.wrapping_mul(2_654_435_761) >> 9) % 101) as f32 - 50.0);
    Ok(Tensor::from_vec(values.collect(), shape, &DEVICE)?)
}

fn on_cpu(tensor: &Tensor) -> Result<Tensor> {
    Ok(tensor.to_device(&Device::Cpu)?.contiguous()?)
}

fn elements<T: WithDType>(tensor: &Tensor) -> Result<Vec<T>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}

#[track_caller]
fn assert_same(found: &Tensor, expected: &Tensor) {
    let numbers =
        |tensor| elements::<f64>(&on_cpu(tensor).unwrap().to_dtype(candle_core::DType::F64).unwrap()).unwrap();
    assert_eq!((found.dims(), found.dtype()), (expected.dims(), expected.dtype()));
    assert_eq!(numbers(found), numbers(expected));
}
