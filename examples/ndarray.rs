//! Squares the transpose of an `ndarray` matrix, item by item, on the best device.

use warpline::{interop, prelude::*};

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let matrix = ndarray::array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let mut items = interop::ndarray::upload(&device, &matrix.t())?;
    items.update(|x| x * x)?;
    let squares = interop::ndarray::download(&items, (3, 2))?;
    assert_eq!(squares, matrix.t().mapv(|x| x * x));
    println!("on {device}:\n{squares}");
    Ok(())
}
