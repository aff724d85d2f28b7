//! A summed-area table: each cell holds the sum of all cells above and to the left, so any rectangle sums in four reads.

use warpline::prelude::*;

const ROWS: usize = 300;
const COLUMNS: usize = 400;

fn pixel(row: usize, column: usize) -> u64 {
    (row * column % 256) as u64
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let image = device.grid_indices([ROWS, COLUMNS]).map(|[row, column]| pixel(row, column));
    let across = image.chunks(COLUMNS).inclusive_scan(|a, b| a + b);
    let table = across.into_grid([ROWS, COLUMNS]).columns().inclusive_scan(|a, b| a + b).collect()?;

    let up_to = |row: usize, column: usize| table.get(row * COLUMNS + column);
    let from_table = up_to(199, 349)? + up_to(99, 49)? - up_to(99, 349)? - up_to(199, 49)?;
    let one_by_one: u64 = (100..200).flat_map(|row| (50..350).map(move |column| pixel(row, column))).sum();
    println!("rows 100..200, columns 50..350 on {device}: {from_table} from the table, {one_by_one} cell by cell");
    assert_eq!(from_table, one_by_one);
    Ok(())
}
