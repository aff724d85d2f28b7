//! A lazy `map` behaves as Thrust's transform iterator does, for every number type.

use crate::common::*;
use rand::RngExt;
use warpline::prelude::*;

macro_rules! negation {
    ($($name:ident: $type:ty = $negate:expr, $add:expr;)*) => {$(
        #[test]
        fn $name() {
            on_devices(|device| {
                let negated = device.sequence(1 as $type, 1 as $type, 4).map($negate);
                assert_items(negated, [-1i8, -2, -3, -4].map(|value| value as $type));
                for (seed, len) in EDGE_LENGTHS.into_iter().enumerate() {
                    // Small whole numbers, so that float sums are exact in any grouping.
                    let host = random(len, seed as u64, |generator| generator.random::<i8>() as $type);
                    let got = device.upload(&host)?.iter().map($negate).fold(0 as $type, $add)?;
                    assert_eq!(got, host.into_iter().map($negate).fold(0 as $type, $add));
                }
                Ok(())
            });
        }
    )*};
}

macro_rules! integers {
    ($($name:ident: $type:ty),*) => {
        negation!($($name: $type = <$type>::wrapping_neg, <$type>::wrapping_add;)*);
    };
}

integers!(negates_u8: u8, negates_u16: u16, negates_u32: u32, negates_u64: u64, negates_u128: u128, negates_usize: usize);
integers!(negates_i8: i8, negates_i16: i16, negates_i32: i32, negates_i64: i64, negates_i128: i128, negates_isize: isize);
negation! {
    negates_f32: f32 = |x: f32| -x, |a, b| a + b;
    negates_f64: f64 = |x: f64| -x, |a, b| a + b;
}

#[test]
fn a_map_over_host_items_that_cannot_be_copied_can_be_indexed() {
    let boxes = [Box::new(1), Box::new(2), Box::new(3)];
    let numbers = warpline::host_iter(&boxes).map(|number| **number);
    assert_eq!([0, 1, 2].map(|index| numbers.get(index).unwrap()), [1, 2, 3]);
    assert!(matches!(numbers.get(3), Err(warpline::Error::IndexOutOfRange { index: 3, len: 3, .. })));
}

#[test]
fn a_device_and_its_iterators_say_which_back_end_they_are() {
    use warpline::DeviceKind::*;
    assert_eq!((Device::cpu().kind(), Device::emulator(1).kind()), (Cpu, Emulator));
    on_devices(|device| {
        assert_eq!(device.upload(&[1])?.iter().map(|x| -x).device().kind(), device.kind());
        assert_eq!(device.cuda_stream().is_some(), device.kind() == Cuda);
        Ok(())
    });
}
