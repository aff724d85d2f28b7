//! Sums of floats with no rounding until the end, so that the order of the additions cannot matter.
//!
//! Nearly all floats of a sum are near its typical size, and are whole numbers in a fixed-point [`Scale`] that a sample
//! has chosen. Those are added as integers: one word for an `f32` and two for an `f64`. Any other float *spills* into
//! a long integer that covers the type's whole range. That has digits of 32 bits, each in a word of 64, so that up to
//! 2^31 additions need no carries. A poor scale only costs time.

/// The layout of an `f32` or an `f64`.
#[derive(Clone, Copy)]
pub(super) struct Format {
    fraction_bits: u32,
    exponent_bits: u32,
}

/// How floats become words. Each word but the first holds the next `word_bits` below the one before.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    /// A float times 2 to this power is its first word.
    power: i32,
    word_bits: u32,
}

/// What one float adds to the digits of a long integer.
pub(super) struct Spill {
    pub first_digit: usize,
    /// 32 bits for each digit from there on.
    pub magnitude: u128,
    pub is_negative: bool,
}

const DIGIT_BITS: u32 = 32;

impl Format {
    #[inline(always)]
    pub fn of_size(bytes: usize) -> Self {
        if bytes == 8 {
            Self { fraction_bits: 52, exponent_bits: 11 }
        } else {
            Self { fraction_bits: 23, exponent_bits: 8 }
        }
    }

    #[inline(always)]
    fn is_double(self) -> bool {
        self.fraction_bits == 52
    }

    /// The words of a sum.
    #[inline(always)]
    pub fn words(self) -> usize {
        if self.is_double() { 2 } else { 1 }
    }

    /// The digits that the finite floats reach.
    #[inline(always)]
    fn finite_digits(self) -> usize {
        ((1 << self.exponent_bits) + self.fraction_bits).div_ceil(DIGIT_BITS) as usize
    }

    /// Those, and counts of the positive and of the negative infinities. A NaN counts as one of each.
    #[inline(always)]
    pub fn spill_digits(self) -> usize {
        self.finite_digits() + 2
    }

