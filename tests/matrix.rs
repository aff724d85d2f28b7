//! Every primitive on items and keys of 1, 2, 3, 4, 8, 16, 24 and 72 bytes, against serial Rust.

mod common;

use common::*;
use rand::RngExt;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use warpline::prelude::*;
use warpline::{DeviceKind, Result, SortKey};

trait Sample: SortKey + Ord + Hash + Debug {
    fn of(bits: u64) -> Self;
    /// Wraps, so that every item counts in a fold.
    fn plus(self, other: Self) -> Self;
    fn low_byte(self) -> u8;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            fn of(bits: u64) -> Self {
                (u128::from(bits.rotate_left(17)) << 64 | u128::from(bits)) as Self
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn low_byte(self) -> u8 {
                self as u8
            }
        }
    )*};
}

numbers!(u8, i16, u32, i64, u128);

impl<T: Sample, const N: usize> Sample for [T; N] {
    /// The first parts are often equal, so that the later ones decide.
    fn of(bits: u64) -> Self {
        std::array::from_fn(|part| T::of(if part + 1 < N { bits >> (7 * part) & 3 } else { bits >> 8 }))
    }

    fn plus(self, other: Self) -> Self {
        std::array::from_fn(|part| self[part].plus(other[part]))
    }

    fn low_byte(self) -> u8 {
        self[N - 1].low_byte()
    }
}

fn samples<T: Sample>(len: usize, seed: u64) -> Vec<T> {
    random(len, seed, |generator| T::of(generator.random()))
}

/// Runs `test` at lengths that reach each of a primitive's kernels.
fn at_lengths(test: impl Fn(&Device, usize) -> Result<()>) {
    on_devices(|device| {
        let longest = if device.kind() == DeviceKind::Cuda && !is_small_run() { 1_100_003 } else { 50_003 };
        [3, 2100, 12_001, longest].into_iter().try_for_each(|len| test(device, len))
    });
}

fn sorted_by_key<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_by_key(key);
    items
}

fn moves<T: Sample>() {
    at_lengths(|device, len| {
        let (host, order) = (samples::<T>(len, 1), (0..len).map(|index| (index + len / 3) % len).collect::<Vec<_>>());
        let (mut x, indices) = (device.upload(&host)?, device.upload(&order)?);
        assert_items(
            x.iter().zip(x.iter().rev()).map(|(a, b)| a.plus(b)),
            host.iter().zip(host.iter().rev()).map(|(a, &b)| a.plus(b)),
        );
        let gathered = x.iter().gather(&indices).collect()?;
        assert_same(&gathered.to_vec()?, &order.iter().map(|&index| host[index]).collect::<Vec<_>>());
        x.fill(T::of(0))?;
        gathered.iter().scatter(&indices, &mut x)?;
        x.reverse()?;
        assert_items(x.iter().rev(), host);
        Ok(())
    });
}

fn folds<T: Sample>() {
    at_lengths(|device, len| {
        let (host, mut counts) = (samples::<T>(len, 2), vec![0; 256]);
        let x = device.upload(&host)?;
        for skipped in [0, 1] {
            assert_eq!(x.slice(skipped..).iter().reduce(T::plus)?, host[skipped..].iter().copied().reduce(T::plus));
        }
        assert_items(x.iter().inclusive_scan(T::plus), serial_scan(host.iter().copied(), T::plus));
        host.iter().for_each(|item| counts[usize::from(item.low_byte())] += 1);
        assert_eq!(x.iter().map(|item| usize::from(item.low_byte())).histogram(256)?.to_vec()?, counts);
        Ok(())
    });
}

fn filters<T: Sample>() {
    let is_even = |item: T| item.low_byte().is_multiple_of(2);
    at_lengths(|device, len| {
        let host = samples::<T>(len, 3);
        let (mut x, (evens, odds)) =
            (device.upload(&host)?, host.iter().partition::<Vec<T>, _>(|&&item| is_even(item)));
        let (kept, rest) = x.iter().partition(is_even)?;
        assert_same(&[kept.to_vec()?, rest.to_vec()?].concat(), &[&evens[..], &odds].concat());
        x.retain(is_even)?;
        assert_same(&x.to_vec()?, &evens);
        Ok(())
    });
}

