//! Training on ten million generated rows. It is the work of `xgboost_bench.py` on the shape `higgs`.

use crate::Bench;
use crate::common::random::{bits, signed_unit, unit};
use crate::common::{by_clock, median};
use rayon::prelude::*;
use warpline_boost::{Alone, Config, Dataset, Trainer, objective};

const ROWS: usize = 10_000_000;
const TEST_ROWS: usize = 500_000;
const FEATURES: usize = 28;
const STEPS: [&str; 3] = ["bin", "train", "predict_from_host"];
/// Each with its leaves and depth.
const GROWTHS: [(&str, usize, i32); 2] = [("depth8", 256, 8), ("leaves255", 255, -1)];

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
    let name = |step: &str, growth: &str| format!("xgboost.higgs.{step}_{growth}");
    let is_wanted = |growth| STEPS.iter().any(|step| bench.wants(&[&name(step, growth)]));
    let mut growths = GROWTHS.into_iter().filter(|(growth, ..)| is_wanted(growth)).peekable();
    if growths.peek().is_none() {
        return Ok(());
    }
    let (device, (features, labels), test) = (&bench.device, generate(10, ROWS), generate(20, TEST_ROWS));
    let data = Dataset::new(&features, &labels).unwrap();
    for (growth, num_leaves, max_depth) in growths {
        let mut config = Config::default();
        (config.objective, config.num_leaves, config.max_depth) = ("binary".into(), num_leaves, max_depth);
        let bin = || Trainer::new(device, &config, objective::from_config(&config).unwrap(), &data, &Alone).unwrap();
        // This loads the kernels.
        bin().step().unwrap();

        let (binning, mut trainer) = timed(device, 3, bin)?;
        let (training, ()) = timed(device, 1, || (0..config.num_iterations).for_each(|_| _ = trainer.step().unwrap()))?;
        let model = trainer.into_model();
        let chances = model.predict(device, &test.0).unwrap().into_iter().zip(&test.1);
        let loss: f64 = chances.map(|(chance, &label)| -if label > 0.0 { chance } else { 1.0 - chance }.ln()).sum();
        let (predicting, _) = timed(device, 3, || model.predict(device, &features).unwrap())?;
        for (step, micros) in STEPS.into_iter().zip([binning, training, predicting]) {
            println!("{}\t{ROWS}\t{micros:.0}\t0", name(step, growth));
            eprintln!("# answer\t{}\t{ROWS}\t{}", name(step, growth), loss / TEST_ROWS as f64);
        }
    }
    Ok(())
}

/// The median microseconds of `runs` calls, and the last one's result.
fn timed<R>(device: &warpline::Device, runs: usize, mut call: impl FnMut() -> R) -> warpline::Result<(f64, R)> {
    let (mut times, mut last) = (Vec::new(), None);
    for _ in 0..runs {
        drop(last.take());
        times.push(by_clock(device, || {
            last = Some(call());
            device.synchronize()
        })?);
    }
    Ok((median(times), last.expect("there is a run")))
}
