//! Closures that call other crates, against the host.

use half::{bf16, f16};
use nalgebra::{Matrix3, Matrix4, Vector3};
use num_complex::Complex;
use warpline::prelude::*;

fn check(name: &str, tolerance: f32, closure: impl Fn(f32) -> f32 + warpline::Closure) -> warpline::Result<()> {
    let inputs: Vec<_> = (0..5_000).map(|i| 8.0 + i as f32 / 999.0).collect();
    let results = Device::best()?.upload(&inputs)?.iter().map(closure).collect()?.to_vec()?;
    for (x, got) in inputs.into_iter().zip(results) {
        let want = closure(x);
        assert!((got - want).abs() <= tolerance * want.abs(), "{name} of {x} is {got}, not {want}");
    }
    println!("{name} agrees");
    Ok(())
}

fn main() -> warpline::Result<()> {
    check("half", 0.0, |x| (f16::from_f32(x) * f16::PI + f16::ONE).to_f32() + bf16::from_f32(x).to_f32())?;
    check("num-complex", 1e-5, |x| (Complex::new(x, 1.0).exp().sqrt() / Complex::new(2.0, x)).norm())?;
    check("nalgebra", 0.0, |x| {
        let inverse = Matrix3::new(x, 1.0, 2.0, 3.0, x, 4.0, 5.0, 6.0, x).try_inverse().unwrap();
        let square = Matrix4::from_fn(|row, column| x / (1 + row + column) as f32) * Matrix4::from_diagonal_element(x);
        (inverse * Vector3::new(1.0, x, 2.0)).norm() + square.determinant()
    })
}
