//! Seeded random statements on a large struct, in seeded random chains, against the same code on the host.
//!
//! A seed is a const parameter, and each choice that follows from it is a constant, so the compiler itself writes the
//! programs: each instance is straight code that the host's optimiser and the compile step see as a caller's closure.

use super::SEED as BASE;
use crate::common::{assert_same, items, on_devices, random};
use rand::RngExt;
use warpline::prelude::*;

/// Choice number `place` of the program `seed`, below `count`.
const fn choose(seed: u64, place: u64, count: u64) -> u64 {
    let mut bits = (BASE << 32 | seed << 16 | place).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (bits ^ bits >> 31) % count
}

/// What a program works on. It has padding, a niche and fields of every size.
#[derive(Clone, Copy, Debug, PartialEq)]
struct State {
    byte: u8,
    short: i16,
    word: u32,
    long: i64,
    wide: u128,
    single: f32,
    double: f64,
    array: [u16; 6],
    maybe: Option<char>,
}

impl State {
    fn new(x: u64) -> Self {
        Self {
            byte: x as u8,
            short: (x >> 5) as i16,
            word: (x >> 20) as u32,
            long: x as i64 >> (x % 64),
            wide: u128::from(x) * u128::from(!x),
            single: (x as i32 >> (x % 32)) as f32 / 7.0,
            double: x as i64 as f64 / 1e12,
            array: std::array::from_fn(|index| (x >> (index * 9)) as u16),
            maybe: char::from_u32(x as u32 % 0x2_0000),
        }
    }

    /// Depends on every field. A NaN's bits may differ between devices, so all NaNs count as one.
    fn digest(self) -> u64 {
        let float = |x: f64| if x.is_nan() { 1 } else { x.to_bits() };
        let [wide_low, wide_high] = [self.wide as u64, (self.wide >> 64) as u64];
        let integers = [self.byte.into(), self.short as u64, self.word.into(), self.long as u64, wide_low, wide_high];
        let others = [float(self.single.into()), float(self.double), self.maybe.map_or(u64::MAX, u64::from)];
        let all = integers.into_iter().chain(others).chain(self.array.map(u64::from));
        all.fold(0, |digest: u64, field| (digest.rotate_left(7) ^ field).wrapping_mul(0x1_0000_01b3))
    }

    /// One random operation. All are exact, so every device must give the same bits.
    #[inline(always)]
    fn operation<const SEED: u64, const PLACE: u64>(&mut self) {
        let k = const { choose(SEED, PLACE + 100, 1 << 32) as u32 >> choose(SEED, PLACE + 200, 32) };
        let Self { byte, short, word, long, wide, single, double, array, maybe } = *self;
        match const { choose(SEED, PLACE, 40) } {
            0 => self.byte = byte.saturating_add(word as u8).rotate_left(k),
            1 => self.byte = (byte as i8).wrapping_div(short as i8 | 1) as u8,
            2 => self.byte = single as u8 ^ double as i8 as u8,
            3 => self.byte = byte.reverse_bits().abs_diff(wide.count_ones() as u8),
            4 => self.short = short.saturating_mul(byte as i8 as i16).wrapping_shr(k),
            5 => self.short = short.checked_rem(long as i16).unwrap_or(short.swap_bytes()),
            6 => self.short = double as i16 / 2 + (short.leading_zeros() as i16),
            7 => self.word = word.wrapping_pow(byte.into()) ^ (word / (k | 1)),
            8 => self.word = word.isqrt() + word.checked_ilog10().unwrap_or(99) + long.trailing_zeros(),
            9 => {
                self.word = (0..byte % 9).fold(word, |word, i| word.wrapping_mul(k) ^ u32::from(array[i as usize % 6]))
            }
            10 => self.word = u32::from_be_bytes(word.to_le_bytes().map(|part| part.saturating_sub(byte))),
            11 => self.word = maybe.map_or(k, |letter| letter.len_utf8() as u32 + u32::from(letter.is_alphanumeric())),
            12 => self.long = long.wrapping_mul(short.into()).rem_euclid(i64::from(word) + 1),
            13 => self.long = long.checked_mul(word.into()).unwrap_or(double as i64),
            14 => self.long = long.saturating_sub(wide as i64).clamp(-i64::from(k) << 20, i64::from(word) << 20),
            15 => self.long = ((i128::from(long) * i128::from(short)) >> (k % 70)) as i64,
            16 => self.wide = wide.wrapping_mul(long as u128).rotate_right(byte.into()),
            17 => self.wide = wide / (u128::from(word) << (byte % 90) | 1) + u128::from(wide.leading_zeros() > 3),
            18 => self.wide = (wide as i128).checked_mul(long.into()).map_or(!wide, |product| product as u128),
            19 => self.wide ^= single as u128 ^ double as i128 as u128,
            20 => self.single = single * f32::from(short) + word as f32,
            21 => self.single = single.mul_add(double as f32, long as f32).abs().sqrt(),
            22 => self.single = (single % (k as f32 / 64.0)).round() + wide as f32,
            23 => self.single = single.max(f32::from(byte) + 0.5).min(double as f32) + 0.0,
            24 => self.single = f32::from_bits(word >> 9) * 0.75 + single.fract() / 1e38,
            25 => self.double = double / f64::from(single) - (wide as i128 as f64).floor(),
            26 => self.double = double.powi(i32::from(byte % 7) - 3) + f64::from(single).trunc(),
            27 => self.double = array.iter().map(|&part| f64::from(part) * 0.1).sum::<f64>() % double,
            28 => self.array[usize::from(byte) % 6] = short as u16,
            29 => self.array.sort_unstable(),
            30 => self.array = array.map(|part| part.wrapping_mul(k as u16).saturating_add(byte.into())),
            31 => self.array[..usize::from(byte) % 7].reverse(),
            32 => self.array.copy_within(usize::from(byte) % 3..4, word as usize % 3),
            33 => self.short = array.iter().rposition(|&part| part > short as u16).map_or(-1, |place| place as i16),
            34 => self.byte = array[..word as usize % 4].cmp(&array[3..]) as u8 ^ byte,
            35 => self.maybe = maybe.filter(|_| single < double as f32).or(char::from_digit(word % 40, 36)),
            36 => self.word = [3, 1, 4, 1, 5, 9, 2, 6, k][word as usize % 9] ^ word,
            37 => {
                let (mut number, mut steps) = (u64::from(byte) + 1, 0);
                while number != 1 {
                    (number, steps) = (if number % 2 == 0 { number / 2 } else { 3 * number + 1 }, steps + 1);
                }
                self.short ^= steps;
            }
            38 => self.array = std::array::from_fn(|index| array[(index + usize::from(byte)) % 6] ^ index as u16),
            _ => {
                self.long =
                    array.windows(2).zip(1..).map(|(pair, weight)| i64::from(pair[0].max(pair[1])) * weight).sum()
            }
        }
    }

