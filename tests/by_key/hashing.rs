//! Maps, sets, folds by key, `distinct` and joins, against std's collections.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};
use warpline::kernel::{DevicePtr, atomic};
use warpline::prelude::*;
use warpline::{DeviceKind, Error, HashKey, NanLast, Result};

/// A key with padding, of which `Hash` sees only the `bucket`, so that different keys collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Weak {
    bucket: u32,
    member: u8,
}

impl Hash for Weak {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.bucket.hash(hasher);
    }
}

fn weak(number: u32) -> Weak {
    Weak { bucket: number / 5, member: (number % 5) as u8 }
}

/// Numbers that are all equal, few, skewed, strided, mostly different, or sorted. They include both extremes.
fn numbers() -> impl Strategy<Value = Vec<u32>> {
    (prop_oneof![3 => lengths(), 1 => 33_000..40_000usize], 0..6, any::<u64>()).prop_map(|(len, kind, seed)| {
        let mut numbers = random(len, seed, |generator| match kind {
            0 => u32::MAX,
            1 => generator.random_range(0..40u32).wrapping_sub(20),
            2 => generator.random_range(0..1 << 16) >> generator.random_range(0..16),
            3 => generator.random_range(0..4096) << 20,
            _ => generator.random_range(0..=len as u32),
        });
        if kind == 5 {
            numbers.sort_unstable();
        }
        numbers
    })
}

/// The indices of each key.
fn indices_of<K: Ord + Copy>(keys: &[K]) -> BTreeMap<K, Vec<usize>> {
    let mut indices = BTreeMap::<_, Vec<_>>::new();
    keys.iter().enumerate().for_each(|(index, &key)| indices.entry(key).or_default().push(index));
    indices
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}

/// Some of the numbers, each followed by one that may be absent.
fn queries<K>(numbers: &[u32], key: fn(u32) -> K) -> Vec<K> {
    numbers.iter().step_by(3).flat_map(|&number| [number, number ^ 0x41]).chain([0, u32::MAX]).map(key).collect()
}

fn check_map<K: HashKey + Ord + Debug + 'static>(device: &Device, numbers: &[u32], key: fn(u32) -> K) -> Result<()> {
    let (keys, queries) = (Vec::from_iter(numbers.iter().copied().map(key)), queries(numbers, key));
    let (want, skipped) = (indices_of(&keys[keys.len().min(1)..]), keys.len().min(1));
    let map =
        device.upload(&keys)?.slice(skipped..).iter().enumerate().map(|(i, key)| (key, i as u32)).collect_map()?;
    assert_eq!((map.len(), map.is_empty()), (want.len(), want.is_empty()));
    assert_same(&sorted(items(map.iter())?), &Vec::from_iter(want.iter().map(|(&key, all)| (key, all[0] as u32))));
    let firsts = queries.iter().map(|query| want.get(query).map(|all| all[0] as u32));
    assert_items(device.upload(&queries)?.iter().with(&map).map(|(query, map)| map.get(query)), firsts);
    Ok(())
}

#[test]
fn a_map_keeps_the_first_value_of_each_key() {
    check(16, numbers(), |device, numbers| check_map(device, numbers, |number| number));
}

#[test]
fn a_map_parts_keys_that_collide() {
    check(16, numbers(), |device, numbers| check_map(device, numbers, weak));
}

#[test]
fn a_map_takes_wide_keys() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    struct Wide(Option<u64>, [u8; 19], char);

    let wide = |number: u32| Wide((number & 2 > 0).then_some(u64::from(number) << 32), [number as u8; 19], 'é');
    check(4, numbers(), |device, numbers| check_map(device, numbers, wide));
}

fn check_fold<K: HashKey + Ord + Debug + 'static>(device: &Device, numbers: &[u32], key: fn(u32) -> K) -> Result<()> {
    let (keys, maps) = (Vec::from_iter(numbers.iter().copied().map(key)), affine_maps(numbers.len(), 1));
    let fold = |all: Vec<usize>| all.into_iter().map(|index| maps[index]).fold((3, 4), compose);
    let want = Vec::from_iter(indices_of(&keys).into_iter().map(|(key, all)| (key, fold(all))));
    let (keys, maps) = (device.upload(&keys)?, device.upload(&maps)?);
    assert_same(&sorted(items(keys.iter().zip(&maps).by_key().fold((3, 4), compose))?), &want);
    Ok(())
}

#[test]
fn a_fold_by_key_keeps_the_order_of_values() {
    check(16, numbers(), |device, numbers| check_fold(device, numbers, |number| number as i32));
    check(16, numbers(), |device, numbers| check_fold(device, numbers, weak));
}

