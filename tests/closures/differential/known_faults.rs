//! Closures that aim at each fault which some version of LLVM's NVPTX, or of a pass that it runs, has had.
//! The numbers are llvm-project's pull requests.

use super::comparison::check;
use super::tables::Tabled;
use crate::common::{items, on_devices};
use warpline::prelude::*;

/// One test and one kernel for each list of expressions in three `u64`s.
macro_rules! faults {
    ($($(#[$about:meta])* $name:ident: |$a:pat_param, $b:pat_param, $c:pat_param| [$($result:expr),* $(,)?];)*) => {$(
        $(#[$about])*
        #[test]
        fn $name() {
            check(&[$(stringify!($result)),*], |place, [$a, $b, $c]| {
                let mut places = 0..;
                $(if places.next() == Some(place) {
                    return [$result as u64, 0, 0];
                })*
                [0; 3]
            });
        }
    )*};
}

faults! {
    /// 201165: the guard was dropped, though the shift reads only 32 bits of its amount.
    a_guarded_shift_sees_all_bits_of_its_amount: |x, n, m| [
        if n < 64 { 255u64 << n } else { 0 },
        if n < 64 { x << n } else { 0 },
        if n > 63 { 0 } else { x >> n },
        if n < 64 { x << (n as u32) } else { 0 },
        if n < 32 { (x as u32) << n } else { 0 },
        if n < 32 { x as u32 >> n } else { 0 },
        if n < 16 { x as u16 >> n } else { 0 },
        if n < 8 { x as u8 >> n } else { 0 },
        if n >> 6 == 0 { x << n } else { 0 },
        if (0..64).contains(&(n as i64)) { x >> n } else { 0 },
        if n.wrapping_sub(m) < 64 { x << n.wrapping_sub(m) } else { 0 },
        if n < 64 && m & 1 == 0 { x << n } else { 0 },
        if n < 64 { u128::from(x) << n } else { 0 },
        if (u128::from(m) << 64 | u128::from(n)) < 64 { x << n } else { 0 },
        x.wrapping_shl(n as u32) & u64::from(n < 64).wrapping_neg(),
        u32::try_from(n).ok().and_then(|n| x.checked_shl(n)).unwrap_or(0),
    ];

    /// 200924 and 168986: a widened shift became a product with the wrong factor.
    a_shift_into_the_sign_bit_widens_as_negative: |x, y, _| [
        i64::from((x as i32).signum().min(0) << 31),
        i64::from((x as i32).clamp(-1, 0) << 31),
        i64::from((x as i32).clamp(-1, 0).wrapping_mul(i32::MIN)),
        i64::from((x.cmp(&y) as i32).min(0) << 31),
        i64::from((x as i32).clamp(-2, 1) << 30),
        u64::from((x as u32).min(1) << 31),
        i32::from((x as i16).clamp(-1, 0) << 15) ^ y as i32,
        i32::from((x as i16).clamp(-2, 1) << 14) ^ y as i32,
        i64::from(x as i32) << 31,
        i64::from(x as i32) * i64::from(i32::MIN),
    ];

    /// 151204: two bytes of loaded words were compared without their signs.
    bytes_that_are_read_together_keep_their_signs: |x, _, _| [
        { let [p, q, r, s] = &i8::TABLE.rows[x as usize % 64]; u8::from(p < q) + 2 * u8::from(r >= s) },
        { let [p, q, r, s] = &i8::TABLE.rows[x as usize % 61]; p.cmp(s) as i8 + 4 * q.cmp(r) as i8 },
        { let [p, q, r, s] = &i8::TABLE.rows[x as usize % 59]; if p > q { r.abs_diff(*s) } else { 7 } },
        { let [p, q, r, s] = &u8::TABLE.rows[x as usize % 64]; u8::from(p < q) + 2 * u8::from(r >= s) },
    ];

    /// 223500: the distance between two items wrapped in the type of their indices, so one was read for the other.
    distant_items_with_narrow_indices_are_read_apart: |x, y, z| [
        { let step = x as u8 % 32; u32::at(40 - step).wrapping_sub(u32::at(104 - step)) },
        { let step = y as u8 % 16; u64::at(20 - step).wrapping_sub(u64::at(52 - step)) },
        { let step = z as u8 % 16 * 2; u32::at(40 - step).wrapping_sub(u32::at(105 - step)) },
    ];

    /// 175724 and 221381: a constant was moved out of an index, past an operation that it does not commute with.
    an_index_keeps_its_constants: |x, y, z| [
        u32::TABLE.rows.as_flattened()[(x as usize % 64 + 32) ^ 33],
        u32::TABLE.rows.as_flattened()[(y as usize & 60) ^ 7],
        u32::TABLE.rows.as_flattened()[((z as u32 % 128 + 3) as i8 as isize + 128) as usize],
        u32::at((u32::from(x as u8) + 5) as u8),
    ];

    /// 130862: a masked field was extracted without its sign.
    a_field_that_holds_the_sign_bit_keeps_it: |x, y, _| [
        (x as i32 & -0x1_0000) >> 20,
        (x as i64 & -0x100) >> 40,
        (x as i32 & 0x7fff_0000) >> 20,
        { let field = x as i32 & -0x100; (field >> 12) ^ field.wrapping_mul(y as i32) },
        (x as i64 >> 60) & 0xff,
    ];

    /// 200718 and 188118: conversions between floats and one bit were wrong.
    a_float_converts_to_and_from_one_bit: |x, y, _| [
        (f32::from_bits(x as u32) as u8).min(1) == 1,
        (f64::from_bits(x) as i32).clamp(-1, 0) != 0,
        f32::from_bits(x as u32).clamp(0.0, 1.0) as u32 & 1,
        (-i32::from(x < y) as f32).to_bits(),
        f64::from(u8::from(x < y)).to_bits(),
    ];

    /// NVIDIA's assembler shifted the result together with whatever lay in the other half of its register.
    a_narrow_cast_of_a_float_keeps_its_sign: |x, y, _| [
        f32::from_bits(x as u32) as i16 >> 1,
        { let cast = f32::from(x as i16) as i16; cast >> 1 ^ cast.wrapping_shr(y as u32) },
        { let cast = f64::from_bits(x) as i16; cast >> 1 ^ cast.wrapping_shr(y as u32) },
        { let cast = f32::from(x as i16) as i8; cast >> 1 ^ cast.wrapping_shr(y as u32) },
        { let cast = f32::from(x as i16) as u16; cast >> 1 ^ cast.wrapping_shr(y as u32) },
        { let cast = f32::from(x as i16) as u8; cast >> 1 ^ cast.wrapping_shr(y as u32) },
    ];

    /// NVIDIA's assembler skipped the conversion, and gave 1 for the bits of 1.0.
    the_bits_of_a_converted_condition_are_a_floats: |x, y, z| [
        f32::from(u8::from(if z as f32 > 255.0 { x as f32 > y as f32 } else { x & 0x1_0001 == 0 })).to_bits(),
        f32::from(u8::from(f64::from_bits(x).is_normal() | (y as i32 >= z as i32))).to_bits(),
        f32::from(u8::from((x & 2 == 0) == (y & 8 == 0))).to_bits(),
    ];

    /// 159530 and 179710: a NaN, or a float out of range, became the wrong integer.
    a_float_saturates_and_a_nan_becomes_zero: |x, _, _| [
        f32::from_bits(x as u32) as i64,
        f32::from_bits(x as u32) as i16,
        f64::from_bits(x) as u32,
        f64::from_bits(x) as i8,
        f64::from_bits(x) as i128 >> 64,
        f32::from_bits(x as u32) as u128 >> 64,
    ];

    /// 213168: a remainder was computed from a rounded quotient.
    a_remainder_of_floats_is_exact: |x, y, _| [
        (x as f32 % (y | 1) as f32).to_bits(),
        (x as i64 as f64 % f64::INFINITY).to_bits(),
    ];

    /// 201177 and 200469: a long copy ignored an overlap, or was dropped.
    a_long_copy_may_overlap: |x, y, z| [
        {
            let mut words: [u64; 40] = std::array::from_fn(|index| x.rotate_left(index as u32));
            words[y as usize % 40] = z;
            words.copy_within(..32, 1);
            words[z as usize % 40]
        },
    ];

    /// 201184 and 155063: wide constants and widening loads lost bits.
    a_table_keeps_all_bits_of_its_items: |x, y, _| [
        [1u128 << 64, u128::MAX, 5 << 120][x as usize % 3] >> 60,
        (i128::from([-128i8, -1, 127][x as usize % 3]) * i128::from(y)) >> 60,
        (u128::from([128u8, 255, 1][x as usize % 3]) * u128::from(y)) >> 60,
        [true, false, true][x as usize % 3],
    ];

    /// NVIDIA's assembler read the comparison of a 16-bit minimum off the other half of its register.
    a_narrow_minimum_or_maximum_is_compared_whole: |x, y, z| [
        match (x as u8 % 5).min(3) { 2 => y, 3 => y ^ z, _ => 7 },
        match (x as u16).min(y as u16) { least if least == y as u16 => z, least => u64::from(least) },
        match (x as i16).max(-3) { -3 => y, 2 => z, most => most as u64 },
        match (x as u16).max(65_533) { 65_533 => y, most => u64::from(most) },
        (x as i8).clamp(-100, y as i8 & 63),
    ];

    /// NVIDIA's assembler took an absolute value to be at least zero.
    the_absolute_value_of_the_least_integer_is_negative: |x, y, z| [
        if (x as i32).wrapping_abs() < 0 { y } else { z },
        if (x as i64).wrapping_abs() < 0 { y } else { z },
        (x as i32).wrapping_abs().wrapping_abs(),
        (x as i32).wrapping_abs().wrapping_rem(x as i32 | 1),
        (x as i64).wrapping_abs().wrapping_div(y as i64 | 1),
    ];

    /// NVIDIA's assembler dropped the negation as it joined two extremes into one instruction.
    an_extreme_of_three_keeps_a_negation: |x, y, z| [
        (x as i32).max((y as i32).wrapping_neg()).max(z as i32),
        (x as i32).wrapping_neg().min(y as i32).min(z as i32),
        (x as i32).max(y as i32).max((z as i32).wrapping_neg()),
        (x as i32).wrapping_abs().max(y as i32),
        (x as i32).wrapping_neg().max((y as i32).wrapping_neg()).max(z as i32),
        (x as i16).max((y as i16).wrapping_neg()).max(z as i16),
        (x as i8).min((y as i8).wrapping_neg()).min(z as i8),
        (x as i64).max((y as i64).wrapping_neg()).max(z as i64),
        (x as u32).max((y as u32).wrapping_neg()).max(z as u32),
        (x as f32).max(-(y as i64 as f32 + 0.5)).max(z as i64 as f32 + 0.5).to_bits(),
    ];

    /// NVIDIA's assembler miscounted an unrolled loop whose counter, or whose distance to its end, passed the sign bit.
    an_unrolled_loop_keeps_its_count: |x, y, z| [
        ((y as u32).saturating_sub(z as u32 % 40)..y as u32).fold(x, |x, at| x.rotate_left(1) ^ u64::from(at)),
        (y.saturating_sub(z % 40)..y).fold(x, |x, at| x.rotate_left(1) ^ at),
        (y as u32..(y as u32).saturating_add(z as u32 % 40)).rev().fold(x, |x, at| x.rotate_left(1) ^ u64::from(at)),
        {
            let (mut x, mut at, end) = (x, y as i32, (z as i32).min(2_000_000_000));
            while at < end {
                (x, at) = (x.rotate_left(1) ^ at as u64, at + (1 << 26));
            }
            x
        },
        {
            let (mut x, mut at, end) = (x, y as i64, (z as i64).max(-1 << 62));
            while at > end {
                (x, at) = (x.rotate_left(1) ^ at as u64, at - (1 << 58));
            }
            x
        },
    ];

    /// NVIDIA's assembler gave this iteration's item for the last one's, in a register that had no first value.
    a_loop_keeps_the_payload_of_an_option: |x, y, z| [
        {
            let spans = u32::TABLE.rows[..z as usize % 9].iter().filter(|row| (row[0] ^ x as u32) & 3 != 0);
            let join = |(start, end): (u32, u32), (next, last)| (start ^ u32::from(end < next), last);
            spans.map(|row| (row[1], row[2])).reduce(join).map_or(y, |(start, end)| u64::from(start ^ end))
        },
        {
            let (mut last, mut rises) = (None, 0);
            for &item in u32::TABLE.rows[..z as usize % 9].as_flattened().iter().filter(|&&item| item & 1 == x as u32 & 1) {
                rises += u64::from(last.is_some_and(|last| last < item));
                last = Some(item);
            }
            rises
        },
    ];
}

/// 219089: `neg` and `abs` may give any NaN for a NaN. The items are floats, or the optimiser would use integer operations.
#[test]
fn a_change_of_sign_keeps_the_other_bits_of_a_nan() {
    let singles = [0x7fc0_0000, 0xffc1_2345, 0x7f80_0001, 0x8000_0001].map(f32::from_bits);
    let doubles = [0x7ff8 << 48, 0xfff8_1234 << 32, 0x7ff0 << 48 | 1, 1 << 63 | 1].map(f64::from_bits);
    let floats: Vec<_> = singles.into_iter().zip(doubles).collect();
    let change = |(x, y): (f32, f64)| ([-x, x.abs(), x.copysign(-1.0)], [-y, y.abs(), y.copysign(-1.0)]);
    let bits = |(singles, doubles): ([f32; 3], [f64; 3])| (singles.map(f32::to_bits), doubles.map(f64::to_bits));
    on_devices(|device| {
        let got: Vec<_> = items(device.upload(&floats)?.iter().map(change))?.into_iter().map(bits).collect();
        assert_eq!(got, floats.iter().copied().map(change).map(bits).collect::<Vec<_>>());
        Ok(())
    });
}
