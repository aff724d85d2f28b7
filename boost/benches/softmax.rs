//! The work of `softmax.py`.

use crate::harness::{Bench, Row, from_now_in_stream, signed_fraction, size};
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

pub fn run(bench: &Bench) {
    for shape @ [num, channels, spatial] in SHAPES {
        for (kind, is_log) in [("f32", false), ("log_f32", true)] {
            let name = format!("softmax.{kind}_{num}x{channels}x{spatial}");
            bench.row(&name, num * channels * spatial, |row| forward(row, shape, is_log));
        }
    }
}

fn forward(row: &Row, [num, channels, spatial]: [usize; 3], is_log: bool) -> warpline::Result<()> {
    let [num, spatial] = [num, spatial].map(|side| size(side, side.min(3)));
    let len = num * channels * spatial;
    let softmax = Softmax::new(num, channels, spatial);
    let softmax = if is_log { softmax.log() } else { softmax };
    let input = row.random(len, 1, |bits| 3.0 * signed_fraction(bits))?;
    let mut output = row.zeros::<f32>(len)?;
    row.time(8 * len, || behind_another(row.device, || softmax.forward(&input, &mut output).unwrap()))?;
    let total = output.iter().map(move |entry| f64::from(if is_log { entry.exp() } else { entry })).sum()?;
    row.expect((total / (num * spatial) as f64 - 1.0).abs() < 1e-5)
}

/// The microseconds of `call` when it is queued behind another, as PyTorch's are.
fn behind_another(device: &Device, mut call: impl FnMut()) -> warpline::Result<f64> {
    call();
    from_now_in_stream(device, || {
        call();
        Ok(())
    })
}
