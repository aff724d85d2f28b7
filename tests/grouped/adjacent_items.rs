//! Folds and scans of chunks, segments and runs, against serial Rust.

use crate::common::*;
use proptest::prelude::*;
use std::fmt::Debug;
use warpline::prelude::*;
use warpline::{Closure, Error, Item};

/// Lengths of groups: tiny, uneven, longer than a tile, on tile edges, or crowded with empty ones.
fn group_lengths() -> impl Strategy<Value = Vec<usize>> {
    use prop::collection::vec;
    prop_oneof![
        vec(0..4usize, 0..9000),
        vec(prop_oneof![8 => 0..20usize, 1 => 0..3000usize], 0..120),
        vec(0..20_000usize, 0..4),
        vec(prop::sample::select(&[0, 16, 1024, 2048, 3072, 6144]), 0..14),
        vec(prop_oneof![30 => Just(0), 1 => 0..14usize], 0..25_000),
    ]
}

/// The offsets of groups with these lengths, from `first` on.
fn offsets_of(first: usize, lengths: &[usize]) -> Vec<usize> {
    serial_scan([first].into_iter().chain(lengths.iter().copied()), |a, b| a + b)
}

/// For each item of the groups between `offsets`, the span from its group's start to its own end.
fn spans_so_far(offsets: &[usize]) -> impl Iterator<Item = Span> {
    offsets.windows(2).flat_map(|ends| (ends[0]..ends[1]).map(|index| Span::of(ends[0]..index + 1)))
}

#[test]
fn segments_fold_and_scan_in_order() {
    let margins = || prop::sample::select(&[0, 0, 3, 5000]);
    check(40, (group_lengths(), margins(), margins()), |device, (lengths, before, after)| {
        let host = offsets_of(*before, lengths);
        let (offsets, len) = (device.upload(&host)?, host[lengths.len()] + after);
        let segments = device.range(0..len).map(Span::at).segments(&offsets);
        let folds = host.windows(2).map(|ends| (ends[0] < ends[1]).then(|| Span::of(ends[0]..ends[1])));
        assert_items(segments.clone().reduce(Span::join), folds);
        assert_items(segments.inclusive_scan(Span::join), spans_so_far(&[&[0], &host[..], &[len]].concat()));
        Ok(())
    });
}

#[test]
fn chunks_fold_and_scan_in_order() {
    let sizes = prop_oneof![1..20usize, 1000..5000usize, prop::sample::select(&[32, 4096, usize::MAX])];
    check(20, (lengths(), sizes), |device, &(len, size)| {
        let (host, first) = (affine_maps(len, 1), (3, 4));
        let x = device.upload(&host)?;
        let scans = host.chunks(size).map(|chunk| serial_scan([&[first], chunk].concat(), compose));
        assert_items(x.iter().chunks(size).fold(first, compose), scans.clone().map(|scan| scan[scan.len() - 1]));
        let exclusive = scans.flat_map(|scan| scan[..scan.len() - 1].to_vec());
        assert_items(x.iter().chunks(size).exclusive_scan(first, compose), exclusive);
        Ok(())
    });
}

#[test]
fn runs_fold_and_scan_in_order() {
    check(32, group_lengths(), |device, lengths| {
        let lengths: Vec<_> = lengths.iter().copied().filter(|&len| len > 0).collect();
        let keys: Vec<_> = lengths.iter().enumerate().flat_map(|(run, &len)| vec![(run % 3) as u8; len]).collect();
        let (keys, offsets) = (device.upload(&keys)?, offsets_of(0, &lengths));
        let runs = device.range(0..keys.len()).map(Span::at).runs(&keys);
        let folds = offsets.windows(2).enumerate().map(|(run, ends)| ((run % 3) as u8, Span::of(ends[0]..ends[1])));
        assert_items(runs.clone().reduce(Span::join), folds);
        assert_items(runs.inclusive_scan(Span::join), spans_so_far(&offsets));
        Ok(())
    });
}

#[test]
fn empty_segments_of_no_items_have_sums() {
    on_devices(|device| {
        assert_items(device.repeat(1u32, 0).segments(&device.upload(&[0, 0, 0])?).sum(), [0, 0]);
        Ok(())
    });
}

#[test]
fn large_items_fold_in_groups() {
    on_devices(|device| {
        let (rows, add) = (device.repeat([1u16; 192], 700), |a: [u16; 192], b: [u16; 192]| a.map(|a| a + b[0]));
        assert_items(rows.clone().chunks(300).fold([0; 192], add), [[300; 192], [300; 192], [100; 192]]);
        assert_items(
            rows.runs(device.range(0..700).map(|i| i < 3)).reduce(add),
            [(true, [3; 192]), (false, [697; 192])],
        );
        Ok(())
    });
}

/// It takes as much shared memory for a carry as for an item, or more.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(128))]
struct Padded(u32);

