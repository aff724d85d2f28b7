//! Histograms agree with serial counts.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use warpline::prelude::*;
use warpline::{Error, Result};

fn tally(bins: usize, indices: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut counts = vec![0; bins];
    indices.into_iter().filter(|&bin| bin < bins).for_each(|bin| counts[bin] += 1);
    counts
}

/// Bins that get many copies in shared memory, one, or none.
fn bin_counts() -> impl Strategy<Value = usize> {
    prop_oneof![1..4usize, 4..300usize, 300..5_000usize, 58_100..58_120usize, Just(70_000)]
}

#[test]
fn indices_are_counted_from_any_start_and_outliers_dropped() {
    check(24, (lengths(), bin_counts(), 0..3usize), |device, &(len, bins, start)| {
        let host = random_below(len + start, 1, (bins + bins / 4 + 1) as u32);
        let samples = device.upload(&host)?;
        let counts = samples.slice(start..).iter().map(|bin| bin as usize).histogram(bins)?;
        assert_same(&counts.to_vec()?, &tally(bins, host[start..].iter().map(|&bin| bin as usize)));
        Ok(())
    });
}

macro_rules! exact_binning {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            let widths = prop_oneof![1..50i128, (0..70u32).prop_map(|bits| 1 << bits), (1..=u64::MAX).prop_map(i128::from)];
            check(16, (any::<$type>(), widths, prop_oneof![1..300usize, Just(64)]), |device, &(start, width, bins)| {
                let start = start.min(<$type>::MAX - 1);
                let width = width.min(<$type>::MAX as i128 - start as i128);
                // The samples on both sides of every edge.
                let edge = |bin: i128| start as i128 + (bin * width + bins as i128 - 1) / bins as i128;
                let host: Vec<_> = (0..=bins as i128).flat_map(|bin| [edge(bin) - 1, edge(bin)].map(|x| x as $type)).collect();
                let counts = device.upload(&host)?.iter().histogram_even(start..(start as i128 + width) as $type, bins)?;
                let distances = host.iter().map(|&x| x as i128 - start as i128).filter(|distance| (0..width).contains(distance));
                assert_same(&counts.to_vec()?, &tally(bins, distances.map(|distance| (distance * bins as i128 / width) as usize)));
                Ok(())
            });
        }
    )*};
}

exact_binning!(narrow_integers_are_binned_exactly: i32, wide_integers_are_binned_exactly: u64);

#[test]
fn even_bins_are_half_open_for_every_kind_of_number() {
    on_devices(|device| {
        let ones =
            device.upload(&(-20_000..20_000i16).collect::<Vec<_>>())?.iter().histogram_even(-20_000..20_000, 40_000)?;
        assert_same(&ones.to_vec()?, &[1; 40_000]);
        let extremes = device.upload(&[i128::MIN, -1, 0, i128::MAX - 1, i128::MAX])?;
        assert_eq!(extremes.iter().histogram_even(i128::MIN..i128::MAX, 2)?.to_vec()?, [2, 2]);
        let floats = device.upload(&[-0.0, 29.0, 100.0, f64::NAN, -1e-300, 99.999_999_999_999_99, 1e308])?;
        assert_eq!(floats.iter().histogram_even(0.0..100.0, 100)?.to_vec()?, tally(100, [0, 29, 99]));
        assert_eq!(floats.iter().histogram_even(f64::MIN..f64::MAX, 5)?.to_vec()?, [0, 0, 5, 1, 0]);
        Ok(())
    });
}

#[test]
fn given_edges_bin_by_comparison() {
    check(8, (lengths(), 2..200usize), |device, &(len, edges)| {
        let edges: Vec<_> = (0..edges).map(|edge| (edge * edge) as f32).collect();
        let mut host = random(len, 2, |generator| generator.random_range(-100..20_000) as f32);
        host.extend([f32::NAN, -0.0, f32::INFINITY]);
        let counts = device.upload(&host)?.iter().histogram_edges(&device.upload(&edges)?)?;
        let bins = host.iter().filter_map(|x| edges.windows(2).position(|ends| (ends[0]..ends[1]).contains(x)));
        assert_same(&counts.to_vec()?, &tally(edges.len() - 1, bins));
        Ok(())
    });
}

#[test]
fn weights_add_up_by_bin() {
    check(8, (lengths(), bin_counts()), |device, &(len, bins)| {
        let host = random(len, 3, |generator| generator.random_range(0..bins + 2));
        let weight = |index: usize| ((index % 16) as f32, 1u32);
        let sums = device.upload(&host)?.iter().histogram_weighted(device.range(0..len).map(weight), bins)?;
        let mut want = vec![(0.0, 0); bins + 2];
        host.iter().enumerate().for_each(|(index, &bin)| want[bin] = (want[bin].0 + weight(index).0, want[bin].1 + 1));
        assert_same(&sums.to_vec()?, &want[..bins]);
        Ok(())
    });
}

#[test]
fn weighted_sums_repeat_bit_for_bit() {
    let sums = |device: &Device, len: usize| -> Result<Vec<u32>> {
        let weights = device.range(0..len).map(|i| if i % 3 == 1 { 1.0f32 } else { 1e8 - (i % 3) as f32 * 1e8 });
        let sums = device.range(0..len).map(|i| i % 4).histogram_weighted(weights, 4)?;
        Ok(sums.to_vec()?.into_iter().map(f32::to_bits).collect())
    };
    for seed in 1..3 {
        for (first, again) in devices_seeded(0).iter().zip(devices_seeded(seed)) {
            assert_eq!(sums(first, 30_000).unwrap(), sums(&again, 30_000).unwrap());
        }
    }
    for device in
        devices_seeded(0).iter().filter(|device| device.kind() == warpline::DeviceKind::Cuda && !is_small_run())
    {
        let first = sums(device, 1_000_000).unwrap();
        (0..50).for_each(|_| assert_eq!(sums(device, 1_000_000).unwrap(), first));
    }
}

#[test]
fn bad_bins_are_errors_that_name_the_cause() {
    #[track_caller]
    fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
        assert!(matches!(&result, Err(Error::InvalidArgument { reason, .. }) if reason.contains(words)), "{result:?}");
    }
    on_devices(|device| {
        let (x, wide) = (device.upload(&[1.0f32])?, device.upload(&[1.0f64])?);
        assert_refused(wide.iter().histogram_even(0.0..1.0, 0), "at least 1 bin");
        assert_refused(wide.iter().histogram_even(1.0..1.0, 2), "must rise");
        assert_refused(wide.iter().histogram_even(0.0..f64::INFINITY, 2), "finite");
        assert_refused(x.iter().histogram_edges(&device.upload(&[0.0])?), "at least 2 edges");
        assert_refused(x.iter().histogram_edges(&device.upload(&[0.0, 1.0, 1.0])?), "edge 2");
        assert_refused(x.iter().histogram_edges(&device.upload(&[0.0, f32::NAN])?), "edge 1");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_bin_counts_past_32_bits() {
    on_gpu(|device| {
        assert_eq!(device.repeat(1, (1 << 32) + 5).histogram(2)?.to_vec()?, [0, (1 << 32) + 5]);
        Ok(())
    });
}
