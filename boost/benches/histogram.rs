//! The work of `gradient_histogram.cu`. Our one kernel is timed against each of the peer's two kinds of sum.

use crate::harness::{Bench, Row, bits, fraction, signed_fraction, size};
use warpline::Result;
use warpline::prelude::*;
use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};

const FEATURES: usize = 32;
const BINS: usize = 256;

pub fn run(bench: &Bench) {
    let rows = size(1 << 23, 3000);
    let eighth: Vec<u32> = (0..rows as u32).filter(|&row| bits(4, row as usize).is_multiple_of(8)).collect();
    for sums in ["f32", "fixed64"] {
        bench.row(&format!("gradient_histogram.{sums}_all"), rows, |row| histogram(row, rows, None));
        bench.row(&format!("gradient_histogram.{sums}_subset8"), eighth.len(), |row| {
            histogram(row, rows, Some(&eighth))
        });
    }
    bench.row("gradient_histogram.prepare_waited", rows, prepare);
}

fn bin(row: usize, feature: usize) -> u8 {
    (bits(1, row * FEATURES / 4 + feature / 4) >> (8 * (feature % 4))) as u8
}

fn gradients_and_hessians(row: &Row, rows: usize) -> Result<[DeviceVec<f32>; 2]> {
    Ok([row.random(rows, 2, signed_fraction)?, row.random(rows, 3, fraction)?])
}

fn histogram(row: &Row, rows: usize, chosen: Option<&[u32]>) -> Result<()> {
    let columns = row.tabulate(FEATURES * rows, move |cell| bin(cell % rows, cell / rows))?;
    let bins = BinMatrix::new(columns.slice(..), rows, FEATURES, BINS).unwrap();
    let [gradients, hessians] = gradients_and_hessians(row, rows)?;
    let prepared = Gradients::new(gradients.slice(..), hessians.slice(..)).unwrap();
    let listed = chosen.map(|chosen| row.device.upload(chosen)).transpose()?;
    let list = listed.as_ref().map(|listed| listed.slice(..));

    let bytes = row.len * (FEATURES + 8 + list.map_or(0, |_| 4)) + 16 * FEATURES * BINS;
    let histogram = || Ok(Histogram::new(row.device, &bins, &prepared, list, None).unwrap());
    row.events(bytes, || histogram().map(drop))?;

    let sums = histogram()?.sums().unwrap().to_vec()?;
    let want = serial_sums((0..row.len).map(|place| chosen.map_or(place, |chosen| chosen[place] as usize)));
    row.expect(sums.as_flattened().iter().zip(want.as_flattened()).all(|(got, want)| (got - want).abs() <= 1e-6))
}

fn serial_sums(rows: impl Iterator<Item = usize>) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; FEATURES * BINS];
    for row in rows {
        let pair = [signed_fraction(bits(2, row)), fraction(bits(3, row))].map(f64::from);
        for feature in 0..FEATURES {
            let cell = &mut sums[feature * BINS + usize::from(bin(row, feature))];
            *cell = [cell[0] + pair[0], cell[1] + pair[1]];
        }
    }
    sums
}

/// The rows above check its result.
fn prepare(row: &Row) -> Result<()> {
    let [gradients, hessians] = gradients_and_hessians(row, row.len)?;
    row.host(32 * row.len, || {
        Gradients::new(gradients.slice(..), hessians.slice(..)).unwrap();
        Ok(())
    })
}
