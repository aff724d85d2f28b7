//! Scans, against serial Rust.

use crate::common::launches::assert_launches;
use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use warpline::prelude::*;

#[test]
fn scans_keep_operand_order() {
    check(32, (lengths(), any::<u64>(), 0..3usize), |device, &(len, seed, skipped)| {
        let (maps, first) = (affine_maps(len + skipped, seed), (3, 4));
        let (mut x, maps) = (device.upload(&maps)?, &maps[skipped..]);
        let mut x = x.slice_mut(skipped..);
        let inclusive = serial_scan(maps.iter().copied(), compose);
        let exclusive = serial_scan([first].into_iter().chain(maps.iter().copied()), compose);
        assert_items(x.iter().inclusive_scan(compose), inclusive.iter().copied());
        assert_items(x.iter().exclusive_scan(first, compose), exclusive[..len].iter().copied());
        if seed % 2 == 0 {
            x.scan_in_place(compose)?;
            assert_same(&x.to_vec()?, &inclusive);
        } else {
            x.exclusive_scan_in_place(first, compose)?;
            assert_same(&x.to_vec()?, &exclusive[..len]);
        }
        Ok(())
    });
}

#[test]
fn operators_see_only_real_adjacent_items_across_groups_of_tiles() {
    check(3, prop::sample::select(&[100_003, 700_001]), |device, &len| {
        assert_items(
            device.range(0..len).map(Span::at).inclusive_scan(Span::join),
            (1..=len).map(|end| Span::of(0..end)),
        );
        Ok(())
    });
}

/// Large items make small tiles, so many groups of tiles are in flight, and more than look-back's window in all.
#[test]
fn large_items_scan() {
    on_devices(|device| {
        let add = |a: [u32; 96], b: [u32; 96]| std::array::from_fn(|i| a[i].wrapping_add(b[i]));
        let len = if device.kind() == warpline::DeviceKind::Emulator { 9000 } else { 200_000 };
        let sums = device.repeat(std::array::from_fn(|i| i as u32), len).inclusive_scan(add);
        assert_items(sums.map(|sums| (sums[1], sums[95])), (1..=len as u32).map(|count| (count, 95 * count)));
        Ok(())
    });
}

#[test]
fn narrow_and_odd_items_scan() {
    check(6, lengths(), |device, &len| {
        let bytes = random(len, 1, |generator| generator.random::<u8>());
        let (x, add) = (device.upload(&bytes)?, |a: [u8; 3], b: [u8; 3]| [a[0] ^ b[0], a[1].max(b[1]), b[2]]);
        assert_items(x.iter().inclusive_scan(u8::wrapping_add), serial_scan(bytes.iter().copied(), u8::wrapping_add));
        assert_items(x.iter().map(|x| [x; 3]).inclusive_scan(add), serial_scan(bytes.iter().map(|&x| [x; 3]), add));
        Ok(())
    });
}

#[test]
fn a_literal_first_does_not_narrow() {
    on_devices(|device| {
        let x = device.upload(&[1i64 << 40, 1, 0])?;
        assert_items(x.iter().exclusive_scan(0, |a, b| a + b), [0, 1 << 40, (1 << 40) + 1]);
        Ok(())
    });
}

#[test]
fn float_scans_repeat() {
    for kind in 0..devices_seeded(0).len() {
        let is_gpu = devices_seeded(0)[kind].kind() == warpline::DeviceKind::Cuda && !is_small_run();
        let (len, runs) = if is_gpu { (1 << 24, 50) } else { (600_000, 3) };
        let numbers = random(len, 1, |generator| generator.random::<f32>() - 0.5);
        let scan = |seed| {
            let x = devices_seeded(seed)[kind].upload(&numbers).unwrap();
            items(x.iter().inclusive_scan(|a, b| a + b).map(f32::to_bits)).unwrap()
        };
        let first = scan(0);
        (1..runs).for_each(|seed| assert_same(&scan(seed), &first));
    }
}

#[test]
fn steps_fuse_on_both_sides_of_a_scan() {
    check(6, lengths(), |device, &len| {
        let host = random_below(len, 2, 100);
        let (x, sums) = (device.upload(&host)?, serial_scan(host.iter().map(|&x| u64::from(x)), |a, b| a + b));
        let scan = x.iter().map(u64::from).inclusive_scan(|a, b| a + b);
        let mut y = device.range(0..len as u64).collect()?;
        y.update_with(scan.clone().zip(&x).enumerate(), |y, (i, (sum, x))| y + i as u64 + sum - u64::from(x))?;
        assert_same(&y.to_vec()?, &(0..len).map(|i| 2 * i as u64 + sums[i] - u64::from(host[i])).collect::<Vec<_>>());
        assert_eq!(scan.clone().max()?, sums.last().copied());
        // Each of these costs a hidden pass.
        assert_items(scan.adjacent_difference(|a, b| a - b), host.iter().map(|&x| u64::from(x)));
        let odd = host.iter().copied().filter(|x| x % 2 == 1);
        assert_items(x.iter().filter(|x| x % 2 == 1).inclusive_scan(u32::max), serial_scan(odd, u32::max));
        Ok(())
    });
}

