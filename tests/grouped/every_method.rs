//! Every grouping goes through every method of `Grouped`, against serial Rust.
//!
//! All of that is a thousand kernels, so it is built only if `WARPLINE_TEST_EVERY_METHOD` is set at that time. Otherwise
//! each grouping takes one method for each of its engines, and `runs` takes the rest, whose code all share.

use crate::common::*;
use std::cmp::Reverse;
use std::fmt::Debug;
use std::iter::Sum;
use warpline::iter::{Grouped, Grouping, Keyed, Labels, Numbered};
use warpline::prelude::*;
use warpline::{Item, Result, Sortable, View};

const EVERY_METHOD: bool = option_env!("WARPLINE_TEST_EVERY_METHOD").is_some();

/// The map x ↦ a·x + b. Only a few bits of `b` order it, so that ties are common and can be told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Value {
    a: u16,
    b: u16,
}

impl Value {
    /// It is associative, and does not commute.
    fn then(self, next: Self) -> Self {
        Self { a: self.a.wrapping_mul(next.a), b: self.b.wrapping_mul(next.a).wrapping_add(next.b) }
    }

    /// [`then`](Self::then), if the table holds a zero.
    fn then_using(self, next: Self, zero: View<'_, u16>) -> Self {
        Self { a: self.a ^ zero[0], ..self }.then(next)
    }

    fn plus(self, other: Self) -> Self {
        Self { a: self.a.wrapping_add(other.a), b: self.b.wrapping_add(other.b) }
    }

    fn other_key(self) -> u16 {
        self.a % 7
    }
}

impl Sum for Value {
    fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
        values.fold(Self::default(), Self::plus)
    }
}

impl Sortable for Value {
    type Key = u16;

    fn sort_key(self) -> u16 {
        self.b % 16
    }
}

/// A group's key, and the indices of its items.
type Group = (u16, Vec<usize>);

/// Takes the labels off results, after it has put them in the order of their keys.
trait Unlabel: Labels {
    fn each<U: Item>(results: Vec<Self::Each<U>>, keys: Vec<u16>) -> Vec<U>;
    fn optional<U: Item>(results: Vec<Self::UnlessEmpty<U>>, keys: Vec<u16>) -> Vec<Option<U>>;
}

impl Unlabel for Numbered {
    fn each<U: Item>(results: Vec<U>, _: Vec<u16>) -> Vec<U> {
        results
    }

    fn optional<U: Item>(results: Vec<Option<U>>, _: Vec<u16>) -> Vec<Option<U>> {
        results
    }
}

impl Unlabel for Keyed<u16> {
    fn each<U: Item>(mut results: Vec<(u16, U)>, keys: Vec<u16>) -> Vec<U> {
        results.sort_by_key(|&(key, _)| key);
        let (got, results): (Vec<_>, _) = results.into_iter().unzip();
        assert_same(&got, &keys);
        results
    }

    fn optional<U: Item>(results: Vec<(u16, U)>, keys: Vec<u16>) -> Vec<Option<U>> {
        Self::each(results, keys).into_iter().map(Some).collect()
    }
}

