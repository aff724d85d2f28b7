//! `lag` and `lead` give each item its neighbour, within its group if there are groups.

use crate::common::*;
use warpline::Error;
use warpline::prelude::*;

const DISTANCES: [usize; 5] = [0, 1, 3, 100, usize::MAX];

/// Each item with the one `distance` before it, and with the one that far after it, among those of its group.
fn serial(items: &[u32], group_of: impl Fn(usize) -> usize, distance: usize) -> [Vec<(u32, Option<u32>)>; 2] {
    let mut order = Vec::from_iter(0..items.len());
    order.sort_by_key(|&index| group_of(index));
    let mut pairs = [(); 2].map(|()| Vec::from_iter(items.iter().map(|&item| (item, None))));
    for group in order.chunk_by(|&a, &b| group_of(a) == group_of(b)) {
        for (&early, &late) in group.iter().zip(group.iter().skip(distance)) {
            pairs[0][late].1 = Some(items[early]);
            pairs[1][early].1 = Some(items[late]);
        }
    }
    pairs
}

#[test]
fn neighbours_end_with_the_items() {
    check(10, (lengths(), 0..5usize), |device, &(len, distance)| {
        let host = random_below(len, 1, u32::MAX);
        let (x, distance) = (device.upload(&host)?, DISTANCES[distance]);
        let [lagging, leading] = serial(&host, |_| 0, distance);
        assert_items(x.iter().lag(distance), lagging);
        assert_items(x.iter().lead(distance), leading);
        Ok(())
    });
}

#[test]
fn a_neighbour_is_found_by_index_among_any_number() {
    on_devices(|device| {
        let last = u64::MAX - 1;
        let all = device.range(0..u64::MAX).lead(1 << 40);
        assert_eq!(
            [all.get(1 << 33)?, all.get(last as usize)?],
            [(1 << 33, Some((1 << 40) + (1 << 33))), (last, None)]
        );
        Ok(())
    });
}

#[test]
fn neighbours_end_with_their_segment() {
    check(10, (0..5000usize, 1..60usize, 0..5usize), |device, &(len, count, distance)| {
        let host = random_below(len, 1, u32::MAX);
        let mut offsets = Vec::from_iter(random_below(count, 2, len as u32 + 1).into_iter().map(|x| x as usize));
        offsets.sort();
        let (x, ends, distance) = (device.upload(&host)?, device.upload(&offsets)?, DISTANCES[distance]);
        let [lagging, leading] = serial(&host, |index| offsets.partition_point(|&offset| offset <= index), distance);
        assert_items(x.iter().segments(&ends).lag(distance), lagging);
        assert_items(x.iter().segments(&ends).lead(distance), leading);

        let past_end = device.upload(&[0, len + 1])?;
        assert!(matches!(x.iter().segments(&past_end).lag(1).collect(), Err(Error::OffsetPastEnd { .. })));
        Ok(())
    });
}

#[test]
fn neighbours_in_groups_by_index_come_in_the_items_order() {
    on_devices(|device| {
        let host = random_below(3000, 1, u32::MAX);
        let x = device.upload(&host)?;
        let groups = x.iter().map(|item| (item as usize % 70, item)).groups(80);
        let [lagging, leading] = serial(&host, |index| host[index] as usize % 70, 2);
        assert_items(groups.clone().lag(2), lagging);
        assert_items(groups.lead(2), leading);
        Ok(())
    });
}
