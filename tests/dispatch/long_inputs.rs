//! The methods that only long inputs, wide items or a certain order in the data bring out. The emulator has few
//! multiprocessors, so these lengths are long for it. A GPU needs `WARPLINE_TEST_MULTIPROCESSORS=2` to agree.

use crate::common::*;
use proptest::prelude::*;
use std::array::from_fn;
use warpline::Error;
use warpline::prelude::*;

/// 160 bytes, of which each map is composed with its own.
type Wide = [(u32, u32); 20];

fn widen((scale, shift): (u32, u32)) -> Wide {
    from_fn(|lane| (scale, shift ^ lane as u32))
}

fn compose_wide(a: Wide, b: Wide) -> Wide {
    from_fn(|lane| compose(a[lane], b[lane]))
}

#[test]
fn very_wide_items_are_scanned_and_folded_in_order() {
    check(
        10,
        (prop_oneof![0..20usize, 60..70usize, 500..6000usize], 1..90u32, any::<u64>()),
        |device, &(len, mean, seed)| {
            let wide = Vec::from_iter(affine_maps(len, seed).into_iter().map(widen));
            let keys =
                serial_scan(random_below(len, seed, mean).into_iter().map(|draw| u32::from(draw == 0)), |a, b| a + b);
            let (x, stored_keys) = (device.upload(&wide)?, device.upload(&keys)?);
            let fold = |items: &[Wide]| items.iter().copied().reduce(compose_wide);
            assert_eq!(x.iter().reduce(compose_wide)?, fold(&wide));
            assert_items(x.iter().inclusive_scan(compose_wide), serial_scan(wide.clone(), compose_wide));

            let starts = (0..len).filter(|&index| index == 0 || keys[index] != keys[index - 1]);
            let offsets = Vec::from_iter(starts.chain([len, len]));
            let groups = || offsets.windows(2).map(|ends| &wide[ends[0]..ends[1]]);
            let ends = device.upload(&offsets)?;
            assert_items(x.iter().segments(&ends).reduce(compose_wide), groups().map(fold));
            assert_items(
                x.iter().runs(&stored_keys).reduce(compose_wide).map(|(_, fold)| fold),
                groups().filter_map(fold),
            );
            let first = widen((3, 4));
            let scan = |group: &[Wide]| {
                serial_scan([first].into_iter().chain(group.to_vec()), compose_wide).into_iter().take(group.len())
            };
            assert_items(x.iter().segments(&ends).exclusive_scan(first, compose_wide), groups().flat_map(scan));
            Ok(())
        },
    );
}

#[test]
fn long_chunks_are_folded_in_order() {
    check(8, (2000..200_000usize, 2048..90_000usize, 0..3usize), |device, &(len, size, skipped)| {
        let spans = device.range(0..skipped + len).map(Span::at).collect()?;
        let want = (0..len).step_by(size).map(|start| Some(Span::of(skipped + start..skipped + len.min(start + size))));
        assert_items(spans.slice(skipped..).iter().chunks(size).reduce(Span::join), want);
        Ok(())
    });
}

#[test]
fn many_bins_are_counted_whether_samples_spread_or_crowd() {
    on_devices(|device| {
        for (bins, rare) in [(70_000, 1), (70_000, 50), (100_001, 2), (900_000, 10)] {
            let draws = random_below(150_000, 1, bins + 9).into_iter().enumerate();
            let samples =
                Vec::from_iter(draws.map(|(index, draw)| if index % rare == 0 { draw } else { draw % 3 * 30_000 }));
            let mut want = vec![0; bins as usize];
            samples.iter().filter(|&&bin| bin < bins).for_each(|&bin| want[bin as usize] += 1);
            assert_same(&device.upload(&samples)?.iter().widen().histogram(bins as usize)?.to_vec()?, &want);
        }
        Ok(())
    });
}

#[test]
fn queries_that_seem_to_rise_are_all_answered() {
    on_devices(|device| {
        let mut items = random_below(20_000, 1, 50_000);
        items.sort();
        let rising = Vec::from_iter((0..70_000).map(|query| query * 3 / 4));
        // Only every 128th is looked at beforehand.
        let mislead =
            |(index, query): (usize, u32)| if index % 128 == 0 { query } else { query.wrapping_mul(7919) % 51_000 };
        let misleading = rising.iter().copied().enumerate().map(mislead).collect();
        let stored = device.upload(&items)?;
        for queries in [rising, misleading, random_below(70_000, 2, 51_000)] {
            let found = stored.iter().upper_bound(&device.upload(&queries)?).collect()?;
            assert_items(found.iter(), queries.iter().map(|query| items.partition_point(|item| item <= query)));
        }
        Ok(())
    });
}

#[test]
fn many_queries_search_few_items() {
    on_devices(|device| {
        let queries = random_below(70_000, 2, 1100);
        for len in [255, 256, 511, 512, 1030] {
            let mut items = random_below(len, 1, 1000);
            items.sort();
            let found = device.upload(&items)?.iter().lower_bound(&device.upload(&queries)?).collect()?;
            assert_items(found.iter(), queries.iter().map(|query| items.partition_point(|item| item < query)));
        }
        Ok(())
    });
}

#[test]
fn a_sort_ends_in_its_vector_however_many_bytes_vary() {
    on_devices(|device| {
        // An outlier makes one more byte vary than a few keys show.
        for (bound, outlier, skipped) in [(1 << 8, 0, 0), (1 << 20, 0, 1), (1 << 8, 1 << 9, 1), (1 << 16, 1 << 17, 0)] {
            let mut keys = random_below(70_001, 3, bound);
            keys[777] |= outlier;
            let mut stored = device.upload(&keys)?;
            stored.slice_mut(skipped..).sort()?;
            keys[skipped..].sort();
            assert_items(stored.iter(), keys);
        }
        Ok(())
    });
}

#[test]
fn segments_of_every_short_length_are_sorted() {
    on_devices(|device| {
        let offsets = serial_scan((0..120).chain((120..1025).step_by(29)), |a, b| a + b);
        let mut keys =
            Vec::from_iter(random_below(offsets[offsets.len() - 1], 4, 3000).into_iter().map(|key| key as i32 - 1500));
        let mut stored = device.upload(&keys)?;
        stored.segments_mut(&device.upload(&offsets)?).sort()?;
        offsets.windows(2).for_each(|ends| keys[ends[0]..ends[1]].sort());
        assert_items(stored.iter(), keys);
        Ok(())
    });
}

#[test]
fn a_panic_among_very_wide_items_is_an_error() {
    on_devices(|device| {
        let x = device.upload(&Vec::from_iter(affine_maps(700, 1).into_iter().map(widen)))?;
        let failing = x.iter().enumerate().map(|(index, item)| if index == 555 { panic!() } else { item });
        assert!(matches!(failing.clone().reduce(compose_wide), Err(Error::Panic { .. })));
        assert!(matches!(items(failing.inclusive_scan(compose_wide)), Err(Error::Panic { .. })));
        Ok(())
    });
}
