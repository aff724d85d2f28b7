//! Binning, training and prediction on generated rows. It is the work of `boosting.py`.

use crate::harness::{
    Bench, bits, by_host_clock, fraction, is_small, median, print_time, report_answer, signed_fraction,
};
use rayon::prelude::*;
use warpline_boost::{Alone, Config, Dataset, Trainer, objective};

const MOST_TEST_ROWS: usize = 500_000;
/// The most cells of a quick check.
const QUICK_CELLS: usize = 2_500_000;
const STEPS: [&str; 4] = ["bin", "train", "predict_from_host", "predict_on_device"];
/// Each with its leaves and depth.
const GROWTHS: [(&str, usize, i32); 2] = [("depth8", 256, 8), ("leaves255", 255, -1)];
const SHAPES: [Shape; 4] = [
    Shape { name: "higgs", rows: 10_000_000, features: 28, classes: 2 },
    Shape { name: "small", rows: 50_000, features: 50, classes: 2 },
    Shape { name: "cover", rows: 581_012, features: 54, classes: 7 },
    Shape { name: "epsilon", rows: 500_000, features: 2000, classes: 2 },
];

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    rows: usize,
    features: usize,
    classes: usize,
}

/// Bell-shaped features, and labels drawn by odds that depend on all of them, alone and in pairs.
///
/// Class 0 has log odds 0. Class c has those of the binary recipe, on the features rotated left by 7 (c - 1) places.
fn generate(seed: u64, Shape { rows, features, classes, .. }: Shape) -> (Vec<f32>, Vec<f32>) {
    let value = |cell| (0..3).map(|term| signed_fraction(bits(seed + term, cell))).sum::<f32>();
    let values: Vec<f32> = (0..rows * features).into_par_iter().map(value).collect();
    let label = |(row, own): (usize, &[f32])| {
        let odds = |class: usize| {
            let x = |i: usize| f64::from(own[(i + 7 * (class - 1)) % features]);
            let term = |i: usize| ((2.0 * x(i)).sin() + x(i) * x(7 * i + 3)) / (1.0 + i as f64 / 3.0);
            (0..features).map(term).sum::<f64>().exp()
        };
        let mut from_top: Vec<f64> = (1..classes).rev().map(odds).collect();
        (1..classes - 1).for_each(|place| from_top[place] += from_top[place - 1]);
        let draw = f64::from(fraction(bits(seed + 3, row))) * (from_top[classes - 2] + 1.0);
        from_top.iter().filter(|&&sum| draw < sum).count() as f32
    };
    let labels = values.par_chunks(features).enumerate().map(label).collect();
    (values, labels)
}

pub fn run(bench: &Bench) {
    let most_cells = if is_small() { QUICK_CELLS } else { usize::MAX };
    let cut = |shape: Shape| Shape { rows: shape.rows.min(most_cells / shape.features), ..shape };
    for shape in SHAPES {
        bench.attempt(shape.name, || run_shape(bench, cut(shape)));
    }
}

fn run_shape(bench: &Bench, shape: Shape) -> warpline::Result<()> {
    let name = |step: &str, growth: &str| format!("boosting.{}.{step}_{growth}", shape.name);
    let is_wanted = |growth| STEPS.iter().any(|step| bench.wants(&name(step, growth)));
    let mut growths = GROWTHS.into_iter().filter(|(growth, ..)| is_wanted(growth)).peekable();
    if growths.peek().is_none() {
        return Ok(());
    }
    let (device, Shape { rows, classes, .. }, (features, labels)) = (&bench.device, shape, generate(10, shape));
    let (test_features, test_labels) = generate(20, Shape { rows: rows.min(MOST_TEST_ROWS), ..shape });
    for (growth, num_leaves, max_depth) in growths {
        let mut config = Config::default();
        (config.num_leaves, config.max_depth) = (num_leaves, max_depth);
        (config.objective, config.num_class) =
            if classes == 2 { ("binary".into(), 1) } else { ("multiclass".into(), classes) };
        // XGBoost's defaults.
        (config.lambda_l2, config.min_sum_hessian_in_leaf, config.min_data_in_leaf) = (1.0, 1.0, 0);
        let bin = || {
            let data = Dataset::from_rows(&features, &labels).unwrap();
            Trainer::new(device, &config, objective::from_config(&config).unwrap(), &data, &Alone).unwrap()
        };
        // This loads the kernels.
        bin().step().unwrap();

        let (binning, mut trainer) = timed(device, 3, bin)?;
        let (training, ()) = timed(device, 1, || (0..config.num_iterations).for_each(|_| _ = trainer.step().unwrap()))?;
        let model = trainer.into_model();
        let predict = |features: &Vec<f32>| model.predict_rows(device, features).unwrap().to_vec().unwrap();
        let chance = |(own, &label): (&[f64], &f32)| match own {
            [positive] if label == 0.0 => 1.0 - positive,
            [positive] => *positive,
            _ => own[label as usize],
        };
        let chances = predict(&test_features);
        let loss: f64 = chances.chunks(config.num_class).zip(&test_labels).map(|row| -chance(row).ln()).sum();
        let (from_host, _) = timed(device, 3, || predict(&features))?;
        let resident = device.upload(&features)?;
        let (on_device, _) = timed(device, 3, || model.predict_rows(device, &resident).unwrap())?;
        for (step, micros) in STEPS.into_iter().zip([binning, training, from_host, on_device]) {
            print_time(&name(step, growth), rows, 0, micros);
            report_answer(&name(step, growth), std::iter::once(loss / test_labels.len() as f64));
        }
    }
    Ok(())
}

/// The median microseconds of `runs` calls, and the last one's result.
fn timed<R>(device: &warpline::Device, runs: usize, mut call: impl FnMut() -> R) -> warpline::Result<(f64, R)> {
    let (mut times, mut last) = (Vec::new(), None);
    for _ in 0..runs {
        drop(last.take());
        times.push(by_host_clock(device, || {
            last = Some(call());
            device.synchronize()
        })?);
    }
    Ok((median(times), last.expect("there is a run")))
}