fn groups<T: Sample>() {
    at_lengths(|device, len| {
        let (host, distinct) = (samples::<T>(len, 4), samples::<T>(len, 5));
        let keys: Vec<T> = (0..len).map(|index| distinct[index.isqrt()]).collect();
        let runs: Vec<&[T]> = keys.chunk_by(T::eq).collect();
        let offsets = serial_scan([0].into_iter().chain(runs.iter().map(|run| run.len())), |a, b| a + b);
        let scans: Vec<_> =
            offsets.windows(2).map(|ends| serial_scan(host[ends[0]..ends[1]].to_vec(), T::plus)).collect();
        let (firsts, totals) = (runs.iter().map(|run| run[0]), scans.iter().map(|scan| scan[scan.len() - 1]));
        let (x, keys, offsets) = (device.upload(&host)?, device.upload(&keys)?, device.upload(&offsets)?);
        assert_items(keys.iter().dedup(), firsts.clone());
        assert_items(x.iter().runs(&keys).reduce(T::plus), firsts.zip(totals.clone()));
        assert_items(x.iter().segments(&offsets).reduce(T::plus), totals.map(Some));
        assert_items(x.iter().runs(&keys).inclusive_scan(T::plus), scans.concat());
        Ok(())
    });
}

fn sorts<T: Sample>() {
    at_lengths(|device, len| {
        let host = samples::<T>(len, 6);
        let [mut x, mut y, mut z] = [(); 3].map(|()| device.upload(&host).unwrap());
        let greatest = sorted_by_key(host.iter().copied().enumerate(), |&(_, item)| Reverse(item));
        assert_items(x.iter().top_k(10)?.iter(), greatest.into_iter().take(10));
        assert_eq!(x.iter().median()?, sorted_by_key(host.clone(), |&item| item).get(len / 2).copied());
        x.sort()?;
        assert_same(&x.to_vec()?, &sorted_by_key(host.clone(), |&item| item));
        y.sort_by(|a, b| a.low_byte().cmp(&b.low_byte()))?;
        assert_same(&y.to_vec()?, &sorted_by_key(host.clone(), |item| item.low_byte()));
        z.segments_mut(&device.upload(&[0, len / 7, len])?).sort()?;
        let parts = [&host[..len / 7], &host[len / 7..]].map(|part| sorted_by_key(part.to_vec(), |&item| item));
        assert_same(&z.to_vec()?, &parts.concat());
        Ok(())
    });
}

fn sorted_inputs<T: Sample>() {
    at_lengths(|device, len| {
        let [a, b] = [len, len / 3].map(|len| sorted_by_key(samples::<T>(len, 7), |&item| item));
        let (x, y) = (device.upload(&a)?, device.upload(&b)?);
        assert_items(x.iter().merge(&y), sorted_by_key([&a[..], &b].concat(), |&item| item));
        assert_items(x.iter().lower_bound(&y), b.iter().map(|query| a.partition_point(|item| item < query)));
        // Both start with the same samples.
        assert_items(x.iter().intersection(&y), b);
        Ok(())
    });
}

fn sorts_pairs<K: Sample, V: Sample>() {
    at_lengths(|device, len| {
        let (keys, values) = (samples::<K>(len, 8), samples::<V>(len, 9));
        let (mut x, mut y) = (device.upload(&keys)?, device.upload(&values)?);
        x.sort_with(&mut y)?;
        let got: Vec<_> = x.to_vec()?.into_iter().zip(y.to_vec()?).collect();
        assert_same(&got, &sorted_by_key(keys.into_iter().zip(values), |&(key, _)| key));
        Ok(())
    });
}

fn fold_of<T: Sample>(items: impl IntoIterator<Item = T>) -> Option<T> {
    items.into_iter().reduce(T::plus)
}

fn rows_and_columns<T: Sample>() {
    at_lengths(|device, len| {
        let (rows, width) = (len.isqrt(), len / len.isqrt());
        let host = samples::<T>(rows * width, 10);
        let (x, column) = (device.upload(&host)?, |first| host[first..].iter().step_by(width).copied());
        let grid = x.iter().into_grid([rows, width]);
        assert_items(grid.clone().transpose(), (0..width).flat_map(column));
        assert_items(grid.columns().reduce(T::plus), (0..width).map(|first| fold_of(column(first))));
        let totals = host.chunks(width).flat_map(|row| vec![fold_of(row.to_vec()).unwrap(); width]);
        assert_items(x.iter().chunks(width).zip_fold(|item| item, T::plus), host.iter().copied().zip(totals));
        let best = host
            .chunks(width)
            .flat_map(|row| sorted_by_key(row.iter().copied().enumerate(), |best| Reverse(best.1)).into_iter().take(2));
        assert_items(x.iter().chunks(width).top_k(2), best.map(Some));
        Ok(())
    });
}

