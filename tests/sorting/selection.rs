//! Selections give what a sort would put at their indices.

use crate::common::*;
use rand::RngExt;
use std::array::from_fn;
use std::cmp::Reverse;
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{Error, NanLast, SortKey};

const THREE: [f64; 3] = [0.99, 0.0, 0.5];

fn serial_quantiles<T: Copy + Ord, const N: usize>(items: &[T], fractions: [f64; N]) -> Option<[T; N]> {
    let mut sorted = items.to_vec();
    sorted.sort();
    let last = sorted.len().checked_sub(1)?;
    Some(fractions.map(|fraction| sorted[(fraction * last as f64).round() as usize]))
}

/// Keys that differ in all their digits, in the low ones only, or not at all.
fn keys(len: usize, pattern: usize) -> Vec<u32> {
    random_below(len, 1, [u32::MAX, 3000, 2, 1][pattern])
}

#[test]
fn the_nth_item_is_that_of_a_sort() {
    check(10, (lengths(), 0..4usize, 0..3usize), |device, &(len, pattern, skipped)| {
        let host = keys(len + skipped, pattern);
        let x = device.upload(&host)?;
        let mut sorted = host[skipped..].to_vec();
        sorted.sort();
        for n in [0, len / 3, len.wrapping_sub(1), len, usize::MAX] {
            assert_eq!(x.slice(skipped..).iter().select_nth(n)?, sorted.get(n).copied(), "item {n}");
        }
        Ok(())
    });
}

#[test]
fn quantiles_count_only_the_items_that_pass_a_filter() {
    on_devices(|device| {
        for (len, pattern, bound) in
            [(0, 0, 1), (1, 3, 1), (900, 0, 0), (5000, 1, 2000), (70_001, 0, 1 << 31), (40_000, 2, 2)]
        {
            let host = keys(len, pattern);
            let kept = Vec::from_iter(host.iter().copied().filter(|&key| key < bound));
            let x = device.upload(&host)?;
            let filtered = x.iter().filter(move |key| key < bound);
            assert_eq!(filtered.clone().quantiles(THREE)?, serial_quantiles(&kept, THREE));
            // Eleven take shorter digits, and 21 a sort.
            let (deciles, twentieths) =
                (from_fn::<_, 11, _>(|i| i as f64 / 10.0), from_fn::<_, 21, _>(|i| i as f64 / 20.0));
            assert_eq!(filtered.clone().quantiles(deciles)?, serial_quantiles(&kept, deciles));
            assert_eq!(filtered.quantiles(twentieths)?, serial_quantiles(&kept, twentieths));
        }
        Ok(())
    });
}

#[test]
fn every_kind_of_key_comes_back_from_its_digits() {
    fn assert_returns<K: SortKey + Debug>(keys: impl IntoIterator<Item = K>) {
        for key in keys.into_iter().chain([K::FIRST_KEY, K::LAST_KEY]) {
            let back = K::from_ordered_bits(key.ordered_bits());
            assert_eq!((format!("{back:?}"), back.ordered_bits()), (format!("{key:?}"), key.ordered_bits()));
        }
    }
    assert_returns([-1i8, 0, 1]);
    assert_returns([-1i128, 0, 1]);
    assert_returns([-f32::NAN, -1.5, -0.0, 0.0, 1e-40, f32::INFINITY, f32::NAN]);
    assert_returns([-f64::NAN, -1.5, -0.0, 0.0, f64::NAN]);
    assert_returns((0..=u16::MAX).map(half::f16::from_bits));
    assert_returns([-2.0f32, 0.0, f32::NAN].map(NanLast));
    assert_returns([(Reverse('é'), [true, false], Some(-3i16), Reverse(None::<u8>))]);
}

#[test]
fn wide_keys_and_floats_are_selected_in_their_order() {
    on_devices(|device| {
        let host = random(33_000, 2, |generator| {
            (generator.random::<bool>().then(|| generator.random::<i8>()), generator.random::<u64>())
        });
        assert_eq!(device.upload(&host)?.iter().quantiles(THREE)?, serial_quantiles(&host, THREE));
        let floats = device.upload(&[-f32::NAN, 0.0, -0.0, -7.0])?;
        let bits = (0..4).map(|n| Ok(floats.iter().select_nth(n)?.map(f32::to_bits)));
        assert_eq!(
            bits.collect::<warpline::Result<Vec<_>>>()?,
            [-7.0, -0.0, 0.0, -f32::NAN].map(|x| Some(x.to_bits()))
        );
        Ok(())
    });
}

