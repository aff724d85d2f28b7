//! The work of `cub_bench_gradhist.cu`. Our one kernel is timed under the name of each peer's row.

use crate::Bench;
use crate::common::random::{bits, signed_unit, unit};
use warpline::prelude::*;
use warpline_boost::histogram::{BinMatrix, Gradients, Histogram};

const ROWS: usize = 1 << 23;
const FEATURES: usize = 32;
const BINS: usize = 256;
const NAMES: [&str; 5] = [
    "gradhist.f32_feature_major_all",
    "gradhist.fixed64_bin_major_all",
    "gradhist.f32_feature_major_subset8",
    "gradhist.fixed64_bin_major_subset8",
    "gradhist.prepare_gradients",
];

fn bin(row: usize, feature: usize) -> u8 {
    (bits(1, row * FEATURES / 4 + feature / 4) >> (8 * (feature % 4))) as u8
}

pub fn run(bench: &Bench) -> warpline::Result<()> {
    if !bench.wants(&NAMES) {
        return Ok(());
    }
    let device = &bench.device;
    let columns = device.range(0..FEATURES * ROWS).map(|cell| bin(cell % ROWS, cell / ROWS)).collect()?;
    let bins = BinMatrix::new(columns.slice(..), ROWS, FEATURES, BINS).unwrap();
    let (gradients, hessians) = (bench.random(ROWS, 2, signed_unit)?, bench.random(ROWS, 3, unit)?);
    let prepare = || Ok(Gradients::new(gradients.slice(..), hessians.slice(..)).unwrap());
    let (prepared, all) = (prepare()?, (0..ROWS as u32).collect::<Vec<_>>());
    let chosen: Vec<u32> = all.iter().copied().filter(|&row| bits(4, row as usize).is_multiple_of(8)).collect();
    let listed = device.upload(&chosen)?;

    for (names, (rows, list)) in NAMES.chunks(2).zip([(&all, None), (&chosen, Some(listed.slice(..)))]) {
        let bytes = rows.len() * (FEATURES + 8 + list.map_or(0, |_| 4)) + 16 * FEATURES * BINS;
        let histogram = || Ok(Histogram::new(device, &bins, &prepared, list, None).unwrap());
        for name in names {
            bench.events(name, rows.len(), bytes, || histogram().map(drop))?;
        }
        let sums = histogram()?.sums().unwrap().to_vec()?;
        let mut expected = vec![[0.0; 2]; FEATURES * BINS];
        for row in rows.iter().map(|&row| row as usize) {
            let pair = [signed_unit(bits(2, row)), unit(bits(3, row))].map(f64::from);
            for feature in 0..FEATURES {
                let cell = &mut expected[feature * BINS + usize::from(bin(row, feature))];
                *cell = [cell[0] + pair[0], cell[1] + pair[1]];
            }
        }
        let is_close = |(got, expected): (&f64, &f64)| (got - expected).abs() <= 1e-6;
        assert!(sums.as_flattened().iter().zip(expected.as_flattened()).all(is_close), "the histogram is wrong");
    }
    bench.host(NAMES[4], ROWS, 32 * ROWS, || prepare().map(drop))
}