fn whole_rows<T: Sample>() {
    at_lengths(|device, len| {
        let (rows, width) = (len.isqrt(), len / len.isqrt());
        let host = samples::<T>(rows * width, 10);
        let x = device.upload(&host)?;
        let grid = x.iter().into_grid([rows, width]);

        let turned: Vec<_> = host.chunks(width).rev().flatten().copied().collect();
        assert_items(grid.clone().gather_rows(device.range(0..rows).rev()), turned.clone());
        let mut target = x.iter().collect()?;
        grid.clone().scatter_rows(device.range(0..rows).rev(), &mut target)?;
        assert_items(target.iter(), turned);

        let step = |state: &mut T, item: T| std::mem::replace(state, state.plus(item));
        let walk = |row: &[T]| row.iter().scan(row[0], |state, &item| Some(step(state, item))).collect::<Vec<_>>();
        assert_items(x.iter().chunks(width).walk(|first| first, step), host.chunks(width).flat_map(walk));

        let others = rows.min(3);
        let step = |fold: T, left: T, right: T| fold.plus(fold).plus(left).plus(right).plus(right);
        let pair = |left: &[T], right: &[T]| left.iter().zip(right).fold(host[0], |fold, (&a, &b)| step(fold, a, b));
        let pairs = host.chunks(width).flat_map(|left| host.chunks(width).take(others).map(|right| pair(left, right)));
        assert_items(grid.pair_rows(x.slice(..others * width).iter().into_grid([others, width]), host[0], step), pairs);
        Ok(())
    });
}

fn keyed<T: Sample>() {
    at_lengths(|device, len| {
        let (host, mut folds) = (samples::<T>(len, 11), BTreeMap::new());
        let (x, group) = (device.upload(&host)?, |item: T| usize::from(item.low_byte() % 40));
        let want = (0..40).map(|number| fold_of(host.iter().copied().filter(|&item| group(item) == number)));
        assert_items(x.iter().map(move |item| (group(item), item)).groups(40).reduce(T::plus), want);

        let key = move |item: T| T::of(group(item) as u64 * 0x0101_0101);
        host.iter().for_each(|&item| {
            _ = folds.entry(key(item)).and_modify(|fold: &mut T| *fold = fold.plus(item)).or_insert(item)
        });
        let got = items(x.iter().map(move |item| (key(item), item)).by_key().reduce(T::plus))?;
        assert_same(&sorted_by_key(got, |&(key, _)| key), &Vec::from_iter(folds));
        Ok(())
    });
}

fn changes<T: Sample>() {
    at_lengths(|device, len| {
        let (host, step) = (samples::<T>(len, 12), T::of(0x1234_5678));
        let (mut x, value) = (device.upload(&host)?, device.value(step)?);
        let olds = device
            .range(0..len)
            .with(&value)
            .zip_mut(&mut x)
            .map(|(_, step), item| std::mem::replace(item, item.plus(step)));
        assert_eq!(Some(olds.fold(step, T::plus)?), fold_of([step].into_iter().chain(host.clone())));
        let threes = device.sequence(0, 3, len / 3 + 1).collect_offsets()?;
        let want = host.chunks_exact(3).map(|three| fold_of(three.iter().map(|item| item.plus(step))));
        assert_items(x.iter().segments(&threes).reduce(T::plus), want);
        Ok(())
    });
}

macro_rules! matrix {
    ($($size:ident: $type:ty),*) => {
        matrix!(@each [$($size: $type),*] $($size: $type),*);
    };
    (@each $all:tt $($size:ident: $type:ty),*) => {$(
        mod $size {
            matrix!(@tests $type: moves, folds, filters, groups, sorts, sorted_inputs);
            matrix!(@values $type: $all);
        }
    )*};
    (@tests $type:ty: $($test:ident),*) => {$(
        #[test]
        fn $test() {
            super::$test::<$type>();
        }
    )*};
    (@values $key:ty: [$($size:ident: $value:ty),*]) => {
        mod keys_with_values_of {$(
            #[test]
            fn $size() {
                crate::sorts_pairs::<$key, $value>();
            }
        )*}
    };
}

matrix!(bytes_1: u8, bytes_2: i16, bytes_3: [u8; 3], bytes_4: u32, bytes_8: i64, bytes_16: u128, bytes_24: [i64; 3], bytes_72: [i64; 9]);

/// Their own test programs have the common sizes.
macro_rules! odd_sizes {
    ($($size:ident: $type:ty),*) => {$(
        mod $size {
            matrix!(@tests $type: rows_and_columns, whole_rows, keyed, changes);
        }
    )*};
}

odd_sizes!(odd_bytes_3: [u8; 3], odd_bytes_24: [i64; 3], odd_bytes_72: [i64; 9]);
