//! Orders of bytes and of groups are stable, whether they take one launch or a sort.

use crate::common::*;
use proptest::prelude::*;
use warpline::Error;
use warpline::prelude::*;

fn lengths_around_blocks() -> impl Strategy<Value = usize> {
    prop_oneof![0..70usize, 1020..1030usize, 0..5000usize]
}

fn stable_order<K: Ord + Copy>(keys: &[K]) -> Vec<usize> {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by_key(|&index| keys[index]);
    order
}

#[test]
fn bytes_are_ordered_at_any_alignment() {
    check(12, (lengths_around_blocks(), prop_oneof![1..4u32, Just(256)], 0..3usize), |device, &(len, values, skew)| {
        let keys: Vec<_> = random_below(skew + len, 1, values).into_iter().map(|key| (key * 127) as i8).collect();
        let x = device.upload(&keys)?;
        assert_items(x.slice(skew..).iter().argsort()?.iter(), stable_order(&keys[skew..]));
        assert_items(x.slice(skew..).iter().argsort_u32()?.iter().widen(), stable_order(&keys[skew..]));
        Ok(())
    });
}

#[test]
fn groups_get_their_order_ranks_and_offsets() {
    check(20, (lengths_around_blocks(), prop_oneof![1..70usize, 255..258usize]), |device, &(len, count)| {
        let groups = random_below(len, 1, count as u32);
        let order = stable_order(&groups);
        let got = device.upload(&groups)?.iter().argsort_groups(count)?;
        let offset = |group| order.partition_point(|&index| groups[index] < group);
        assert_items(got.offsets.iter(), (0..=count as u32).map(offset));
        assert_items(got.ranks.iter().widen(), stable_order(&order));
        assert_items(got.order.iter().widen(), order);
        Ok(())
    });
}

#[test]
fn a_group_out_of_range_is_an_error() {
    on_devices(|device| {
        // As a byte, it would be in range.
        let groups = device.upload(&[0u32, 512, 1])?;
        for count in [2, 300] {
            let order = groups.iter().argsort_groups(count).and_then(|got| got.order.to_vec());
            assert!(matches!(order, Err(Error::GroupOutOfRange { group: 512, .. })), "{order:?}");
        }
        assert!(matches!(groups.iter().argsort_groups(usize::MAX), Err(Error::InvalidArgument { .. })));
        Ok(())
    });
}
