//! From a cell's number to its index on each axis, without a division.

use crate::Item;
use crate::source::{Fit, Source};
use core::hint::select_unpredictable as select;
use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};

/// What items are counted in: `usize`, or where that is enough `u32`, which takes a GPU half the instructions.
pub trait Coordinate: PrimInt + WrappingAdd + WrappingSub + WrappingMul + Item + 'static {
    /// The low bits of `number`.
    fn of(number: usize) -> Self;

    /// The same number.
    fn widened(self) -> usize;

    /// The whole part of its product with `fraction / 2^64`, where only as many bits of that count as it has itself.
    fn scaled(self, fraction: usize) -> Self;
}

macro_rules! coordinates {
    ($($type:ty, $double:ty;)*) => {$(
        impl Coordinate for $type {
            #[inline(always)]
            fn of(number: usize) -> Self {
                number as Self
            }

            #[inline(always)]
            fn widened(self) -> usize {
                self as usize
            }

            #[inline(always)]
            fn scaled(self, fraction: usize) -> Self {
                let high = fraction >> (usize::BITS - Self::BITS);
                ((self as $double).wrapping_mul(high as $double) >> Self::BITS) as Self
            }
        }
    )*};
}

coordinates!(u32, u64; usize, u128;);

/// A number with its reciprocal.
#[derive(Clone, Copy, Debug)]
pub struct Divisor {
    value: usize,
    reciprocal: usize,
}

impl Divisor {
    /// A `value` of 0 divides nothing, but may be the side of an empty grid.
    pub fn new(value: usize) -> Self {
        Self { value, reciprocal: usize::MAX / value.max(1) }
    }

    /// The number itself.
    #[inline(always)]
    pub fn get(self) -> usize {
        self.value
    }

    /// The quotient and the remainder. It must fit in a `C` itself.
    #[inline(always)]
    pub fn divide<C: Coordinate>(self, number: C) -> (C, C) {
        // This is the quotient or one less.
        let (low, value) = (number.scaled(self.reciprocal), C::of(self.value));
        let rest = number.wrapping_sub(&low.wrapping_mul(&value));
        (low.wrapping_add(&C::of((rest >= value).into())), select(rest >= value, rest.wrapping_sub(&value), rest))
    }
}

/// The position of each cell of a grid.
#[derive(Clone, Copy, Debug)]
pub struct Positions<const N: usize>([Divisor; N]);

impl<const N: usize> Positions<N> {
    /// For a grid with these sides.
    pub fn new(shape: [usize; N]) -> Self {
        const { assert!(N > 0, "a grid needs an axis") };
        Self(shape.map(Divisor::new))
    }

    /// The sides.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        core::array::from_fn(|axis| self.0[axis].value)
    }

    /// Where cell `number` is.
    #[inline(always)]
    pub fn of<C: Coordinate>(&self, mut number: C) -> [C; N] {
        let mut position = [C::zero(); N];
        for back in 1..N {
            (number, position[N - back]) = self.0[N - back].divide(number);
        }
        position[0] = number;
        position
    }

    /// Where cell `start + i` is. Cells in the row of `start` share its multiplications.
    #[inline(always)]
    pub(crate) fn counting_from(&self, start: usize) -> impl Fn(usize) -> [usize; N] {
        let first = self.of(start);
        move |i| {
            let mut position = first;
            position[N - 1] += i;
            if N == 1 || i == 0 || position[N - 1] < self.0[N - 1].value { position } else { self.of(start + i) }
        }
    }
}

impl<const N: usize> Source for Positions<N> {
    type Item = [usize; N];
    const HAS_POSITIONS: bool = N > 1;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> [usize; N] {
        self.of(index)
    }

    #[inline(always)]
    fn has_rows_of(&self, width: usize) -> bool {
        self.0[N - 1].value == width
    }

    #[inline(always)]
    unsafe fn get_cell(&self, _: usize, [mut row, column]: [usize; 2]) -> [usize; N] {
        let mut position = [0; N];
        for back in 2..N {
            (row, position[N - back]) = self.0[N - back].divide(row);
        }
        position[0] = row;
        position[N - 1] = column;
        position
    }

    /// Whether each strip lies in one row. Its cells then share all that a closure computes or looks up for the row.
    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        start.is_multiple_of(count) & (N == 1 || self.0[N - 1].value.is_multiple_of(count))
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> [usize; N] {
        let in_any_row = self.counting_from(start);
        move |i| match fit {
            Fit::Aligned => {
                let mut position = in_any_row(0);
                // The mask changes nothing, but shows the optimiser which bits are 0.
                position[N - 1] = (position[N - 1] & usize::MAX << count.trailing_zeros()) + i;
                position
            }
            Fit::Inside | Fit::Anywhere => in_any_row(i),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn quotients_are_exact_near_every_power_of_two() {
        let near =
            || (0..usize::BITS).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1, usize::MAX - (1 << bit) + 1]);
        for (number, value) in near().flat_map(|number| near().map(move |value| (number, value.max(1)))) {
            assert_eq!(Divisor::new(value).divide(number), (number / value, number % value));
            if let (Ok(short), Ok(by)) = (u32::try_from(number), u32::try_from(value)) {
                assert_eq!(Divisor::new(value).divide(short), (short / by, short % by));
            }
        }
    }
}
