//! The radix sorts of chunks and segments: in a small block, in a large one, and by tiles.

use crate::common::*;
use rand::RngExt;
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result, SortKey};

/// Keys with many ties, whose lowest `bytes` vary.
fn keys(len: usize, bytes: u32) -> Vec<u32> {
    let mask = u32::MAX.unbounded_shr(32 - 8 * bytes);
    // The greatest key has the digits that pad a tile.
    let spread = |number: u32| number.wrapping_mul(0x9E37_79B1).wrapping_sub(1) & mask;
    random_below(len, bytes.into(), 700).into_iter().map(spread).collect()
}

/// The keys with their indices, sorted between each two `offsets`.
fn sorted<K: Ord + Copy>(keys: &[K], offsets: &[usize]) -> Vec<(K, u32)> {
    let mut pairs = Vec::from_iter(keys.iter().copied().zip(0..));
    offsets.windows(2).for_each(|ends| pairs[ends[0]..ends[1]].sort_by_key(|pair| pair.0));
    pairs
}

fn sort_chunks<K: SortKey + Ord + Debug>(device: &Device, host: &[K], width: usize) -> Result<()> {
    let mut keys = device.upload(host)?;
    let mut indices = device.range(0..host.len() as u32).collect()?;
    keys.chunks_mut(width).sort_with(&mut indices)?;
    let offsets = Vec::from_iter((0..host.len()).step_by(width).chain([host.len()]));
    assert_items(keys.iter().zip(&indices), sorted(host, &offsets));
    Ok(())
}

#[test]
fn chunks_sort_stably_however_many_bytes_vary() {
    on_devices(|device| {
        for (width, bytes) in
            [(300, 4), (1024, 3), (1025, 0), (2049, 1), (9000, 4), (16_384, 3), (20_001, 4), (70_000, 1)]
        {
            sort_chunks(device, &keys(2 * width + 33, bytes), width)?;
        }
        sort_chunks(device, &keys(20_000, 2), usize::MAX)
    });
}

#[test]
fn keys_of_chunks_may_have_an_odd_size_or_eight_bytes() {
    on_devices(|device| {
        for width in [500, 21_000] {
            sort_chunks(device, &random(2 * width, 1, |generator| generator.random::<(i8, u16)>()), width)?;
            sort_chunks(device, &random(2 * width, 2, |generator| generator.random::<i64>()), width)?;
        }
        Ok(())
    });
}

#[test]
fn uneven_segments_sort_and_leave_the_items_outside_them() {
    on_devices(|device| {
        for (longest, bytes) in [(1500, 4), (5000, 4), (21_000, 3), (21_000, 4)] {
            let lengths = [7, 0, longest, 1, longest - 33, longest, longest / 2, longest, 0];
            let offsets = serial_scan(lengths, |a, b| a + b);
            let host = keys(offsets[8] + 50, bytes);
            let want = sorted(&host, &offsets);
            let offsets = device.upload(&offsets)?;

            let mut indices = device.range(0..host.len() as u32).collect()?;
            device.upload(&host)?.segments_mut(&offsets).sort_with(&mut indices)?;
            assert_items(indices.iter(), want.iter().map(|pair| pair.1));

            let mut alone = device.upload(&host)?;
            alone.segments_mut(&offsets).sort()?;
            assert_items(alone.iter(), want.iter().map(|pair| pair.0));

            let mut pairs = device.upload(&Vec::from_iter(host.into_iter().zip(0u32..)))?;
            pairs.segments_mut(&offsets).sort_by_key(|pair| pair.0)?;
            assert_items(pairs.iter(), want);
        }
        Ok(())
    });
}

#[test]
fn a_key_that_panics_is_an_error() {
    on_devices(|device| {
        let mut items = device.range(0..3000u32).collect()?;
        let outcome = items.chunks_mut(1000).sort_by_key(|item| 1 / item);
        assert!(matches!(outcome.and_then(|()| device.synchronize()), Err(Error::Panic { .. })));
        Ok(())
    });
}

#[test]
fn rows_that_are_not_tiny_take_no_merges() {
    let sort = |device: &Device| {
        if device.kind() == DeviceKind::Cpu {
            return Ok(());
        }
        let (mut keys, mut values) = (device.upload(&keys(40_000, 4))?, device.upload(&keys(40_000, 1))?);
        [1000, 5000, 20_000].into_iter().try_for_each(|width| keys.chunks_mut(width).sort_with(&mut values))?;
        device.synchronize()
    };
    for kernel in launches::launches_of("rows_that_are_not_tiny_take_no_merges", sort).concat() {
        assert!(["RadixInBlock", "CountDigits", "ScanChunks", "RadixPass"].contains(&kernel.as_str()), "{kernel}");
    }
}