/// CI runs this within the shared memory of the smallest GPU.
#[test]
fn wide_and_padded_items_fold_by_runs_and_keys() {
    fn check<T: Item + PartialEq + Debug + 'static>(item: fn(u32) -> T, add: impl Fn(T, T) -> T + Closure) {
        on_devices(|device| {
            let (ones, keys) = (device.upload(&[item(1); 4000])?, device.range(0..4000u32).map(|i| i / 3000));
            assert_items(ones.iter().runs(keys.clone()).reduce(add), [(0, item(3000)), (1, item(1000))]);
            assert_items(keys.zip(&ones).by_key().reduce(add), [(0, item(3000)), (1, item(1000))]);
            Ok(())
        });
    }
    check(|count| (u64::from(count), i128::from(count)), |a, b| (a.0 + b.0, a.1 + b.1));
    check(Padded, |a, b| Padded(a.0 + b.0));
}

#[test]
fn bad_groups_are_errors_that_leave_the_inputs() {
    on_devices(|device| {
        let (x, mut out) = (device.range(0..10u32).collect()?, device.upload(&[9u32; 10])?);
        let mut sum = |offsets: &[usize]| x.iter().segments(&device.upload(offsets)?).sum().write_to(&mut out);
        assert!(matches!(sum(&[0, 5, 3, 10]), Err(Error::OffsetsDecrease { position: 2, offset: 3, .. })));
        assert!(matches!(sum(&[0, 11]), Err(Error::OffsetPastEnd { offset: 11, len: 10, .. })));
        assert!(matches!(sum(&[]), Err(Error::InvalidArgument { .. })));
        let scan = x.iter().segments(device.range(0..2usize).rev()).inclusive_scan(u32::max).write_to(&mut out);
        assert!(matches!(scan, Err(Error::OffsetsDecrease { position: 1, offset: 0, .. })));
        assert!(x.iter().chunks(0).sum().collect().unwrap_err().to_string().contains("chunk size"));
        assert!(matches!(
            x.iter().runs(x.slice(1..)).sum().collect(),
            Err(Error::LengthMismatch { left: 10, right: 9, .. })
        ));
        assert_eq!((x.to_vec()?, out.to_vec()?), ((0..10).collect(), vec![9; 10]));
        Ok(())
    });
}

#[test]
fn scatter_reduce_folds_each_place_in_order() {
    check(8, (lengths(), prop::sample::select(&[1, 7, 5000])), |device, &(len, places)| {
        let (maps, mut want) = (affine_maps(len, 3), affine_maps(places, 4));
        let host: Vec<_> = random_below(len, 5, places as u32).into_iter().map(|index| index as usize).collect();
        let (x, mut indices) = (device.upload(&maps)?, device.upload(&host)?);
        let (mut factors, mut terms) = device.upload(&want)?.iter().unzip()?;
        x.iter().scatter_reduce(&indices, (&mut factors, &mut terms), compose)?;
        host.iter().zip(maps).for_each(|(&index, map)| want[index] = compose(want[index], map));
        if len > 0 {
            indices.slice_mut(len - 1..).fill(places)?;
            let refused = x.iter().scatter_reduce(&indices, (&mut factors, &mut terms), compose);
            assert!(matches!(refused, Err(Error::ScatterOutOfRange { index, .. }) if index == places));
        }
        assert_items(factors.iter().zip(&terms), want);
        Ok(())
    });
}

#[test]
fn extreme_shapes_come_out_right() {
    on_devices(|device| {
        let is_gpu = device.kind() == warpline::DeviceKind::Cuda && !is_small_run();
        let len = if is_gpu { 1 << 26 } else { 1 << 19 };
        let mut ones = device.repeat(1u32, len).collect()?;
        for size in [2, len] {
            let sums = ones.iter().segments(device.sequence(0, size, len / size + 1)).sum().collect()?;
            assert!(sums.len() == len / size && sums.iter().all(move |sum| sum as usize == size)?);
        }
        ones.in_place().runs(device.repeat('a', len)).inclusive_scan(|a, b| a + b).write_back()?;
        assert!(ones.iter().enumerate().all(|(index, count)| count as usize == index + 1)?);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn lengths_pass_32_bits() {
    on_gpu(|device| {
        let (len, cut) = ((1usize << 32) + 5, (1usize << 32) + 1);
        let ones = device.repeat(1usize, len);
        assert_items(ones.clone().segments(&device.upload(&[0, cut, len])?).sum(), [cut, 4]);
        let (mut runs, keys) = (device.upload(&[(false, 0); 2])?, device.range(0..len).map(move |i| i < cut));
        ones.runs(keys).sum().write_to(&mut runs)?;
        assert_eq!(runs.to_vec()?, [(true, cut), (false, 4)]);

        // More runs than 32 bits count, whose keys tell where they start.
        let (len, key) = (2 * len, |index: usize| (index / 2 % 251) as u8);
        let [mut keys, mut sums] = [(); 2].map(|()| device.repeat(0u8, len / 2).collect().unwrap());
        let pairs = device.repeat(1u8, len).runs(device.range(0..len).map(key)).sum();
        assert_eq!(pairs.write_to((&mut keys, &mut sums))?, len / 2);
        assert!(keys.iter().zip(&sums).enumerate().all(move |(run, got)| got == (key(2 * run), 2))?);
        Ok(())
    });
}
