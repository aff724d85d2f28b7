//! Filters, partitions and `expand`, against serial Rust.

use crate::common::launches::assert_launches;
use crate::common::*;
use proptest::prelude::*;
use std::ops::Range;
use warpline::prelude::*;
use warpline::{DeviceKind, Error};

/// Out of 100, the share of items that pass.
fn shares() -> impl Strategy<Value = u32> {
    prop::sample::select(&[0, 1, 50, 50, 99, 100])
}

#[test]
fn filters_are_stable() {
    check(28, (lengths(), shares(), 0..3usize), |device, &(len, share, skipped)| {
        let host = random_below(len + skipped, 1, u32::MAX);
        let (mut x, passes) = (device.upload(&host)?, move |x: u32| x % 100 < share);
        let kept = |from: usize| host[from..].iter().copied().filter(move |&x| passes(x));
        let filtered = x.slice(skipped..).iter().filter(passes);
        assert_items(filtered.clone(), kept(skipped));
        let halve = |x: u32| x.is_multiple_of(2).then_some((x as u8, x / 2));
        assert_items(filtered.filter_map(halve).enumerate(), kept(skipped).filter_map(halve).enumerate());
        x.retain(passes)?;
        assert_same(&x.to_vec()?, &kept(0).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn a_filter_feeds_a_fold_in_order() {
    check(12, (lengths(), shares()), |device, &(len, share)| {
        let (maps, passes) = (affine_maps(len, 2), move |(_, b): (u32, u32)| b % 100 < share);
        let got = device.upload(&maps)?.iter().filter(passes).reduce(compose)?;
        assert_eq!(got, maps.into_iter().filter(|&map| passes(map)).reduce(compose));
        Ok(())
    });
}

#[test]
fn partitions_are_stable_on_both_sides() {
    check(16, (lengths(), shares()), |device, &(len, share)| {
        let host = random_below(len, 3, u32::MAX);
        let (x, passes) = (device.upload(&host)?, move |x: u32| x % 100 < share);
        let (kept, rest): (Vec<_>, Vec<_>) = host.iter().partition(|&&x| passes(x));
        let (got_kept, got_rest) = x.iter().filter(|x| x % 7 > 0).partition(passes)?;
        assert_items(got_kept.iter(), kept.iter().copied().filter(|&x| x % 7 > 0));
        assert_items(got_rest.iter(), rest.iter().copied().filter(|x| x % 7 > 0));
        let mut both = device.repeat(5, len + 1).collect()?;
        assert_eq!(x.iter().partition_to(&mut both, passes)?, kept.len());
        assert_same(&both.to_vec()?, &[kept, rest, vec![5]].concat());
        Ok(())
    });
}

#[test]
fn dedup_keeps_the_first_of_each_run() {
    #[derive(Clone, Copy, Debug)]
    struct Keyed(u32, usize);
    impl PartialEq for Keyed {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }
    check(12, (lengths(), 1..4u32), |device, &(len, values)| {
        let host = random_below(len, 4, values);
        let x = device.upload(&host)?;
        let firsts = x.iter().enumerate().map(|(index, key)| Keyed(key, index)).dedup().map(|item| item.1);
        assert_items(firsts, (0..len).filter(|&i| i == 0 || host[i] != host[i - 1]));
        Ok(())
    });
}

#[test]
fn a_predicate_is_called_once_an_item() {
    on_devices(|device| {
        let (mut calls, mut out) = (device.upload(&[0u32])?, device.repeat(0, 1000).collect()?);
        let counted = device.range(0..1000).with(calls.atomic());
        // The answer depends on the order of the calls, so a second call would disagree.
        let kept = counted.filter(|(_, calls)| calls.fetch_add(0, 1) % 2 == 0).map(|(i, _)| i).write_to(&mut out)?;
        assert_eq!((calls.get(0)?, kept), (1000, 500));
        assert!(out.slice(..kept).to_vec()?.is_sorted_by(|a, b| a < b));
        Ok(())
    });
}

#[test]
fn large_items_are_filtered() {
    on_devices(|device| {
        let kept = device.range(0..1000u32).map(|i| [i; 300]).filter(|item| item[7] % 3 == 0);
        assert_items(kept, (0..1000).step_by(3).map(|i| [i; 300]));
        Ok(())
    });
}

#[test]
fn a_count_can_stay_on_the_device() {
    on_devices(|device| {
        let (mut out, mut count) = (device.upload(&[0; 4])?, device.upload(&[9])?);
        for (len, want) in [(9000, 3), (0, 0)] {
            device.range(0..len).filter(|i| i % 4000 == 1).write_counted(&mut out, &mut count)?;
            assert_eq!((out.to_vec()?, count.get(0)?), (vec![1, 4001, 8001, 0], want));
        }
        Ok(())
    });
}

#[test]
fn a_short_target_is_an_error_and_is_not_overrun() {
    on_devices(|device| {
        let (x, mut out, mut count) =
            (device.range(0..9000).collect()?, device.upload(&[-1; 4])?, device.upload(&[0])?);
        let short = |result| matches!(result, Err(Error::TargetTooShort { needed: 9000, len: 3, .. }));
        assert!(short(x.iter().write_to(out.slice_mut(..3)).map(drop)));
        assert!(short(x.iter().partition_to(out.slice_mut(..3), |i| i > 5).map(drop)));
        assert_eq!(out.to_vec()?, [-1; 4]);
        assert!(short(x.iter().filter(|i| i >= 0).write_to(out.slice_mut(..3)).map(drop)));
        assert_eq!(out.to_vec()?, [0, 1, 2, -1]);
        x.iter().filter(|i| i >= 0).write_counted(out.slice_mut(..3), &mut count)?;
        assert!(short(device.synchronize()));
        assert_items(x.iter(), 0..9000);
        Ok(())
    });
}

#[test]
fn collect_grows_with_the_count() {
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Cuda], |device| {
        // Room for all of these would be several times what `collect` keeps spare.
        let len = if is_small_run() { 300_000u64 } else { 1_000_000 };
        for period in [3, 100_000] {
            let kept = device.range(0..len).filter(move |i| i % period == 0).map(|i| [i; 64]).collect()?;
            assert_items(kept.iter().map(|item| item[63]), (0..len).step_by(period as usize));
        }
        Ok(())
    });
}

/// Results so wide that `collect` has no room for one from each of [`LONG`] inputs.
type Page = [u32; 1024];
const LONG: u32 = 504_007;

fn page((place, item): (usize, u32)) -> Page {
    let mut page = [item; 1024];
    page[0] = place as u32;
    page
}

fn assert_pages(got: &DeviceVec<Page>, want: impl Iterator<Item = u32>) {
    assert_items(got.iter().map(|page| (page[0] as usize, page[1023])), want.enumerate());
}

/// The numbers below [`LONG`] that are in `range` and multiples of `period`.
fn collect_pages(device: &Device, range: Range<u32>, period: u32) -> warpline::Result<DeviceVec<Page>> {
    let Range { start, end } = range;
    device.range(0..LONG).filter(move |i| start <= i && i < end && i % period == 0).enumerate().map(page).collect()
}

/// For `collect_pages`: a sample sees a fair share, far too many, none of a cluster that outgrows its margin, and nothing.
const SAMPLED_CASES: [(Range<u32>, u32); 4] = [(0..LONG, 25), (0..LONG / 61, 16), (16_000..25_000, 1), (0..0, 1)];

#[test]
fn a_long_filter_is_a_sample_and_one_pass_and_keeps_little_room() {
    // Too much room costs a copy, and too little another pass.
    let kernels = [&["Filter"; 2][..], &["Filter", "Filter", "Apply"], &["Filter"; 3], &["Filter"; 2]].concat();
    assert_launches("a_long_filter_is_a_sample_and_one_pass_and_keeps_little_room", &kernels, |device| {
        for (range, period) in SAMPLED_CASES {
            let kept = collect_pages(device, range, period)?;
            assert!(device.memory()?.in_use < 2 * kept.len() * size_of::<Page>() + (1 << 20));
        }
        Ok(())
    });
}

#[test]
fn a_long_filter_is_whole_whatever_its_sample_says() {
    on_devices(|device| {
        for (range, period) in SAMPLED_CASES {
            assert_pages(&collect_pages(device, range.clone(), period)?, range.filter(|i| i % period == 0));
        }
        Ok(())
    });
}

#[test]
fn a_long_filter_with_effects_makes_each_item_once() {
    on_devices(|device| {
        let mut calls = device.upload(&[0u32])?;
        let counted = device.range(0..LONG).with(calls.atomic()).map(|(i, calls)| (calls.fetch_add(0, 1), i).1);
        let kept = counted.filter(|i| i % 23 == 0).enumerate().map(page).collect()?;
        assert_eq!(calls.get(0)?, LONG);
        assert_pages(&kept, (0..LONG).step_by(23));
        Ok(())
    });
}

#[test]
fn expand_ranks_each_count() {
    let counts = prop_oneof![6 => 0..3usize, 1 => 0..40usize, 1 => Just(0)];
    let shapes = prop_oneof![prop::collection::vec(counts, 0..4000), prop::collection::vec(0..5000usize, 0..5)];
    check(12, shapes, |device, counts| {
        let pairs = counts.iter().enumerate().flat_map(|(index, &count)| (0..count).map(move |rank| (index, rank)));
        assert_items(device.upload(counts)?.iter().expand(), pairs);
        Ok(())
    });
    on_devices(|device| {
        assert!(matches!(device.upload(&[usize::MAX, 2])?.iter().expand().count(), Err(Error::TooLong { .. })));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn lengths_pass_32_bits() {
    on_gpu(|device| {
        let len = (1u64 << 32) + 5;
        assert_items(device.range(0..len).filter(|i| i % (1 << 30) == 0), (0..5).map(|i| i << 30));
        let mut bytes = device.range(0..len + 1).map(|i| (i % 251) as u8 + u8::from(i > 0)).collect()?;
        bytes.retain(|byte| byte > 0)?;
        assert_eq!((bytes.len() as u64, bytes.get(len as usize - 1)?), (len, (len % 251) as u8 + 1));
        assert_eq!(device.upload(&[3, len as usize])?.iter().expand().max()?, Some((1, len as usize - 1)));
        Ok(())
    });
}