    /// Two operations: in sequence, as the arms of a branch, or in a loop of a fixed or a varying count.
    #[inline(always)]
    fn statement<const SEED: u64, const FIRST: u64, const SECOND: u64>(mut self) -> Self {
        let (rounds, both) = match const { choose(SEED, FIRST + 300, 5) } {
            0 => (3, true),
            1 => (self.word % 4, true),
            2 => (1, false),
            _ => (1, true),
        };
        for _ in 0..rounds {
            let is_even = self.byte.is_multiple_of(2);
            if both || is_even {
                self.operation::<SEED, FIRST>();
            }
            if both || !is_even {
                self.operation::<SEED, SECOND>();
            }
        }
        self
    }
}

fn front<const SEED: u64>(x: u64) -> State {
    State::new(x).statement::<SEED, 0, 1>().statement::<SEED, 2, 3>()
}

fn back<const SEED: u64>(state: State) -> u64 {
    state.statement::<SEED, 4, 5>().digest()
}

/// Runs the program `SEED` in the chain that it chooses.
fn check<const SEED: u64>() {
    let len = 1 + choose(SEED, 400, 9_000) as usize;
    let host =
        random(len, BASE << 16 | SEED, |generator| generator.random::<u64>() >> (generator.random_range(0..8) * 8));
    let (front, back) = (front::<SEED>, back::<SEED>);
    let (serial, whole) = (host.iter().copied(), move |x| back(front(x)));
    println!("program {SEED} of WARPLINE_SEED={BASE}");
    on_devices(|device| {
        let input = device.upload(&host)?;
        let (got, want): (Vec<u64>, Vec<u64>) = match const { choose(SEED, 401, 6) } {
            0 => (items(input.iter().map(front).collect()?.iter().map(back))?, serial.clone().map(whole).collect()),
            1 => (
                items(input.iter().skip(1).zip(input.iter().rev().skip(1)).map(move |(a, b)| whole(a ^ b >> 1) as u8))?
                    .into_iter()
                    .map(u64::from)
                    .collect(),
                serial
                    .clone()
                    .skip(1)
                    .zip(serial.clone().rev().skip(1))
                    .map(|(a, b)| whole(a ^ b >> 1) & 255)
                    .collect(),
            ),
            2 => (
                input.iter().map(whole).reduce(u64::wrapping_add)?.into_iter().collect(),
                serial.clone().map(whole).reduce(u64::wrapping_add).into_iter().collect(),
            ),
            3 => (
                input.iter().step_by(3).min_by_key(whole)?.into_iter().collect(),
                serial.clone().step_by(3).min_by_key(|&x| whole(x)).into_iter().collect(),
            ),
            4 => (
                items(input.iter().with(&input).map(move |(x, table)| table[whole(x) as usize % table.len()] ^ x))?,
                serial.clone().map(|x| host[whole(x) as usize % len] ^ x).collect(),
            ),
            _ => {
                let mut input = input;
                input.update(whole)?;
                (input.to_vec()?, serial.clone().map(whole).collect())
            }
        };
        assert_same(&got, &want);
        Ok(())
    });
}

macro_rules! programs {
    ($($name:ident: $($seed:literal)*;)*) => {$(
        #[test]
        fn $name() {
            $(check::<$seed>();)*
        }
    )*};
}

programs! {
    first_programs_agree_with_the_host: 0 1 2 3 4 5 6 7;
    second_programs_agree_with_the_host: 8 9 10 11 12 13 14 15;
}
