//! The same memory as other plain items, and as bits.

use crate::common::*;
use warpline::Error;
use warpline::prelude::*;

fn bit(words: &[u32], index: usize) -> bool {
    words[index / 32] >> (index % 32) & 1 == 1
}

#[test]
fn bits_are_read_from_any_start_and_packed_again() {
    check(12, (lengths(), 0..40usize), |device, &(len, skipped)| {
        let host = random_below((skipped + len).div_ceil(32), 1, u32::MAX);
        let words = device.upload(&host)?;
        let bits = words.bits(skipped + len).skip(skipped);
        let want = Vec::from_iter((skipped..skipped + len).map(|index| bit(&host, index)));
        assert_items(bits.clone(), want.clone());
        assert_items(bits.clone().rev(), want.iter().rev().copied());

        let word = |flags: &[bool]| flags.iter().rfold(0, |word, &flag| word << 1 | u32::from(flag));
        assert_items(bits.clone().pack_bits(), want.chunks(32).map(word));

        let numbers = device.range(0..len as u32).collect()?;
        let kept = numbers.iter().zip(bits).filter_map(|(number, is_kept)| is_kept.then_some(number));
        let want = (0..len as u32).filter(|&number| want[number as usize]);
        assert_eq!(kept.clone().sum()?, want.clone().sum());
        assert_items(kept, want);
        Ok(())
    });
}

#[test]
fn a_bitmap_must_have_its_bits() {
    on_devices(|device| {
        let words = device.upload(&[0, 1 << 31])?;
        assert!(words.bits(64).get(63)?);
        for len in [65, usize::MAX] {
            assert!(matches!(words.bits(len).get(0), Err(Error::InvalidArgument { .. })));
        }
        Ok(())
    });
}

#[test]
fn a_cast_shares_the_bytes() {
    on_devices(|device| {
        let mut bytes = device.upload(&Vec::from_iter(0..48u8))?;
        bytes.slice_mut(8..40).cast_mut::<[u32; 2]>()?.update(|[a, b]| [b, a])?;
        let swapped = (0..48).map(|at| if (8..40).contains(&at) { at ^ 4 } else { at });
        let want = Vec::from_iter(swapped);
        assert_eq!(bytes.cast::<[u8; 3]>()?.to_vec()?.concat(), want);
        assert!(bytes.slice(48..).cast::<u128>()?.is_empty());
        let words = bytes.into_cast::<u32>()?;
        assert_eq!(Vec::from_iter(words.to_vec()?.into_iter().flat_map(u32::to_le_bytes)), want);
        Ok(())
    });
}

#[test]
fn a_cast_needs_whole_items_that_suit_wide_loads() {
    on_devices(|device| {
        let floats = device.upload(&[0f32; 9])?;
        for range in [0..9, 1..5, 2..6] {
            assert!(matches!(floats.slice(range).cast::<[f32; 4]>(), Err(Error::InvalidArgument { .. })));
        }
        assert_eq!(floats.slice(4..8).cast::<[f32; 4]>()?.len(), 1);
        Ok(())
    });
}

#[test]
fn a_cast_keeps_poison() {
    on_devices(|device| {
        let mut x = device.upload(&[0u32])?;
        x.update(|x| 1 / x)?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        assert!(matches!(x.into_cast::<u8>()?.to_vec(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}