#[test]
fn filters_and_folds_after_a_scan_keep_its_order() {
    let shares = prop::sample::select(&[0, 1, 50, 100]);
    check(20, (lengths(), shares, 0..2usize), |device, &(len, share, skipped)| {
        let (maps, words) = (affine_maps(len, 3), random_below(len + skipped, 4, 100));
        let (x, y) = (device.upload(&maps)?, device.upload(&words)?);
        let step =
            move |(index, ((a, b), word)): (usize, ((u32, u32), u32))| (word < share).then_some((a, b ^ index as u32));
        let got = x.iter().inclusive_scan(compose).zip(y.slice(skipped..)).enumerate().filter_map(step);
        let want =
            serial_scan(maps, compose).into_iter().zip(words[skipped..].iter().copied()).enumerate().filter_map(step);
        assert_eq!(got.clone().reduce(compose)?, want.clone().reduce(compose));
        let got = got.map(|(a, b)| a ^ b).filter(|x| x % 3 > 0).map(u64::from);
        assert_items(got.enumerate(), want.map(|(a, b)| a ^ b).filter(|x| x % 3 > 0).map(u64::from).enumerate());
        Ok(())
    });
}

#[test]
fn a_scan_is_not_stored_for_a_filter_or_a_fold() {
    let kernels = ["ScanFilter", "ScanReduce", "Reduce"];
    assert_launches("a_scan_is_not_stored_for_a_filter_or_a_fold", &kernels, |device| {
        let odd_sums = device.range(0..100_000u32).inclusive_scan(u32::wrapping_add).filter(|sum| sum % 2 == 1);
        assert_eq!((odd_sums.clone().collect()?.len(), odd_sums.count()?), (50_000, 50_000));
        Ok(())
    });
}

#[test]
fn a_filter_sees_the_bits_of_the_stored_scan() {
    on_devices(|device| {
        let words = device.upload(&random_below(70_001, 5, u32::MAX))?;
        let scan = words.iter().inclusive_scan(tangle);
        assert_items(scan.clone().filter(|_| true), items(scan)?);
        Ok(())
    });
}

#[test]
fn scans_of_bytes_segments_and_chunks_are_filtered_and_folded() {
    check(4, lengths(), |device, &len| {
        let bytes = random(len, 6, |generator| generator.random::<u8>());
        let offsets: Vec<_> = (0..len).step_by(777).chain([len]).collect();
        let (x, offsets) = (device.upload(&bytes)?, device.upload(&offsets)?);
        let sums = bytes.chunks(777).flat_map(|chunk| serial_scan(chunk.iter().copied(), u8::wrapping_add));
        let want = sums.filter(|&sum| sum < 100);
        let total = want.clone().map(u32::from).sum();

        let of_segments = x.iter().segments(&offsets).inclusive_scan(u8::wrapping_add).filter(|sum| sum < 100);
        assert_eq!(of_segments.clone().map(u32::from).sum()?, total);
        assert_items(of_segments, want.clone());
        let of_chunks = x.iter().chunks(777).inclusive_scan(u8::wrapping_add).filter(|sum| sum < 100);
        assert_eq!(of_chunks.clone().map(u32::from).sum()?, total);
        assert_items(of_chunks, want);
        Ok(())
    });
}

/// The results are so wide that `collect` has no room for one from each input, and must find out how many there are.
#[test]
fn a_long_filter_after_a_scan_is_whole_and_has_its_effects_once() {
    on_devices(|device| {
        let counts = device.repeat(1u32, 100_000).inclusive_scan(|a, b| a + b);
        let late = counts.filter(|count| count > 90_000);
        let pages = late.clone().map(|count| [count; 1024]).collect()?;
        assert_items(pages.iter().map(|page| page[1023]), 90_001..100_001);

        let mut calls = device.upload(&[0u32])?;
        let pages =
            late.with(calls.atomic()).map(|(count, calls)| (calls.fetch_add(0, 1), [count; 1024]).1).collect()?;
        assert_eq!((pages.len(), calls.get(0)?), (10_000, 10_000));
        Ok(())
    });
}

#[test]
fn a_panic_in_a_filtered_scan_is_an_error() {
    on_devices(|device| {
        for failing in 0..4 {
            let check = move |step: u32, count: u32| {
                assert!(step != failing || count != 30_000);
                count
            };
            let ones = device.range(0..50_000u32).map(move |i| check(0, i).min(1));
            let kept = ones.inclusive_scan(move |a, b| check(1, a + b)).filter(move |count| check(2, count) % 2 == 0);
            let kept = kept.map(move |count| check(3, count));
            assert!(matches!(kept.clone().collect(), Err(warpline::Error::Panic { .. })));
            assert!(matches!(kept.count(), Err(warpline::Error::Panic { .. })));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn lengths_pass_32_bits() {
    on_gpu(|device| {
        let (len, mut wrong) = ((1usize << 32) + 5, device.upload(&[0u32, 0])?);
        let counts = device.repeat(1usize, len).inclusive_scan(|a, b| a + b).enumerate();
        counts.with(wrong.atomic()).for_each(move |((index, count), wrong)| {
            if count != index + 1 || count == len {
                wrong.fetch_add(usize::from(count == index + 1), 1);
            }
        })?;
        assert_eq!(wrong.to_vec()?, [0, 1]);
        Ok(())
    });
}

#[test]
fn long_float_folds_stay_accurate() {
    on_kinds(&[warpline::DeviceKind::Cpu, warpline::DeviceKind::Cuda], |device| {
        let len = if is_small_run() { 1_000_000 } else { 100_000_000 };
        for item in [1.0f32, 0.1] {
            let (items, keys) = (device.repeat(item, len), device.repeat((), len));
            let is_near =
                move |count: usize, sum: f32| (f64::from(sum) / f64::from(item) / count as f64 - 1.0).abs() < 1e-5;
            let sums = items.clone().inclusive_scan(|a, b| a + b).enumerate();
            assert!(sums.map(move |(index, sum)| is_near(index + 1, sum)).all(|is_near| is_near)?);
            assert!(is_near(len, items.clone().runs(keys).sum().collect()?.get(0)?.1));
            assert!(is_near(len, items.chunks(len).sum().collect()?.get(0)?));
        }
        Ok(())
    });
}
