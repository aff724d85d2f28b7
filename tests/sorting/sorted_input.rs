//! Merges, searches and set operations on sorted input agree with serial Rust.

use crate::common::*;
use proptest::prelude::*;
use warpline::prelude::*;

/// A key, and a tag that tells equal ones apart.
type Tagged = (u32, u32);

/// Two sorted inputs, whose keys may be nearly all distinct or nearly all equal.
fn sorted_pairs() -> impl Strategy<Value = [Vec<Tagged>; 2]> {
    let sorted = |len, seed, bound, first_tag| {
        let mut keys = random_below(len, seed, bound);
        keys.sort();
        keys.into_iter().zip(first_tag..).collect()
    };
    let bounds = prop_oneof![1..4u32, 4..3_000u32, 3_000..100_000u32];
    (lengths(), lengths(), bounds).prop_map(move |(m, n, bound)| [sorted(m, 1, bound, 0), sorted(n, 2, bound, 1 << 20)])
}

fn key((key, _): Tagged) -> u32 {
    key
}

fn stably_sorted(items: impl IntoIterator<Item = Tagged>) -> Vec<Tagged> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

#[test]
fn a_merge_is_stable_and_can_be_zipped() {
    check(24, sorted_pairs(), |device, [a, b]| {
        let (x, y) = (device.upload(a)?, device.upload(b)?);
        let merged = x.iter().merge_by_key(&y, key).zip(device.range(0..a.len() + b.len()));
        assert_items(merged, stably_sorted(a.iter().chain(b).copied()).into_iter().zip(0..));
        Ok(())
    });
}

#[test]
fn large_items_merge() {
    on_devices(|device| {
        let multiples = |step: u32| device.range(0..3_000).map(move |i| [i * step; 96]);
        let mut want: Vec<_> = (0..3_000).flat_map(|i| [[i * 2; 96], [i * 3; 96]]).collect();
        want.sort();
        assert_items(multiples(2).merge_by_key(multiples(3), |row| row[95]), want);
        Ok(())
    });
}

#[test]
fn set_operations_keep_the_right_items_of_each_run() {
    check(12, sorted_pairs(), |device, [a, b]| {
        // The items that the other input has, or has not, an equal of the same rank for.
        let pick = |own: &[Tagged], other: &[Tagged], is_matched: bool| -> Vec<Tagged> {
            let below = |items: &[Tagged], key: u32| items.partition_point(|item| item.0 < key);
            let has_match = |index: usize, key| index - below(own, key) < below(other, key + 1) - below(other, key);
            own.iter()
                .enumerate()
                .filter(|(index, item)| has_match(*index, item.0) == is_matched)
                .map(|(_, &item)| item)
                .collect()
        };
        let (both, only_a, only_b) = (pick(a, b, true), pick(a, b, false), pick(b, a, false));
        let (x, y) = (device.upload(a)?, device.upload(b)?);
        assert_items(x.iter().union_by_key(&y, key), stably_sorted([&a[..], &only_b].concat()));
        assert_items(x.iter().symmetric_difference_by_key(&y, key), stably_sorted([&only_a[..], &only_b].concat()));
        assert_items(x.iter().intersection_by_key(&y, key), both);
        assert_items(x.iter().difference_by_key(&y, key), only_a);
        Ok(())
    });
}

#[test]
fn searches_find_the_ends_of_each_run() {
    let tables = prop_oneof![lengths(), 16_384..16_400usize, 32_760..32_780usize];
    check(20, (tables, prop_oneof![0..50usize, 5_000..6_000usize], 1..60_000u32), |device, &(len, queries, bound)| {
        let (mut table, queries) = (random_below(len, 3, bound), random_below(queries, 4, bound + 1));
        table.sort();
        let (sorted, asked) = (device.upload(&table)?, device.upload(&queries)?);
        let answers = sorted
            .iter()
            .lower_bound(&asked)
            .zip(sorted.iter().upper_bound(&asked))
            .zip(sorted.iter().contains(&asked));
        let ends = |query| (table.partition_point(|&item| item < query), table.partition_point(|&item| item <= query));
        assert_items(answers, queries.iter().map(|&query| (ends(query), table.binary_search(&query).is_ok())));
        Ok(())
    });
}

#[test]
fn a_search_counts_past_32_bits() {
    on_devices(|device| {
        let evens = device.sequence(0u64, 2, 1 << 40);
        assert_items(evens.lower_bound(&device.upload(&[0, 7, 1 << 39, u64::MAX])?), [0, 4, 1 << 38, 1 << 40]);
        Ok(())
    });
}

#[test]
fn unsorted_input_gives_only_its_own_items() {
    check(8, (lengths(), lengths(), any::<bool>()), |device, &(m, n, is_nearly_sorted)| {
        let tagged = |len, first_tag: u32| -> Vec<Tagged> {
            let noise = random_below(len, first_tag.into(), if is_nearly_sorted { 20 } else { 1 << 30 });
            noise.into_iter().zip(0..).map(|(noise, index)| (noise + index, first_tag + index)).collect()
        };
        let (a, b) = (tagged(m, 0), tagged(n, 1 << 20));
        let (x, y, all) = (device.upload(&a)?, device.upload(&b)?, stably_sorted([a, b].concat()));
        let merged = items(x.iter().merge_by_key(&y, key).zip(device.range(0..m + n)))?;
        assert_same(&stably_sorted(merged.into_iter().map(|(item, _)| item)), &all);
        assert!(items(x.iter().union_by_key(&y, key))?.iter().all(|item| all.binary_search(item).is_ok()));
        assert!(x.iter().lower_bound(&y).all(move |place| place <= m)?);
        Ok(())
    });
}
