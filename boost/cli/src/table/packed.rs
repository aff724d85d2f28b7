//! A column of numbers, held exactly in few bytes.

/// A short decimal is held as a whole number of ten-thousandths.
const SCALE: f64 = 1e4;

/// The first values are held as bytes, while they fit; the next as short decimals, while they fit; the rest as floats.
#[derive(Default)]
pub struct Packed {
    bytes: Vec<u8>,
    decimals: Vec<i32>,
    floats: Vec<f64>,
}

impl Packed {
    #[inline(always)]
    pub fn push(&mut self, value: f64) {
        let is_exact = |held: f64| held == value || value.is_nan();
        let byte = if value.is_nan() { u8::MAX } else { value as u8 };
        if self.floats.is_empty() && self.decimals.is_empty() && is_exact(from_byte(&byte)) {
            return self.bytes.push(byte);
        }
        let decimal = if value.is_nan() { i32::MIN } else { (value * SCALE + 0.5f64.copysign(value)) as i32 };
        if self.floats.is_empty() && is_exact(from_decimal(&decimal)) {
            return self.decimals.push(decimal);
        }
        self.floats.push(value);
    }

    #[inline]
    pub fn values_from(&self, row: usize) -> impl Iterator<Item = f64> {
        let bytes = self.bytes.iter().skip(row).map(from_byte);
        let decimals = self.decimals.iter().skip(row.saturating_sub(self.bytes.len())).map(from_decimal);
        let floats = self.floats.iter().skip(row.saturating_sub(self.bytes.len() + self.decimals.len()));
        bytes.chain(decimals).chain(floats.copied())
    }
}

fn from_byte(&byte: &u8) -> f64 {
    if byte == u8::MAX { f64::NAN } else { byte.into() }
}

fn from_decimal(&decimal: &i32) -> f64 {
    if decimal == i32::MIN { f64::NAN } else { f64::from(decimal) / SCALE }
}
