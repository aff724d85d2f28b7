//! The work of `torch_bench.py`.

use crate::Bench;
use crate::common::from_now_in_stream;
use crate::common::random::signed_unit;
use warpline::prelude::*;
use warpline_boost::softmax::Softmax;

const SHAPES: [[usize; 3]; 7] = [
    [1 << 22, 10, 1],
    [1 << 16, 1000, 1],
    [2048, 32768, 1],
    [512, 131072, 1],
    [64, 21, 65536],
    [256, 1000, 196],
    [1, 10, 1 << 23],
];

pub fn run(bench: &Bench) -> warpline::Result<()> {
    for [num, channels, spatial] in SHAPES {
        let (len, softmax) = (num * channels * spatial, Softmax::new(num, channels, spatial));
        for (operation, softmax, is_log) in [("softmax", softmax, false), ("log_softmax", softmax.log(), true)] {
            let name = format!("torch.{operation}_f32_{num}x{channels}x{spatial}");
            if !bench.wants(&[&name]) {
                continue;
            }
            let (input, mut output) = (bench.random(len, 1, |bits| 3.0 * signed_unit(bits))?, bench.zeros(len)?);
            bench.measure(&name, len, 8 * len, || {
                behind_another(&bench.device, || softmax.forward(&input, &mut output).unwrap())
            })?;
            let total = output.iter().map(move |entry| f64::from(if is_log { entry.exp() } else { entry })).sum()?;
            assert!((total / (num * spatial) as f64 - 1.0).abs() < 1e-5, "the lanes of {name} do not add up to 1");
        }
    }
    Ok(())
}

/// The microseconds of `call` when it is queued behind another, as PyTorch's are.
fn behind_another(device: &Device, mut call: impl FnMut()) -> warpline::Result<f64> {
    call();
    from_now_in_stream(device, || {
        call();
        Ok(())
    })
}
