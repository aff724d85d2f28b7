//! Folds whose operator works field by field, which the GPU and the emulator make by atomics.

use crate::common::*;
use rand::RngExt;
use std::hint::black_box;
use std::num::NonZero;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result};

const LEN: usize = 40_000;
/// For a tally with copies, one without, windows, and lent counters.
const PLACES: [usize; 4] = [5, 3000, 20_000, 150_000];

fn with_atomics(test: impl Fn(&Device) -> Result<()>) {
    on_kinds(&[DeviceKind::Emulator, DeviceKind::Cuda], test);
}

/// Enough that a GPU takes atomics however few the places are.
fn len_on(device: &Device) -> usize {
    if device.kind() == DeviceKind::Cuda { 30 * LEN } else { LEN }
}

/// Uniform, mostly one place, and in runs. The last place gets nothing.
fn index_patterns(len: usize, places: usize) -> [Vec<u32>; 3] {
    let uniform = random_below(len, places as u64, places as u32 - 1);
    let skewed = uniform.iter().enumerate().map(|(i, &index)| if i % 16 == 0 { index } else { 2 }).collect();
    [uniform, skewed, (0..len).map(|i| (i / 7 % (places - 1)) as u32).collect()]
}

fn serial<T: Copy>(indices: &[u32], items: &[T], places: usize, op: impl Fn(T, T) -> T) -> Vec<Option<T>> {
    let mut folds = vec![None; places];
    for (&index, &item) in indices.iter().zip(items) {
        let fold = &mut folds[index as usize];
        *fold = Some(fold.map_or(item, |fold| op(fold, item)));
    }
    folds
}

/// Wrapping sums, since one that can panic must keep its order.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Numbers {
    total: i64,
    latest: u64,
    least: NonZero<u32>,
    hottest: f32,
    coldest: i16,
    count: u8,
    is_any: bool,
}

impl Numbers {
    fn merge(self, other: Self) -> Self {
        Self {
            total: self.total.wrapping_add(other.total),
            latest: if self.latest < other.latest { other.latest } else { self.latest },
            least: self.least.min(other.least),
            hottest: self.hottest.max(other.hottest),
            coldest: self.coldest.min(other.coldest),
            count: self.count.wrapping_add(other.count),
            is_any: self.is_any || other.is_any,
        }
    }

    fn of(bits: u64) -> Self {
        Self {
            total: bits as i64 >> (bits % 64),
            latest: bits.rotate_left(17),
            least: NonZero::new(bits as u32).unwrap_or(NonZero::<u32>::MIN),
            hottest: f32::from(bits as i16),
            coldest: (bits >> 16) as i16,
            count: bits as u8,
            is_any: bits.is_multiple_of(1000),
        }
    }
}

fn merged(indices: &DeviceVec<u32>, numbers: &DeviceVec<Numbers>, places: usize) -> Result<Vec<Option<Numbers>>> {
    items(indices.iter().widen().zip(numbers).groups(places).reduce(Numbers::merge))
}

type Bits = (u64, (i64, u32), [u16; 2], f64);

fn join_bits(a: Bits, b: Bits) -> Bits {
    (a.0 ^ b.0, (a.1.0.max(b.1.0), a.1.1 & b.1.1), [a.2[0] | b.2[0], a.2[1].min(b.2[1])], a.3.min(b.3))
}

fn scatter_bits(indices: &DeviceVec<u32>, bits: &DeviceVec<Bits>, target: &mut DeviceVec<Bits>) -> Result<()> {
    bits.iter().scatter_reduce(indices.iter().widen(), target, join_bits)
}

fn greatest(indices: &DeviceVec<u32>, floats: &DeviceVec<f32>, places: usize) -> Result<Vec<Option<f32>>> {
    items(indices.iter().widen().zip(floats).groups(places).max())
}

fn float_sums(indices: &DeviceVec<u32>, floats: &DeviceVec<(f32, f64)>, places: usize) -> Result<Vec<(f32, f64)>> {
    indices.iter().widen().histogram_weighted(floats, places)?.to_vec()
}

/// It has three bytes of padding, which `merge` copies.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Visits {
    first_day: u64,
    last_shop: u32,
    count: u8,
}

impl Visits {
    fn merge(mut self, later: Self) -> Self {
        self.last_shop = later.last_shop;
        self.count = self.count.wrapping_add(later.count);
        self
    }

