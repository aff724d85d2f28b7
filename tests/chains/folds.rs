//! Folds, extremes and searches, against serial Rust.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use std::cmp::Reverse;
use warpline::prelude::*;

#[test]
fn reduce_keeps_operand_order() {
    check(24, (lengths(), any::<u64>(), 0..4usize), |device, &(len, seed, skipped)| {
        let maps = affine_maps(len + skipped, seed);
        let got = device.upload(&maps)?.slice(skipped..).iter().reduce(compose)?;
        assert_eq!(got, maps[skipped..].iter().copied().reduce(compose));
        Ok(())
    });
}

#[test]
fn operators_see_only_real_adjacent_items() {
    on_devices(|device| {
        for len in EDGE_LENGTHS.into_iter().chain([300_007]) {
            let all = device.range(1..len + 1).map(Span::at).fold(Span::at(0), Span::join)?;
            assert_eq!(all, Span::of(0..len + 1));
        }
        Ok(())
    });
}

/// The larger items leave shared memory for only some of a block's threads.
#[test]
fn large_items_fold_in_order_across_gaps() {
    fn check<const N: usize>(device: &Device) -> warpline::Result<()> {
        let join = |a: [Span; N], b: [Span; N]| [a[0].join(b[N - 1]); N];
        for (len, gap) in [(0, 1), (1, 1), (129, 1), (5000, 1), (5000, 3), (5000, 700)] {
            let kept = device.range(0..len).filter(move |index| index % gap == 0);
            let all = kept.map(move |index| [Span::at(index / gap); N]).reduce(join)?;
            assert_eq!(all, (len > 0).then(|| [Span::of(0..len.div_ceil(gap)); N]));
        }
        Ok(())
    }
    on_devices(|device| check::<9>(device).and_then(|()| check::<63>(device)));
}

#[test]
fn sums_start_at_any_item() {
    on_devices(|device| {
        let (words, bytes) = (device.repeat(1u32, 10_000).collect()?, device.repeat(200u8, 10_000).collect()?);
        for skipped in 0..=4 {
            assert_eq!(words.slice(skipped..).iter().sum()?, 10_000 - skipped as u32);
            assert_eq!(bytes.slice(skipped..).iter().map(u64::from).sum()?, 200 * (10_000 - skipped as u64));
        }
        Ok(())
    });
}

#[test]
fn float_sums_repeat_whatever_the_alignment_or_schedule() {
    let numbers = random(50_001, 1, |generator| generator.random::<f32>() * 1e3 - 400.0);
    let exact: f64 = numbers.iter().copied().map(f64::from).sum();
    for kind in 0..devices_seeded(0).len() {
        let sums = (0..4).map(|shift| {
            let padded = [&numbers[..shift], &numbers].concat();
            devices_seeded(shift as u64)[kind].upload(&padded).unwrap().slice(shift..).iter().sum().unwrap()
        });
        let sums: Vec<f32> = sums.collect();
        assert!(sums.iter().all(|sum| sum.to_bits() == sums[0].to_bits()), "{sums:?}");
        assert!((f64::from(sums[0]) / exact - 1.0).abs() < 1e-5);
    }
}

#[test]
fn empty_input_has_its_own_answers() {
    on_devices(|device| {
        let none = device.range(5..5u32);
        assert_eq!((none.clone().sum()?, none.clone().product()?, none.clone().count()?), (0, 1, 0));
        assert_eq!((none.clone().min()?, none.clone().argmax()?), (None, None));
        assert!(none.clone().all(|_| false)? && !none.any(|_| true)?);
        Ok(())
    });
}

