//! A histogram over an inclusive range counts its end.

use crate::common::*;
use proptest::prelude::*;
use warpline::Error;
use warpline::prelude::*;

fn bin_counts() -> impl Strategy<Value = usize> {
    prop_oneof![1..4usize, 1..300usize, Just(256)]
}

macro_rules! exact_binning {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            let starts = prop_oneof![Just(<$type>::MIN), Just(<$type>::MAX), any::<$type>()];
            let widths = prop_oneof![1..50i128, (0..65u32).prop_map(|bits| 1 << bits), Just(1 << 64), 1..1i128 << 64];
            check(48, (starts, widths, bin_counts()), |device, &(start, width, bins)| {
                let (first, parts) = (start as i128, bins as i128);
                let width = width.min(<$type>::MAX as i128 - first + 1);
                // The samples on both sides of every edge.
                let edges = (0..=parts).map(|bin| first + (bin * width + parts - 1) / parts);
                let host: Vec<_> = edges.flat_map(|edge| [(edge - 1) as $type, edge as $type]).collect();
                let mut want = vec![0; bins];
                let distances = host.iter().map(|&x| x as i128 - first).filter(|distance| (0..width).contains(distance));
                distances.for_each(|distance| want[(distance * parts / width) as usize] += 1);
                let got = device.upload(&host)?.iter().histogram_even(start..=(first + width - 1) as $type, bins)?;
                assert_same(&got.to_vec()?, &want);
                Ok(())
            });
        }
    )*};
}

exact_binning!(bytes_are_binned_exactly: i8, words_are_binned_exactly: u32, long_words_are_binned_exactly: i64);

#[test]
fn a_range_may_cover_a_whole_type() {
    on_devices(|device| {
        macro_rules! whole {
            ($($type:ty),*) => {$({
                // 2^n leaves 1 when divided by 3 for an even n, so the first of three bins has one number more.
                let (min, max) = (<$type>::MIN, <$type>::MAX);
                let third = (max.abs_diff(min) / 3) as $type;
                let x = device.upload(&[min, min + third, min + third + 1, max - third, max - third + 1, max])?;
                for want in [&[6][..], &[3, 3], &[2, 2, 2]] {
                    assert_eq!(x.iter().histogram_even(min..=max, want.len())?.to_vec()?, want, stringify!($type));
                }
            })*};
        }
        whole!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
        Ok(())
    });
}

#[test]
fn the_widest_integers_agree_with_narrower_ones() {
    check(16, (0..500u32, bin_counts()), |device, &(last, bins)| {
        let (mut want, start) = (vec![0; bins], i128::MAX - i128::from(last));
        (0..=last as usize).for_each(|distance| want[distance * bins / (last as usize + 1)] += 1);
        let samples = device.sequence(start - 2, 1, last as usize + 5);
        assert_same(&samples.histogram_even(start..=i128::MAX, bins)?.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn floats_at_the_end_count_in_the_last_bin() {
    check(8, (lengths(), bin_counts()), |device, &(len, bins)| {
        let mut host: Vec<_> = random_below(len, 1, 104).into_iter().map(|x| x as f32 - 2.0).collect();
        let mut want = vec![0; bins];
        host.iter()
            .filter(|x| (0.0..=100.0).contains(*x))
            .for_each(|&x| want[(x as usize * bins / 100).min(bins - 1)] += 1);
        host.extend([f32::NAN, f32::INFINITY, 100f32.next_up(), 0f32.next_down()]);
        assert_same(&device.upload(&host)?.iter().histogram_even(0.0..=100.0, bins)?.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn extreme_and_empty_float_ranges() {
    on_devices(|device| {
        let x = device.upload(&[f64::MIN, -0.0, 0.0, 0.25, f64::MAX])?;
        let counts = |range, bins| x.iter().histogram_even(range, bins)?.to_vec();
        assert_eq!(counts(f64::MIN..=f64::MAX, 3)?, [1, 3, 1]);
        assert_eq!(counts(0.0..=0.0, 4)?, [0, 0, 2, 0]);
        assert_eq!(x.iter().histogram_even(-1.0..0.0, 1)?.to_vec()?, [0]);
        let refusals = [
            (1.0..=0.0, 2, "1.0..=0.0"),
            (0.0..=f64::NAN, 2, "empty"),
            (0.0..=f64::INFINITY, 2, "finite"),
            (0.0..=1.0, 0, "1 bin"),
        ];
        for (range, bins, words) in refusals {
            let result = counts(range, bins);
            assert!(
                matches!(&result, Err(Error::InvalidArgument { reason, .. }) if reason.contains(words)),
                "{result:?}"
            );
        }
        Ok(())
    });
}