    fn pair(item: usize, places: usize) -> [(usize, Self); 2] {
        let visit = |number: usize| Self { first_day: !number as u64, last_shop: number as u32, count: 1 };
        [2 * item, 2 * item + 1].map(|number| (number / 3 * 7919 % places, visit(number)))
    }
}

fn visits(device: &Device, len: usize, places: usize) -> Result<Vec<Option<Visits>>> {
    items(
        device.range(0..len).map(move |item| Visits::pair(item, places)).flatten().groups(places).reduce(Visits::merge),
    )
}

#[test]
fn fields_of_the_first_and_the_last_value_are_kept() {
    with_atomics(|device| {
        for places in PLACES {
            let pairs = (0..len_on(device)).flat_map(|item| Visits::pair(item, places));
            let (indices, values): (Vec<_>, Vec<_>) = pairs.map(|(place, visit)| (place as u32, visit)).unzip();
            assert_same(&visits(device, len_on(device), places)?, &serial(&indices, &values, places, Visits::merge));
        }
        Ok(())
    });
}

#[test]
fn these_operators_take_atomics() {
    let launched = launches::launches_of("these_operators_take_atomics", |device| {
        let indices = device.upload(&[7; 100])?;
        merged(&indices, &device.upload(&[Numbers::of(1); 100])?, 50_000)?;
        let mut target = device.upload(&[Bits::default(); 5000])?;
        scatter_bits(&indices, &device.upload(&[Bits::default(); 100])?, &mut target)?;
        visits(device, 100, 50_000)?;
        greatest(&indices, &device.upload(&[0.5; 100])?, 50_000)?;
        float_sums(&indices, &device.upload(&[(0.5, 0.5); 100])?, 5000).map(drop)
    });
    for (device, kernels) in devices_seeded(0).iter().zip(launched) {
        let by_atomics = kernels.iter().filter(|&kernel| kernel == "FinishCells").count();
        assert_eq!(by_atomics, if device.kind() == DeviceKind::Cpu { 0 } else { 5 }, "{kernels:?}");
    }
}

#[test]
fn each_field_of_a_struct_is_folded_and_empty_groups_are_none() {
    with_atomics(|device| {
        let numbers = random(len_on(device), 1, |rng| Numbers::of(rng.random()));
        let stored = device.upload(&numbers)?;
        for places in PLACES {
            for indices in index_patterns(numbers.len(), places) {
                let folds = merged(&device.upload(&indices)?, &stored, places)?;
                assert_same(&folds, &serial(&indices, &numbers, places, Numbers::merge));
            }
        }
        Ok(())
    });
}

#[test]
fn a_group_whose_fold_is_the_identity_is_not_empty() {
    on_devices(|device| {
        let nothing = Numbers {
            total: 0,
            latest: 0,
            least: NonZero::<u32>::MAX,
            hottest: f32::NAN,
            coldest: i16::MAX,
            count: 0,
            is_any: false,
        };
        let folds = merged(&device.upload(&[1, 1])?, &device.upload(&[nothing; 2])?, 50_000)?;
        assert_eq!(format!("{:?}", &folds[..3]), format!("{:?}", [None, Some(nothing), None]));
        Ok(())
    });
}

#[test]
fn any_index_is_out_of_range_for_no_groups() {
    on_devices(|device| {
        let numbers = device.upload(&vec![Numbers::of(1); len_on(device)])?;
        let outcome = merged(&device.upload(&vec![0; numbers.len()])?, &numbers, 0).and_then(|_| device.synchronize());
        assert!(matches!(outcome, Err(Error::GroupOutOfRange { .. })), "{outcome:?}");
        Ok(())
    });
}

#[test]
fn a_scatter_joins_each_fold_to_what_was_there() {
    with_atomics(|device| {
        let mut draw = |rng: &mut rand::rngs::SmallRng| -> Bits {
            let sparse = 1 << rng.random_range(0..16);
            (
                rng.random(),
                (rng.random(), !(1 << rng.random_range(0..32))),
                [sparse, rng.random()],
                rng.random::<f64>() - 0.5,
            )
        };
        let bits = random(len_on(device), 2, &mut draw);
        let stored = device.upload(&bits)?;
        for places in PLACES {
            let [mut indices, ..] = index_patterns(bits.len(), places);
            let old = random(places, 3, &mut draw);
            let mut target = device.upload(&old)?;
            scatter_bits(&device.upload(&indices)?, &stored, &mut target)?;
            let folds = serial(&indices, &bits, places, join_bits).into_iter().zip(old);
            let expected: Vec<_> = folds.map(|(fold, old)| fold.map_or(old, |fold| join_bits(old, fold))).collect();
            assert_same(&target.to_vec()?, &expected);

            indices[LEN / 2] = places as u32;
            let outcome = scatter_bits(&device.upload(&indices)?, &stored, &mut target);
            assert!(matches!(outcome, Err(Error::ScatterOutOfRange { .. })), "{outcome:?}");
            assert_same(&target.to_vec()?, &expected);
        }
        Ok(())
    });
}

