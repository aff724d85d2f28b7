//! What the test programs share. One suite runs on the CPU and the emulator, or on the device that `WARPLINE_DEVICE` names.
#![allow(dead_code, reason = "each test program uses a part")]

pub mod launches;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{DeviceKind, Item, Result};

/// New streams on the devices under test. `seed` picks the emulator's schedule.
pub fn devices_seeded(seed: u64) -> Vec<Device> {
    match std::env::var("WARPLINE_DEVICE").as_deref() {
        Ok("emulator") => vec![Device::emulator(seed)],
        Ok(_) => vec![Device::best().unwrap()],
        Err(_) => vec![Device::cpu(), Device::emulator(seed)],
    }
}

/// Runs `test` on each device under test.
#[track_caller]
pub fn on_devices(test: impl Fn(&Device) -> Result<()>) {
    for device in devices_seeded(0) {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Runs `test` on the devices under test that are of one of these kinds.
#[track_caller]
pub fn on_kinds(kinds: &[DeviceKind], test: impl Fn(&Device) -> Result<()>) {
    on_devices(|device| if kinds.contains(&device.kind()) { test(device) } else { Ok(()) });
}

/// Whether `WARPLINE_TEST_SMALL` is set, as it is under a sanitizer.
pub fn is_small_run() -> bool {
    std::env::var_os("WARPLINE_TEST_SMALL").is_some()
}

/// Runs `test` on GPU 0, and fails without one. Its caller is `#[ignore]`d.
#[track_caller]
pub fn on_gpu(test: impl Fn(&Device) -> Result<()>) {
    Device::cuda(0).and_then(|device| test(&device)).unwrap();
}

/// Runs `test` on each device for seeded values of `strategy`, each with its own emulator schedule.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(&Device, &S::Value) -> Result<()>) {
    let config = Config {
        cases,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(7),
        max_shrink_iters: 40,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(any::<u64>().no_shrink(), strategy), |(seed, value)| {
        for device in devices_seeded(seed) {
            test(&device, &value).map_err(|error| TestCaseError::fail(format!("on {device}: {error}")))?;
        }
        Ok(())
    });
    outcome.unwrap();
}

/// Lengths around the edges of warps and tiles, 0 and 1 included.
pub const EDGE_LENGTHS: [usize; 16] = [0, 1, 2, 31, 32, 33, 255, 511, 1024, 1025, 2047, 4096, 4097, 8191, 8193, 20_011];

/// Lengths that are small, near a multiple of a power of two, or anywhere up to a few tiles.
pub fn lengths() -> impl Strategy<Value = usize> {
    let near_edge = (5..14u32, 1..4usize, 0..3usize).prop_map(|(bits, tiles, past)| (tiles << bits) + past - 1);
    let near_tile_edge = (1..13usize, 0..3usize).prop_map(|(thirds, past)| thirds * 3072 + past - 1);
    prop_oneof![1 => 0..4usize, 2 => 0..300usize, 3 => near_edge, 2 => near_tile_edge, 2 => 0..50_000usize]
}

/// `len` seeded items.
pub fn random<T>(len: usize, seed: u64, mut item: impl FnMut(&mut SmallRng) -> T) -> Vec<T> {
    let mut generator = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| item(&mut generator)).collect()
}

/// `len` seeded numbers below `bound`.
pub fn random_below(len: usize, seed: u64, bound: u32) -> Vec<u32> {
    random(len, seed, |generator| generator.random_range(0..bound))
}

/// Runs a chain and downloads its items.
pub fn items<I: DeviceIterator<Item: 'static>>(iterator: I) -> Result<Vec<I::Item>> {
    iterator.collect()?.to_vec()
}

/// Like `assert_eq!`, but prints only the first difference.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(got: &[T], want: &[T]) {
    if let Some(index) = got.iter().zip(want).position(|(got, want)| got != want) {
        panic!("item {index} of {} is {:?}, not {:?}", want.len(), got[index], want[index]);
    }
    assert_eq!(got.len(), want.len(), "the number of items");
}

/// Asserts that a chain gives the items of a serial one.
#[track_caller]
pub fn assert_items<T: Item + PartialEq + Debug + 'static>(
    got: impl DeviceIterator<Item = T>,
    want: impl IntoIterator<Item = T>,
) {
    assert_same(&items(got).unwrap(), &want.into_iter().collect::<Vec<_>>());
}

/// The indices `start..end`. Joining two that do not touch panics, so a fold that passes saw real items, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn at(index: usize) -> Self {
        Self { start: index as u32, end: index as u32 + 1 }
    }

    pub fn of(range: std::ops::Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub fn join(self, next: Self) -> Self {
        assert!(self.start < self.end && self.end == next.start && next.start < next.end);
        Self { start: self.start, end: next.end }
    }
}

/// Composes maps x ↦ a·x + b: associative, but it does not commute.
pub fn compose((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

/// `len` seeded operands for [`compose`], none of which forgets its input.
pub fn affine_maps(len: usize, seed: u64) -> Vec<(u32, u32)> {
    random(len, seed, |generator| (generator.random::<u32>() | 1, generator.random()))
}

/// The inclusive scan of `items`, one by one.
pub fn serial_scan<T: Copy>(items: impl IntoIterator<Item = T>, op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut total = None;
    items.into_iter().map(|item| *total.insert(total.map_or(item, |total| op(total, item)))).collect()
}

/// An operator that is not associative, so that its result tells how a fold was grouped. A float sum often hides that.
pub fn tangle(left: u32, right: u32) -> u32 {
    (left ^ left >> 15).wrapping_mul(0x2C1B_3C6D).wrapping_add(right)
}

/// The fold by [`tangle`] of pairs of items, then of pairs of those, and so on.
pub fn tangled_in_pairs(items: &[u32]) -> u32 {
    match items {
        &[item] => item,
        _ => {
            let (left, right) = items.split_at(items.len().next_power_of_two() / 2);
            tangle(tangled_in_pairs(left), tangled_in_pairs(right))
        }
    }
}
