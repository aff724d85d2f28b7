//! Vectors are copied, resized and extended as `Vec`s are, and survive any error in that.

use crate::common::*;
use proptest::prelude::*;
use warpline::Error;
use warpline::prelude::*;

#[test]
fn a_clone_has_items_of_its_own() {
    check(8, lengths(), |device, &len| {
        let host = random_below(len, 1, 1000);
        let mut original = device.upload(&host)?;
        let clone = original.try_clone()?;
        original.fill(1000)?;
        assert_same(&clone.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn any_series_of_changes_agrees_with_a_vec() {
    let steps = prop::collection::vec((0..4u8, prop_oneof![0..9usize, 0..5000usize]), 1..12);
    check(24, steps, |device, steps| {
        let (mut got, mut want) = (device.upload::<u16>(&[])?, Vec::new());
        for (seed, &(kind, len)) in steps.iter().enumerate() {
            let host: Vec<_> = random_below(len, seed as u64, 1 << 16).into_iter().map(|x| x as u16).collect();
            let new = device.upload(&host)?;
            match kind {
                0 => got.resize(len, seed as u16).map(|()| want.resize(len, seed as u16)),
                1 => got.extend(new.iter()).map(|()| want.extend(host)),
                2 => got
                    .extend(new.iter().filter(|x| x % 3 == 0))
                    .map(|()| want.extend(host.iter().filter(|&x| x % 3 == 0))),
                _ => got
                    .extend(new.iter().inclusive_scan(u16::wrapping_add))
                    .map(|()| want.extend(serial_scan(host, u16::wrapping_add))),
            }?;
            assert_same(&got.to_vec()?, &want);
        }
        Ok(())
    });
}

#[test]
fn items_of_no_size_are_counted() {
    on_devices(|device| {
        let mut units = device.upload(&[(); 2])?;
        units.resize(9, ())?;
        assert_eq!(units.to_vec()?, [(); 9]);
        assert!(matches!(units.extend(device.repeat((), usize::MAX)), Err(Error::TooLong { .. })));
        Ok(())
    });
}

/// A device's figures for memory count every thread's vectors, so this goes by addresses.
#[test]
fn repeated_extending_seldom_moves_the_vector() {
    on_devices(|device| {
        let (mut x, mut addresses) = (device.upload::<u32>(&[])?, Vec::new());
        for i in 0..500 {
            x.extend(device.repeat(i, 1))?;
            addresses.push(device.repeat((), 1).with(&x).map(|((), x)| (&raw const x[0]).addr()).get(0)?);
        }
        addresses.dedup();
        assert!(addresses.len() < 20, "it moved {} times", addresses.len());
        assert_items(x.iter(), 0..500);
        Ok(())
    });
}

#[test]
fn after_an_error_the_vector_is_as_it_was() {
    on_devices(|device| {
        for spare in [0, 100] {
            let mut x = device.range(0..3 + spare).collect()?;
            x.truncate(3);
            assert!(matches!(x.extend(device.range(0..50u32).map(|i| 100 / (i ^ 40))), Err(Error::Panic { .. })));
            let (table, indices) = (device.upload(&[7])?, device.upload(&[0, 1])?);
            assert!(matches!(x.extend(table.iter().gather(&indices)), Err(Error::GatherOutOfRange { index: 1, .. })));
            assert!(matches!(x.resize(1 << 50, 0), Err(Error::OutOfMemory { .. })));
            assert!(matches!(x.resize(usize::MAX, 0), Err(Error::OutOfMemory { .. })));
            assert_eq!(x.to_vec()?, [0, 1, 2]);
            x.extend(table.iter())?;
            assert_eq!(x.to_vec()?, [0, 1, 2, 7]);
        }
        Ok(())
    });
}

#[test]
fn an_earlier_panic_cancels_it_and_poison_stays() {
    on_devices(|device| {
        let (mut x, mut zero) = (device.upload(&[1u32, 2])?, device.upload(&[0u32])?);
        zero.update(|zero| 1 / zero)?;
        assert!(matches!(x.resize(5, 0), Err(Error::Panic { .. })));
        assert!(matches!(x.extend(zero.iter()), Err(Error::Poisoned { .. })));
        assert_eq!(x.to_vec()?, [1, 2]);
        assert!(matches!(zero.resize(5, 0), Err(Error::Poisoned { .. })));
        assert!(matches!(zero.try_clone(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn items_come_from_another_stream() {
    on_devices(|device| {
        let (mut x, other) = (device.upload(&[1u32])?, device.new_stream()?);
        let mut y = other.upload(&[1, 2])?;
        y.update(|y| y + 1)?;
        x.extend(y.iter())?;
        drop(y);
        assert_items(x.iter_on(&other), [1, 2, 3]);
        Ok(())
    });
}
