//! Maps and sets that change, against std's.

use crate::common::*;
use crate::hashing::{Liar, Weak, numbers, sorted, weak};
use std::collections::BTreeMap;
use warpline::prelude::*;
use warpline::{DeviceMap, DeviceSet, Error, Result};

type Affine = (u32, u32);

/// What the closure of [`edit`] does with a key.
#[derive(Clone, Copy)]
enum Step {
    Insert(Affine),
    Remove,
    Get,
    /// Inserts the key, and then removes it.
    Pass,
}

/// Takes all steps at once. Gives each key whose step succeeded, with the value that it inserted or found.
fn edit(
    map: &mut DeviceMap<Weak, Affine>,
    steps: impl IntoIterator<Item = (Weak, Step)>,
) -> Result<Vec<(Weak, Affine)>> {
    let steps = map.device().upload(&Vec::from_iter(steps))?;
    let outcomes = map.edit(steps.iter(), 1, |(key, step), map| {
        let value = match step {
            Step::Insert(value) => map.insert(key, value).then_some(value),
            Step::Remove => map.remove(key),
            Step::Get => map.get(key),
            Step::Pass => map.insert(key, (0, 0)).then(|| map.remove(key)).flatten(),
        };
        value.map(|value| (key, value))
    });
    outcomes?.to_vec()
}

#[track_caller]
fn assert_holds(map: &DeviceMap<Weak, Affine>, want: &BTreeMap<Weak, Affine>, queries: &[Weak]) -> Result<()> {
    assert_eq!(map.len(), want.len());
    assert_same(&sorted(items(map.iter())?), &Vec::from_iter(want.clone()));
    let queries_there = map.device().upload(queries)?;
    let found = queries_there.iter().with(map).map(|(key, map)| map.get(key));
    assert_items(found, queries.iter().map(|key| want.get(key).copied()));
    Ok(())
}

fn pairs_of(numbers: &[u32]) -> Vec<(Weak, Affine)> {
    numbers.iter().copied().map(weak).zip(affine_maps(numbers.len(), 1)).collect()
}

#[test]
fn each_key_is_inserted_and_removed_by_one_closure() {
    check(10, numbers(), |device, numbers| {
        let pairs = pairs_of(numbers);
        let keys = Vec::from_iter(pairs.iter().map(|pair| pair.0));
        let mut map = DeviceMap::new(device)?;
        let mut want = BTreeMap::new();
        // The second round finds some keys behind slots that the first has emptied.
        for round in 0..2 {
            for (key, value) in edit(&mut map, pairs.iter().map(|&(key, value)| (key, Step::Insert(value))))? {
                assert_eq!(want.insert(key, value), None, "{key:?} was new twice");
            }
            assert!(keys.iter().all(|key| want.contains_key(key)));
            assert_holds(&map, &want, &keys)?;

            let is_dropped = |key: &Weak| key.member % 2 == round;
            let steps = keys.iter().map(|key| (*key, if is_dropped(key) { Step::Remove } else { Step::Get }));
            let (removed, got): (Vec<_>, Vec<_>) =
                edit(&mut map, steps)?.into_iter().partition(|row| is_dropped(&row.0));
            assert_same(&got, &Vec::from_iter(keys.iter().filter(|key| !is_dropped(key)).map(|key| (*key, want[key]))));
            assert_same(&sorted(removed), &Vec::from_iter(want.clone().into_iter().filter(|row| is_dropped(&row.0))));
            want.retain(|key, _| !is_dropped(key));
            assert_holds(&map, &want, &keys)?;
        }
        Ok(())
    });
}

#[test]
fn inserts_and_removals_of_one_key_take_turns() {
    on_devices(|device| {
        let mut map = DeviceMap::new(device)?;
        for round in 0..4 {
            let keys = random_below(600, round, 20).into_iter().map(weak);
            let passed = edit(&mut map, keys.map(|key| (key, Step::Pass)))?;
            // Only the closure that has inserted a key removes it, so none may stay.
            assert!(passed.len() >= 20);
            assert_holds(&map, &BTreeMap::new(), &Vec::from_iter((0..20).map(weak)))?;
        }
        Ok(())
    });
}

/// Extends a map by a third of the pairs, folds in all of them twice, and removes a few keys in between.
fn change_in_bulk(device: &Device, pairs: &[(Weak, Affine)]) -> Result<DeviceMap<Weak, Affine>> {
    let pairs = device.upload(pairs)?;
    let mut map = pairs.slice(..pairs.len() / 9).iter().collect_map()?;
    map.extend(pairs.slice(..pairs.len() / 3).iter())?;
    map.insert_or_fold(pairs.iter(), compose)?;
    map.remove(pairs.iter().step_by(4).map(|(key, _)| key))?;
    map.insert_or_fold(pairs.iter(), compose)?;
    Ok(map)
}

#[test]
fn changes_in_bulk_go_in_the_order_of_their_items() {
    check(8, numbers(), |device, numbers| {
        let pairs = pairs_of(numbers);
        let fold_all = |want: &mut BTreeMap<_, _>| {
            for &(key, value) in &pairs {
                want.entry(key).and_modify(|old| *old = compose(*old, value)).or_insert(value);
            }
        };
        let mut want = BTreeMap::from_iter(pairs[..pairs.len() / 3].iter().copied().rev());
        fold_all(&mut want);
        pairs.iter().step_by(4).for_each(|(key, _)| _ = want.remove(key));
        fold_all(&mut want);
        assert_holds(&change_in_bulk(device, &pairs)?, &want, &Vec::from_iter((0..500).map(weak)))
    });
}

