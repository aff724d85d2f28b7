//! Random sources have the right distributions, and the same values on every device.

use crate::common::*;
use rand::RngExt;
use std::collections::HashMap;
use warpline::prelude::*;
use warpline::{Error, Philox};

/// Asserts that counts which should be equal pass a χ² test, by about five deviations.
#[track_caller]
fn assert_even(counts: &[usize]) {
    let (mean, freedom) = (counts.iter().sum::<usize>() as f64 / counts.len() as f64, counts.len() as f64 - 1.0);
    let chi_square: f64 = counts.iter().map(|&count| (count as f64 - mean).powi(2) / mean).sum();
    assert!(chi_square < freedom + 5.0 * (2.0 * freedom).sqrt(), "χ² is {chi_square} for {} counts", counts.len());
}

#[test]
fn every_device_draws_the_same_bits() {
    let draws = |device: &Device| {
        let floats = device.uniform(-1.0f32..3.0, 3_000, 1).zip(device.normal(0.0f32, 1.0, 3_000, 2));
        let others = device.uniform(i64::MIN..i64::MAX, 3_000, 3).zip(device.normal(1.0f64, 2.0, 3_000, 4));
        items(floats.zip(others).zip(device.permutation(3_000, 5)))
    };
    on_devices(|device| {
        assert_same(&draws(device)?, &draws(&Device::cpu())?);
        Ok(())
    });
}

#[test]
fn rand_works_inside_a_closure() {
    let draw = |mut generator: Philox| {
        (
            generator.random_range(0..1000u32),
            generator.random::<f64>(),
            generator.random_bool(0.3),
            generator.random::<u64>(),
        )
    };
    on_devices(|device| {
        assert_items(device.generators(500, 6).map(draw), (0..500).map(|stream| draw(Philox::new(6, stream))));
        Ok(())
    });
}

#[test]
fn uniform_numbers_fill_their_range_evenly() {
    on_devices(|device| {
        let mut counts = [[0; 20]; 2];
        for (whole, real) in items(device.uniform(-10..10i8, 40_000, 7).zip(device.uniform(0.0..20.0f64, 40_000, 8)))? {
            counts[0][(whole + 10) as usize] += 1;
            counts[1][real as usize] += 1;
        }
        counts.iter().for_each(|counts| assert_even(counts));
        assert_items(device.uniform(1.0..1.0f32.next_up(), 100, 9), [1.0; 100]);
        assert!(items(device.uniform(f32::MIN..f32::MAX, 100, 9))?.iter().all(|x| x.is_finite() && *x != f32::MIN));
        Ok(())
    });
}

#[test]
fn normal_numbers_have_the_right_moments() {
    let draws = items(Device::cpu().normal(3.0f64, 2.0, 200_000, 10)).unwrap();
    let moment = |power| draws.iter().map(|x| ((x - 3.0) / 2.0).powi(power)).sum::<f64>() / draws.len() as f64;
    for (power, want, slack) in [(1, 0.0, 0.01), (2, 1.0, 0.015), (3, 0.0, 0.04), (4, 3.0, 0.1)] {
        assert!((moment(power) - want).abs() < slack, "moment {power} is {}", moment(power));
    }
}

#[test]
fn a_shuffle_follows_the_permutation_and_keeps_every_item() {
    check(8, lengths(), |device, &len| {
        let mut x = device.range(0..len).collect()?;
        x.shuffle(11)?;
        let mut shuffled = x.to_vec()?;
        assert_items(device.permutation(len, 11), shuffled.clone());
        assert!(len < 30 || !shuffled.is_sorted());
        shuffled.sort();
        assert_same(&shuffled, &(0..len).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn all_orders_are_equally_likely() {
    let (device, mut orders, mut gaps) = (Device::cpu(), HashMap::<_, usize>::new(), [0; 255]);
    for seed in 0..6_000 {
        *orders.entry(items(device.permutation(4, seed)).unwrap()).or_default() += 1;
        let neighbours = items(device.permutation(256, seed).take(2)).unwrap();
        gaps[(neighbours[0] ^ neighbours[1]) - 1] += 1;
    }
    assert_eq!(orders.len(), 24);
    assert_even(&orders.into_values().collect::<Vec<_>>());
    assert_even(&gaps);
}

#[test]
fn bad_parameters_are_errors() {
    let device = Device::cpu();
    for range in [1.0..1.0, 0.0..f32::INFINITY, f32::NAN..1.0] {
        assert!(matches!(items(device.uniform(range, 1, 0)), Err(Error::InvalidArgument { .. })));
    }
    assert!(matches!(items(device.normal(0.0f64, -1.0, 1, 0)), Err(Error::InvalidArgument { .. })));
}

/// The guide's recipe. A scan of these weights as floats rises at some of the zeros.
#[test]
fn weighted_sampling_gives_a_weight_of_zero_no_ticket() {
    on_devices(|device| {
        let host =
            Vec::from_iter((0..30_000u32).map(|i| if i % 3 == 1 { 0.0 } else { 1e-30 + (i % 1009) as f32 / 7.0 }));
        let weights = device.upload(&host)?;
        let scale = f64::from(u32::MAX) / f64::from(weights.iter().fold(0.0, f32::max)?);
        let tickets = weights.iter().map(move |weight| (f64::from(weight) * scale).ceil() as u64);
        let ends = tickets.inclusive_scan(|a, b| a + b).collect()?;
        let all = [vec![0], ends.to_vec()?].concat();
        assert!(host.iter().zip(all.windows(2)).all(|(&weight, ends)| (weight > 0.0) == (ends[0] < ends[1])));

        // The tickets at each edge are the ones that could go astray.
        let total = all[host.len()];
        let edges = Vec::from_iter(all.iter().flat_map(|&end| [end.saturating_sub(1), end.min(total - 1)]));
        let draws = device.upload(&[edges, items(device.uniform(0..total, 30_000, 1))?].concat())?;
        let picks = items(ends.iter().upper_bound(&draws))?;
        assert!(picks.iter().all(|&pick| host[pick] > 0.0));
        // Three quarters of the weight lie in the upper half of its range.
        let heavy = picks[picks.len() - 30_000..].iter().filter(|&&pick| pick % 1009 > 504).count();
        assert!(heavy.abs_diff(22_500) < 500, "{heavy} of the draws are heavy");
        Ok(())
    });
}
