//! Kernels choose their way by a closure's cost, by alignment and by the spread of the data. Each way agrees with serial Rust.

use crate::common::*;
use rand::RngExt;
use std::cmp::Reverse;
use warpline::prelude::*;
use warpline::{Closure, DeviceKind, Error, Result, SortKey};

/// Long enough for the ways of long inputs, on the device's number of multiprocessors.
fn long(device: &Device) -> usize {
    if device.kind() == DeviceKind::Cuda && is_small_run() {
        70_001
    } else {
        device.multiprocessors().max(2) * 35_000 + 1
    }
}

fn mixed(x: u32) -> u32 {
    (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d)
}

/// A loop of unknown length.
fn looping(x: u32) -> u32 {
    (0..x % 5).fold(x, |x, _| mixed(x))
}

/// Over three hundred instructions with no loop.
#[inline(always)]
fn lengthy(x: u32) -> u32 {
    let five = |x| mixed(mixed(mixed(mixed(mixed(x)))));
    let twenty_five = |x| five(five(five(five(five(x)))));
    twenty_five(twenty_five(twenty_five(twenty_five(twenty_five(x)))))
}

fn runs_in_every_kernel(function: impl Fn(u32) -> u32 + Closure) {
    on_devices(|device| {
        for len in [1, 33, 5_000, long(device)] {
            let host = random_below(len, 1, u32::MAX);
            let (x, want) = (device.upload(&host)?, Vec::from_iter(host.iter().copied().map(function)));
            let made = x.iter().map(function);
            assert_items(made.clone(), want.iter().copied());
            assert_eq!(
                made.clone().map(|y| (y | 1, y)).reduce(compose)?,
                want.iter().map(|&y| (y | 1, y)).reduce(compose)
            );
            assert_items(made.clone().filter(|y| y % 3 == 0), want.iter().copied().filter(|y| y % 3 == 0));
            assert_items(
                made.clone().inclusive_scan(u32::wrapping_add),
                serial_scan(want.iter().copied(), u32::wrapping_add),
            );
            let sought = want[len * 2 / 3];
            assert_eq!(made.clone().position(move |y| y == sought)?, want.iter().position(|&y| y == sought));
            let odd = want.iter().filter(|&y| y % 2 == 1).count();
            assert_eq!(made.map(|y| y as usize % 2).histogram(2)?.to_vec()?, [len - odd, odd]);
        }
        Ok(())
    });
}

#[test]
fn a_closure_with_a_loop_runs_in_every_kernel() {
    runs_in_every_kernel(looping);
}

#[test]
fn a_long_closure_runs_in_every_kernel() {
    runs_in_every_kernel(lengthy);
}

#[test]
fn slow_operators_and_large_results_keep_their_order() {
    on_devices(|device| {
        for len in [1, 700, long(device)] {
            let spans = device.range(0..len).map(Span::at);
            let slowly = |a: Span, b: Span| if looping(a.end) == looping(b.start) { a.join(b) } else { a };
            assert_eq!(spans.clone().reduce(slowly)?, Some(Span::of(0..len)));
            let stored = spans.map(|span| [span; 6]).collect()?;
            let each = |a: [Span; 6], b: [Span; 6]| std::array::from_fn(|i| a[i].join(b[i]));
            assert_eq!(stored.iter().reduce(each)?, Some([Span::of(0..len); 6]));
        }
        Ok(())
    });
}

#[test]
fn look_ups_keep_their_order_and_their_checks() {
    check(8, lengths(), |device, &len| {
        let spans = device.range(0..len).map(Span::at).collect()?;
        let (viewed, whole) = (device.range(0..len).with(&spans).map(|(i, spans)| spans[i]), Span::of(0..len));
        assert_eq!(viewed.clone().reduce(Span::join)?, (len > 0).then_some(whole));
        assert_eq!(
            spans.slice(..len / 3).iter().chain(spans.slice(len / 3..)).reduce(Span::join)?,
            (len > 0).then_some(whole)
        );
        assert_items(viewed, (0..len).map(Span::at));
        let past_the_end = device.range(0..len + 1).with(&spans).map(|(i, spans)| spans[i].end).max();
        assert!(matches!(past_the_end, Err(Error::Panic { .. })));
        Ok(())
    });
}

