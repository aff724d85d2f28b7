//! Sorts agree with std's stable ones.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{Error, Result, SortKey};

/// Random, sorted, reversed, constant and few-valued words, and ones with constant digits.
fn words(pattern: usize, len: usize, seed: u64) -> Vec<u32> {
    let mask = [!0, !0, !0, 0, 3, 0x00FF_FFFF, 0xFF00_FF00, 0xFF00_0000][pattern];
    let mut words = random(len, seed, |generator| generator.random::<u32>() & mask | !mask & 0x5A5A_5A5A);
    match pattern {
        1 => words.sort(),
        2 => words.sort_by_key(|&word| Reverse(word)),
        _ => {}
    }
    words
}

fn inputs() -> impl Strategy<Value = Vec<u32>> {
    let lengths = prop_oneof![lengths(), 11_263..11_266usize, 16_383..16_386usize, 20_000..70_000usize];
    (0..8usize, lengths, any::<u64>()).prop_map(|(pattern, len, seed)| words(pattern, len, seed)).no_shrink()
}

fn sorted_by<T: Clone>(items: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_by(compare);
    items
}

fn assert_sorts<T: SortKey + Ord + Debug>(device: &Device, host: &[T]) -> Result<()> {
    let mut x = device.upload(host)?;
    x.sort()?;
    assert_same(&x.to_vec()?, &sorted_by(host, T::cmp));
    Ok(())
}

fn numbered<T: Copy>(items: &[T]) -> Vec<(T, u32)> {
    items.iter().copied().zip(0..).collect()
}

#[test]
fn keys_sort_as_std_sorts_them() {
    check(24, inputs(), |device, host| assert_sorts(device, host));
}

#[test]
fn signed_and_compound_keys_sort_as_std_sorts_them() {
    on_devices(|device| {
        assert_sorts(device, &random(13_000, 1, |generator| generator.random::<i64>() >> 20))?;
        // Three digits, padding, and a key whose last value is not all ones.
        assert_sorts(
            device,
            &random(13_000, 2, |generator| (generator.random::<i16>(), Reverse(generator.random_bool(0.5)))),
        )?;
        // Too long for a radix sort.
        assert_sorts(device, &random(3_000, 3, |generator| [(); 3].map(|()| generator.random_range(0..9u64))))
    });
}

#[test]
fn the_digits_of_every_key_are_in_its_order() {
    fn assert_rising<K: SortKey + Debug>(keys: [K; 2]) {
        let all = [K::FIRST_KEY, keys[0], keys[1], K::LAST_KEY];
        assert!(all.is_sorted_by_key(|key| key.ordered_bits()) && all.is_sorted_by(|a, b| !b.precedes(*a)), "{all:?}");
        assert!(keys[0].precedes(keys[1]) && keys[0].ordered_bits() < keys[1].ordered_bits(), "{keys:?}");
        assert_eq!(K::LAST_KEY.ordered_bits().unbounded_shr(8 * K::KEY_BYTES as u32), 0);
    }
    macro_rules! rising {
        ($($low:expr, $high:expr;)*) => { $(assert_rising([$low, $high]);)* };
    }
    rising! {
        1u8, 200; 1u16, 256; 1u64, 1 << 63; 1u128, 1 << 127; 1usize, 2; -1i8, 0; -1i32, 1; -1i128, 0; -2isize, -1;
        -0.0f32, 0.0; -2.0f64, -1.0; f64::INFINITY, f64::NAN; f64::INFINITY, -f64::NAN; false, true; 'z', 'é';
        Reverse(1.0f32), Reverse(-1.0); (1u8, 9i64), (2, -9); [1i16, 9, 0], [1, 10, -1]; (0u8, 'a', -1.0f32), (0, 'a', 1.0);
    }
}