    /// The bits of positive infinity.
    #[inline(always)]
    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The number of NaNs of each sign.
    #[inline(always)]
    pub fn nans(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    #[inline(always)]
    fn sign(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    #[inline(always)]
    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The power of two of the least float above zero, which is the unit of the long integer.
    #[inline(always)]
    fn least_power(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    /// The bits of a power of two that is a normal float.
    #[inline(always)]
    fn power_of_two(self, power: i32) -> u64 {
        ((power + self.bias()) as u64) << self.fraction_bits
    }

    /// The biased exponent of a finite float, and zero for any other.
    #[inline(always)]
    pub fn finite_exponent(self, bits: u64) -> u32 {
        if bits & self.infinity() == self.infinity() {
            0
        } else {
            ((bits & self.infinity()) >> self.fraction_bits) as u32
        }
    }

    /// A scale for floats up to twice as large as those of this biased `exponent`, or for floats near 1 if that is zero.
    #[inline(always)]
    pub fn scale(self, exponent: u32, word_bits: u32) -> Scale {
        let top_power = if exponent == 0 { 2 } else { exponent as i32 - self.bias() + 2 };
        Scale { power: (word_bits as i32 - top_power).min(self.bias() - 1), word_bits }
    }

    /// The words of the float with these `bits`, if they hold it exactly.
    #[inline(always)]
    pub fn to_words(self, bits: u64, scale: Scale) -> Option<[i64; 2]> {
        macro_rules! in_floats {
            ($float:ident) => {{
                let power_of_two = |power| $float::from_bits(self.power_of_two(power) as _);
                let float = $float::from_bits(bits as _);
                let limit = power_of_two(scale.word_bits as i32);
                let scaled = float * power_of_two(scale.power);
                let is_in_range = (scaled.abs() < limit) & ((scaled != 0.0) | (float == 0.0));
                let split = |number: $float| {
                    // SAFETY: each number that is split is below the limit.
                    let whole: i64 = unsafe { number.to_int_unchecked() };
                    (whole, number - whole as $float)
                };
                let (high, rest) = split(if is_in_range { scaled } else { 0.0 });
                let (low, rest) = if self.is_double() { split(rest * limit) } else { (0, rest) };
                (is_in_range & (rest == 0.0)).then_some([high, low])
            }};
        }
        if self.is_double() { in_floats!(f64) } else { in_floats!(f32) }
    }

    /// What the float with these `bits` adds to the long integer.
    #[inline(always)]
    pub fn to_spill(self, bits: u64) -> Spill {
        let is_negative = bits & self.sign() != 0;
        let fraction = bits & self.nans();
        if bits & self.infinity() == self.infinity() {
            let counts_as = |negative: bool| u128::from(fraction != 0 || is_negative == negative);
            let magnitude = counts_as(false) | counts_as(true) << DIGIT_BITS;
            return Spill { first_digit: self.finite_digits(), magnitude, is_negative: false };
        }
        let exponent = self.finite_exponent(bits);
        let significand = fraction | u64::from(exponent > 0) << self.fraction_bits;
        let position = exponent.saturating_sub(1);
        let magnitude = u128::from(significand) << (position % DIGIT_BITS);
        Spill { first_digit: (position / DIGIT_BITS) as usize, magnitude, is_negative }
    }

    /// The bits of the float that is nearest to the total of the `words` and of each `spilled` digit.
    #[inline(always)]
    pub fn round(self, words: [i64; 2], scale: Scale, spilled: impl Fn(usize) -> i64) -> u64 {
        if (0..self.spill_digits()).all(|digit| spilled(digit) == 0) {
            let low = if self.is_double() { words[1] } else { 0 };
            let number = (i128::from(words[0]) << scale.word_bits) + i128::from(low);
            return self.nearest(number, -scale.power - scale.word_bits as i32);
        }
        match [0, 1].map(|sign| spilled(self.finite_digits() + sign) != 0) {
            [true, true] => return self.infinity() | 1 << (self.fraction_bits - 1),
            [true, false] => return self.infinity(),
            [false, true] => return self.infinity() | self.sign(),
            [false, false] => {}
        }
        let mut leading = Leading::default();
        let mut carry = 0i128;
        // Three more digits take the carries, and the top of a word that starts in the last.
        for digit in 0..self.finite_digits() + 3 {
            let of_word = |index: usize| {
                let position = (-scale.power - (index as u32 * scale.word_bits) as i32 - self.least_power()) as u32;
                let starts_here = index < self.words() && (position / DIGIT_BITS) as usize == digit;
                if starts_here { i128::from(words[index]) << (position % DIGIT_BITS) } else { 0 }
            };
            let of_spill = if digit < self.finite_digits() { spilled(digit) } else { 0 };
            let total = carry + of_word(0) + of_word(1) + i128::from(of_spill);
            leading.push(total as i32);
            carry = (total - i128::from(total as i32)) >> DIGIT_BITS;
        }
        let (number, power) = leading.top.to_integer();
        self.nearest(number, power + self.least_power())
    }

    /// The bits of the float that is nearest to `number` times 2 to the `power`, which is a multiple of the least float.
    #[inline(always)]
    fn nearest(self, number: i128, power: i32) -> u64 {
        let sign = if number < 0 { self.sign() } else { 0 };
        let number = number.unsigned_abs();
        // The conversion rounds as it would from all the bits, if the lowest one says whether any were dropped.
        let dropped = 64u32.saturating_sub(number.leading_zeros());
        let kept = (number >> dropped) as u64 | u64::from(number.trailing_zeros() < dropped);
        let rounded = if self.is_double() { kept as f64 } else { f64::from(kept as f32) };
        // Each half of the power is a normal float. A subnormal result has too few bits to be rounded again.
        let power = power + dropped as i32;
        let factor = |power| f64::from_bits(Self::of_size(8).power_of_two(power));
        let float = rounded * factor(power / 2) * factor(power - power / 2);
        sign | if self.is_double() { float.to_bits() } else { (float as f32).to_bits().into() }
    }
}

/// Finds the leading digits of a long integer, whose digits come from the lowest up.
///
/// Each digit has a sign of its own, so a negative number has leading zeros too, and its first digit has its sign.
#[derive(Default)]
struct Leading {
    latest: Window,
    /// The latest window whose highest digit is not zero.
    top: Window,
}

/// Three adjacent digits.
#[derive(Clone, Copy, Default)]
struct Window {
    digits: [i32; 3],
    /// The sign of what all lower digits add up to.
    sign_below: i32,
    /// The number of the digit above them.
    end: i32,
}

impl Leading {
    #[inline(always)]
    fn push(&mut self, digit: i32) {
        let Window { digits: [leaving, low, middle], sign_below, end } = self.latest;
        let sign_below = if leaving == 0 { sign_below } else { leaving.signum() };
        self.latest = Window { digits: [low, middle, digit], sign_below, end: end + 1 };
        if digit != 0 {
            self.top = self.latest;
        }
    }
}

impl Window {
    /// An integer and its power of two. Half a unit stands for the lower digits, and rounds as they would.
    #[inline(always)]
    fn to_integer(self) -> (i128, i32) {
        let [low, middle, high] = self.digits;
        let whole = (i128::from(high) << (2 * DIGIT_BITS)) + (i128::from(middle) << DIGIT_BITS) + i128::from(low);
        (2 * whole + i128::from(self.sign_below), (self.end - 3) * DIGIT_BITS as i32 - 1)
    }
}