fn moves_between_any_offsets<T: warpline::Item + PartialEq + std::fmt::Debug + 'static>(
    item: impl Fn(u32) -> T,
    weigh: impl Fn(T) -> u32 + Closure,
) {
    on_devices(|device| {
        let host = Vec::from_iter((0..20_040).map(|index| item(mixed(index))));
        let (x, mut y) = (device.upload(&host)?, device.upload(&host)?);
        for (from, to, len) in
            [(0, 1, 20_000), (1, 0, 16_384), (2, 2, 20_001), (3, 13, 12_304), (7, 4, 20_000), (15, 9, 4_111)]
        {
            let (part, want) = (x.slice(from..from + len), &host[from..from + len]);
            let mut all = y.to_vec()?;
            part.iter().rev().write_to(y.slice_mut(to..to + len))?;
            all.splice(to..to + len, want.iter().rev().copied());
            assert_same(&y.to_vec()?, &all);
            let as_map = move |(a, b)| (weigh(a) | 1, weigh(b));
            let serial = want.iter().copied().zip(host.iter().copied()).map(as_map).reduce(compose);
            assert_eq!(part.iter().zip(x.slice(..len)).map(as_map).reduce(compose)?, serial);
            let odd = want.iter().filter(|&&item| weigh(item) % 2 == 1).count();
            assert_eq!(part.iter().map(move |item| weigh(item) as usize % 2).histogram(2)?.to_vec()?, [len - odd, odd]);
        }
        Ok(())
    });
}

#[test]
fn items_move_between_any_offsets() {
    moves_between_any_offsets(|bits| bits as u8, u32::from);
    moves_between_any_offsets(|bits| bits as u16, u32::from);
    moves_between_any_offsets(
        |bits| [bits as u8, (bits >> 8) as u8, (bits >> 16) as u8],
        |[a, b, c]| u32::from_le_bytes([a, b, c, 0]),
    );
    moves_between_any_offsets(|bits| bits, |bits| bits);
    moves_between_any_offsets(|bits| (bits, bits as u8), |(word, byte)| word ^ u32::from(byte) << 9);
}

#[test]
fn skewed_samples_are_counted_and_weighed_in_many_bins() {
    on_devices(|device| {
        let len = 2 * long(device);
        for bins in [300, 65_536, 300_000] {
            let draw =
                |bits: u32| if bits.is_multiple_of(3) { bits / 3 % (bins + 9) } else { bits % 4 * 40_503 % bins };
            let host = Vec::from_iter(random_below(len, 1, u32::MAX).into_iter().map(|bits| draw(bits) as usize));
            let (mut counts, mut sums) = (vec![0; bins as usize], vec![0; bins as usize]);
            for (index, &bin) in host.iter().enumerate().filter(|&(_, &bin)| bin < bins as usize) {
                (counts[bin], sums[bin]) = (counts[bin] + 1, sums[bin] + index as i64 % 7 - 3);
            }
            let (x, weights) = (device.upload(&host)?, device.range(0..len).map(|index| index as i64 % 7 - 3));
            assert_same(&x.iter().histogram(bins as usize)?.to_vec()?, &counts);
            assert_same(&x.iter().histogram_weighted(weights.clone(), bins as usize)?.to_vec()?, &sums);
            let narrow = x.iter().histogram_weighted(weights.map(|weight| weight as i32), bins as usize)?;
            assert_items(narrow.iter().map(i64::from), sums);
        }
        Ok(())
    });
}

#[test]
fn integer_weights_overflow_as_on_the_host_but_not_if_dropped() {
    on_devices(|device| {
        let sum = |bin| device.repeat(bin, 3).histogram_weighted(device.repeat(u32::MAX, 3), 1)?.to_vec();
        assert_eq!(sum(1)?, [0]);
        match sum(0) {
            Err(Error::Panic { .. }) if cfg!(debug_assertions) => Ok(()),
            other => other.map(|sums| assert!(!cfg!(debug_assertions) && sums == [u32::MAX - 2])),
        }
    });
}

#[test]
fn tiny_segments_fold_beside_long_ones_and_are_checked() {
    on_devices(|device| {
        for longest in [3, 64, 65, 9_000] {
            let mut lengths = random_below(long(device) / 8, 1, 4);
            lengths[1_000] = longest;
            let mut offsets = serial_scan([2].into_iter().chain(lengths).map(|len| len as usize), |a, b| a + b);
            let want = offsets
                .windows(2)
                .map(|ends| (ends[0]..ends[1]).map(|index| (index as u32 | 1, 7)).fold((1, 0), compose));
            let (maps, stored) = (
                device.range(0..offsets[offsets.len() - 1] as u32 + 1).map(|index| (index | 1, 7)),
                device.upload(&offsets)?,
            );
            // An update would show a segment that came twice.
            let mut folds = device.repeat((1, 0), offsets.len() - 1).collect()?;
            folds.update_with(maps.clone().segments(&stored).fold((1, 0), compose), compose)?;
            assert_items(folds.iter(), want);
            offsets[2_000] = 0;
            assert!(maps.segments(&device.upload(&offsets)?).fold((1, 0), compose).collect().is_err());
        }
        Ok(())
    });
}