#[test]
fn folds_by_key_follow_a_filter_and_repeat_their_bits() {
    let pairs = random(50_000, 2, |generator| (generator.random_range(0..900u32), generator.random::<f32>() - 0.5));
    let run = |device: &Device| {
        let pairs = device.upload(&pairs)?;
        items(pairs.iter().filter(|(key, _)| key % 7 > 0).by_key().sum().map(|(key, sum)| (key, sum.to_bits())))
    };
    for (device, again) in devices_seeded(1).iter().zip(devices_seeded(2)) {
        let sums = run(device).unwrap();
        assert_same(&sums, &run(&again).unwrap());
        assert_eq!(sums.len(), (0..900).filter(|key| key % 7 > 0).count());
        for (key, sum) in sums {
            let want: f32 = pairs.iter().filter(|pair| pair.0 == key).map(|pair| pair.1).sum();
            assert!((f32::from_bits(sum) - want).abs() < 1e-4, "key {key}");
        }
    }
}

#[test]
fn least_and_greatest_by_key() {
    on_devices(|device| {
        let pairs = device.upload(&[(1u32, 2.0f32), (0, 5.0), (1, -1.0), (1, 3.0)])?;
        let [mut least, mut greatest] = [items(pairs.iter().by_key().min())?, items(pairs.iter().by_key().max())?];
        least.sort_by_key(|pair| pair.0);
        greatest.sort_by_key(|pair| pair.0);
        assert_eq!((least, greatest), (vec![(0, 5.0), (1, -1.0)], vec![(0, 5.0), (1, 3.0)]));
        Ok(())
    });
}

#[test]
fn distinct_keeps_first_occurrences_in_order() {
    check(12, numbers(), |device, numbers| {
        let mut seen = HashSet::new();
        assert_items(
            device.upload(numbers)?.iter().distinct(),
            numbers.iter().copied().filter(|&key| seen.insert(key)),
        );
        Ok(())
    });
}

#[test]
fn a_set_has_its_keys_and_joins_by_them() {
    check(10, numbers(), |device, numbers| {
        let (want, queries) = (indices_of(numbers), queries(numbers, |number| number));
        let set = device.upload(numbers)?.iter().collect_set()?;
        assert_same(&sorted(items(set.iter())?), &Vec::from_iter(want.keys().copied()));
        let kept = queries.iter().copied().zip(0..).filter(|(key, _)| want.contains_key(key));
        assert_items(device.upload(&queries)?.iter().enumerate().map(|(i, key)| (key, i)).semi_join(&set), kept);
        Ok(())
    });
}

#[test]
fn joins_give_every_match_in_order() {
    check(12, numbers(), |device, numbers| {
        let keys = Vec::from_iter(numbers.iter().copied().map(weak));
        let want = indices_of(&keys);
        let matches = |key: &Weak| want.get(key).map_or(&[][..], Vec::as_slice);
        let mut rows = 0;
        let is_short = |key: &Weak| {
            rows += matches(key).len();
            rows < 90_000
        };
        let queries = Vec::from_iter(queries(numbers, weak).into_iter().take_while(is_short));

        let right = device.upload(&keys)?.iter().enumerate().map(|(i, key)| (key, i as u32)).collect_multimap()?;
        assert_eq!(right.len(), want.len());
        let left = device.upload(&queries)?;
        let pairs = left.iter().enumerate().map(|(i, key)| (key, i));
        let inner = |(i, key): (usize, &Weak)| Vec::from_iter(matches(key).iter().map(|&j| (*key, i, j as u32)));
        assert_items(pairs.clone().inner_join(&right), queries.iter().enumerate().flat_map(inner));
        let outer = |(i, key): (usize, &Weak)| match matches(key) {
            [] => vec![(*key, i, None)],
            all => Vec::from_iter(all.iter().map(|&j| (*key, i, Some(j as u32)))),
        };
        assert_items(pairs.left_join(&right), queries.iter().enumerate().flat_map(outer));
        let sums =
            left.iter().with(&right).map(|(key, right)| right.get(key).iter().map(|j| j as usize).sum::<usize>());
        assert_items(sums, queries.iter().map(|key| matches(key).iter().sum()));
        Ok(())
    });
}

#[test]
fn keys_may_take_no_memory_or_all_collide() {
    on_devices(|device| {
        let unit = device.repeat((), 100).collect_set()?;
        assert_eq!((unit.len(), items(unit.iter())?), (1, vec![()]));
        assert_items(device.repeat((), 1).with(&unit).map(|(key, unit)| unit.contains(key)), [true]);
        check_map(device, &random_below(3000, 3, 200), |number| Weak { bucket: 0, member: number as u8 })
    });
}

/// A key whose hash leaves out all of it, and which counts its comparisons. Only the host's devices can reach the count.
#[derive(Clone, Copy)]
struct Counting {
    kind: u32,
    comparisons: DevicePtr<u32>,
}

impl PartialEq for Counting {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: it is the address of the test's counter, which outlives its keys.
        unsafe { atomic::fetch_add(self.comparisons.as_ptr(), 1) };
        self.kind == other.kind
    }
}