#[test]
fn extremes_break_ties_as_documented() {
    check(10, (lengths(), any::<u64>()), |device, &(len, seed)| {
        let host: Vec<_> = random_below(len, seed, 50).into_iter().enumerate().collect();
        let (values, serial) = (device.upload(&random_below(len, seed, 50))?, || host.iter().copied());
        assert_eq!(values.iter().max()?, serial().map(|(_, value)| value).max());
        assert_eq!(values.iter().argmin()?, serial().min_by_key(|item| item.1));
        assert_eq!(values.iter().argmax()?, serial().min_by_key(|item| Reverse(item.1)));
        assert_eq!(values.iter().enumerate().min_by_key(|item| item.1)?, serial().min_by_key(|item| item.1));
        assert_eq!(values.iter().enumerate().max_by_key(|item| item.1)?, serial().max_by_key(|item| item.1));
        Ok(())
    });
}

#[test]
fn no_float_is_reserved() {
    on_devices(|device| {
        let argmin = |items: &[f32]| device.upload(items)?.iter().argmin();
        assert_eq!(argmin(&[f32::INFINITY; 3])?, Some((0, f32::INFINITY)));
        assert_eq!(argmin(&[0.0, -0.0, f32::NAN])?.unwrap().0, 1);
        assert_eq!(argmin(&[-f32::NAN, f32::INFINITY])?.unwrap().0, 1);
        Ok(())
    });
}

#[test]
fn compound_items_fold() {
    on_devices(|device| {
        let (a, b) = (device.upload(&[-3, 2, 1])?, device.upload(&[4, 9, 1])?);
        let bounds = a.iter().zip(&b).map(|(a, b)| ((a, a), (b, b)));
        let widen = |(low, high): (i32, i32), (other_low, other_high)| (low.min(other_low), high.max(other_high));
        assert_eq!(bounds.reduce(move |x, y| (widen(x.0, y.0), widen(x.1, y.1)))?, Some(((-3, 2), (1, 9))));

        let wide = device.range(0..700u32).map(|i| [i; 70]).reduce(|a, b| std::array::from_fn(|i| a[i] + b[i]))?;
        assert_eq!(wide, Some([699 * 350; 70]));
        assert_eq!(
            device.upload(&[[2u8, 1], [1, 7], [1, 9]])?.iter().map(|key| (Reverse(key), 'x')).max()?.unwrap().0.0,
            [1, 7]
        );
        Ok(())
    });
}

#[test]
fn searches_find_the_first_match() {
    check(12, (lengths(), 0..40_000usize), |device, &(len, from)| {
        let indices = device.range(0..len);
        assert_eq!(indices.clone().position(move |i| i >= from)?, (from < len).then_some(from));
        assert_eq!(indices.all(move |i| i != from)?, from >= len);
        Ok(())
    });
}

#[test]
fn searches_stop_early() {
    on_kinds(&[warpline::DeviceKind::Cpu, warpline::DeviceKind::Cuda], |device| {
        assert_eq!(device.range(0..u64::MAX).position(|i| i >= 20_000_000)?, Some(20_000_000));
        Ok(())
    });
}

#[test]
fn results_can_stay_on_the_device() {
    on_devices(|device| {
        let mut results = device.upload(&[9u32; 3])?;
        device.range(0..5000).sum_into(results.slice_mut(1..))?;
        device.range(0..0).fold_into(4, u32::max, results.slice_mut(2..))?;
        assert_eq!(results.to_vec()?, [9, 4999 * 2500, 4]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn lengths_pass_32_bits() {
    on_gpu(|device| {
        for len in [(1 << 31) - 1, 1 << 31, (1 << 32) - 1, (1 << 32) + 1] {
            assert_eq!(device.range(0..len).max()?, Some(len - 1u64));
        }
        let bytes = device.range(0..(1usize << 32) + 5).map(|i| (i % 251) as u8).collect()?;
        assert_eq!(bytes.get((1 << 32) + 4)?, (((1usize << 32) + 4) % 251) as u8);
        assert_eq!(bytes.iter().enumerate().map(|(i, byte)| usize::from(byte == (i % 251) as u8)).sum()?, bytes.len());
        Ok(())
    });
}
