//! Sorts that carry several columns, and keys that may be missing.

use crate::common::*;
use std::cmp::Reverse;
use warpline::{Error, SortKey};

#[test]
fn columns_move_with_keys_that_may_be_missing() {
    check(8, lengths(), |device, &len| {
        let keys = random_below(len, 1, 600).into_iter().map(|key| (key % 5 > 0).then_some(key as i16 - 300));
        let mut rows = Vec::from_iter(keys.zip(0u64..).map(|(key, row)| (key, row, row as u8)));
        let uploaded = device.upload(&rows)?;
        let (mut keys, mut numbers, mut bytes) = warpline::DeviceIterator::unzip(uploaded.iter())?;

        keys.chunks_mut(100).sort_with((&mut numbers, &mut bytes))?;
        rows.chunks_mut(100).for_each(|chunk| chunk.sort_by_key(|row| row.0));
        assert_items(warpline::zip((&keys, &numbers, &bytes)), rows.clone());

        keys.sort_with((&mut numbers, &mut bytes))?;
        rows.sort_by_key(|row| row.0);
        assert_items(warpline::zip((&keys, &numbers, &bytes)), rows);
        Ok(())
    });
}

#[test]
fn a_column_of_another_length_leaves_all_as_they_were() {
    on_devices(|device| {
        let mut keys = device.upload(&[Some(1i16), None])?;
        let (mut numbers, mut bytes) = (device.upload(&[1u64, 2])?, device.upload(&[1u8, 2, 3])?);
        let outcome = keys.sort_with((&mut numbers, &mut bytes));
        assert!(matches!(outcome, Err(Error::LengthMismatch { left: 2, right: 3, .. })));
        assert_eq!((keys.to_vec()?, numbers.to_vec()?), (vec![Some(1), None], vec![1, 2]));
        Ok(())
    });
}

#[test]
fn options_compare_as_in_std() {
    let keys = [None, Some(i8::MIN), Some(0), Some(i8::MAX)].map(|key| [(key, Some(Reverse(key))), (key, None)]);
    for (a, b) in keys.as_flattened().iter().flat_map(|&a| keys.as_flattened().iter().map(move |&b| (a, b))) {
        assert_eq!((a.precedes(b), a.ordered_bits().cmp(&b.ordered_bits())), (a < b, a.cmp(&b)), "{a:?} and {b:?}");
    }
}

/// These take 16 bytes, and have 20 digits.
#[test]
fn keys_with_more_digits_than_bytes_sort() {
    on_devices(|device| {
        let letters =
            random_below(4 * 3000, 2, 4).into_iter().map(|i| [None, Some('a'), Some('é'), Some(char::MAX)][i as usize]);
        let mut host = Vec::from_iter(letters).as_chunks::<4>().0.to_vec();
        let mut words = device.upload(&host)?;
        words.sort()?;
        host.sort();
        assert_same(&words.to_vec()?, &host);
        Ok(())
    });
}