/// Checks `ALL` methods of `grouped`, or one for each engine. Its `groups` cover the `values`.
fn check_methods<const ALL: bool, I, G, N>(
    grouped: Grouped<I, G>,
    values: &[Value],
    groups: &[Group],
    device: &Device,
) -> Result<()>
where
    I: DeviceIterator,
    G: Grouping<I::Item, Value = Value, Labels = N>,
    N: Unlabel + 'static,
{
    const FIRST: Value = Value { a: 3, b: 4 };
    const TOP: usize = 3;
    let zero = device.upload(&[0])?;
    let using = grouped.clone().using(&zero);
    let keys = || groups.iter().map(|group| group.0);
    let members = |(_, indices): &Group| indices.iter().map(|&index| values[index]).collect::<Vec<_>>();

    macro_rules! for_each_group {
        ($($unlabel:ident: $start:ident.$method:ident($($argument:expr),*) => |$group:ident| $want:expr;)*) => {$(
            println!("{}", stringify!($start.$method));
            let got = N::$unlabel(items($start.clone().$method($($argument),*))?, keys().collect());
            let want = groups.iter().map(|group| members(group).into_iter()).map(|$group| $want);
            assert_same(&got, &want.collect::<Vec<_>>());
        )*};
    }
    for_each_group! {
        each: grouped.fold(FIRST, Value::then) => |group| group.fold(FIRST, Value::then);
        optional: grouped.argmax() => |group| group.enumerate().min_by_key(|(_, value)| Reverse(value.sort_key()));
    }
    if const { ALL || EVERY_METHOD } {
        for_each_group! {
            optional: grouped.reduce(Value::then) => |group| group.reduce(Value::then);
            optional: using.reduce(Value::then_using) => |group| group.reduce(Value::then);
            each: using.fold(FIRST, Value::then_using) => |group| group.fold(FIRST, Value::then);
            each: grouped.fold_commutative(FIRST, Value::plus) => |group| group.fold(FIRST, Value::plus);
            each: grouped.sum() => |group| group.sum::<Value>();
            each: grouped.count() => |group| group.count();
            optional: grouped.min() => |group| group.min_by_key(|value| value.sort_key());
            optional: grouped.max() => |group| group.max_by_key(|value| value.sort_key());
            optional: grouped.min_by_key(Value::other_key) => |group| group.min_by_key(|value| value.other_key());
            optional: grouped.max_by_key(Value::other_key) => |group| group.max_by_key(|value| value.other_key());
            optional: grouped.argmin() => |group| group.enumerate().min_by_key(|(_, value)| value.sort_key());
        }
    }

    let top = groups.iter().flat_map(|group| {
        let mut ranked: Vec<_> = members(group).into_iter().enumerate().collect();
        ranked.sort_by_key(|(_, value)| Reverse(value.sort_key()));
        (0..TOP).map(move |rank| ranked.get(rank).copied())
    });
    let got = N::each(items(grouped.clone().top_k(TOP))?, keys().flat_map(|key| [key; TOP]).collect());
    assert_same(&got, &top.collect::<Vec<_>>());

    let [mut inclusive, mut exclusive, mut whole] = [(); 3].map(|()| values.to_vec());
    for group @ (_, indices) in groups {
        let scan = serial_scan(members(group), Value::then);
        for (rank, &index) in indices.iter().enumerate() {
            inclusive[index] = scan[rank];
            exclusive[index] = rank.checked_sub(1).map_or(FIRST, |before| FIRST.then(scan[before]));
            whole[index] = scan[scan.len() - 1];
        }
    }
    assert_items(using.clone().exclusive_scan(FIRST, Value::then_using), exclusive.clone());
    if const { ALL || EVERY_METHOD } {
        assert_items(grouped.clone().exclusive_scan(FIRST, Value::then), exclusive.clone());
        assert_items(grouped.clone().inclusive_scan(Value::then), inclusive.clone());
        assert_items(using.inclusive_scan(Value::then_using), inclusive);
    }
    if const { ALL || EVERY_METHOD } {
        let walked = grouped.clone().walk(|_| FIRST, |state, value| std::mem::replace(state, state.then(value)));
        assert_items(walked.clone(), exclusive);
        let want = groups.iter().map(|group| members(group).into_iter().reduce(Value::then).map(|all| FIRST.then(all)));
        assert_same(&N::optional(items(walked.final_states())?, keys().collect()), &want.collect::<Vec<_>>());
    }
    assert_items(grouped.zip_fold(std::convert::identity, Value::then), values.iter().copied().zip(whole));
    Ok(())
}

