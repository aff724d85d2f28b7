//! Ranks are the inverse of a stable order, also where a few bytes get both in one launch.

use crate::common::*;
use proptest::prelude::*;
use warpline::prelude::*;

#[test]
fn ranks_invert_the_stable_order() {
    let lengths = prop_oneof![0..70usize, 1020..1030usize, 0..5000usize];
    check(16, (lengths, prop_oneof![1..4u32, Just(256)]), |device, &(len, values)| {
        let keys: Vec<_> = random_below(len, 1, values).into_iter().map(|key| (key * 127) as i8).collect();
        let mut order: Vec<_> = (0..len).collect();
        order.sort_by_key(|&index| keys[index]);
        let mut ranks = vec![0; len];
        order.iter().enumerate().for_each(|(rank, &index)| ranks[index] = rank);

        let x = device.upload(&keys)?;
        assert_same(&x.iter().argsort()?.to_vec()?, &order);
        assert_same(&x.iter().ranks()?.to_vec()?, &ranks);
        assert_items(x.iter().argsort_u32()?.iter().widen(), order);
        assert_items(x.iter().ranks_u32()?.iter().widen(), ranks);
        Ok(())
    });
}