#[test]
fn each_segment_has_its_own_quantiles_however_uneven_they_are() {
    // Short segments are sorted. Longer ones take small blocks or large ones, and may outnumber the pieces.
    let many = Vec::from_iter((0..70).chain([40_000, 80_000, 80_003]));
    let cases: [&[usize]; 6] =
        [&[4], &[0; 3], &[2, 2, 3, 40, 700], &[1, 35_000, 70_001], &[0, 3, 3, 40_003, 40_004, 45_000, 79_000], &many];
    on_devices(|device| {
        for (number, offsets) in cases.into_iter().enumerate() {
            let host = keys(offsets[offsets.len() - 1] + 2, number % 2);
            let (x, ends) = (device.upload(&host)?, device.upload(offsets)?);
            let want = offsets.windows(2).map(|ends| serial_quantiles(&host[ends[0]..ends[1]], THREE));
            assert_items(x.iter().segments(&ends).quantiles(THREE), want);
        }
        let (x, falling) = (device.upload(&keys(9000, 0))?, device.upload(&[0, 9000, 5])?);
        let outcome = x.iter().segments(&falling).quantiles(THREE).collect();
        assert!(matches!(outcome, Err(Error::OffsetsDecrease { position: 2, .. })));
        Ok(())
    });
}

#[test]
fn a_short_chunk_lacks_its_nth_item() {
    on_devices(|device| {
        for size in [7, 5000] {
            let host = keys(2 * size + 3, 0);
            let want = host.chunks(size).map(|chunk| {
                let mut sorted = chunk.to_vec();
                sorted.sort();
                sorted.get(3).copied()
            });
            assert_items(device.upload(&host)?.iter().chunks(size).select_nth(3), want);
        }
        Ok(())
    });
}

#[test]
fn each_key_has_the_median_of_its_values() {
    on_devices(|device| {
        for (len, count) in [(0, 1), (500, 40), (9000, 3)] {
            let (mut labels, values) = (random_below(len, 2, count), keys(len, 0));
            labels.sort();
            let pairs = Vec::from_iter(labels.iter().copied().zip(values.iter().copied()));
            let want = pairs.chunk_by(|a, b| a.0 == b.0).map(|run| serial_quantiles(run, [0.5]).unwrap()[0]);
            assert_items(device.upload(&values)?.iter().runs(&device.upload(&labels)?).median(), want);
        }
        Ok(())
    });
}

#[test]
fn effects_happen_once_and_bad_input_is_an_error() {
    on_devices(|device| {
        let mut calls = device.value(0u32)?;
        let mut median_of_tickets = |len: usize, divisor: u32| {
            let tickets =
                device.repeat((), len).with(calls.atomic()).map(move |((), calls)| calls.fetch_add(0, 1) / divisor);
            tickets.median()
        };
        assert_eq!(median_of_tickets(1000, 1)?, Some(500));
        assert_eq!(median_of_tickets(1, 1)?, Some(1000));

        let median = |len| device.range(0..len).map(|i: u32| 1_000_000 / (40_000 - i.min(40_000))).median();
        assert!(matches!(median(40_001), Err(Error::Panic { .. })));
        assert_eq!(median(40_000)?, Some(50));
        for stray in [-0.1, 1.5, f64::NAN] {
            let outcome = device.upload(&[1u32])?.iter().quantiles([0.5, stray, 0.5]);
            assert!(outcome.unwrap_err().to_string().contains(&format!("but {stray} was")));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn ranks_pass_2_to_the_32() {
    on_gpu(|device| {
        let len = if is_small_run() { 1 << 20 } else { (1u64 << 33) + 5 };
        assert_eq!(device.range(0..len).rev().quantiles([0.75, 1.0])?, Some([((len - 1) * 3).div_ceil(4), len - 1]));
        Ok(())
    });
}
