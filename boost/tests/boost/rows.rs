//! Rows of every kind give the same model and the same predictions.

use crate::common::*;
use std::ops::Range;
use warpline::Device;
use warpline_boost::{Dataset, Model, Rows, train};

fn assert_all_kinds_agree(device: &Device, rows: usize, width: usize, settings: &str) {
    let (mut doubles, labels) = random_table(8, rows, width);
    // Neighbouring `f32` have a bound between them that no `f32` is.
    for (row, label) in labels.iter().enumerate().filter(|(row, _)| row % 2 == 0) {
        doubles[(row + 1) * width - 1] = f32::from_bits(1f32.to_bits() + *label as u32).into();
    }
    let singles: Vec<f32> =
        doubles.iter().map(|&value| if value.is_nan() { -f32::NAN } else { value as f32 }).collect();
    let doubles: Vec<f64> = singles.iter().map(|&value| value.into()).collect();
    let fill = |rows: Range<usize>, features: Range<usize>, values: &mut [f64]| {
        let cells: Vec<f64> = rows.flat_map(|row| &doubles[row * width..][features.clone()]).copied().collect();
        values.copy_from_slice(&cells);
    };
    let (config, other_stream) = (configured(settings), device.new_stream().unwrap());
    let want = train(&Device::cpu(), &config, &Dataset::new(&doubles, &labels).unwrap()).unwrap();
    let predicted = want.predict(&Device::cpu(), &doubles).unwrap();
    let resident = (other_stream.upload(&singles).unwrap(), device.upload(&doubles).unwrap());
    let held: Vec<usize> = (0..doubles.len()).filter(|&cell| doubles[cell] != 0.0).collect();
    let starts: Vec<usize> = (0..=rows).map(|row| held.partition_point(|&cell| cell < row * width)).collect();
    let (features, values): (Vec<u16>, Vec<f64>) =
        held.iter().map(|&cell| ((cell % width) as u16, doubles[cell])).unzip();
    let sparse = Rows::from_sparse(width, &starts, &features, &values).unwrap();
    for kind in
        [(&singles).into(), (&resident.0).into(), (&resident.1).into(), Rows::from_fn(rows, width, &fill), sparse]
    {
        assert!(train(device, &config, &Dataset::from_rows(kind, &labels).unwrap()).unwrap() == want, "{settings}");
        assert!(want.predict_rows(device, kind).unwrap().to_vec().unwrap() == predicted, "{settings}");
    }
}

#[test]
fn every_kind_of_rows_gives_one_model() {
    for device in devices() {
        assert_all_kinds_agree(&device, 9001, 4, "num_iterations=1 num_leaves=4 max_bin=40");
        assert_all_kinds_agree(&device, 300, 60, "num_iterations=5 num_leaves=4 max_bin=15 feature_fraction=0.5");
    }
    for device in fast_devices() {
        assert_all_kinds_agree(&device, 210_000, 11, "num_iterations=1 num_leaves=8");
    }
}

#[test]
fn sparse_rows_that_do_not_fit_are_refused() {
    assert_refused(Rows::from_sparse(3, &[0, 3], &[0, 1], &[1.0, 2.0]), "must end within the values");
    assert_refused(Rows::from_sparse(3, &[0, 2], &[1, 1], &[1.0, 2.0]), "row 0: its features must rise");
    assert_refused(
        Rows::from_sparse(3, &[0, 1, 2], &[1, 3], &[1.0, 2.0]),
        "row 1: its features must rise, and be below 3",
    );
}

#[test]
fn a_missing_value_outside_the_sample_gets_its_bin() {
    let (rows, config) = (600_000, configured("num_iterations=1 min_data_in_leaf=1 learning_rate=1"));
    // Two in three rows are not in the sample.
    for gap in 0..4 {
        let features: Vec<f32> = (0..rows).map(|row| if row == gap { f32::NAN } else { (row % 2) as f32 }).collect();
        let labels: Vec<f32> = (0..rows).map(|row| f32::from(row == gap)).collect();
        let device = fast_devices().pop().unwrap();
        let model = train(&device, &config, &Dataset::from_rows(&features, &labels).unwrap()).unwrap();
        assert_close(&model.predict(&device, &[f64::NAN, 0.0, 1.0]).unwrap(), &[1.0, 0.0, 0.0], [0.0, 1e-6], "gap");
    }
}

#[test]
fn huge_values_are_split_where_they_lie() {
    let kinds = [f64::NEG_INFINITY, -1e305, 1e301, 3e301, f64::NAN];
    let (features, labels): (Vec<f64>, Vec<f32>) = (0..150).map(|row| (kinds[row / 30], (row / 30) as f32)).unzip();
    for device in devices() {
        let config = configured("num_iterations=1 learning_rate=1");
        let model: Model =
            train(&device, &config, &Dataset::new(&features, &labels).unwrap()).unwrap().to_string().parse().unwrap();
        assert_close(&model.predict(&device, &kinds).unwrap(), &[0.0, 1.0, 2.0, 3.0, 4.0], [0.0, 1e-6], "huge");
        let singles = model.predict_rows(&device, &[f32::NEG_INFINITY, f32::MAX, f32::INFINITY]).unwrap();
        assert_close(&singles.to_vec().unwrap(), &[0.0, 2.0, 3.0], [0.0, 1e-6], "f32");
    }
}

#[test]
fn rows_must_fit_the_model() {
    let device = Device::best().unwrap();
    let mut model = train(&device, &configured(""), &Dataset::new(&[1.0, 2.0], &[3.0]).unwrap()).unwrap();
    let fill = |_: Range<usize>, _: Range<usize>, values: &mut [f64]| values.fill(0.0);
    assert_refused(model.predict_rows(&device, &[1f32; 3]), "2 features");
    assert_refused(model.predict_rows(&device, Rows::from_fn(2, 3, &fill)), "expected rows of 2 features");
    assert_refused(Dataset::from_rows(Rows::from_fn(2, 3, &fill), &[0.0; 3]), "found 2 rows of 3");
    assert!(model.predict_rows(&device, &[0f32; 0]).unwrap().is_empty());
    model.truncate(0);
    assert_eq!(model.predict(&device, &[1.0, 2.0]).unwrap(), [0.0]);
}

#[test]
fn a_dataset_can_go_to_other_threads() {
    let data = Dataset::new(&[1.0], &[3.0]).unwrap();
    let model = std::thread::scope(|scope| scope.spawn(|| train(&Device::cpu(), &configured(""), &data)).join());
    assert_eq!(model.unwrap().unwrap().predict(&Device::cpu(), &[0.0]).unwrap(), [3.0]);
}
