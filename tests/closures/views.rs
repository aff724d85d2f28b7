//! A closure iterates over a view and slices it as it would a slice.

use crate::common::*;
use std::ops::Bound;
use warpline::prelude::*;
use warpline::{Error, View};

#[test]
fn a_view_yields_its_items_in_order_from_both_ends() {
    check(8, (0..300usize, 0..3usize), |device, &(len, start)| {
        let host = affine_maps(len + start, 1);
        let (table, host) = (device.upload(&host)?, &host[start..]);
        let once = device.repeat((), 1).with(table.slice(start..));
        let forwards = once.clone().map(|((), table)| {
            let mut all = (1, 0);
            for map in table {
                all = compose(all, map);
            }
            all
        });
        assert_eq!(forwards.get(0)?, host.iter().copied().fold((1, 0), compose));
        let backwards = once.map(|((), table)| (table.iter().len(), table.iter().rev().reduce(compose)));
        assert_eq!(backwards.get(0)?, (len, host.iter().copied().rev().reduce(compose)));
        Ok(())
    });
}

#[test]
fn rows_of_a_table_are_sliced_and_summed() {
    check(8, (1..2000usize, 0..2000usize), |device, &(len, rows)| {
        let host = random_below(len, 2, 1000);
        let mut offsets: Vec<_> = random_below(rows + 1, 3, len as u32 + 1).into_iter().map(|x| x as usize).collect();
        offsets.sort();
        let (table, ends) = (device.upload(&host)?, device.upload(&offsets)?);
        let spans = ends.slice(..rows).iter().zip(ends.slice(1..)).with(&table);
        let sums = spans.map(|((start, end), table)| table.slice(start..end).iter().fold(0, u32::wrapping_add));
        assert_items(sums, offsets.windows(2).map(|ends| host[ends[0]..ends[1]].iter().sum()));
        Ok(())
    });
}

#[test]
fn every_kind_of_range_slices() {
    on_devices(|device| {
        let table = device.upload(&[1u8, 2, 3, 4])?;
        let parts = device.repeat(1, 1).with(&table).map(|(one, table)| {
            let ends = |part: View<'_, u8>| (part.get(0), part.len());
            let after = (Bound::Excluded(one), Bound::Unbounded);
            let inner = table.slice(one..).slice(one..=one);
            [table.slice(..), table.slice(..one), table.slice(after), inner, table.slice(3 + one..)].map(ends)
        });
        assert_eq!(parts.get(0)?, [(Some(1), 4), (Some(1), 1), (Some(3), 2), (Some(3), 1), (None, 0)]);
        Ok(())
    });
}

#[test]
fn a_range_or_an_index_outside_a_slice_panics() {
    on_devices(|device| {
        let table = device.upload(&[1, 2, 3, 4])?;
        let read = |start: usize, end: usize, index: usize| {
            device.repeat((), 1).with(&table).map(move |((), table)| table.slice(start..end)[index]).get(0)
        };
        for (start, end, index) in [(0, 5, 0), (3, 2, 0), (usize::MAX, usize::MAX, 0), (1, 3, 2)] {
            assert!(matches!(read(start, end, index), Err(Error::Panic { .. })), "{start}..{end} at {index}");
        }
        assert_eq!(read(1, 3, 1)?, 3);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_host_cannot_iterate_over_a_view_of_a_gpu() {
    on_gpu(|device| {
        let table: &'static _ = Box::leak(Box::new(device.upload(&[1, 2])?));
        let view = device.repeat((), 1).with(table).map(|((), table)| table).get(0)?;
        assert!(std::panic::catch_unwind(move || view.iter().sum::<i32>()).is_err());
        Ok(())
    });
}

#[test]
fn a_fold_sees_wide_items_in_order_at_any_address() {
    check(40, (0..40usize, 0..3usize), |device, &(len, skipped)| {
        let items = Vec::from_iter((0..(skipped + len) as u32).map(|i| [2 * i + 1, i, 7, i * i]));
        let step = |fold: u32, [a, b, c, d]: [u32; 4]| fold.wrapping_mul(a).wrapping_add(b + c + d);
        let table = device.upload(&items)?;
        let folds =
            device.repeat((), 2).with(table.slice(skipped..)).map(move |((), table)| table.iter().fold(5, step));
        assert_items(folds, [items[skipped..].iter().copied().fold(5, step); 2]);

        let (pairs, both) = (items.as_chunks::<2>().0, move |fold, [a, b]: [[u32; 4]; 2]| step(step(fold, a), b));
        let table = device.upload(pairs)?;
        let folds = device.repeat((), 2).with(&table).map(move |((), table)| table.iter().fold(5, both));
        assert_items(folds, [pairs.iter().copied().fold(5, both); 2]);
        Ok(())
    });
}

#[test]
fn steps_that_read_an_item_again_do_not_repeat_its_effects() {
    const LEN: u32 = 3000;
    on_devices(|device| {
        let (mut calls, plain) = (device.upload(&[0u32])?, device.range(0..LEN));
        macro_rules! assert_once {
            ($(|$counted:ident| $chain:expr;)*) => {$(
                calls.fill(0)?;
                let $counted = plain.clone().with(calls.atomic()).map(count);
                $chain.collect()?;
                assert_eq!(calls.get(0)?, LEN, "{}", stringify!($chain));
            )*};
        }
        fn count((item, calls): (u32, warpline::AtomicView<'_, u32>)) -> u32 {
            calls.fetch_add(0, 1);
            item
        }
        assert_once! {
            |counted| counted.rev().dedup();
            |counted| plain.clone().zip(counted).map(|(_, item)| item).adjacent_difference(u32::wrapping_sub);
            |counted| plain.clone().runs(counted).reduce(u32::max);
            |counted| counted.flat_map(|_| 3, |item, _| item);
            |counted| plain.clone().merge(counted);
            |counted| counted.chunks(100).zip_fold(|item| item, u32::max);
            |counted| counted.into_grid([30, 100]).stencil::<1>(warpline::edge::Clamp).map(|u| u[[1, 0]] ^ u[[0, 1]]);
        }
        Ok(())
    });
}