fn sorts_short_segments<K: SortKey>(key: impl Fn(u64) -> K, bits: impl Fn(K) -> u64) {
    on_devices(|device| {
        for longest in [2, 5, 16, 33, 200, 512, 1_024, 1_025] {
            let lengths = random_below(30, 1, longest).into_iter().chain([longest, 0, 1]);
            let offsets = serial_scan([3].into_iter().chain(lengths).map(|len| len as usize), |a, b| a + b);
            let ends = [0, u64::MAX, u64::MAX >> 1, 1 << 63];
            let draw = |generator: &mut rand::rngs::SmallRng| {
                ends.get(generator.random_range(0..20)).copied().unwrap_or(generator.random())
            };
            let mut want = Vec::from_iter(random(offsets[33] + 5, 2, draw).into_iter().map(&key));
            let mut keys = device.upload(&want)?;
            keys.segments_mut(&device.upload(&offsets)?).sort()?;
            offsets
                .windows(2)
                .for_each(|ends| want[ends[0]..ends[1]].sort_by(|a, b| b.precedes(*a).cmp(&a.precedes(*b))));
            assert_same(
                &Vec::from_iter(keys.to_vec()?.into_iter().map(&bits)),
                &Vec::from_iter(want.into_iter().map(&bits)),
            );
        }
        Ok(())
    });
}

#[test]
fn short_segments_of_numbers_sort() {
    sorts_short_segments(|bits| (bits >> 32) as u32, u64::from);
    sorts_short_segments(|bits| f32::from_bits((bits >> 32) as u32), |key| key.to_bits().into());
    sorts_short_segments(|bits| bits as i64, |key| key as u64);
    sorts_short_segments(|bits| Reverse(f64::from_bits(bits)), |key| key.0.to_bits());
}

#[test]
fn top_k_breaks_ties_by_index_at_any_length_and_spread() {
    on_devices(|device| {
        for (len, spread) in
            [(3_000, 5), (3_000, u32::MAX), (long(device), 1), (long(device), 3_000), (long(device), u32::MAX)]
        {
            let host = random_below(len, 1, spread);
            let (x, mut want) = (device.upload(&host)?, Vec::from_iter(host.into_iter().enumerate()));
            want.sort_by_key(|&(_, item)| Reverse(item));
            for k in [1, 100, 1_400, len / 2 + 1] {
                assert_same(&x.iter().top_k(k)?.to_vec()?, &want[..k]);
            }
            let wide = x.iter().map(|item| -1.0 / f64::from(item)).top_k(100)?;
            assert_items(wide.iter().map(|(index, _)| index), want[..100].iter().map(|&(index, _)| index));
        }
        Ok(())
    });
}

#[test]
fn reads_on_other_streams_end_before_a_vector_changes() -> Result<()> {
    let device = &devices_seeded(0)[0];
    let steps = if device.kind() == DeviceKind::Cuda && !is_small_run() { 300_000 } else { 3 };
    let slow = move |index: usize| (0..steps).fold(index as u32, |x, _| mixed(x));
    let streams = [device.new_stream()?, device.new_stream()?];
    for ending in ["write", "write elsewhere", "drop"] {
        let mut x = device.repeat(5u32, 64).collect()?;
        // The read comes only after the slow part.
        let read_late =
            |stream: &Device| stream.range(0..64usize).with(&x).map(move |(i, x)| x[slow(i) as usize % 64]).collect();
        let copies = [read_late(&streams[0])?, read_late(&streams[1])?];
        match ending {
            "write" => x.fill(6)?,
            "write elsewhere" => _ = device.new_stream()?.repeat(6, 64).write_to(&mut x)?,
            _ => drop((drop(x), device.repeat(6u32, 64).collect()?)),
        }
        copies.iter().for_each(|copy| assert_items(copy.iter(), [5; 64]));
    }
    Ok(())
}
