use crate::common::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use warpline::prelude::*;
use warpline_boost::softmax::{Real, Softmax};

/// Relative and absolute, for the softmax and for its logarithm.
fn tolerances<T>() -> [[f64; 2]; 2] {
    if size_of::<T>() == 4 { [[1e-5, 1e-9], [1e-5, 1e-5]] } else { [[1e-12, 1e-14], [1e-12, 1e-12]] }
}

fn upload<T: Real + From<f32>>(device: &Device, values: &[f32]) -> DeviceVec<T> {
    device.upload(&values.iter().map(|&value| value.into()).collect::<Vec<T>>()).unwrap()
}

fn check_forward<T: Real + From<f32> + Into<f64>>(
    device: &Device,
    shape: [usize; 3],
    input: &[f32],
    want: &[Vec<f64>; 2],
) {
    let softmax = Softmax::new(shape[0], shape[1], shape[2]);
    for ((softmax, want), tolerance) in [softmax, softmax.log()].into_iter().zip(want).zip(tolerances::<T>()) {
        let (mut data, mut output) = (upload::<T>(device, input), upload::<T>(device, &vec![7.0; input.len()]));
        softmax.forward(&data, &mut output).unwrap();
        softmax.forward_in_place(&mut data).unwrap();
        for got in [output, data] {
            assert_close(&got.to_vec().unwrap(), want, tolerance, &format!("{softmax:?} on {device}"));
        }
    }
}

/// `of_lane` applied to the places of each lane.
fn by_lanes([num, channels, spatial]: [usize; 3], of_lane: impl Fn(&[usize]) -> Vec<f64>) -> Vec<f64> {
    let mut all = vec![0.0; num * channels * spatial];
    for lane in 0..num * spatial {
        let places: Vec<usize> =
            (0..channels).map(|channel| (lane / spatial * channels + channel) * spatial + lane % spatial).collect();
        places.iter().zip(of_lane(&places)).for_each(|(&place, value)| all[place] = value);
    }
    all
}

fn expected(shape: [usize; 3], input: &[f32]) -> [Vec<f64>; 2] {
    let logs = by_lanes(shape, |places| {
        let lane = || places.iter().map(|&place| f64::from(input[place]));
        let peak = lane().fold(f64::NEG_INFINITY, f64::max);
        let sum: f64 = lane().map(|entry| (entry - peak).exp()).sum();
        lane().map(|entry| entry - peak - sum.ln()).collect()
    });
    [logs.iter().map(|log| log.exp()).collect(), logs]
}

fn random(seed: u64, shape: [usize; 3]) -> Vec<f32> {
    let mut random = SmallRng::seed_from_u64(seed);
    (0..shape.iter().product()).map(|_| random.random_range(-6.0..6.0)).collect()
}

/// Each kernel, with teams within a warp, across warps and across blocks.
const SHAPES: [[usize; 3]; 13] = [
    [0, 3, 2],
    [2, 3, 0],
    [530, 10, 1],
    [9, 64, 15],
    [2, 10, 150],
    [3, 21, 40],
    [19, 100, 1],
    [3, 1500, 1],
    [3, 130, 3],
    [2, 300, 19],
    [2, 9000, 1],
    [3, 30_000, 1],
    [1, 1100, 17],
];
const LARGE_SHAPES: [[usize; 3]; 4] = [[40, 131_072, 1], [1, 3_000_001, 1], [20, 1000, 196], [1, 40_000, 33]];

#[test]
fn matches_scipy() {
    for (device, case) in
        devices().iter().flat_map(|device| cases("softmax.json", "cases").into_iter().map(move |case| (device, case)))
    {
        let (shape, input) = (list(&case["shape"]).try_into().unwrap(), list(&case["input"]));
        let want = [list(&case["softmax"]), list(&case["log_softmax"])];
        check_forward::<f32>(device, shape, &input, &want);
        check_forward::<f64>(device, shape, &input, &want);
    }
}

