//! The deposit of particle-in-cell codes: each particle shares its charge among four nodes of a periodic grid.

use crate::harness::{size, unit};
use crate::{measure, verify};
use std::array::from_fn;
use warpline::{Result, prelude::*};

/// In cells.
type Place = [f32; 2];

/// Anywhere, or with `is_ordered` within two cells of where a sort by cell left it some steps ago.
fn place(i: usize, n: usize, side: usize, is_ordered: bool) -> Place {
    let (home, reach) = if is_ordered { (i / (n / (side * side)), 2) } else { (0, side) };
    from_fn(|d| [home % side, home / side][d] as f32 + reach as f32 * unit(1, 2 * i + d))
}

/// `side` is a power of two.
fn shares([x, y]: Place, side: usize) -> [(usize, f32); 4] {
    let (right, up) = (x - x.floor(), y - y.floor());
    from_fn(|corner| {
        let [column, row] = [x as u32 as usize + corner % 2, y as u32 as usize + corner / 2].map(|at| at & (side - 1));
        (
            row * side + column,
            if corner % 2 == 1 { right } else { 1.0 - right } * if corner > 1 { up } else { 1.0 - up },
        )
    })
}

fn deposit(places: &DeviceVec<Place>, side: usize) -> Result<DeviceVec<f32>> {
    places.iter().map(move |place| shares(place, side)).flatten().groups(side * side).sum().collect()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 25, 1 << 14);
    for (name, side, is_ordered) in [("pic_small", size(128, 16), false), ("pic_large", size(1024, 32), true)] {
        let places = device.range(0..n).map(move |i| place(i, n, side, is_ordered)).collect()?;
        let charges = measure(device, name, n, 8 * n, || deposit(&places, side))?;
        verify(name, &charges.to_vec()?, 1e-5, || {
            let (mut charges, all) = (vec![0.0; side * side], (0..n).map(|i| place(i, n, side, is_ordered)));
            all.flat_map(|place| shares(place, side)).for_each(|(node, share)| charges[node] += f64::from(share));
            charges
        });
    }
    Ok(())
}
