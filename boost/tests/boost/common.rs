//! Devices, fixtures and tolerances.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use warpline::Device;
use warpline_boost::Config;

/// The CPU, the emulator, and the GPU if there is one.
pub fn devices() -> Vec<Device> {
    let mut devices = fast_devices();
    devices.insert(1, Device::emulator(7));
    devices
}

/// Those that can take large inputs.
pub fn fast_devices() -> Vec<Device> {
    let best = Device::best().unwrap();
    [Device::cpu()].into_iter().chain((best.kind() == warpline::DeviceKind::Cuda).then_some(best)).collect()
}

/// Tests run in the package's folder.
pub fn fixture_text(name: &str) -> String {
    std::fs::read_to_string(format!("tests/fixtures/{name}")).unwrap()
}

pub fn cases(name: &str, list: &str) -> Vec<Value> {
    let cases = serde_json::from_str::<Value>(&fixture_text(name)).unwrap()[list].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

pub fn count(value: &Value) -> usize {
    number(value) as usize
}

/// A list, which is empty for `null`.
pub fn list<T: Copy + 'static>(value: &Value) -> Vec<T>
where
    f64: num_traits::AsPrimitive<T>,
{
    value.as_array().into_iter().flatten().map(|item| num_traits::AsPrimitive::as_(number(item))).collect()
}

pub fn config(params: &Value) -> Config {
    let mut config = Config::default();
    for (name, value) in params.as_object().unwrap().iter().filter(|(name, _)| *name != "enable_bundle") {
        config.set(name, value.to_string().trim_matches('"')).unwrap();
    }
    config
}

/// The features and labels of a clean CSV fixture.
pub fn table(name: &str) -> (Vec<f64>, Vec<f32>) {
    let (mut features, mut labels) = (Vec::new(), Vec::new());
    for (label, rest) in fixture_text(name).lines().skip(1).filter_map(|line| line.split_once(',')) {
        labels.push(label.parse().unwrap());
        features.extend(rest.split(',').map(|cell| cell.parse::<f64>().unwrap()));
    }
    (features, labels)
}

/// Rows with ties, zeros and missing values, and a label from 0 to 2 that depends on them.
pub fn random_table(seed: u64, rows: usize, width: usize) -> (Vec<f64>, Vec<f32>) {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut cell = |feature: usize| match (feature % 3, random.random_range(-3.0..3.0f64)) {
        (0, value) => value,
        (1, value) => value.round(),
        (_, value) if value > 2.5 => f64::NAN,
        (_, value) => value.max(0.0),
    };
    let features: Vec<f64> = (0..rows * width).map(|place| cell(place % width)).collect();
    let mut label = |row: &[f64]| {
        let signal: f64 = row.iter().map(|value| if value.is_nan() { -1.0 } else { value.sin() }).sum();
        (signal + random.random_range(0.0..2.0)).clamp(0.0, 2.0) as u8
    };
    let labels = features.chunks(width).map(|row| label(row).into()).collect();
    (features, labels)
}

/// Each value must be within `absolute + relative * |want|`. NaN matches NaN, and an infinity itself.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(got: &[T], want: &[f64], [relative, absolute]: [f64; 2], what: &str) {
    assert_eq!(got.len(), want.len(), "{what}");
    for (index, (got, &want)) in got.iter().map(|&got| got.into()).zip(want).enumerate() {
        let is_near = want.is_finite() && (got - want).abs() <= absolute + relative * want.abs();
        assert!(is_near || got == want || (got.is_nan() && want.is_nan()), "{what}: item {index} is {got}, not {want}");
    }
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, impl std::fmt::Display>, words: &str) {
    let message = outcome.err().unwrap_or_else(|| panic!("no error, but expected {words:?}")).to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

/// From words such as `num_leaves=4`.
pub fn configured(settings: &str) -> Config {
    let mut config = Config::default();
    settings
        .split(' ')
        .filter_map(|setting| setting.split_once('='))
        .for_each(|(name, value)| config.set(name, value).unwrap());
    config
}

/// The numbers on the lines of `key`, tree after tree.
pub fn values(model: &str, key: &str) -> Vec<f64> {
    let lines = model.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    lines.flat_map(str::split_whitespace).map(|word| word.parse().unwrap()).collect()
}