#[test]
fn every_nan_sorts_last_and_keeps_its_bits() {
    let nan_sign = |float: &f32| float.is_nan() && float.is_sign_negative();
    on_devices(|device| {
        let special = [
            0.0,
            -0.0,
            f32::LAST_KEY,
            f32::NAN,
            -f32::NAN,
            f32::from_bits(0x7FFF_FFFF),
            f32::INFINITY,
            f32::NEG_INFINITY,
        ];
        for len in [8, 14_000] {
            let mut host = random(len, 4, |generator| f32::from_bits(generator.random()));
            host.iter_mut()
                .step_by(len / 100 + 1)
                .zip(special.iter().cycle())
                .for_each(|(item, &special)| *item = special);
            let mut x = device.upload(&host)?;
            x.sort()?;
            let bits = |items: Vec<f32>| items.into_iter().map(f32::to_bits).collect::<Vec<_>>();
            assert_same(
                &bits(x.to_vec()?),
                &bits(sorted_by(&host, |a, b| {
                    a.is_nan().cmp(&b.is_nan()).then(nan_sign(a).cmp(&nan_sign(b))).then(a.total_cmp(b))
                })),
            );
        }
        assert_eq!(device.upload(&[0.0f32, -0.0, 0.0, -0.0])?.iter().argsort()?.to_vec()?, [1, 3, 0, 2]);
        Ok(())
    });
}

#[test]
fn values_move_with_their_keys_in_stable_order() {
    check(12, inputs(), |device, host| {
        let (mut keys, mut values) = (device.upload(host)?, device.range(0..host.len() as u32).collect()?);
        keys.sort_with(&mut values)?;
        assert_items(keys.iter().zip(&values), sorted_by(&numbered(host), Ord::cmp));
        Ok(())
    });
}

#[test]
fn inputs_that_fill_the_device_sort_in_large_tiles() {
    on_devices(|device| {
        for pattern in [0, 5] {
            let host = words(pattern, device.multiprocessors() * 55_001, 11);
            let (mut keys, mut values) = (device.upload(&host)?, device.range(0..host.len() as u32).collect()?);
            let (mut alone, mut want) = (device.upload(&host)?, numbered(&host));
            keys.sort_with(&mut values)?;
            alone.sort()?;
            want.sort_unstable();
            assert_items(keys.iter().zip(&values), want);
            assert_same(&alone.to_vec()?, &keys.to_vec()?);
        }
        Ok(())
    });
}

#[test]
fn a_descending_sort_is_stable_too() {
    on_devices(|device| {
        let scores = device.upload(&[0.5f32, 0.9, 0.5, 0.9])?;
        assert_eq!(scores.iter().map(Reverse).argsort()?.to_vec()?, [1, 3, 0, 2]);
        let host: Vec<_> = random_below(9_000, 5, 500)
            .into_iter()
            .map(|key| key as usize * 10_000)
            .zip(0..)
            .map(|(key, i)| key + i)
            .collect();
        let mut x = device.upload(&host)?;
        x.sort_by_key(|item| Reverse((item / 10_000) as f32))?;
        assert_same(&x.to_vec()?, &sorted_by(&host, |a, b| (b / 10_000).cmp(&(a / 10_000))));
        Ok(())
    });
}

#[test]
fn a_slice_sorts_from_any_start_and_leaves_the_rest() {
    on_devices(|device| {
        for start in 1..4 {
            let mut host = words(0, 13_000, 6);
            let mut x = device.upload(&host)?;
            x.slice_mut(start..12_990).sort()?;
            host[start..12_990].sort();
            assert_same(&x.to_vec()?, &host);
        }
        Ok(())
    });
}

#[test]
fn large_values_and_items_sort() {
    on_devices(|device| {
        for host in [vec![2, 0, 1], random_below(4_000, 7, 900)] {
            let rows: Vec<_> = numbered(&host).into_iter().map(|(key, index)| [(key, index); 48]).collect();
            let (mut keys, mut values, mut whole) =
                (device.upload(&host)?, device.upload(&rows)?, device.upload(&rows)?);
            keys.sort_with(&mut values)?;
            whole.sort_by(|a, b| a[47].0.cmp(&b[47].0))?;
            assert_same(&values.to_vec()?, &sorted_by(&rows, Ord::cmp));
            assert_same(&whole.to_vec()?, &sorted_by(&rows, Ord::cmp));
        }
        Ok(())
    });
}

