//! Rounds to `f16` in two modules, each of which gets its own copy of the `half` crate's conversion.

use half::f16;
use warpline::prelude::*;

mod single {
    #[inline(never)]
    pub fn narrow(x: f64) -> half::f16 {
        half::f16::from_f32(-x as f32)
    }
}

mod double {
    #[inline(never)]
    pub fn narrow(x: f64) -> half::f16 {
        half::f16::from_f64(x)
    }
}

fn main() -> warpline::Result<()> {
    let numbers = Device::best()?.upload(&[1.5; 9])?;
    let halves = numbers.iter().map(|x| [single::narrow(x), double::narrow(x), f16::from_f64(x * x)]).collect()?;
    println!("{:?}", halves.get(8)?);
    Ok(())
}