#[test]
fn every_layout_matches_a_plain_loop() {
    for shape in SHAPES {
        let mut input = random(1, shape);
        // One lane is spoilt, and others are partly masked.
        input.iter_mut().step_by(5).for_each(|entry| *entry = f32::NEG_INFINITY);
        input.last_mut().into_iter().for_each(|last| *last = f32::NAN);
        let want = expected(shape, &input);
        for device in devices() {
            check_forward::<f32>(&device, shape, &input, &want);
            check_forward::<f64>(&device, shape, &input, &want);
        }
    }
}

#[test]
fn an_infinite_entry_spoils_its_lane_alone() {
    let input = [1.0, f32::INFINITY, 2.0, 0.0, 1.0, 2.0];
    for (device, shape) in devices().iter().flat_map(|device| [(device, [2, 3, 1]), (device, [1, 3, 2])]) {
        check_forward::<f32>(device, shape, &input, &expected(shape, &input));
    }
}

#[test]
fn a_lane_has_the_same_bits_however_its_threads_are_scheduled() {
    for shape in [[2, 30_000, 1], [1, 1100, 17]] {
        let input = random(3, shape);
        let outputs = (0..6).map(|seed| {
            let mut entries = Device::emulator(seed).upload(&input).unwrap();
            Softmax::new(shape[0], shape[1], shape[2]).forward_in_place(&mut entries).unwrap();
            entries.to_vec().unwrap()
        });
        let outputs: Vec<_> = outputs.collect();
        assert_close(&outputs[0], &expected(shape, &input)[0], tolerances::<f32>()[0], "softmax");
        assert!(outputs.iter().all(|output| *output == outputs[0]));
    }
}

#[test]
fn large_arrays_keep_their_accuracy() {
    for shape in LARGE_SHAPES {
        let input = random(2, shape);
        check_forward::<f32>(&Device::best().unwrap(), shape, &input, &expected(shape, &input));
    }
}

#[test]
fn whole_blocks_of_masked_entries_do_not_spoil_the_rest() {
    let mut input = vec![f32::NEG_INFINITY; 100_004];
    input[50_000..50_002].fill(-2000.0);
    for device in devices() {
        check_forward::<f32>(&device, [2, 50_002, 1], &input, &expected([2, 50_002, 1], &input));
    }
}

fn check_backward<T: Real + From<f32> + Into<f64>>(device: &Device, shape: [usize; 3]) {
    let (softmax, gradient) = (Softmax::new(shape[0], shape[1], shape[2]), random(4, shape));
    for (is_log, output) in [false, true].into_iter().zip(expected(shape, &random(3, shape))) {
        let output: Vec<f32> = output.into_iter().map(|entry| entry as f32).collect();
        let want = by_lanes(shape, |places| {
            let lane = || places.iter().map(|&place| (f64::from(output[place]), f64::from(gradient[place])));
            let sum: f64 = lane().map(|(y, dy)| if is_log { dy } else { y * dy }).sum();
            lane().map(|(y, dy)| if is_log { dy - y.exp() * sum } else { y * (dy - sum) }).collect()
        });
        let softmax = if is_log { softmax.log() } else { softmax };
        let [output, mut gradient, mut result] =
            [&output, &gradient, &output].map(|values| upload::<T>(device, values));
        softmax.backward(&output, &gradient, &mut result).unwrap();
        softmax.backward_in_place(&output, &mut gradient).unwrap();
        for got in [result, gradient] {
            assert_close(&got.to_vec().unwrap(), &want, tolerances::<T>()[1], &format!("{softmax:?} on {device}"));
        }
    }
}

#[test]
fn backward_passes_match_a_plain_loop() {
    for (device, shape) in devices().iter().flat_map(|device| SHAPES.map(|shape| (device, shape))) {
        check_backward::<f32>(device, shape);
        check_backward::<f64>(device, shape);
    }
}

#[test]
fn an_array_of_another_shape_is_refused() {
    let mut data = Device::cpu().upload(&[0.0f32; 6]).unwrap();
    assert_refused(Softmax::new(2, 2, 2).forward_in_place(&mut data), "shape (2, 2, 2)");
    assert_refused(Softmax::new(usize::MAX, 3, 2).forward_in_place(&mut data), "6 entries");
}
