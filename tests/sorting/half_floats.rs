//! The floats of the `half` crate are keys and can be summed.

use crate::common::*;
use warpline::prelude::*;
use warpline::{NanLast, SortKey};

macro_rules! suite {
    ($float:ident) => {
        mod $float {
            use super::*;
            use half::$float;

            fn all() -> impl Iterator<Item = $float> {
                (0..=u16::MAX).map($float::from_bits)
            }

            fn seeded(len: usize) -> Vec<$float> {
                random_below(len, 1, 1 << 16).into_iter().map(|bits| $float::from_bits(bits as u16)).collect()
            }

            fn bits(floats: &[$float]) -> Vec<u16> {
                floats.iter().map(|float| float.to_bits()).collect()
            }

            #[test]
            fn every_nan_is_greatest() {
                check(8, lengths(), |device, &len| {
                    let mut want = seeded(len);
                    let mut x = device.upload(&want)?;
                    let class = |float: &$float| (float.is_nan(), float.is_nan() && float.is_sign_negative());
                    want.sort_by(|a, b| class(a).cmp(&class(b)).then(a.total_cmp(b)));
                    assert_eq!(x.iter().max()?.map($float::to_bits), bits(&want).last().copied());
                    let top: Vec<_> = x.iter().top_k(5)?.to_vec()?.into_iter().rev().map(|(_, float)| float).collect();
                    assert_same(&bits(&top), &bits(&want[len.saturating_sub(5)..]));
                    x.sort()?;
                    assert_same(&bits(&x.to_vec()?), &bits(&want));
                    Ok(())
                });
            }

            #[test]
            fn every_value_sorts_under_nan_last_as_its_f32_does() {
                on_devices(|device| {
                    let mut want: Vec<_> = all().collect();
                    let mut x = device.upload(&want)?;
                    x.sort_by_key(NanLast)?;
                    want.sort_by_key(|float| NanLast(float.to_f32()));
                    assert_same(&bits(&x.to_vec()?), &bits(&want));
                    want.dedup_by_key(|float| NanLast(float.to_f32()));
                    assert_eq!(x.iter().map(NanLast).dedup().count()?, want.len());
                    Ok(())
                });
            }

            #[test]
            fn the_first_and_last_keys_bound_every_byte() {
                assert_eq!([$float::FIRST_KEY, $float::LAST_KEY].map(SortKey::ordered_bits), [0, 0xFFFF]);
                assert_eq!([NanLast::<$float>::FIRST_KEY, SortKey::LAST_KEY].map(SortKey::ordered_bits), [0, 0xFFFF]);
            }

            #[test]
            fn every_value_converts_as_on_the_host() {
                on_devices(|device| {
                    let x = device.upload(&Vec::from_iter(all()))?;
                    // A GPU's instructions give one NaN for all.
                    let widen = |x: $float| Some(x.to_f32()).filter(|x| !x.is_nan()).map(f32::to_bits);
                    assert_items(x.iter().map(widen), all().map(widen));
                    let narrow = |high: u32| {
                        Some($float::from_f32(f32::from_bits(high << 16 | (high % 5) << 12)))
                            .filter(|x| !x.is_nan())
                            .map($float::to_bits)
                    };
                    assert_items(device.range(0..1 << 16).map(narrow), (0..1 << 16).map(narrow));
                    Ok(())
                });
            }

            #[test]
            fn sums_are_exact_where_the_type_holds_them() {
                check(8, lengths(), |device, &len| {
                    let every = len / 200 + 1;
                    let x = device.upload(&Vec::from_iter((0..len).map(|i| $float::from(u8::from(i % every == 0)))))?;
                    assert_eq!(x.iter().sum()?.to_f32(), len.div_ceil(every) as f32);
                    assert_eq!(device.repeat($float::ONE, len).collect()?.iter().map(f32::from).sum()?, len as f32);
                    Ok(())
                });
            }
        }
    };
}

suite!(f16);
suite!(bf16);

#[test]
fn a_sequence_is_rounded_once() {
    use half::f16;
    on_devices(|device| {
        let (first, step) = (f16::from_f32(-2.0), f16::from_f32(0.25));
        assert_items(device.sequence(first, step, 70_000), (0..70_000).map(|i| f16::from_f32(i as f32 / 4.0 - 2.0)));
        Ok(())
    });
}

#[test]
fn a_double_rounds_as_on_the_host() {
    use half::f16;
    // Each lies just over a tie. The crate's software and its instructions drop different bits before they round.
    let numbers = [-22, -24, -40].map(|last| 1.0 + 2f64.powi(-11) + 2f64.powi(last)).repeat(400);
    on_devices(|device| {
        assert_items(device.upload(&numbers)?.iter().map(f16::from_f64), numbers.iter().copied().map(f16::from_f64));
        Ok(())
    });
}

#[test]
fn bf16_converts_as_on_the_host() {
    use half::bf16;
    // Every sign, exponent and NaN, with low halves on each side of a tie.
    let lows = [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF];
    let words = Vec::from_iter((0..=0xFFFF).flat_map(|high: u32| lows.map(|low| high << 16 | low)));
    let convert = |word: u32| {
        let wide = bf16::from_bits((word >> 16) as u16).to_f32();
        let product = bf16::from_f32(wide * f32::from_bits(0x3F80_0000 | word & 0xFFFF));
        (
            bf16::from_f32(f32::from_bits(word)).to_bits(),
            wide.to_bits(),
            (!product.is_nan()).then_some(product.to_bits()),
        )
    };
    on_devices(|device| {
        assert_items(device.upload(&words)?.iter().map(convert), words.iter().copied().map(convert));
        Ok(())
    });
}