#[test]
fn a_changed_map_has_one_order_under_any_schedule() {
    // No two of these keys hash alike.
    let pairs = pairs_of(&Vec::from_iter(random_below(6000, 2, 3000).iter().map(|number| 5 * number)));
    let order = |device: &Device| items(change_in_bulk(device, &pairs)?.iter());
    for (device, again) in devices_seeded(1).iter().zip(devices_seeded(2)) {
        assert_same(&order(device).unwrap(), &order(&again).unwrap());
    }
}

/// Inserts `each` keys for each of `len` items, which it may do `most` times, and counts the items in `calls`.
/// Gives the items whose keys were all new. Item `fatal` panics.
fn insert_many(
    set: &mut DeviceSet<u64>,
    calls: &mut DeviceVec<u32>,
    [len, each, most, fatal]: [usize; 4],
) -> Result<Vec<usize>> {
    let items = set.device().range(0..len).with(calls.atomic());
    let new = set.edit(items, most, move |(item, calls), set| {
        assert!(item != fatal);
        calls.fetch_add(0, 1);
        (0..each).fold(true, |are_new, rank| are_new & set.insert((item * each + rank) as u64)).then_some(item)
    });
    new?.to_vec()
}

#[test]
fn a_set_grows_within_one_edit_and_makes_each_item_once() {
    on_devices(|device| {
        let len = if device.kind() == warpline::DeviceKind::Cuda { 3_000_000 } else { 30_000 };
        let mut set = DeviceSet::new(device)?;
        let mut calls = device.upload(&[0])?;
        assert!(insert_many(&mut set, &mut calls, [0, 3, 3, len])?.is_empty());
        assert_eq!(insert_many(&mut set, &mut calls, [2, 3, 3, len])?, [0, 1]);
        assert_same(&insert_many(&mut set, &mut calls, [len, 3, 3, len])?, &Vec::from_iter(2..len));
        assert_eq!((set.len(), calls.get(0)? as usize), (3 * len, len + 2));
        assert_same(&sorted(items(set.iter())?), &Vec::from_iter(0..3 * len as u64));
        Ok(())
    });
}

#[test]
fn too_many_inserts_and_panics_are_errors() {
    on_devices(|device| {
        let mut calls = device.upload(&[0])?;
        let mut set = DeviceSet::new(device)?;
        let outcome = insert_many(&mut set, &mut calls, [100, 3, 2, 100]);
        assert!(
            matches!(&outcome, Err(Error::InvalidArgument { reason, .. }) if reason.contains("the 2 that")),
            "{outcome:?}"
        );
        assert_eq!(items(set.iter())?.len(), set.len());
        assert!((2..=200).contains(&set.len()));

        let mut set = DeviceSet::new(device)?;
        assert!(matches!(insert_many(&mut set, &mut calls, [100, 1, 1, 50]), Err(Error::Panic { .. })));
        assert!(matches!(items(set.iter()), Err(Error::Poisoned { .. })));

        calls.fill(0)?;
        let mut set = DeviceSet::new(device)?;
        assert_eq!(insert_many(&mut set, &mut calls, [2, 1, 1, 2])?, [0, 1]);
        for too_many in [1 << 50, usize::MAX] {
            assert!(matches!(set.reserve(too_many), Err(Error::OutOfMemory { .. } | Error::TooLong { .. })));
        }
        assert_eq!(sorted(items(set.iter())?), [0, 1]);
        Ok(())
    });
}

#[test]
fn a_bad_index_leaves_a_set_whose_length_is_right() {
    on_devices(|device| {
        let keys = device.range(0..1000u64).collect()?;
        let mut set = DeviceSet::new(device)?;
        set.extend(keys.iter())?;
        let outcome = set.remove(keys.iter().gather(device.range(500..1001)));
        assert!(matches!(outcome, Err(Error::GatherOutOfRange { index: 1000, .. })), "{outcome:?}");
        let left = sorted(items(set.iter())?);
        assert_eq!(left.len(), set.len());
        assert_same(&left[..500], &Vec::from_iter(0..500));
        Ok(())
    });
}

#[test]
fn keys_that_lie_are_counted_as_they_were_inserted() {
    on_devices(|device| {
        let keys = device.upload(&Vec::from_iter(random_below(3000, 4, 600).into_iter().map(Liar)))?;
        let mut set = DeviceSet::new(device)?;
        let new = set.edit(keys.iter(), 1, |key, set| set.insert(key).then_some(()))?;
        assert_eq!(set.len(), new.len());
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn an_edit_past_32_bits_of_length_takes_memory_for_its_keys_alone() {
    const LEN: usize = (1 << 32) + 6;
    on_gpu(|device| {
        let mut set = DeviceSet::new(device)?;
        let key = |i: usize| if i < LEN - 1 { i as u64 % 5000 } else { i as u64 };
        let new = set.edit(device.range(0..LEN).map(key), 1, |key, set| set.insert(key).then_some(key))?;
        assert_same(&sorted(new.to_vec()?), &Vec::from_iter((0..5000).chain([LEN as u64 - 1])));
        Ok(())
    });
}