#[test]
fn the_greatest_float_keeps_its_bits() {
    with_atomics(|device| {
        let odd = [f32::NAN, -f32::NAN, f32::from_bits(0xFF80_0001), f32::NEG_INFINITY, f32::INFINITY, 0.0, -0.0];
        let floats =
            random(LEN, 4, |rng| odd.get(rng.random_range(0..12)).copied().unwrap_or(f32::from_bits(rng.random())));
        let (indices, stored) = (random_below(LEN, 5, 20_000), device.upload(&floats)?);
        let bits = |folds: Vec<Option<f32>>| folds.into_iter().map(|fold| fold.map(f32::to_bits)).collect::<Vec<_>>();
        let cpu = Device::cpu();
        let in_order = greatest(&cpu.upload(&indices)?, &cpu.upload(&floats)?, 20_000)?;
        assert_same(&bits(greatest(&device.upload(&indices)?, &stored, 20_000)?), &bits(in_order));
        Ok(())
    });
}

/// The exact sum of finite floats, as parts that do not overlap, from the least up.
fn exact_parts(floats: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut parts = Vec::new();
    for mut sum in floats {
        parts.retain_mut(|part: &mut f64| {
            let (large, small) = if sum.abs() < part.abs() { (*part, sum) } else { (sum, *part) };
            sum = large + small;
            *part = small - (sum - large);
            *part != 0.0
        });
        parts.push(sum);
    }
    parts
}

/// Asserts that no float between the `neighbours` of `sum` is nearer to the exact sum of `floats`.
#[track_caller]
fn assert_nearest(floats: &[f64], sum: f64, neighbours: [f64; 2]) {
    // Twice the exact sum lies between the sum plus each neighbour.
    let side = |neighbour: f64| {
        let parts = exact_parts(floats.iter().map(|float| 2.0 * float).chain([-sum, -neighbour]));
        parts.into_iter().rfind(|&part| part != 0.0).unwrap_or(0.0)
    };
    assert!(
        side(neighbours[0]) >= 0.0 && side(neighbours[1]) <= 0.0,
        "{sum:e} is not nearest to the sum of {floats:?}"
    );
}

