//! Training on ten million generated rows. If `BOOST_DATA` names a folder, the rows go there for `lightgbm_bench.py`.

use crate::Bench;
use crate::inputs::{bits, signed_unit, unit};
use rayon::prelude::*;
use std::time::Instant;
use warpline_boost::{Alone, Config, Dataset, Trainer, objective};

const ROWS: usize = 10_000_000;
const TEST_ROWS: usize = 500_000;
const FEATURES: usize = 28;

/// Bell-shaped features, and labels drawn by odds that depend on all of them, alone and in pairs.
fn generate(seed: u64, rows: usize) -> (Vec<f64>, Vec<f32>) {
    let feature = |cell| f64::from((0..3).map(|term| signed_unit(bits(seed + term, cell))).sum::<f32>());
    let features: Vec<f64> = (0..rows * FEATURES).into_par_iter().map(feature).collect();
    let label = |(row, x): (usize, &[f64])| {
        let term = |i: usize| ((2.0 * x[i]).sin() + x[i] * x[(7 * i + 3) % FEATURES]) / (1.0 + i as f64 / 3.0);
        let log_odds: f64 = (0..FEATURES).map(term).sum();
        f32::from(f64::from(unit(bits(seed + 3, row))) * (1.0 + (-log_odds).exp()) < 1.0)
    };
    let labels = features.par_chunks(FEATURES).enumerate().map(label).collect();
    (features, labels)
}

pub fn run(bench: &Bench) -> warpline::Result<()> {
    if bench.wants(&["lightgbm.train_binary_28x255x100"]) {
        train(&bench.device).unwrap();
    }
    Ok(())
}

fn train(device: &warpline::Device) -> Result<(), Box<dyn std::error::Error>> {
    let ((features, labels), (test_features, test_labels)) = (generate(10, ROWS), generate(20, TEST_ROWS));
    if let Some(folder) = std::env::var_os("BOOST_DATA") {
        let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
        let files =
            [("x", &narrow(&features)), ("y", &labels), ("test_x", &narrow(&test_features)), ("test_y", &test_labels)];
        for (name, values) in files {
            let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.f32")), bytes)?;
        }
    }
    let mut config = Config::default();
    (config.objective, config.num_leaves) = ("binary".into(), 255);
    let data = Dataset::new(&features, &labels)?;

    // The first run also loads the kernels. Both are reported.
    for suffix in ["_first", ""] {
        device.reset_peak_memory();
        let start = Instant::now();
        let mut trainer = Trainer::new(device, &config, objective::from_config(&config)?, &data, &Alone)?;
        device.synchronize()?;
        let binning = start.elapsed();
        (0..config.num_iterations).try_for_each(|_| trainer.step().map(drop))?;
        device.synchronize()?;
        for (case, time) in [("bin_28", binning), ("train_binary_28x255x100", start.elapsed() - binning)] {
            println!("lightgbm.{case}{suffix}\t{ROWS}\t{}\t0", time.as_micros());
        }

        let peak = device.memory()?.peak;
        let chances = trainer.into_model().predict(device, &test_features)?;
        let losses = chances
            .iter()
            .zip(&test_labels)
            .map(|(chance, &label)| -if label > 0.0 { *chance } else { 1.0 - chance }.ln());
        eprintln!("# test log loss {:.6}, peak device memory {peak} bytes", losses.sum::<f64>() / TEST_ROWS as f64);
    }
    Ok(())
}