#[test]
fn a_comparator_sorts_stably_and_sees_only_real_items() {
    check(16, inputs(), |device, host| {
        let (host, len) = (numbered(host), host.len() as u32);
        let mut x = device.upload(&host)?;
        x.sort_by(move |a, b| {
            assert!(a.1 < len && b.1 < len && a.1 != b.1);
            (a.0 >> 1).cmp(&(b.0 >> 1))
        })?;
        assert_same(&x.to_vec()?, &sorted_by(&host, |a, b| (a.0 >> 1).cmp(&(b.0 >> 1))));
        Ok(())
    });
}

#[test]
fn a_comparator_that_is_no_order_loses_nothing() {
    check(8, (lengths(), prop_oneof![Just(2), Just(1000)]), |device, &(len, lies_once_in)| {
        let mut x = device.permutation(len, 8).map(|item| item as u32).collect()?;
        x.sort_by(move |a, b| {
            let lies = ((a ^ b.rotate_left(16)).wrapping_mul(0x9E37_79B9) >> 12).is_multiple_of(lies_once_in);
            if lies { b.cmp(&a) } else { a.cmp(&b) }
        })?;
        assert_same(&sorted_by(&x.to_vec()?, u32::cmp), &(0..len as u32).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn bad_arguments_and_panics_are_errors() {
    on_devices(|device| {
        let mut x = device.upload(&[3u32, 1, 2])?;
        assert!(matches!(
            x.sort_with(&mut device.upload(&[0u32; 2])?),
            Err(Error::LengthMismatch { left: 3, right: 2, .. })
        ));
        assert!(matches!(x.segments_mut(&device.upload(&[0, 4])?).sort(), Err(Error::OffsetPastEnd { offset: 4, .. })));
        assert!(matches!(
            x.segments_mut(&device.upload(&[0, 3, 2])?).sort(),
            Err(Error::OffsetsDecrease { position: 2, .. })
        ));
        assert_eq!(x.to_vec()?, [3, 1, 2]);
        let mut x = device.upload(&random(20_000, 9, |generator| generator.random::<f32>()))?;
        x.slice_mut(19_000..19_001).fill(f32::NAN)?;
        x.sort_by(|a, b| a.partial_cmp(&b).unwrap())?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        assert!(matches!(x.to_vec(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn segments_sort_apart_whatever_their_lengths() {
    check(16, (inputs(), prop_oneof![0..4usize, 4..300usize, 300..30_000usize]), |device, (host, cuts)| {
        let mut offsets = random(cuts + 1, 10, |generator| generator.random_range(0..=host.len()));
        offsets.sort();
        let (mut x, mut host) = (device.upload(host)?, host.clone());
        x.segments_mut(&device.upload(&offsets)?).sort()?;
        offsets.windows(2).for_each(|ends| host[ends[0]..ends[1]].sort());
        assert_same(&x.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn the_top_k_are_the_front_of_a_stable_descending_sort() {
    check(16, (inputs(), prop_oneof![0..3usize, 0..200usize, 0..9_000usize]), |device, (host, k)| {
        let host: Vec<_> = host.iter().map(|&word| (word >> 8) as f32).collect();
        let mut want = sorted_by(&host.iter().copied().enumerate().collect::<Vec<_>>(), |a, b| b.1.total_cmp(&a.1));
        want.truncate(*k);
        assert_same(&device.upload(&host)?.iter().top_k(*k)?.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn is_sorted_finds_a_single_fall() {
    check(8, lengths(), |device, &len| {
        let rising_but_at = |fall: usize| device.range(0..len).map(move |i| if i == fall { 0 } else { i / 2 + 1 });
        assert!(rising_but_at(0).is_sorted()?);
        assert_eq!(rising_but_at(len.saturating_sub(1)).is_sorted()?, len < 2);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn more_than_2_to_the_32_keys_sort() {
    on_gpu(|device| {
        // Multiplying by an odd number permutes the words.
        let scrambled = device.range(0..1usize << 32).map(|i| (i as u32).wrapping_mul(0x9E37_79B9));
        let mut x = scrambled.chain(device.repeat(u32::MAX, 5)).collect()?;
        x.sort()?;
        assert_eq!(x.slice(1 << 32..).to_vec()?, [u32::MAX; 5]);
        x.truncate(1 << 32);
        assert!(x.iter().enumerate().all(|(index, key)| key as usize == index)?);
        Ok(())
    });
}

#[test]
fn values_of_one_byte_and_keys_of_72_sort() {
    on_devices(|device| {
        let mut pairs: Vec<(u32, u8)> =
            random_below(20_000, 1, u32::MAX).into_iter().map(|key| (key, key as u8 ^ 5)).collect();
        let (mut keys, mut values) = device.upload(&pairs)?.iter().unzip()?;
        keys.sort_with(&mut values)?;
        pairs.sort();
        assert_items(keys.iter().zip(&values), pairs);

        let mut keys = device.upload(&[[2u64; 9], [1; 9]])?;
        keys.sort()?;
        assert_eq!(keys.to_vec()?, [[1; 9], [2; 9]]);
        Ok(())
    });
}

#[test]
fn a_nan_of_either_sign_is_greatest_in_extremes_searches_and_merges() {
    on_devices(|device| {
        for nan in [f32::NAN, -f32::NAN] {
            let mut x = device.upload(&[1.0, nan, f32::INFINITY, f32::NEG_INFINITY])?;
            assert_eq!(
                x.iter().argmax()?.map(|(index, greatest)| (index, greatest.to_bits())),
                Some((1, nan.to_bits()))
            );
            assert_eq!(x.iter().min()?, Some(f32::NEG_INFINITY));
            assert_eq!(x.iter().top_k(1)?.get(0)?.0, 1);
            x.sort()?;
            let other = device.upload(&[2.0, nan])?;
            assert_items(x.iter().lower_bound(&other), [2, 3]);
            let merged = [f32::NEG_INFINITY, 1.0, 2.0, f32::INFINITY, nan, nan];
            assert_items(x.iter().merge(&other).map(f32::to_bits), merged.map(f32::to_bits));
        }
        // The hardware picks the sign of this one.
        let computed = device.upload(&[1.0f32, 0.0, 2.0])?;
        assert_eq!(computed.iter().map(|x| x * x / x).argmax()?.unwrap().0, 1);
        Ok(())
    });
}

#[test]
fn nan_last_is_one_order_for_sorts_searches_and_equality() {
    use std::cmp::Reverse;
    use warpline::NanLast;
    let classes = [&[f32::NEG_INFINITY][..], &[-1e-45], &[0.0, -0.0], &[1.0], &[f32::INFINITY], &[f32::NAN, -f32::NAN]];
    on_devices(|device| {
        for len in [100, 13_001] {
            let picks = random_below(len, 2, 12).into_iter().map(|pick| pick as usize);
            let mut host: Vec<_> =
                picks.map(|pick| (pick / 2, *classes[pick / 2].iter().cycle().nth(pick).unwrap())).collect();
            let (mut x, bits) = (device.upload(&host)?, |(class, x): (usize, f32)| (class, x.to_bits()));
            x.sort_by_key(|(_, x)| Reverse(NanLast(x)))?;
            host.sort_by_key(|&(class, _)| Reverse(class));
            assert_items(x.iter().map(bits), host.iter().copied().map(bits));
            x.sort_by_key(|(_, x)| NanLast(x))?;
            host.sort_by_key(|&(class, _)| class);
            assert_items(x.iter().map(bits), host.iter().copied().map(bits));

            let keys = x.iter().map(|(_, x)| NanLast(f64::from(x)));
            assert_eq!(keys.clone().dedup().count()?, classes.len());
            let firsts = host.iter().map(|&(class, _)| host.partition_point(|&(other, _)| other < class));
            assert_items(keys.clone().lower_bound(keys), firsts);
        }
        assert_eq!(device.upload(&[1.0f32, 0.0, 2.0])?.iter().map(|x| NanLast(x / x)).argmax()?.unwrap().0, 1);
        Ok(())
    });
}