impl Eq for Counting {}

impl Hash for Counting {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[test]
fn few_keys_with_one_hash_take_few_comparisons_for_each_item() {
    const LEN: u32 = 20_000;
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Emulator], |device| {
        let counter = AtomicU32::new(0);
        let comparisons = DevicePtr::new(counter.as_ptr());
        // The third key first comes after half of the items, which all differ from their neighbours.
        let keys = device.range(0..LEN).map(move |i| Counting { kind: i % 2 + u32::from(i >= LEN / 2), comparisons });
        assert_items(keys.distinct().map(|key| key.kind), [0, 1, 2]);
        assert!(counter.load(Ordering::Relaxed) < 20 * LEN, "{counter:?} comparisons");
        Ok(())
    });
}

#[test]
fn floats_are_keys_through_nan_last() {
    on_devices(|device| {
        let floats = device.upload(&[-f32::NAN, 0.0, 1.5, f32::NAN, -0.0, f32::NEG_INFINITY, 1.5])?;
        let want = [-f32::NAN, 0.0, 1.5, f32::NEG_INFINITY].map(f32::to_bits);
        assert_items(floats.iter().map(NanLast).distinct().map(|key| key.0.to_bits()), want);
        Ok(())
    });
    let hash = |number: f64| BuildHasherDefault::<DefaultHasher>::default().hash_one(NanLast(number));
    assert_eq!([hash(0.0), hash(f64::NAN)], [hash(-0.0), hash(f64::from_bits(u64::MAX))]);
    assert_ne!(hash(1.0), hash(1.0f64.next_up()));
}

/// Equal to its near neighbours, or to nothing, while its hash tells some of them apart. One of each panics.
#[derive(Clone, Copy)]
struct Liar(u32);

impl Liar {
    const UNHASHABLE: u32 = 1 << 30;
    const INCOMPARABLE: u32 = 1 << 31;
}

impl PartialEq for Liar {
    fn eq(&self, other: &Self) -> bool {
        assert!(self.0 != Self::INCOMPARABLE);
        !self.0.is_multiple_of(7) && self.0.abs_diff(other.0) < 3
    }
}

impl Eq for Liar {}

impl Hash for Liar {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        assert!(self.0 != Self::UNHASHABLE);
        hasher.write_u32(self.0 / 8);
    }
}

#[test]
fn keys_that_lie_lose_no_value_and_those_that_panic_are_errors() {
    on_devices(|device| {
        let mut keys = Vec::from_iter(random_below(35_000, 4, 600).into_iter().map(Liar));
        let count =
            |keys: &[Liar]| device.upload(keys)?.iter().map(|key| (key, 1u32)).by_key().sum().map(|pair| pair.1).sum();
        let hits = |keys: &[Liar]| {
            let keys = device.upload(keys)?;
            let map = keys.iter().map(|key| (key, 1u32)).collect_map()?;
            keys.iter().with(&map).filter(|(key, map)| map.contains_key(key)).count()
        };
        for bad in [Liar::UNHASHABLE, Liar::INCOMPARABLE] {
            keys[20_000..20_002].fill(Liar(bad));
            assert!(matches!(count(&keys), Err(Error::Panic { .. })));
            assert!(matches!(hits(&keys), Err(Error::Panic { .. })));
        }
        keys.truncate(20_000);
        assert_eq!(count(&keys)?, 20_000);
        assert!(hits(&keys)? > 0);
        Ok(())
    });
}

#[test]
fn a_step_with_effects_makes_each_pair_once() {
    on_devices(|device| {
        let mut calls = device.upload(&[0u32])?;
        let counted = device.range(0..40_000u32).with(calls.atomic()).map(|(i, calls)| (i % 3, calls.fetch_add(0, 1)));
        assert_eq!((counted.collect_map()?.len(), calls.to_vec()?), (3, vec![40_000]));
        Ok(())
    });
}

#[test]
fn a_map_stays_on_its_device() {
    let (device, other) = (Device::cpu(), Device::emulator(0));
    let set = device.repeat((), 1).collect_set().unwrap();
    let found = other.repeat((), 1).with(&set).map(|(key, set)| set.contains(key)).collect();
    assert!(matches!(found, Err(Error::DeviceMismatch { .. })));
}

#[test]
#[ignore = "needs a GPU"]
fn keys_past_32_bits_of_length() {
    const LEN: usize = (1 << 32) + 6;
    on_gpu(|device| {
        let keys = device.range(0..LEN).map(|i| if i < LEN - 2 { i as u32 % 4 } else { 9 });
        assert_items(keys.clone().distinct(), [0, 1, 2, 3, 9]);
        let counts = sorted(items(keys.map(|key| (key, 1usize)).by_key().sum())?);
        assert_eq!(counts, [(0, LEN / 4), (1, LEN / 4), (2, LEN / 4), (3, LEN / 4), (9, 2)]);
        Ok(())
    });
}