/// The groups below `count` that `labels` name, with or without the empty ones.
fn groups_of(labels: impl IntoIterator<Item = usize>, count: usize, has_empty: bool) -> Vec<Group> {
    let mut groups: Vec<Group> = (0..count).map(|key| (key as u16, Vec::new())).collect();
    labels.into_iter().enumerate().for_each(|(index, label)| groups[label].1.push(index));
    groups.retain(|(_, indices)| has_empty || !indices.is_empty());
    groups
}

#[test]
fn every_grouping_has_every_method() {
    // No items, a few long groups, and more groups than one pass takes, of which many are empty.
    for shape @ [outer, rows, inner] in [[2, 0, 3], [1, 1500, 3], [1300, 2, 3]] {
        let (len, count) = (outer * rows * inner, 2 * outer * inner);
        let values = affine_maps(len, 1).into_iter().map(|(a, b)| Value { a: a as u16, b: b as u16 });
        let values: Vec<_> = values.collect();
        let labels: Vec<_> = random_below(len, 2, count as u32).into_iter().map(|label| label as usize).collect();
        let mut rising = labels.clone();
        rising.sort_unstable();
        let offsets: Vec<_> = (0..=count).map(|group| rising.partition_point(|&label| label < group)).collect();
        let as_keys = |labels: &[usize]| labels.iter().map(|&label| label as u16).collect::<Vec<_>>();

        on_devices(|device| {
            let x = device.upload(&values)?;
            let size = rows + 5;
            let chunks = groups_of((0..len).map(|index| index / size), len.div_ceil(size), true);
            check_methods::<false, _, _, _>(x.iter().chunks(size), &values, &chunks, device)?;

            let lines =
                groups_of((0..len).map(|cell| cell / (rows * inner) * inner + cell % inner), outer * inner, true);
            check_methods::<false, _, _, _>(x.iter().into_grid(shape).along(1), &values, &lines, device)?;

            let (offsets, keys) = (device.upload(&offsets)?, device.upload(&as_keys(&rising))?);
            check_methods::<false, _, _, _>(
                x.iter().segments(&offsets),
                &values,
                &groups_of(rising.clone(), count, true),
                device,
            )?;
            check_methods::<true, _, _, _>(
                x.iter().runs(&keys),
                &values,
                &groups_of(rising.clone(), count, false),
                device,
            )?;

            let (indices, keys) = (device.upload(&labels)?, device.upload(&as_keys(&labels))?);
            check_methods::<false, _, _, _>(
                indices.iter().zip(&x).groups(count),
                &values,
                &groups_of(labels.clone(), count, true),
                device,
            )?;
            check_methods::<false, _, _, _>(
                keys.iter().zip(&x).by_key(),
                &values,
                &groups_of(labels.clone(), count, false),
                device,
            )
        });
    }
}

#[test]
fn scans_of_groups_replace_their_items() {
    on_devices(|device| {
        const LEN: usize = 30_000;
        let mut ones = device.repeat(1usize, LEN).collect()?;
        ones.in_place().chunks(7000).inclusive_scan(usize::wrapping_add).write_back()?;
        assert_items(ones.iter(), (0..LEN).map(|index| index % 7000 + 1));

        ones.fill(1)?;
        ones.in_place().into_grid([LEN / 3, 3]).columns().exclusive_scan(0, usize::wrapping_add).write_back()?;
        assert_items(ones.iter(), (0..LEN).map(|cell| cell / 3));
        Ok(())
    });
}

#[test]
fn a_group_out_of_range_fails_a_scan() {
    on_devices(|device| {
        let (indices, x) = (device.upload(&[0, 5, 1])?, device.upload(&[Value::default(); 3])?);
        let (groups, zero) = (indices.iter().zip(&x).groups(2), device.upload(&[0])?);
        let scanned = items(groups.clone().using(&zero).exclusive_scan(Value::default(), Value::then_using));
        assert_eq!(scanned, items(groups.fold(Value::default(), Value::then)));
        assert!(scanned.is_err());
        Ok(())
    });
}
