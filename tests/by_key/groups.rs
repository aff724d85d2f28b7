//! Folds into numbered groups.

use crate::common::*;
use proptest::prelude::*;
use warpline::prelude::*;
use warpline::{Error, Item, Result};

fn serial<T: Copy>(
    pairs: impl IntoIterator<Item = (usize, T)>,
    groups: usize,
    op: impl Fn(T, T) -> T,
) -> Vec<Option<T>> {
    let mut folds = vec![None; groups];
    for (group, item) in pairs {
        folds[group] = Some(folds[group].map_or(item, |fold| op(fold, item)));
    }
    folds
}

/// Uniform, mostly in one group, or in long runs.
fn groups_of(len: usize, groups: usize, seed: u64) -> Vec<usize> {
    let drawn = random_below(len, seed, groups as u32).into_iter().enumerate();
    let pick = |(index, group): (usize, u32)| match seed % 3 {
        0 => group as usize,
        1 if index % 7 > 0 => groups - 1,
        1 => group as usize,
        _ => index / 50 % groups,
    };
    drawn.map(pick).collect()
}

fn group_counts() -> impl Strategy<Value = usize> {
    prop_oneof![1..20usize, 250..260usize, 20..3000usize, 3000..100_000usize]
}

#[test]
fn each_group_is_folded_in_order_after_a_filter() {
    check(32, (lengths(), group_counts(), any::<u64>()), |device, &(len, groups, seed)| {
        let pairs = Vec::from_iter(groups_of(len, groups, seed).into_iter().zip(affine_maps(len, seed)));
        let is_kept = |(_, (_, shift)): (usize, (u32, u32))| shift % 4 > 0;
        let want = serial(pairs.iter().copied().filter(|&pair| is_kept(pair)), groups, compose);
        assert_items(device.upload(&pairs)?.iter().filter(is_kept).groups(groups).reduce(compose), want);
        Ok(())
    });
}

#[test]
fn an_operator_that_commutes_sees_each_item_once() {
    check(24, (lengths(), 1..70usize, 0..3usize, any::<u64>()), |device, &(len, groups, skipped, seed)| {
        let numbers = groups_of(skipped + len, groups, seed).into_iter().map(|group| group as u8).collect::<Vec<_>>();
        let (words, stored) = (random_below(skipped + len, seed, u32::MAX), device.upload(&numbers)?);
        let pair = |(group, word): (u8, u32)| (word % 4 > 0).then_some((usize::from(group), [u64::from(word), 1]));
        let add = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
        let want = serial(numbers.into_iter().zip(words.clone()).skip(skipped).filter_map(pair), groups, add);
        let words = device.upload(&words)?;
        let got = stored.iter().zip(&words).skip(skipped).filter_map(pair).groups(groups).fold_commutative([7, 0], add);
        assert_items(got, want.into_iter().map(|fold| add([7, 0], fold.unwrap_or_default())));
        Ok(())
    });
}

#[test]
fn an_operator_sees_only_neighbours() {
    check(8, (lengths(), 1..40usize), |device, &(len, groups)| {
        let spans = device.range(0..len).map(move |index| (index % groups, Span::at(index / groups)));
        let want = (0..groups).map(|group| (group < len).then(|| Span::of(0..(len - group).div_ceil(groups))));
        assert_items(spans.groups(groups).reduce(Span::join), want);
        Ok(())
    });
}

fn folds_wide<const N: usize>(device: &Device) -> Result<()>
where
    [u16; N]: Item,
{
    let pair = |index: usize| (index * index % 11, std::array::from_fn::<_, N, _>(|lane| (index + lane) as u16));
    let op = |a: [u16; N], b: [u16; N]| std::array::from_fn(|lane| a[lane].wrapping_add(b[lane]));
    assert_items(device.range(0..3000).map(pair).groups(11).reduce(op), serial((0..3000).map(pair), 11, op));
    Ok(())
}

#[test]
fn results_may_have_any_size() {
    on_devices(|device| folds_wide::<3>(device).and_then(|()| folds_wide::<25>(device)));
}

#[test]
fn floats_repeat_at_any_offset() {
    let pairs = Vec::from_iter(groups_of(30_001, 5, 3).into_iter().zip(1..).map(|(group, n)| (group, 1.0 / n as f32)));
    for (first, second) in devices_seeded(1).iter().zip(devices_seeded(2)) {
        let (all, tail) = (first.upload(&pairs).unwrap(), second.upload(&pairs[1..]).unwrap());
        assert_items(all.slice(1..).iter().groups(5).sum(), items(tail.iter().groups(5).sum()).unwrap());
    }
}

#[test]
fn a_group_out_of_range_is_named() {
    on_devices(|device| {
        for groups in [0, 7, 200_000] {
            let pairs = device
                .range(0..5000usize)
                .map(move |index| (if index == 4321 || groups == 0 { groups } else { 0 }, 1u32));
            let error = items(pairs.groups(groups).sum()).and_then(|_| device.synchronize()).unwrap_err();
            assert_eq!(error.to_string(), format!("group {groups} is out of range for {groups} groups"));
        }
        let too_many = items(device.repeat((0, 1u32), 1).groups(1 << 32).sum());
        assert!(matches!(too_many, Err(Error::InvalidArgument { .. })));
        Ok(())
    });
}

#[test]
fn a_panic_in_the_operator_is_an_error() {
    on_devices(|device| {
        let pairs = device.range(0..5000usize).map(|index| (index % 3, 1u8));
        assert!(matches!(items(pairs.groups(3).reduce(|a, b| a.checked_add(b).unwrap())), Err(Error::Panic { .. })));
        let pairs = device.range(0..5000usize).map(|index| (index % 3, 1u8));
        let sums = pairs.groups(3).fold_commutative(0, |a, b| a.checked_add(b).unwrap());
        assert!(matches!(items(sums), Err(Error::Panic { .. })));
        Ok(())
    });
}
