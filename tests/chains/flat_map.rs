//! `flat_map` agrees with std's, whatever the counts are.

use crate::common::*;
use rand::RngExt;
use warpline::Error;
use warpline::prelude::*;

#[test]
fn outputs_come_in_order_however_uneven_the_counts() {
    check(16, (lengths(), 1..5usize), |device, &(len, bound)| {
        let mut host = random(len, 1, |generator| (generator.random::<u32>(), generator.random_range(0..bound)));
        host.iter_mut().skip(len / 2).take(1).for_each(|(_, count)| *count = 5000);
        let rows = device.upload(&host)?;
        let got = rows.iter().flat_map(|(_, count)| count, |(name, _), rank| (name, rank));
        assert_items(got, host.into_iter().flat_map(|(name, count)| (0..count).map(move |rank| (name, rank))));
        Ok(())
    });
}

#[test]
fn it_follows_a_filter_reads_a_table_and_feeds_a_fold() {
    check(8, 0..3000usize, |device, &len| {
        let host = affine_maps(len + 4, 2);
        let table = device.upload(&host)?;
        let starts = device.range(0..len).filter(|i| i % 3 != 0).with(&table);
        let got = starts.flat_map(|(i, _)| i % 5, |(i, table), rank| table[i + rank]).reduce(compose)?;
        assert_eq!(got, (0..len).filter(|i| i % 3 != 0).flat_map(|i| &host[i..i + i % 5]).copied().reduce(compose));
        Ok(())
    });
}

#[test]
fn a_count_that_never_repeats_itself_is_asked_once() {
    check(8, lengths(), |device, &len| {
        let mut calls = device.upload(&[0u32])?;
        let items = device.range(0..len).with(calls.atomic());
        let got = crate::common::items(
            items.flat_map(|(_, calls)| calls.fetch_add(0, 1) as usize % 4, |(i, _), rank| (i, rank)),
        )?;
        assert_eq!((calls.get(0)? as usize, got.len()), (len, (0..len).map(|call| call % 4).sum()));
        assert!(got.is_sorted_by(|a, b| if a.0 == b.0 { a.1 + 1 == b.1 } else { a.0 < b.0 && b.1 == 0 }));
        assert!(got.iter().all(|&(i, _)| i < len));
        Ok(())
    });
}

#[test]
fn too_many_outputs_and_panics_are_errors() {
    on_devices(|device| {
        let sum = |counts: &[usize]| {
            device
                .upload(counts)?
                .iter()
                .flat_map(|count| count.checked_sub(1).unwrap(), |_, rank| 6 / (3 - rank.min(3)))
                .sum()
        };
        assert!(matches!(sum(&[usize::MAX, 5]), Err(Error::TooLong { .. })));
        assert!(matches!(sum(&[2, 0]), Err(Error::Panic { .. })));
        assert!(matches!(sum(&[2, 5]), Err(Error::Panic { .. })));
        assert_eq!(sum(&[2, 4])?, 13);
        Ok(())
    });
}
