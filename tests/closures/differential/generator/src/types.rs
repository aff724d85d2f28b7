//! The types of expressions, and their constants, which favour the values at which a compiler's rules change.

use crate::choices::Choices;
use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub enum Type {
    Integer(Integer),
    Float(Float),
    Bool,
}

#[derive(Clone, Copy)]
pub struct Integer {
    pub is_signed: bool,
    pub bits: u32,
}

#[derive(Clone, Copy)]
pub struct Float {
    pub bits: u32,
}

impl Integer {
    pub fn any(choices: &mut Choices) -> Self {
        Self { is_signed: choices.one_in(2), bits: choices.among(&[8, 8, 16, 16, 32, 32, 32, 64, 64, 64, 128]) }
    }

    /// A type to mix with this one. It is often half as wide, as in a widening.
    pub fn partner(self, choices: &mut Choices) -> Self {
        let any = Self::any(choices);
        if self.bits > 8 && choices.one_in(3) { Self { bits: self.bits / 2, ..any } } else { any }
    }

    /// The low bits of `number`.
    fn literal(self, number: i128) -> String {
        let spare = 128 - self.bits;
        if self.is_signed {
            format!("({}{self})", number << spare >> spare)
        } else {
            format!("{}{self}", (number as u128) << spare >> spare)
        }
    }

    pub fn constant(self, choices: &mut Choices) -> String {
        let [one, other] = [(); 2].map(|()| 1i128 << self.shift(choices));
        let number = match choices.below(6) {
            0 => choices.below(12).into(),
            1 => one,
            2 => one.wrapping_sub(1),
            3 => one.wrapping_add(1),
            4 => one.wrapping_sub(other),
            _ => i128::from(choices.bits()) << 64 | i128::from(choices.bits()),
        };
        self.literal(if choices.one_in(4) { number.wrapping_neg() } else { number })
    }

    /// A valid amount to shift by.
    pub fn shift(self, choices: &mut Choices) -> u32 {
        let (last, half, any) = (self.bits - 1, self.bits / 2, choices.below(self.bits));
        choices.among(&[1, half - 1, half, last - 1, last, last, last, any & !7, any, any])
    }

    /// The arguments of a `clamp` to the range of a few bits.
    pub fn bounds(self, choices: &mut Choices) -> String {
        let bits = if choices.one_in(2) { 0 } else { self.shift(choices).min(self.bits - 2) };
        let (least, greatest) =
            if self.is_signed { (-1 << bits, (1 << bits) - 1) } else { (0, i128::MAX >> (126 - bits)) };
        format!("{}, {}", self.literal(least), self.literal(greatest))
    }
}

impl Float {
    pub fn any(choices: &mut Choices) -> Self {
        Self { bits: choices.among(&[32, 64]) }
    }

    pub fn constant(self, choices: &mut Choices) -> String {
        let sign = choices.among(&["", "", "-"]);
        match choices.below(4) {
            0 => format!("({sign}{self}::{})", choices.among(&["MAX", "MIN_POSITIVE", "EPSILON", "INFINITY", "NAN"])),
            1 => format!("({sign}{}{self})", 1u128 << choices.among(&[7, 8, 15, 16, 24, 31, 32, 53, 63, 64])),
            _ => format!("({sign}{}{self})", choices.among(&["0.0", "0.1", "0.5", "1.0", "1.5", "2.0", "255.0"])),
        }
    }
}

impl Display for Integer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", if self.is_signed { 'i' } else { 'u' }, self.bits)
    }
}

impl Display for Float {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "f{}", self.bits)
    }
}
