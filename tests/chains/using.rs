//! Operators and comparators read the tables that `using` lends them.

use crate::common::*;
use rand::RngExt;
use std::cmp::Ordering;
use warpline::prelude::*;
use warpline::{Error, View};

/// The products of the maps of three things to themselves, which are numbered below 27. They do not commute.
fn products() -> Vec<u8> {
    let image = |map: u32, x: u32| map / 3u32.pow(x) % 3;
    (0..27 * 27)
        .map(|pair| (0..3).map(|x| image(pair % 27, image(pair / 27, x)) * 3u32.pow(x)).sum::<u32>() as u8)
        .collect()
}

fn product(a: u8, b: u8, products: View<'_, u8>) -> u8 {
    products[usize::from(a) * 27 + usize::from(b)]
}

fn on_host(products: &[u8]) -> impl Fn(u8, u8) -> u8 + Copy {
    |a, b| products[usize::from(a) * 27 + usize::from(b)]
}

/// Seeded maps that forget nothing, so that each one shows in a product.
fn permutations(len: usize) -> Vec<u8> {
    random(len, 1, |generator| [5, 7, 11, 15, 19, 21][generator.random_range(0..6)])
}

fn serial_exclusive(items: &[u8], first: u8, op: impl Fn(u8, u8) -> u8) -> Vec<u8> {
    serial_scan([first].iter().chain(items).copied().take(items.len()), op)
}

#[test]
fn folds_and_scans_read_their_operator_from_a_table() {
    check(12, lengths(), |device, &len| {
        let (products, host) = (products(), permutations(len));
        let (op, table, x) = (on_host(&products), device.upload(&products)?, device.upload(&host)?);
        let (using, fold) = (x.iter().using(&table), host.iter().copied().fold(7, op));
        assert_eq!(using.clone().reduce(product)?, host.iter().copied().reduce(op));
        assert_eq!(using.clone().fold(7, product)?, fold);
        let mut result = device.upload(&[0])?;
        using.clone().fold_into(7, product, &mut result)?;
        assert_eq!(result.get(0)?, fold);
        assert_items(using.clone().inclusive_scan(product), serial_scan(host.clone(), op));
        assert_items(using.exclusive_scan(7, product).zip(&x), serial_exclusive(&host, 7, op).into_iter().zip(host));
        Ok(())
    });
}

fn by_text(a: (u32, u32), b: (u32, u32), text: View<'_, u8>) -> Ordering {
    let word = |(start, len): (u32, u32)| text.slice(start as usize..).iter().take(len as usize);
    word(a).cmp(word(b))
}

#[test]
fn strings_are_sorted_stably_by_their_offsets() {
    check(8, (lengths(), 1..5000usize), |device, &(len, size)| {
        let text = random(1010, 2, |generator| generator.random_range(b'a'..b'd'));
        let mut want =
            random(len, 3, |generator| (generator.random_range(0..1000u32), generator.random_range(0..10u32)));
        let word = |&(start, len): &(u32, u32)| &text[start as usize..][..len as usize];
        let (table, mut words) = (device.upload(&text)?, device.upload(&want)?);

        let offsets = device.range(0..len.div_ceil(size) + 1).map(move |segment| len.min(segment * size));
        words.segments_mut(offsets).using(&table).sort_by(by_text)?;
        want.chunks_mut(size).for_each(|segment| segment.sort_by_key(word));
        assert_same(&words.to_vec()?, &want);

        words.using(&table).sort_by(by_text)?;
        want.sort_by_key(word);
        assert_same(&words.to_vec()?, &want);

        words.slice_mut(len / 2..).using(&table).sort_by_key(|(start, _), text| text[start as usize + 1])?;
        want[len / 2..].sort_by_key(|&(start, _)| text[start as usize + 1]);
        assert_same(&words.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn a_comparator_may_update_its_table() {
    check(4, lengths(), |device, &len| {
        let (mut x, mut calls) = (device.range(0..len as u32).collect()?, device.upload(&[0u32])?);
        x.using(calls.atomic()).sort_by(|a, b, calls| {
            calls.fetch_add(0, 1);
            b.cmp(&a)
        })?;
        assert_items(x.iter(), (0..len as u32).rev());
        assert!(calls.get(0)? as usize >= len.saturating_sub(1));
        Ok(())
    });
}

#[test]
fn a_bad_table_is_an_error() {
    on_devices(|device| {
        let (mut table, mut words) = (device.upload(b"ab")?, device.upload(&[(0, 1), (3, 1)])?);
        assert!(matches!(device.repeat(1, 2).using(&table).reduce(product), Err(Error::Panic { .. })));

        let other = if device.kind() == warpline::DeviceKind::Cpu { Device::emulator(0) } else { Device::cpu() };
        assert!(matches!(words.using(&other.upload(b"abcd")?).sort_by(by_text), Err(Error::DeviceMismatch { .. })));
        assert_eq!(words.to_vec()?, [(0, 1), (3, 1)]);

        words.using(&table).sort_by(by_text)?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        assert!(matches!(words.to_vec(), Err(Error::Poisoned { .. })));

        table.update(|letter| letter / (b'b' - letter))?;
        assert!(device.synchronize().is_err());
        assert!(matches!(device.repeat(0, 2).using(&table).reduce(product), Err(Error::Poisoned { .. })));
        Ok(())
    });
}