#[test]
fn sums_of_floats_are_the_nearest_to_the_exact_sums() {
    with_atomics(|device| {
        // Alike, far apart, subnormal, and huge.
        for (powers, wide_powers) in
            [(0..1, 0..1), (-120..100, -1000..1000), (-149..-120, -1074..-1000), (90..100, 980..1000)]
        {
            let floats = random(LEN, 6, |rng| {
                let mut draw = |powers| {
                    (rng.random::<f64>() - 0.5) * black_box(2.0f64).powf(f64::from(rng.random_range::<i32, _>(powers)))
                };
                (draw(powers.clone()) as f32, draw(wide_powers.clone()))
            });
            let stored = device.upload(&floats)?;
            for places in [2000, 20_000] {
                let [uniform, skewed, _] = index_patterns(floats.len(), places);
                for indices in [uniform, skewed] {
                    let sums = float_sums(&device.upload(&indices)?, &stored, places)?;
                    let mut members = vec![(Vec::<f64>::new(), Vec::<f64>::new()); places];
                    indices
                        .iter()
                        .zip(&floats)
                        .for_each(|(&index, &(a, b))| members[index as usize].extend([(f64::from(a), b)]));
                    for ((narrow, wide), (a, b)) in members.iter().zip(sums) {
                        assert_nearest(narrow, a.into(), [a.next_down(), a.next_up()].map(f64::from));
                        assert_nearest(wide, b, [b.next_down(), b.next_up()]);
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn sums_of_floats_round_ties_to_even_and_keep_infinities() {
    with_atomics(|device| {
        let (half, wide_half) = (f32::EPSILON / 2.0, f64::EPSILON / 2.0);
        let (least, wide_least) = (f32::from_bits(1), f64::from_bits(1));
        type Pair = (f32, f64);
        let cases: [(&[Pair], Pair); 8] = [
            (&[(1.0, 1.0), (half, wide_half)], (1.0, 1.0)),
            (&[(1.0, 1.0), (half, wide_half), (least, wide_least)], (1.0f32.next_up(), 1.0f64.next_up())),
            (
                &[(-1.0, -1.0), (-3.0 * half, -3.0 * wide_half), (least, wide_least)],
                (-1.0f32.next_up(), -1.0f64.next_up()),
            ),
            (&[(f32::MAX, f64::MAX), (least, wide_least), (f32::MIN, f64::MIN)], (least, wide_least)),
            (&[(f32::MAX, f64::MIN), (f32::MAX, f64::MIN)], (f32::INFINITY, f64::NEG_INFINITY)),
            (&[(f32::NEG_INFINITY, f64::INFINITY), (1.0, -1.0)], (f32::NEG_INFINITY, f64::INFINITY)),
            (&[(f32::NEG_INFINITY, f64::NAN), (f32::INFINITY, 1.0)], (f32::NAN, f64::NAN)),
            (&[(2.5, -2.5), (-2.5, 2.5)], (0.0, 0.0)),
        ];
        let pairs = (0..).zip(cases).flat_map(|(place, (floats, _))| floats.iter().map(move |&pair| (place, pair)));
        let (indices, floats): (Vec<u32>, Vec<_>) = pairs.unzip();
        let sums = float_sums(&device.upload(&indices)?, &device.upload(&floats)?, 5000)?;
        assert_eq!(format!("{:?}", &sums[..8]), format!("{:?}", cases.map(|(_, sum)| sum)));
        Ok(())
    });
}

#[test]
fn an_item_adds_into_several_places_and_is_made_once() {
    on_devices(|device| {
        let len = len_on(device);
        for places in PLACES {
            let corners = move |i: usize| [0, 1, 64].map(|step| ((i / 3 + step) % places, i as u32));
            let mut calls = device.upload(&[0u32])?;
            let counted = device.range(0..len).with(calls.atomic()).map(move |(i, calls)| {
                calls.fetch_add(0, 1);
                corners(i)
            });
            let sums = items(counted.flatten().groups(places).fold(1, u32::wrapping_add))?;
            let mut expected = vec![1u32; places];
            (0..len).flat_map(corners).for_each(|(place, i)| expected[place] = expected[place].wrapping_add(i));
            assert_same(&sums, &expected);
            assert_eq!(calls.get(0)?, len as u32);
        }
        Ok(())
    });
}

#[test]
fn flattened_arrays_go_through_any_step() {
    on_devices(|device| {
        let arrays = device.upload(&[[1, 2, 3], [4, 5, 6]])?;
        assert_eq!(items(arrays.iter().flatten().map(|x| 2 * x))?, [2, 4, 6, 8, 10, 12]);
        assert_eq!(items(arrays.iter().filter(|array| array[0] > 1).flatten().filter(|x| x != 5))?, [4, 6]);
        assert_eq!(items(arrays.iter().flatten().zip(device.range(0..6)).map(|(x, i)| x - i))?, [1; 6]);
        assert_eq!(items(arrays.iter().map(|_| [0u8; 0]).flatten())?, []);
        Ok(())
    });
}

#[test]
fn the_values_of_frequent_keys_are_folded_with_those_of_rare_ones() {
    on_devices(|device| {
        let len = 4 * len_on(device);
        for distinct in [1, 300, len as u32 / 40] {
            let mut keys = random_below(len, 7, distinct);
            (0..len).step_by(9).for_each(|i| keys[i] = distinct + i as u32 / 30);
            let values = random(len, 8, |rng| rng.random_range(-1..=1i64));
            let (stored_keys, stored) = (device.upload(&keys)?, device.upload(&values)?);
            let mut sums = items(stored_keys.iter().map(u64::from).zip(&stored).by_key().reduce(i64::wrapping_add))?;
            sums.sort();
            let expected = (0..).zip(serial(&keys, &values, len, i64::wrapping_add));
            assert_same(&sums, &expected.filter_map(|(key, sum)| Some((key, sum?))).collect::<Vec<_>>());
        }
        Ok(())
    });
}
