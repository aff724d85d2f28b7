//! A sparse matrix in compressed rows, times a vector: one fused segmented sum.
//!
//! The matrix is the second difference (1, -2, 1), so a vector of squares gives 2 in every inner row.

use warpline::prelude::*;

const SIZE: usize = 100_000;

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let row_lengths = device.range(0..SIZE).map(|row| if row == 0 || row == SIZE - 1 { 2 } else { 3 });
    let offsets = device.repeat(0, 1).chain(row_lengths.clone()).inclusive_scan(|a, b| a + b).collect()?;
    let entries = row_lengths.expand().map(|(row, rank)| {
        let column = row.saturating_sub(1) + rank;
        (column, if column == row { -2.0 } else { 1.0 })
    });
    let (columns, values) = entries.unzip()?;
    let x = device.range(0..SIZE).map(|i| (i * i) as f64).collect()?;

    let y = x.iter().gather(&columns).zip(&values).map(|(x, value)| x * value).segments(&offsets).sum().collect()?;

    let twos = y.iter().filter(|y| y == 2.0).count()?;
    println!("{} entries on {device}; y starts {:?}", values.len(), y.slice(..4).to_vec()?);
    println!("{twos} of {} inner rows are 2", SIZE - 2);
    assert_eq!(twos, SIZE - 2);
    Ok(())
}
